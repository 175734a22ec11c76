import numpy as np
import polars as pl
import pytest

import seqmine as sm


def metres(a, b):
    """The haversine distance between rows of latitude and longitude."""
    a, b = np.radians(a), np.radians(b)
    half = np.sin((a - b) / 2) ** 2
    return (
        2
        * 6_371_009
        * np.arcsin(np.sqrt(half[:, 0] + np.cos(a[:, 0]) * np.cos(b[:, 0]) * half[:, 1]))
    )


def track(points, **columns):
    north, east = np.transpose(points)
    return pl.DataFrame({"sequence": ["t"] * len(north), "lat": north, "lon": east, **columns})


@pytest.mark.parametrize("size", [1, 200, 50_000])
def test_every_point_lies_near_its_cells_centre_all_over_the_earth(size):
    points = np.random.default_rng(0).uniform([-90, -180], [90, 180], (500, 2))
    points[:4] = [[90, 0], [-90, 5], [10, 180], [10, -180]]
    data, cells = sm.data.grid_tracks(track(points), cell_size=size, collapse=False)
    assert tuple(cells["state"]) == data.states
    centres = cells.select("latitude", "longitude").to_numpy()[data.items]
    assert metres(points, centres).max() < 0.8 * size
    assert data.items[2] == data.items[3]


@pytest.mark.parametrize("north", [0.01, 60.0, -80.0])
def test_cells_have_their_size_at_any_latitude(north):
    points = np.column_stack([np.full(2000, north), np.linspace(-0.05, 0.05, 2000)])
    data, cells = sm.data.grid_tracks(track(points), cell_size=100)
    centres = cells.select("latitude", "longitude").to_numpy()[data.items]
    np.testing.assert_allclose(metres(centres[1:], centres[:-1]), 100, rtol=1e-3)


def test_the_grid_does_not_depend_on_the_data():
    alone = sm.data.grid_tracks(track([[48.1, 11.5]])).data
    among = sm.data.grid_tracks(track([[48.1, 11.5], [-30.0, 2.0]])).data
    assert alone.to_lists()[0] == among.to_lists()[0][:1]


def test_dwelling_collapses_and_is_no_pause():
    here, there = [48.1, 11.5], [48.2, 11.5]
    frame = track([here, here, here, there, here], time=[0, 4, 8, 12, 99])
    data = sm.data.grid_tracks(frame.reverse(), session_gap=5).data
    assert data.lengths.tolist() == [2, 1]
    assert data.times.to_list() == [0, 12, 99]
    assert data.attributes == ()


def test_a_file_with_decimal_commas_and_a_point_without_a_fix(tmp_path):
    rows = ["walk;Y;X;speed", "007;48,1;-11,5;1,5", "007;;;", "007;48,2;-11,5;2", "7;48,1;-11,5;0"]
    (tmp_path / "gps.csv").write_text("\n".join(rows))
    options = {"sequence": "walk", "latitude": "Y", "longitude": "X"}
    data, cells = sm.data.grid_tracks(tmp_path / "gps.csv", **options)
    assert (data.ids, data.lengths.tolist()) == (("007", "7"), [2, 1])
    assert data.event_attributes["speed"].to_list() == [1.5, 2, 0]
    np.testing.assert_allclose(cells["longitude"], -11.5, atol=0.002)


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (track([[1, 1], [91, 1]]), {}, "Row 2 has 91"),
        (track([["1", "east"]]), {}, "Row 1 has 'east'"),
        (track([[np.nan, 1]]), {}, "No row"),
        (track([[1, 1]]).drop("lon"), {}, "longitude="),
        (track([[1, 1]]), {"latitude": "lats"}, "Did you mean 'lat'"),
        (track([[1, 1]]), {"cell_size": 0}, "cell_size"),
    ],
)
def test_bad_tracks(frame, options, message):
    with pytest.raises(sm.InputError, match=message):
        sm.data.grid_tracks(frame, **options)
