"""The opening of a page is true of the data as it was prepared."""

import pytest

import seqmine as sm
from seqmine.pages import Intro

LOG = {"user": ["a", "a", "a", "b"], "page": ["x/1", "x/2", "y", "y"], "time": [1, 2, 90, 3]}
SESSION = "A sequence is a session with no pause longer than 30, a unit is one “user”"


def words(rows=LOG, prepare=lambda data: data, **options):
    return Intro.of(prepare(sm.Sequences.from_frame(rows, **options))).words


@pytest.mark.parametrize("more", [{}, {"visit": [1, 1, 1, 2]}])
def test_sessions_belong_to_their_unit(more):
    assert SESSION in words(LOG | more, lambda data: data.sessions(30))


@pytest.mark.parametrize(
    "prepare",
    [
        lambda data: data.roll_up(separator="/"),
        lambda data: data.rename({"x/1": "y"}),
        lambda data: data.pool_rare(2),
    ],
)
def test_a_state_may_stand_for_several_values(prepare):
    assert "A sequence is one “user” and a state is one “page”." in words()
    assert "a state is one or more values of “page”" in words(prepare=prepare)


def test_rows_that_are_split_repeated_or_share_an_id():
    panel = {"id": ["p", "q"], "t1": ["a", "a"], "t2": [None, "b"], "t3": ["b", "b"]}
    assert "is a stretch of a row with no gap and a unit is one “id”" in words(panel)
    assert "is a copy of one “user”" in words(LOG | {"n": [2, 2, 2, 1]}, count="n")
    assert "A sequence is one row" in words({"id": ["p", "p"], "path": ["a;b", "b;c"]})


def test_a_pool_of_no_states_changes_nothing():
    assert words(prepare=lambda data: data.pool_rare(1)) == words()


def test_partitions_are_introduced_alike():
    def prepare(data):
        return data.sessions(30).roll_up(separator="/")

    assert words(prepare=lambda data: prepare(sm.data.partition(data, 2))) == words(prepare=prepare)
