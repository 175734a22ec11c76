"""Read hypotheses from a TOML file. It names kinds from fixed lists, and so can run no code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from inspect import Parameter, signature
from pathlib import Path
from typing import Any

import polars as pl

from seqmine.data import AnyData, Data, placed
from seqmine.errors import InputError, unknown
from seqmine.evidence import Hypothesis, beliefs, estimate, groups
from seqmine.evidence.curves import checked_kappas
from seqmine.io import read, read_table
from seqmine.runtime.files import PathLike
from seqmine.workbench.toml_file import (
    DATA_OPTIONS,
    TYPES,
    Placed,
    TomlFile,
    known_keys,
    parsed,
    quoted,
    reading_options,
    typed,
)

_KINDS: dict[str, dict[str, Callable[..., Any]]] = {
    "beliefs": {
        kind.__name__: kind
        for kind in (
            *(beliefs.uniform, beliefs.self_transitions, beliefs.links, beliefs.table),
            *(beliefs.targets, beliefs.degree, beliefs.same_category, beliefs.similarity),
            *(beliefs.distance, beliefs.near, beliefs.popularity, beliefs.fitted),
            *(beliefs.mixture, beliefs.product, beliefs.mask),
        )
    }
    | {"estimate": lambda data: estimate(data)},
    "groups": {
        kind.__name__: kind
        for kind in (
            *(groups.attribute, groups.bins, groups.position, groups.time_of_day),
            *(groups.day_of_week, groups.visited, groups.previous, groups.most_seen),
            *(groups.probabilities, groups.product, groups.shuffled),
        )
    },
}
# The parameters that take a side table, all of which have the key `table` in the file.
_TABLES = ("graph", "weights", "categories", "features", "coordinates")
_TABLE_OPTIONS = ("header", "separator", "encoding", "sheet")


@dataclass(frozen=True)
class HypothesesFile(Sequence[Hypothesis]):
    """A list of hypotheses, with the file's settings for `compare` and the paths that it read."""

    hypotheses: tuple[Hypothesis, ...]
    baseline: str | None
    kappas: tuple[float, ...] | None
    inputs: tuple[Path, ...]

    def __len__(self) -> int:
        return len(self.hypotheses)

    def __getitem__(self, index: Any) -> Any:
        return self.hypotheses[index]


