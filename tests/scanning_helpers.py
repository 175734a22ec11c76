"""Compare sequences in partitions with those in memory."""

import polars as pl

import seqmine as sm
from seqmine.runtime.parts import HERE


def everything(data):
    """Every field, with its type, as plain values."""

    def shown(value):
        if isinstance(value, pl.DataFrame):
            return list(map(shown, value))
        if isinstance(value, pl.Series):
            return value.name, value.dtype, list(map(repr, value))
        return value.tolist() if hasattr(value, "tolist") else value

    names = [name for name in data.__dataclass_fields__ if name != "inherited"]
    found = {name: shown(getattr(data, name)) for name in [*names, "codes"]}
    return found | {"alphabet": list(data.alphabet.labels), "roles": list(data.origin.columns)}


def assert_same(partitioned, data):
    assert everything(partitioned.load()) == everything(data)
    parts = partitioned.parts.collect()
    for part in parts:
        assert part.states == data.states
        assert list(part.alphabet.labels) == list(data.alphabet.labels)
        assert (part.has_itemsets, part.origin) == (data.has_itemsets, data.origin)
    assert sum(part.n_units for part in parts) == partitioned.n_units == data.n_units


def outcome(action):
    try:
        return action()
    except sm.InputError as error:
        return error


def assert_like_read(path, n=3, **options):
    """Both give the same sequences, which are returned, or both refuse."""
    expected = outcome(lambda: sm.read(path, **options))
    found = outcome(lambda: sm.scan(path, partitions=n, **options).on(HERE))
    if isinstance(expected, Exception) or isinstance(found, Exception):
        assert isinstance(expected, Exception), found
        assert isinstance(found, Exception), expected
    else:
        assert_same(found, expected)
    return expected


def write_files(folder, *contents):
    """A CSV file for each text, and a Parquet file for each frame."""
    for number, content in enumerate(contents):
        if isinstance(content, str):
            (folder / f"part-{number}.csv").write_text(content)
        else:
            content.write_parquet(folder / f"part-{number}.parquet")
    return folder
