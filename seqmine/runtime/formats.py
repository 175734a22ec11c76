"""Files of JSON that say what they are, and in which version."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seqmine.errors import InputError, UnknownKind
from seqmine.runtime.files import PathLike, replacing

_DAMAGE = ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError


@dataclass(frozen=True)
class Format:
    """A kind of saved file. `noun` names it in messages, as in "a saved run".

    Files are written in `version`. Those of the `earlier` versions open too.
    """

    name: str
    version: int
    noun: str
    earlier: tuple[int, ...] = ()

    def write(self, path: PathLike, content: dict[str, Any]) -> None:
        """Write the content, after the keys `format` and `version`, all or nothing."""
        saved = {"format": self.name, "version": self.version, **content}
        with replacing(path) as scratch:
            scratch.write_text(json.dumps(saved, allow_nan=False, separators=(",", ":")), "utf-8")

    @contextmanager
    def opened(self, path: PathLike, *others: Format) -> Iterator[dict[str, Any]]:
        """Yield the content of a file in this format, or in one of the `others`.

        An error in using it is reported as damage to the file, unless a plugin is missing.
        """
        try:
            saved = json.loads(Path(path).expanduser().read_bytes())
        except OSError as error:
            raise InputError(f"Can't read {path}: {error.strerror}.") from None
        except (RecursionError, ValueError) as error:
            raise InputError(f"{path} is not JSON, so not {self.noun} ({error}).") from None
        name = saved.get("format") if isinstance(saved, dict) else None
        if (found := next((f for f in (self, *others) if f.name == name), None)) is None:
            raise InputError(f"{path} is not {self.noun}. Name a file that seqmine saved as one.")
        if type(saved.get("version")) is not int:
            raise InputError(f"{path} is damaged: its format version is not a whole number.")
        if saved.get("version") not in (*found.earlier, found.version):
            raise InputError(
                f"{path} has the format version {saved.get('version')!r}, and this seqmine reads "
                f"version {found.version}. Upgrade seqmine."
            )
        try:
            yield saved
        except UnknownKind as error:
            raise InputError(f"Can't open {path}. {error}") from None
        except _DAMAGE as error:
            raise InputError(f"{path} is damaged ({type(error).__name__}: {error}).") from None
