import numpy as np
import polars as pl
import pytest
from hmm_helpers import lists, random_model

from seqmine import hmm

PLANTED = hmm.HMM(
    [0.7, 0.3],
    [[0.95, 0.05], [0.1, 0.9]],
    [[0.6, 0.3, 0.1, 0], [0, 0.1, 0.3, 0.6]],
    states=["read", "list", "edit", "$save^$"],
)


@pytest.fixture
def log(tmp_path):
    PLANTED.sample(120, 20).event_table(["sequence", "state"]).write_csv(tmp_path / "log.csv")
    return tmp_path / "log.csv"


def test_the_command_chooses_the_number_and_compares_with_a_chain(cli, log):
    found = cli.json("hmm", log, "--max-hidden", 3)
    assert [row["name"][:7] for row in found["table"]] == ["0: read", "1: $sav"]
    assert [row["selected"] for row in found["selection"]] == [False, True, False]
    assert found["converged"]
    assert found["bic"] < found["first_order_bic"]
    printed = cli("hmm", log, "--max-hidden", 2, "--criterion", "held_out").out
    assert "beats a first-order chain" in printed
    assert "held_out" in printed


def test_on_the_help_desk_hidden_states_explain_no_more_than_a_chain(cli, real_data):
    printed = cli("hmm", real_data / "helpdesk.xes.gz", "--hidden", 3).out
    assert "doesn't beat a first-order chain" in printed


@pytest.mark.parametrize("kind", ["hmm", "regimes", "mixture"])
def test_the_command_saves_and_applies_a_model(kind, cli, log, tmp_path):
    model, decoded = tmp_path / "model.json", tmp_path / "decoded.csv"
    fitted = cli.json("hmm", log, "-k", 2, "--kind", kind, "--max-iter", 10, "--save", model)
    applied = cli.json("hmm", log, "--load", model, "--decode", decoded)
    assert applied["kind"] == kind
    assert applied["log_likelihood"] == pytest.approx(fitted["log_likelihood"])
    assert pl.read_csv(decoded)["state"].equals(pl.read_csv(log)["state"])


def test_the_command_draws(cli, log, tmp_path):
    files = {f"--plot{name}": tmp_path / f"a{name}.png" for name in ("", "-emissions", "-decoded")}
    cli("hmm", log, "-k", 2, *(word for option in files.items() for word in option))
    assert all(path.read_bytes().startswith(b"\x89PNG") for path in files.values())


def test_the_command_keeps_its_inputs(cli, log, tmp_path):
    model = tmp_path / "model.json"
    PLANTED.save(model)
    assert "is an input" in cli("hmm", log, "--load", model, "-o", model, status=2).err
    assert "is an input" in cli("hmm", log, "-k", 1, "--decode", log, status=2).err
    assert hmm.load(model).states == PLANTED.states


def test_the_command_reports_unseen_labels(cli, log, tmp_path):
    hmm.fit(lists(["read", "list", "edit"]), 1).save(tmp_path / "model.json")
    arguments = "hmm", log, "--load", tmp_path / "model.json"
    assert "never seen '$save^$'" in cli(*arguments, status=2).err
    assert cli.json(*arguments, "--missing", "$save^$")["log_likelihood"] < 0


def test_plots_show_the_model():
    words = " ".join(text.get_text() for text in PLANTED.plot().texts)
    assert all(part in words for part in ("0: read", "0.95", "0.05", "0.10"))
    shown = PLANTED.plot_emissions().images[0].get_array()
    assert sorted(map(tuple, shown.T)) == sorted(map(tuple, PLANTED.emission.T))
    data = lists(["read"] * 3, [], ["$save^$"])
    assert PLANTED.plot_decoded(data).images[0].get_array().tolist() == [[0, 0, 0], [1, None, None]]
    selection = hmm.select(data, 2)
    assert np.array_equal(selection.plot().lines[0].get_ydata(), selection.table()["bic"])


def test_plots_of_a_large_model_stay_small():
    model = random_model("regimes", 40, 30)
    assert "12 of 40 regimes" in model.plot().get_title("left") + model.plot().get_title()
    assert model.plot_emissions().images[0].get_array().shape == (30, 24)
