"""A predictor's parts, and what they say together after each sequence's last event."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from seqmine.data import END, Alphabet, Sequences
from seqmine.errors import InputError
from seqmine.evidence import Boundaries, likeliest_next, likeliest_of_rows
from seqmine.evidence.models import best_of_rows
from seqmine.evidence.steps import Steps
from seqmine.history.miner import ByFeature
from seqmine.predict import _kernels
from seqmine.predict.heads import Head
from seqmine.predict.scenes import Scene, last_events, over_pieces
from seqmine.predict.waits import WaitClasses
from seqmine.targets.stepwise import Stop

NEXT = "next"
WAIT_LEVELS = {"wait": 0.5, "wait_low": 0.1, "wait_high": 0.9}


@dataclass(frozen=True, eq=False, repr=False)
class Forecaster:
    """`heads` go by their targets' keys, and the first is the one that was asked for.

    Their forests split on `columns`. The `lasting` attributes also hold for events still to come.
    `basis` says how much of the data could teach it, which near the log's end may be little.
    """

    boundaries: Boundaries
    columns: tuple[ByFeature, ...]
    heads: Mapping[str, Head]
    lasting: tuple[str, ...]
    remarks: tuple[str, ...]
    basis: str = field(default="", metadata={"added": True})

    def __post_init__(self) -> None:
        known = np.arange(len(self.columns))
        if not all(np.isin(head.forest.columns, known).all() for head in self.heads.values()):
            raise ValueError("a forest splits on features that the model lacks")
        for key, head in self.heads.items():
            own = NEXT if head.target is None else head.target.key
            if key != own or (head.layout.chain.targets is None) != (key == NEXT):
                raise ValueError(f"the head {key!r} predicts something else")
            if isinstance(head.target, WaitClasses) and head.target.usual is None:
                raise ValueError("the usual waits are missing")

    @property
    def main(self) -> Head:
        return next(iter(self.heads.values()))

    def require_next(self, method: str) -> None:
        if NEXT not in self.heads:
            raise InputError(
                f"{method} needs a model of the next state, and this one predicts "
                f"{self.main.topic}. Fit one without a target."
            )

    def of_labels(self, head: Head, steps: Steps) -> np.ndarray:
        """The probability of each step's label."""
        p = np.empty(len(steps))
        pieces = over_pieces(
            self.columns, steps.data, steps.event, lambda scene, at: head.at(scene, steps.label[at])
        )
        for places, some in pieces:
            p[places] = some
        return p

    def per_case(
        self, data: Sequences, table: Callable[[Scene], pl.DataFrame], n_copies: int = 1
    ) -> pl.DataFrame:
        """The tables of the last events, in order. `table` makes `n_copies` of each sequence."""
        if not len(data):
            raise InputError("There is no sequence with an event to predict from.")
        for head in self.heads.values():
            if isinstance(head.target, WaitClasses):
                head.target.check_times(data)
        events = last_events(data)
        pieces = over_pieces(self.columns, data, events, lambda scene, _: table(scene), n_copies)
        first, *others = (one for _, one in pieces)
        if not others:
            return first
        order = pl.DataFrame(data.id_column.alias("sequence"))
        return order.join(pl.concat([first, *others]), "sequence", maintain_order="left_right")

    def stops(self, scene: Scene) -> np.ndarray:
        """Per event, the chance that the sequence ends there."""
        if (head := self.heads.get(Stop.key)) is not None:
            return head.all_rows(scene)[:, 1]
        if (ends := self.boundaries.ends) is None:
            return np.zeros(len(scene.events))
        return np.append(ends, ends.mean())[self.main.placed(scene).codes[scene.events]]

    def chances(self, head: Head, scene: Scene) -> np.ndarray:
        """Events × a target's labels. An outcome that is known already needs no model."""
        assert head.target is not None
        known, p = head.target.settled(scene.data, scene.events), head.all_rows(scene)
        return p if known is None else np.where(np.isnan(known), p, known)

    def next_rows(self, scene: Scene) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Places among the events, with the chance of each known state coming next."""
        places = np.arange(len(scene.events))
        return ((places[among], p[:, :-1]) for among, p in self.main.rows(scene))

    def best_next(
        self, scene: Scene, stops: np.ndarray, top: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Places among the events, codes and probabilities, which hold the `top` likeliest of each.

        The end has the code after the last state's.
        """
        if not self.main.is_sparse:
            return best_of_rows(self.next_rows(scene), stops, top)
        end = len(self.boundaries.states)
        top, pieces = min(top, end), [(np.arange(len(stops)), np.full(len(stops), end), stops)]
        for place, code, chance in self.main.shortlists(scene, top):
            p = chance * (1 - stops[place])
            kept = _kernels.among_largest(place, p, top)
            pieces.append((place[kept], code[kept], p[kept]))
        place, code, p = map(np.concatenate, zip(*pieces, strict=True))
        return place, code, p

    def next_states(self, scene: Scene, top: int, stops: np.ndarray | None = None) -> pl.DataFrame:
        """The table of `predict_next`, for a scene of last events."""
        head, cases = self.main, np.arange(len(scene.events))
        if head.target is None:
            stops, own = (
                self.stops(scene) if stops is None else stops,
                self.boundaries.states.labels,
            )
            case, code, p = self.best_next(scene, stops, top)
            # Naming all states would take longer than predicting one case.
            codes, code = np.unique(code, return_inverse=True)
            named = Alphabet([own[c] if c < len(own) else END for c in codes.tolist()])
            return likeliest_next(scene.data, named, case, code, p, top)
        whole = [(cases, self.chances(head, scene))]
        return likeliest_of_rows(scene.data, head.labels, whole, np.zeros(len(cases)), top)

    def forecast(self, scene: Scene) -> pl.DataFrame:
        """The table of `predict`, for a scene of last events."""
        columns = [scene.data.id_column.alias("sequence")]
        stops = self.stops(scene) if NEXT in self.heads or Stop.key in self.heads else None
        if NEXT in self.heads:
            best = self.next_states(scene, 1, stops)
            columns += [best["state"].alias("next_state"), best["probability"]]
        if stops is not None and self.boundaries.ends is not None:
            columns.append(pl.Series("ends", stops))
        for head in self.heads.values():
            if isinstance(head.target, WaitClasses):
                columns += _wait_columns(head.target, self.waits(head, scene))
            elif head.target is not None and not isinstance(head.target, Stop):
                p = self.chances(head, scene)
                columns.append(head.labels.column("outcome", told := told_labels(p)))
                columns.append(pl.Series("probability", p[np.arange(len(p)), told]))
                if (known := head.target.settled(scene.data, scene.events)) is not None:
                    columns.append(pl.Series("settled", ~np.isnan(known[:, 0])))
                if p.shape[1] == 2:
                    columns.append(head.labels.column("likeliest", p.argmax(axis=1)))
        return pl.DataFrame(columns)

    def waits(self, head: Head, scene: Scene) -> np.ndarray:
        """Events × `WAIT_LEVELS`."""
        assert isinstance(head.target, WaitClasses)
        rows, levels = head.target.rows(scene.data, scene.events), [*WAIT_LEVELS.values()]
        return head.target.quantiles(rows, head.all_rows(scene), np.array(levels))


def told_labels(p: np.ndarray) -> np.ndarray:
    """Of two labels the second, and of more the likeliest."""
    return np.ones(len(p), np.int64) if p.shape[1] == 2 else np.asarray(p.argmax(axis=1))


def _wait_columns(target: WaitClasses, lengths: np.ndarray) -> list[pl.Series]:
    if target.is_dated:
        lengths = (lengths * 1e6).round().astype("timedelta64[us]")
    return [pl.Series(name, column) for name, column in zip(WAIT_LEVELS, lengths.T, strict=True)]
