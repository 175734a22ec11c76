"""Save and load models as JSON."""

from seqmine.errors import InputError
from seqmine.evidence.kinds import NotPlainData, dump, restore
from seqmine.hmm.base import Model
from seqmine.runtime import Format
from seqmine.runtime.files import PathLike

FORMAT = Format("seqmine.hmm", 1, "a saved hidden Markov model")


def save(model: Model, path: PathLike) -> None:
    try:
        FORMAT.write(path, {"model": dump(model)})
    except NotPlainData as error:
        raise InputError(f"A label can't be saved: {error}. Use text or numbers.") from None


def load(path: PathLike) -> Model:
    """Read a model that its `save` wrote."""
    with FORMAT.opened(path) as saved:
        model = restore(saved["model"])
        if not isinstance(model, Model):
            raise TypeError("it holds no model")
    return model
