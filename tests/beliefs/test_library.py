"""Each belief, against a matrix written out by hand or by NumPy."""

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from beliefs_helpers import cosines, dense, euclidean, haversine, normalised, saved_and_loaded
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

import seqmine as sm
from seqmine import beliefs as b
from seqmine.evidence.kinds import NotPlainData, dump

STATES = ["a", "b", "c"]
SEEN = sm.Sequences.from_lists([["a", "b", "a", "c"], ["a", "b", "z"]])
STEPS = [[0, 3, 1], [2, 0, 0], [0, 0, 0]]
STEP_ROWS = [("a", "b", 1), ("a", "c", 1), ("a", "b", 2), ("b", "a", 2), ("b", "z", 9)]
LINE = {"a": (0, 0), "b": (3, 4), "c": (6, 8), "z": (1, 1)}
APART = np.array([[0, 1, 2], [1, 0, 1], [2, 1, 0]])
VECTORS = np.array([[1, 0], [1, 1], [-1, 2]])

CASES = {
    "self": (b.self_transitions(), np.eye(3)),
    "rows": (b.table(STEP_ROWS), STEPS),
    "frame": (b.table(pd.DataFrame(STEP_ROWS)), STEPS),
    "text": (b.table(pl.DataFrame(STEP_ROWS, orient="row").cast(pl.String)), STEPS),
    "nested": (b.table({"a": {"b": 3, "c": 1}, "b": {"a": 2}}), STEPS),
    "by step": (b.table({("a", "b"): 3, ("a", "c"): 1, ("b", "a"): 2}), STEPS),
    "edges": (b.links(nx.DiGraph([("a", "b"), ("a", "c"), ("b", "a")]).edges), np.sign(STEPS)),
    "pandas columns": (b.matrix(pd.DataFrame(np.flip(STEPS), columns=list("cba"))), STEPS),
    "pandas index": (b.matrix(pd.DataFrame(np.flip(STEPS), index=list("cba"))), STEPS),
    "polars columns": (b.matrix(pl.DataFrame(np.flip(STEPS), list("cba"), orient="row")), STEPS),
    "weighted graph": (
        b.table(nx.Graph([("a", "b", {"weight": 3}), ("a", "c")])),
        [[0, 3, 1], [3, 0, 0], [1, 0, 0]],
    ),
    "adjacency": (b.links({"a": ["b", "c", "b"], "b": "a"}), np.sign(STEPS)),
    "targets": (b.targets({"a": 1, "b": 3, "z": 5}), [[1, 3, 0]] * 3),
    "series": (b.targets(pd.Series({"b": 3}), otherwise=1), [[1, 3, 1]] * 3),
    "degree": (b.degree([("a", "b"), ("c", "b"), ("z", "a")]), [[2, 2, 1]] * 3),
    "in-degree": (b.degree([("a", "b"), ("c", "b"), ("z", "a")], direction="in"), [[1, 2, 0]] * 3),
    "popularity": (b.popularity(SEEN), [[3, 2, 1]] * 3),
    "fitted": (b.fitted(SEEN), [[0, 2, 1], [1, 0, 0], [0, 0, 0]]),
    "category": (b.same_category({"a": 1, "b": "1", "c": None}), [[1, 1, 0], [1, 1, 0], [0, 0, 0]]),
    "categories": (
        b.same_category({"a": ["x", "y", "x"], "b": {"x", "y"}, "c": "y"}),
        [[2, 2, 1], [2, 2, 1], [1, 1, 1]],
    ),
    "cosine of categories": (
        b.same_category([("a", "x"), ("b", "x"), ("b", "y"), ("c", "y")], cosine=True),
        cosines(np.array([[1, 0], [1, 1], [0, 1]])),
    ),
    "similarity": (b.similarity(dict(zip(STATES, VECTORS, strict=True))), cosines(VECTORS)),
    "indexed frame": (b.similarity(pd.DataFrame(VECTORS, STATES)), cosines(VECTORS)),
    "array": (b.similarity(VECTORS[::-1], states=STATES[::-1]), cosines(VECTORS)),
    "sparse": (b.similarity(csr_array(abs(VECTORS)), states=STATES), cosines(abs(VECTORS))),
    "distance": (b.distance(LINE, scale=5), np.exp(-APART)),
    "within": (b.distance(LINE, scale=5, decay="within", self_transitions=False), APART == 1),
    "unplaced": (b.distance({"a": 0, "b": 0}, scale=1), [[1, 1, 0], [1, 1, 0], [0, 0, 0]]),
    "near": (
        b.near(LINE, {"tower": (0, 0), "park": (3, 4)}, scale=5, decay="power", exponent=1),
        [[1 + 1 / 2, 1 / 2 + 1, 1 / 3 + 1 / 2]] * 3,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_weights_before_and_after_saving(case):
    belief, weights = CASES[case]
    assert_allclose(dense(belief, STATES), normalised(weights), atol=1e-12)
    assert_allclose(dense(saved_and_loaded(belief), STATES), normalised(weights), atol=1e-12)


@pytest.mark.parametrize("case", [case for case in CASES if case != "self"])
def test_a_belief_that_names_no_state_is_an_error(case):
    data = sm.Sequences.from_lists([["x", "y"]])
    for belief in (CASES[case][0], CASES[case][0] + b.uniform()):
        with pytest.raises(sm.InputError, match=r"'mine'.*names none of the data's states"):
            sm.compare(data, [sm.Hypothesis("mine", belief)])


DECAYS = {
    "exponential": lambda r: np.exp(-r),
    "gaussian": lambda r: np.exp(-(r**2) / 2),
    "power": lambda r: (1 + r) ** -1.5,
    "within": lambda r: r <= 1,
}


@pytest.mark.parametrize("decay", DECAYS)
@pytest.mark.parametrize(
    ("metric", "scale"),
    [("plane", 3), ("plane", 500), ("great_circle", 900), ("great_circle", 9e3)],
)
def test_distances_over_many_tiles(decay, metric, scale):
    points = np.random.default_rng(0).uniform([-90, -180], [90, 180], (700, 2))
    points[1] = [-points[0, 0], points[0, 1] + 180]
    apart = (euclidean if metric == "plane" else haversine)(points, points)
    options = {"decay": decay, "exponent": 1.5, "metric": metric, "self_transitions": False}
    belief = b.distance(dict(enumerate(points)), scale=scale, **options)
    expected = normalised(DECAYS[decay](apart / scale) * (1 - np.eye(700)))
    found = dense(belief, range(700))
    # Both formulas lose half of their digits between antipodes.
    assert_allclose(found, expected, rtol=1e-5, atol=1e-100)
    assert_allclose(found[2:], expected[2:], rtol=1e-9, atol=1e-100)


def test_neighbours_just_on_the_radius_are_within_it():
    belief = b.distance({n: (0.1 * n, 0.3) for n in range(40)}, scale=0.1, decay="within")
    assert_allclose(dense(belief, range(40)), normalised(sum(np.eye(40, k=k) for k in (-1, 0, 1))))


def test_columns_named_for_degrees_mean_the_great_circle_in_any_order():
    cities = pl.DataFrame(
        {
            "city": STATES,
            "note": ["x"] * 3,
            "Lng": [-0.1276, 2.3522, 0],
            "Lat": [51.5072, 48.8566, 0],
        }
    )
    phi = dense(b.distance(cities, scale=1000), STATES)
    assert -1000 * np.log(phi[0, 1] / phi[0, 0]) == pytest.approx(343.5, abs=0.5)  # London to Paris


@pytest.mark.parametrize(("repeats", "weight"), [("mean", 3), ("first", 2), ("last", 4)])
def test_repeated_labels(repeats, weight):
    rows = [("a", 2), ("b", 1), ("a", 4), ("b", 1)]
    assert_allclose(dense(b.targets(rows, repeats=repeats), "ab"), normalised([[weight, 1]] * 2))
    with pytest.raises(sm.InputError, match=r"disagree for 'a'\. .*repeats"):
        b.targets(rows)


def test_functions_get_labels_and_are_not_saved():
    expected = normalised(np.abs(np.subtract.outer([1, 5, 7], [1, 5, 7])))
    for vectorised in (False, True):
        belief = b.function(lambda source, target: abs(source - target), vectorised=vectorised)
        assert_allclose(dense(belief, [1, 5, 7]), expected)
        with pytest.raises(NotPlainData):
            dump(belief)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: b.table([("a", "b", 1), ("b", "c", -1)]), r"Row 2 \('b'\) has -1"),
        (lambda: b.table([("a", "b")]), "source, target and weight"),
        (lambda: b.table([("a", "b", 1), ("a", "b")]), "Row 2 differs"),
        (lambda: b.links(["ab", "bc"]), "list of rows"),
        (lambda: b.links([]), "names no state"),
        (lambda: b.targets({"a": "many"}), "'many'"),
        (lambda: b.distance({"a": (0, None)}, scale=1), r"Row 1 \('a'\) has None"),
        (lambda: b.distance(LINE, scale=0), "scale must be a number above 0"),
        (lambda: b.distance(LINE, scale=1, decay="gausian"), "Did you mean 'gaussian'"),
        (lambda: b.distance({"a": (-122, 37)}, scale=1, metric="great_circle"), "latitude first"),
        (lambda: b.distance({"a": (1, 2, 3)}, scale=1), "two coordinates"),
        (lambda: b.near(LINE, {"far": (99, 99)}, scale=1, decay="within"), "within reach"),
        (lambda: b.similarity(VECTORS), "needs states="),
        (lambda: b.similarity(VECTORS, states=["a"]), "a row for each"),
        (lambda: b.popularity({"a": 1}), "beliefs.targets"),
        (lambda: b.mixture([b.uniform()], [1, 2]), "a number for each"),
        (lambda: b.mixture([]), "one or more beliefs"),
        (lambda: -1 * b.uniform(), "negative"),
        (lambda: b.product(b.uniform(), np.eye(2)), "from seqmine.beliefs"),
        (lambda: dense(b.function(lambda s, t: -(t == "c")), STATES), "from 'a' to 'c'"),
        (lambda: dense(b.function(lambda s, t: None), STATES), "returns nan"),
    ],
)
def test_bad_input(make, message):
    with pytest.raises(sm.InputError, match=message):
        make()


def test_a_cross_table_of_integers_goes_by_its_labels_and_not_by_their_order_as_text():
    path = [*range(12), 0]
    data = sm.Sequences.from_lists([path])
    counts = b.matrix(pd.crosstab(np.array(path[:-1]), np.array(path[1:])))
    assert_allclose(counts.weights(data.alphabet).probabilities(data.codes[:-1], data.codes[1:]), 1)


def test_weights_whose_sum_overflows_are_refused():
    with pytest.raises(sm.InputError, match="too large"):
        b.matrix(np.full((3, 3), 1e308))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_frame_without_labels_is_in_the_order_of_the_states(frame):
    weights = b.matrix(frame(np.array(STEPS))).weights(sm.data.Alphabet(STATES))
    assert_allclose(weights.block(np.arange(3), np.arange(3)), STEPS)
