"""Read text as if it were a file."""

import pytest

import seqmine as sm


def saved(folder, content, name="log.csv"):
    path = folder / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def by_id(data):
    return dict(zip(data.ids, data.to_lists(), strict=True))


def notes(data):
    return " ".join(data.origin.notes)


def contents(data):
    """Everything in the data, as values that compare."""
    columns = (data.units, data.times, data.ends, data.local_times)
    tables = (data.sequence_attributes, data.event_attributes, data.item_attributes)
    return (
        list(by_id(data).items()),
        [None if column is None else column.to_list() for column in columns],
        [table.to_dict(as_series=False) for table in tables],
    )


class Reader:
    def __init__(self, folder):
        self.folder = folder

    def __call__(self, content, name="log.csv", **options):
        return sm.read(saved(self.folder, content, name), **options)

    def refuses(self, content, message, name="log.csv", **options):
        with pytest.raises(sm.InputError, match=message):
            self(content, name, **options)
