"""Transition models see each distinct itemset as one state. This numbers them."""

import numpy as np
import polars as pl

from seqmine.data.counting import find, take_segments
from seqmine.data.hashing import hash_sets
from seqmine.data.labels import Alphabet, Label, hash_labels


def code_itemsets(
    items: np.ndarray, offsets: np.ndarray, states: tuple[Label, ...], known: Alphabet | None
) -> tuple[np.ndarray, Alphabet]:
    """A code per itemset, in `known` if that has them all, and else in the order of their text.

    A state that occurs in no itemset then counts on its own.
    """
    singles = Alphabet(states)
    of_items = hash_labels(singles.texts)
    hashes = hash_sets(of_items[items], offsets)
    if known is not None:
        order = np.argsort(known.set_hashes)
        if (places := find(known.set_hashes[order], hashes)).min(initial=0) >= 0:
            return order.astype(np.int32)[places], known

    _, examples, codes = np.unique(hashes, return_index=True, return_inverse=True)
    index, starts = take_segments(offsets, examples)
    unused = np.flatnonzero(np.bincount(items, minlength=len(states)) == 0)
    members = np.append(items[index], unused)
    starts = np.append(starts, starts[-1] + 1 + np.arange(len(unused)))
    texts = _texts(singles, members, starts)
    order = texts.arg_sort().to_numpy()

    flat, ends = np.fromiter(states, object, len(states))[members].tolist(), starts.tolist()
    sets = (flat[ends[i] : ends[i + 1]] for i in order.tolist())
    alphabet = Alphabet(tuple(some[0] if len(some) == 1 else frozenset(some) for some in sets))
    # These are at hand, and would take far longer to get from the labels.
    set_hashes = hash_sets(of_items[members], starts)[order]
    vars(alphabet).update(texts=texts.gather(order).to_list(), set_hashes=set_hashes)
    return np.argsort(order).astype(np.int32)[codes], alphabet


def _texts(singles: Alphabet, members: np.ndarray, starts: np.ndarray) -> pl.Series:
    """What `text` gives for each set."""
    sizes = np.diff(starts)
    rows = pl.DataFrame({"set": np.repeat(np.arange(len(sizes)), sizes)})
    rows = rows.with_columns(singles.column("item", members))
    joined = rows.group_by("set").agg(pl.col("item").sort().str.join(", "))
    plain = pl.Series([""] * len(sizes), dtype=pl.String).scatter(joined["set"], joined["item"])
    return plain.zip_with(pl.Series(sizes == 1), "{" + plain + "}")
