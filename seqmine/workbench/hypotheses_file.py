"""Read hypotheses from a TOML file. It names kinds from fixed lists, and so can run no code."""

from __future__ import annotations

import tomllib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from inspect import Parameter, signature
from pathlib import Path
from typing import Any

import polars as pl

from seqmine.data import Sequences
from seqmine.data.reading import read, read_table
from seqmine.data.reading.options import Options
from seqmine.errors import InputError, unknown
from seqmine.evidence import Hypothesis, beliefs, estimate, groups
from seqmine.evidence.curves import checked_kappas
from seqmine.runtime.files import PathLike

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
_DATA_OPTIONS = tuple(option.name for option in fields(Options) if option.name != "join")
_TYPES: dict[type, str] = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    list: "a list",
    dict: "a table of keys and values",
}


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


class _Placed(InputError):
    """An error that says where in the file it is."""


@dataclass
class _Reader:
    path: Path
    document: dict[str, Any]
    data: Sequences | None
    inputs: list[Path] = field(default_factory=list)
    built: dict[tuple[str, str], Any] = field(default_factory=dict)

    @contextmanager
    def at(self, place: str) -> Iterator[None]:
        try:
            yield
        except _Placed:
            raise
        except InputError as error:
            raise _Placed(f"{self.path}, {place}: {error}") from None

    def section(self, name: str) -> dict[str, Any]:
        return _typed(name, self.document.get(name, {}), dict)

    def named(self, section: str, name: str) -> Any:
        """What `[section.name]` defines, built once."""
        if (section, name) not in self.built:
            self.built[section, name] = None
            self.built[section, name] = self.build(
                section, self.section(section)[name], f"[{section}.{_quoted(name)}]"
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
            given, kinds = dict(_typed("A definition", definition, dict)), _KINDS[section]
            if "kind" not in given:
                raise InputError(f"It has the keys {list(given)}, but needs one called 'kind'.")
            if (kind := _typed("kind", given.pop("kind"), str)) not in kinds:
                raise unknown("kind", kind, kinds)
            parameters = {
                "table" if name in _TABLES else name: parameter
                for name, parameter in signature(kinds[kind]).parameters.items()
                if (kind, name) != ("similarity", "states")
            }
            _known_keys(given, parameters)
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
            parts = enumerate(_typed(key, value, list), 1)
            return [self.referred(section, part, f"{place}, item {n}") for n, part in parts]
        if key in ("belief", "where", "groups"):
            return self.referred(section, value, place)
        if key in ("name", "rest", "metric"):
            return _typed(key, value, str)
        return _typed(key, value, type(wanted.default)) if type(wanted.default) in _TYPES else value

    def file(self, name: Any) -> Path:
        path = self.path.parent / _typed("file", name, str)
        if not path.is_file():
            raise InputError(f"There is no file {path}. Paths start at the TOML file's folder.")
        self.inputs.append(path.resolve())
        return path

    def table(self, value: Any) -> Any:
        """A file's name, `{file = …, columns = […], header = …}`, or the table itself."""
        value = {"file": value} if isinstance(value, str) else value
        if not (isinstance(value, dict) and {"file", "columns"} & value.keys()):
            return value
        options = _options(value, _TABLE_OPTIONS, "columns")
        table = read_table(self.file(value.get("file")), **options)
        chosen = {}
        for column in _typed("columns", value.get("columns", table.columns), list):
            by_number = type(column) is int and 1 <= column <= table.width
            if (name := table.columns[column - 1] if by_number else column) not in table.columns:
                raise unknown("column", name, table.columns, where=value["file"])
            chosen[name] = table[name]
        return pl.DataFrame(chosen)

    def sequences(self, value: Any, place: str) -> Sequences:
        """A file's name, or `{file = …}` with reading options. By default, the data under test."""
        if value is None:
            if self.data is None:
                raise InputError("Name a file as its data, or give read_hypotheses the data.")
            return self.data
        with self.at(place):
            given = {"file": value} if isinstance(value, str) else _typed("data", value, dict)
            options = _options(given, _DATA_OPTIONS)
            return read(self.file(given.get("file")), **options)

    def hypothesis(self, name: str, definition: Any) -> Hypothesis:
        place = f"[hypotheses.{_quoted(name)}]"
        with self.at(place):
            given = _typed("A hypothesis", definition, dict)
            _known_keys(given, ("belief", "beliefs", "groups", "description"))
            if ("belief" in given) == ("beliefs" in given):
                raise InputError("Give either belief, or beliefs with one for each group.")
            if "belief" in given:
                stated = self.referred("beliefs", given["belief"], f"{place} belief")
            else:
                stated = {
                    group: self.referred("beliefs", belief, f"{place} beliefs.{_quoted(group)}")
                    for group, belief in _typed("beliefs", given["beliefs"], dict).items()
                }
            grouping = None
            if "groups" in given:
                grouping = self.referred("groups", given["groups"], f"{place} groups")
            elif "beliefs" in given:
                raise InputError("It has beliefs by group, so it needs the key 'groups'.")
            description = _typed("description", given.get("description", ""), str)
            return Hypothesis(name, stated, grouping, description=description)


def _options(given: dict[str, Any], names: tuple[str, ...], *others: str) -> dict[str, Any]:
    """The reading options that stand beside the key `file`."""
    _known_keys(given, ("file", *others, *names))
    chosen = (key for key in names if key in given)
    return {key: _typed(key, given[key], bool if key == "header" else str) for key in chosen}


def _typed(key: str, value: Any, wanted: type) -> Any:
    if type(value) is not wanted and (wanted, type(value)) != (float, int):
        found = "it is missing" if value is None else f"not {value!r}"
        raise InputError(f"{key} must be {_TYPES[wanted]}, {found[:80]}.")
    return value


def _known_keys(given: dict[str, Any], known: Iterable[str]) -> None:
    for key in given:
        if key not in known:
            raise unknown("key", key, known)


def _quoted(key: str) -> str:
    return key if key.isidentifier() else f'"{key}"'


def _parsed(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None


def read_hypotheses(path: PathLike, data: Sequences | None = None) -> HypothesesFile:
    """The hypotheses of a TOML file, to pass to `compare` or `explore`.

    Side tables are found from the file's own folder. `data` is needed only for beliefs that are
    counted from the data under test: `fitted`, `estimate` or `popularity` without a file.
    """
    path = Path(path).expanduser()
    try:
        return _read(_Reader(path, _parsed(path), data, [path.resolve()]))
    except RecursionError:
        raise InputError(f"{path} nests its definitions too deeply.") from None
    except _Placed as error:
        raise InputError(str(error)) from None


def _read(reader: _Reader) -> HypothesesFile:
    document = reader.document
    with reader.at("at the top"):
        _known_keys(document, ("hypotheses", *_KINDS, "baseline", "kappas"))
        for section in _KINDS:
            for name in reader.section(section):
                reader.named(section, name)
        stated = reader.section("hypotheses")
        if not stated:
            raise InputError("There are no hypotheses. Start each with [hypotheses.NAME].")
        hypotheses = tuple(reader.hypothesis(*entry) for entry in stated.items())
        baseline = document.get("baseline")
        if baseline is not None and _typed("baseline", baseline, str) not in stated:
            raise unknown("hypothesis", baseline, stated, where="baseline")
        kappas = document.get("kappas")
        if kappas is not None:
            kappas = tuple(checked_kappas(_typed("kappas", kappas, list), 0).tolist())
    return HypothesesFile(hypotheses, baseline, kappas, tuple(reader.inputs))
