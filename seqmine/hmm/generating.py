"""Draw sequences from a model, and predict what comes next."""

from typing import Any

import numpy as np
import polars as pl

from seqmine.data import Sequences
from seqmine.data.counting import offsets_of
from seqmine.data.lists import from_event_codes
from seqmine.errors import InputError, whole_number
from seqmine.hmm._generating_kernels import likeliest_batch, mark_contenders, sample_batch
from seqmine.hmm.decoding import Decoder
from seqmine.hmm.emissions import Layout
from seqmine.runtime import chunks, parallel_map

_CHUNK_CELLS = 2**26


def _running_sums(rows: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.cumulative_sum(rows, axis=1, include_initial=True))


def _fitted_lengths(model: Decoder, n: int, rng: np.random.Generator) -> np.ndarray:
    if model.report is None or model.report.lengths is None:
        raise InputError("This model doesn't know how long sequences are. Give a length.")
    lengths, counts = model.report.lengths[:, model.report.lengths[0] > 0]
    return rng.choice(lengths.astype(np.int64), n, p=counts / counts.sum())


def simulate(
    model: Decoder, n_sequences: int, length: Any, seed: int
) -> tuple[Sequences, np.ndarray]:
    n = whole_number("n_sequences", n_sequences, 1)
    rng = np.random.default_rng(whole_number("seed", seed))
    lengths = _fitted_lengths(model, n, rng) if length is None else np.asarray(length)
    fits = lengths.shape in ((), (n,)) and lengths.dtype.kind in "iu"
    if not (fits and lengths.min() >= 0 and lengths.any()):
        raise InputError(f"length must be a whole number above 0, or a list of {n} lengths.")
    offsets, layout = offsets_of(np.broadcast_to(lengths, n)), model.cells.layout
    uniform = rng.random((offsets[-1], 3))
    path, codes = np.empty(offsets[-1], np.int64), np.empty(offsets[-1], np.int32)
    sums = _running_sums(model.hidden), _running_sums(model.cells.probabilities.T)
    sample_batch(
        *sums, layout.offsets, layout.target, layout.n_states, offsets, uniform, path, codes
    )
    return from_event_codes(codes, offsets, model.states), path


def _last_sources(model: Decoder, data: Sequences) -> np.ndarray:
    """Per sequence, the row that emits its next event, or -1 if a missing event hides that."""
    if not model.is_chain:
        return np.zeros(len(data), np.int64)
    sources, begun = np.full(len(data), len(model.states)), data.lengths > 0
    last = data.codes[data.offsets[1:][begun] - 1]
    sources[begun] = model.alphabet.encode(data.alphabet.labels)[last]
    return sources


def _n_possible(model: Decoder) -> np.ndarray:
    """Per row, the targets that some hidden state can emit. The row -1 has none."""
    layout = model.cells.layout
    widths = layout.widths * model.cells.probabilities.any(axis=1)
    return np.append(np.add.reduceat(widths, layout.offsets[:-1]), 0)


def _ranked(sources: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """The order by source, and then from the likeliest down."""
    frame = pl.DataFrame({"source": sources, "rarity": -probabilities})
    order = frame.select(pl.arg_sort_by(frame.columns, maintain_order=True))
    return order.to_series().to_numpy().astype(np.int64)


def _contenders(layout: Layout, each: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
    """The cells that may be among a row's `top`, ranked by each hidden state, and rows' offsets."""
    kept = np.empty(len(each), bool)
    mark_contenders(each, _ranked(layout.source, each.sum(axis=1)), layout.offsets, top, kept)
    cells = np.flatnonzero(kept)
    ranked = [cells[_ranked(layout.source[cells], column)] for column in each[cells].T]
    return np.column_stack(ranked), np.searchsorted(cells, layout.offsets)


def predict_next(model: Decoder, data: Sequences, top: int) -> pl.DataFrame:
    shares, sources = model.next_hidden(data), _last_sources(model, data)
    layout, sizes = model.cells.layout, _n_possible(model)[sources]
    each = np.ascontiguousarray(model.cells.probabilities / layout.widths[:, None])
    top = min(top, layout.n_states)
    places = offsets_of(np.minimum(sizes, top))
    codes, probabilities = np.empty(places[-1], np.int64), np.empty(places[-1])
    rows = each, *_contenders(layout, each, top), layout.offsets, layout.target, layout.n_states

    def fill(ends: tuple[int, int]) -> None:
        first, stop = ends
        own = shares[first:stop], sources[first:stop], places[first : stop + 1]
        likeliest_batch(*rows, *own, codes, probabilities)

    list(parallel_map(fill, chunks(offsets_of(sizes), _CHUNK_CELLS)))
    possible = probabilities > 0
    sequences = np.arange(len(data)).repeat(np.diff(places))
    return pl.DataFrame(
        [
            data.id_column.gather(sequences[possible]).alias("sequence"),
            model.alphabet.column("state", codes[possible]),
            pl.Series("probability", probabilities[possible]),
        ]
    )
