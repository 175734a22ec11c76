"""Save and load models as JSON."""

import json
from pathlib import Path

from seqmine.errors import InputError
from seqmine.evidence.kinds import NotPlainData, dump, restore
from seqmine.hmm.base import Model
from seqmine.runtime.files import PathLike, replacing

FORMAT = "seqmine.hmm"
VERSION = 1


def save(model: Model, path: PathLike) -> None:
    try:
        saved = {"format": FORMAT, "version": VERSION, "model": dump(model)}
    except NotPlainData as error:
        raise InputError(f"A label can't be saved: {error}. Use text or numbers.") from None
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(saved) + "\n", "utf-8")


def load(path: PathLike) -> Model:
    """Read a model that its `save` wrote."""
    try:
        saved = json.loads(Path(path).expanduser().read_bytes())
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from None
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path} is not JSON ({error}). Name a file that save wrote.") from None
    if not isinstance(saved, dict) or saved.get("format") != FORMAT:
        raise InputError(f"{path} is not a saved hidden Markov model. Name a file that save wrote.")
    if saved.get("version") != VERSION:
        raise InputError(
            f"{path} has the format version {saved.get('version')!r}, and this seqmine reads "
            f"version {VERSION}. Upgrade seqmine."
        )
    try:
        model = restore(saved["model"])
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged: {error}") from None
    if not isinstance(model, Model):
        raise InputError(f"{path} is damaged: it holds no model.")
    return model
