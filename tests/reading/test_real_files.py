"""The public data sets load with no options, and have the sizes that their sources state."""

import csv
import gzip
from collections import defaultdict

import numpy as np
import polars as pl
import pytest
from reading_helpers import by_id, notes

import seqmine as sm


def rows(path, **form):
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return list(csv.DictReader(file, **form))


def test_sepsis(real_data):
    data = sm.read(real_data / "sepsis.csv.gz")
    assert (len(data), data.n_events, len(data.states)) == (1050, 15214, 16)
    expected = defaultdict(list)
    table = rows(real_data / "sepsis.csv.gz", delimiter=";")
    for row in sorted(table, key=lambda row: row["Complete Timestamp"]):
        expected[row["Case ID"]].append(row["Activity"])
    assert by_id(data) == expected
    assert "NA" in data.ids
    assert np.count_nonzero(np.diff(data.seconds)[data.transitions.event] == 0) == 4447
    first = data.event_table(["InfectionSuspected"], data.offsets[:-1]).to_series()
    assert (first.dtype, first.null_count()) == (pl.Boolean, 55)


def test_helpdesk(real_data):
    data = sm.read(real_data / "helpdesk.xes.gz")
    assert (len(data), data.n_events, len(data.states), data.units) == (4580, 21348, 14, None)


def test_wikispeedia(real_data):
    folder = real_data / "wikispeedia"
    data = sm.read(folder / "paths_finished.ngram.gz")
    assert (len(data), data.n_events, len(data.states)) == (51318, 346778, 4169)
    data = sm.read(folder / "paths_unfinished.tsv.gz")
    assert (len(data), data.n_units, data.times[0].year) == (24875, 11485, 2011)
    table = rows(folder / "paths_unfinished.tsv.gz", delimiter="\t")
    assert data.to_lists() == [row["path"].split(";") for row in table]
    assert "<" in data.states
    assert sm.data.read_table(folder / "links.tsv.gz").shape == (119882, 2)
    assert sm.data.read_table(folder / "categories.tsv.gz").columns == ["column_1", "column_2"]


def test_bike_trips(real_data):
    data = sm.read(real_data / "bikeshare/trips.csv.gz")
    assert (len(data), data.n_transitions, len(data.states)) == (326339, 326339, 70)
    assert data.attributes == ("subscription_type",)
    trips = pl.DataFrame({"bike": data.units, "a": data.items[::2], "b": data.items[1::2]})
    moved = trips.select(pl.col("a") != pl.col("b").shift().over("bike")).to_series().mean()
    assert moved == pytest.approx(0.196, abs=0.001)
    assert sm.data.read_table(real_data / "bikeshare/stations.csv")["station_id"].n_unique() == 70


def test_retail(real_data):
    data = sm.read(real_data / "retail.csv.gz")
    assert "135,080 rows with no 'CustomerID'" in notes(data)
    lines = pl.read_csv(real_data / "retail.csv.gz", infer_schema=False)
    assert lines.height == 541909
    lines = lines.drop_nulls("CustomerID")
    assert (len(data), data.n_events) == (
        lines["CustomerID"].n_unique(),
        lines["InvoiceNo"].n_unique(),
    )
    assert data.item_attributes["Quantity"].sum() == lines["Quantity"].cast(int).sum()


def test_mvad(real_data):
    data = sm.read(real_data / "mvad.csv.gz")
    assert (len(data), set(data.lengths), len(data.attributes)) == (712, {72}, 13)
    assert data.to_lists() == [list(row.values())[14:] for row in rows(real_data / "mvad.csv.gz")]


@pytest.mark.parametrize(("name", "size"), [("blocks.csv", 210), ("sign_language.csv.gz", 873)])
def test_intervals(real_data, name, size):
    data = sm.read(real_data / "intervals" / name)
    assert len(data) == size
    assert (data.ends - data.times).min() >= 0


@pytest.mark.parametrize(
    ("name", "size"), [("sign", 730), ("fifa", 20450), ("bms1", 59601), ("retail", 4339)]
)
def test_spmf(real_data, name, size):
    path = real_data / f"spmf/{name}.spmf.gz"
    data = sm.read(path)
    assert len(data) == size
    lines = gzip.decompress(path.read_bytes()).decode().splitlines()
    event = (lambda text: frozenset(text.split())) if data.has_itemsets else str.strip
    assert data.to_lists() == [list(map(event, line.split("-1")[:-1])) for line in lines]


def test_retail_keeps_its_negative_quantities(real_data):
    path = real_data / "retail.csv.gz"
    lines = sm.read(path, layout="events", sequence="InvoiceNo", state="StockCode", unit="none")
    quantities = lines.event_table(["Quantity"]).to_series()
    assert (len(quantities), (quantities < 0).sum()) == (541909, 10624)