@dataclass
class _Reader(TomlFile):
    data: AnyData | None = None
    client: Any = None
    built: dict[tuple[str, str], Any] = field(default_factory=dict)

    def named(self, section: str, name: str) -> Any:
        """What `[section.name]` defines, built once."""
        if (section, name) not in self.built:
            self.built[section, name] = None
            self.built[section, name] = self.build(
                section, self.section(section)[name], f"[{section}.{quoted(name)}]"
            )
        if self.built[section, name] is None:
            raise InputError(f"{name!r} is defined in terms of itself.")
        return self.built[section, name]

    def referred(self, section: str, value: Any, place: str) -> Any:
        """A definition in place, or a name: of a definition, of a plain kind or of an attribute."""
        with self.at(place):
            if not isinstance(value, str):
                return self.build(section, value, place)
            if value in self.section(section):
                return self.named(section, value)
            if section == "groups":
                return groups.attribute(value)
            if value not in _KINDS[section]:
                raise unknown("belief", value, [*self.section(section), *_KINDS[section]])
            return self.build(section, {"kind": value}, place)

    def build(self, section: str, definition: Any, place: str) -> Any:
        with self.at(place):
            given, kinds = dict(typed("A definition", definition, dict)), _KINDS[section]
            if "kind" not in given:
                raise InputError(f"It has the keys {list(given)}, but needs one called 'kind'.")
            if (kind := typed("kind", given.pop("kind"), str)) not in kinds:
                raise unknown("kind", kind, kinds)
            parameters = {
                "table" if name in _TABLES else name: parameter
                for name, parameter in signature(kinds[kind]).parameters.items()
                if name != "client" and (kind, name) != ("similarity", "states")
            }
            known_keys(given, parameters)
            if "data" in parameters:
                return kinds[kind](self.sequences(given.get("data"), f"{place} data"))
            for key, parameter in parameters.items():
                if key not in given and parameter.default is Parameter.empty:
                    raise InputError(f"The kind {kind!r} needs the key {key!r}.")
            arguments = {
                parameters[key].name: self.argument(section, key, value, parameters[key], place)
                for key, value in given.items()
            }
            if kind == "product":
                return kinds[kind](*arguments["parts"])
            return kinds[kind](**arguments)

    def argument(self, section: str, key: str, value: Any, wanted: Parameter, place: str) -> Any:
        place = f"{place} {key}"
        if key in ("table", "points"):
            with self.at(place):
                return self.table(value)
        if key == "parts":
            parts = enumerate(typed(key, value, list), 1)
            return [self.referred(section, part, f"{place}, item {n}") for n, part in parts]
        if key in ("belief", "where", "groups"):
            return self.referred(section, value, place)
        if key in ("name", "rest", "metric"):
            return typed(key, value, str)
        return typed(key, value, type(wanted.default)) if type(wanted.default) in TYPES else value

    def table(self, value: Any) -> Any:
        """A file's name, `{file = …, columns = […], header = …}`, or the table itself."""
        value = {"file": value} if isinstance(value, str) else value
        if not (isinstance(value, dict) and {"file", "columns"} & value.keys()):
            return value
        options = reading_options(value, _TABLE_OPTIONS, "columns")
        table = read_table(self.file(value.get("file")), **options)
        chosen = {}
        for column in typed("columns", value.get("columns", table.columns), list):
            by_number = type(column) is int and 1 <= column <= table.width
            if (name := table.columns[column - 1] if by_number else column) not in table.columns:
                raise unknown("column", name, table.columns, where=value["file"])
            chosen[name] = table[name]
        return pl.DataFrame(chosen)

    def sequences(self, value: Any, place: str) -> Data:
        """A file's name, or `{file = …}` with reading options. By default, the data under test."""
        if value is None:
            if self.data is None:
                raise InputError("Name a file as its data, or give read_hypotheses the data.")
            self.data = placed(self.data, self.client)
            return self.data
        with self.at(place):
            given = {"file": value} if isinstance(value, str) else typed("data", value, dict)
            options = reading_options(given, DATA_OPTIONS)
            return read(self.file(given.get("file")), **options)

    def hypothesis(self, name: str, definition: Any) -> Hypothesis:
        place = f"[hypotheses.{quoted(name)}]"
        with self.at(place):
            given = typed("A hypothesis", definition, dict)
            known_keys(given, ("belief", "beliefs", "groups", "description"))
            if ("belief" in given) == ("beliefs" in given):
                raise InputError("Give either belief, or beliefs with one for each group.")
            if "belief" in given:
                stated = self.referred("beliefs", given["belief"], f"{place} belief")
            else:
                stated = {
                    group: self.referred("beliefs", belief, f"{place} beliefs.{quoted(group)}")
                    for group, belief in typed("beliefs", given["beliefs"], dict).items()
                }
            grouping = None
            if "groups" in given:
                grouping = self.referred("groups", given["groups"], f"{place} groups")
            elif "beliefs" in given:
                raise InputError("It has beliefs by group, so it needs the key 'groups'.")
            description = typed("description", given.get("description", ""), str)
            return Hypothesis(name, stated, grouping, description=description)


def read_hypotheses(
    path: PathLike, data: AnyData | None = None, *, client: Any = None
) -> HypothesesFile:
    """The hypotheses of a TOML file, to pass to `compare` or `explore`.

    Parameters
    ----------
    path : str or Path
        Side tables are found from the file's own folder.
    data : Sequences or a scan, optional
        Needed only for beliefs that are counted from the data under test: `fitted`, `estimate` or
        `popularity` without a file.
    client : dask.distributed.Client, optional
        Its workers then hold the data.

    Returns
    -------
    HypothesesFile
        It iterates over the hypotheses.

    Examples
    --------
    >>> import seqmine as sm
    >>> from tempfile import TemporaryDirectory
    >>> text = 'beliefs.any.kind = "uniform"\\nhypotheses.chance.belief = "any"'
    >>> with TemporaryDirectory() as folder:
    ...     _ = (path := Path(folder, "hypotheses.toml")).write_text(text)
    ...     [hypothesis.name for hypothesis in sm.read_hypotheses(path)]
    ['chance']
    """
    path = Path(path).expanduser()
    try:
        return _read(_Reader(path, parsed(path), [path.resolve()], data, client))
    except RecursionError:
        raise InputError(f"{path} nests its definitions too deeply.") from None
    except Placed as error:
        raise InputError(str(error)) from None


def _read(reader: _Reader) -> HypothesesFile:
    document = reader.document
    with reader.at("at the top"):
        known_keys(document, ("hypotheses", *_KINDS, "baseline", "kappas"))
        for section in _KINDS:
            for name in reader.section(section):
                reader.named(section, name)
        stated = reader.section("hypotheses")
        if not stated:
            raise InputError("There are no hypotheses. Start each with [hypotheses.NAME].")
        hypotheses = tuple(reader.hypothesis(*entry) for entry in stated.items())
        baseline = document.get("baseline")
        if baseline is not None and typed("baseline", baseline, str) not in stated:
            raise unknown("hypothesis", baseline, stated, where="baseline")
        kappas = document.get("kappas")
        if kappas is not None:
            kappas = tuple(checked_kappas(typed("kappas", kappas, list), 0).tolist())
    return HypothesesFile(hypotheses, baseline, kappas, tuple(reader.inputs))
