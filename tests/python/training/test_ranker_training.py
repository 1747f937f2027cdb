"""From the ranker's data set to its examples, its scores and its weights."""

import json
import subprocess
import sys
from dataclasses import astuple, replace
from pathlib import Path

import pytest
from irgraph.cli.app import app
from irgraph.plan.machine import Machine
from irgraph.plan.plans import Ranked
from irgraph.support.errors import IrgraphError
from irgraph.training.ranker import scores
from irgraph.training.ranker.dataset import Rival, Sample, TimedNest, read_samples, write_samples
from irgraph.training.ranker.examples import examples, projected, regrets
from irgraph.training.ranker.generator.draft import HELD_OUT
from irgraph.training.ranker.prepared import prepare
from typer.testing import CliRunner

ROOT = Path(__file__).parents[3]
GRID = """\
void grid(int n, double a[4][n]) {
for (int i = 0; i < 4; i++)
for (int j = 0; j < n; j++) a[i][j] = i + j;
}
"""
PLANS = [f"{kind} @{d}" for kind in ("static", "dynamic", "guided", "cyclic") for d in (0, 1)]
# Made-up times at two sizes. Over serial, the inner `dynamic` gains 2 times, and the new order 4.
TIMES = {name: [[8], [80]] for name in ("serial", "static collapse(2) @0", *PLANS)} | {
    "static @0": [[64], [80]],
    "guided @0": [[4], [40, 41, 39]],
    "dynamic @1": [[16], [20]],
    "restructured": [[2], [20]],
}
NEST = TimedNest(
    "grid", "made_up", [0, 1], [Rival("restructured", 0, False, True, [], 1, [0, 0, 0], [])], TIMES
)
SAMPLE = Sample(GRID, ".c", ["-O2"], Machine(cores=2), [NEST])


@pytest.fixture(scope="module")
def prepared():
    (found,) = prepare(SAMPLE, SAMPLE.nests)
    return found


def irgraph(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def preferring(*names):
    """A judge with fixed tastes."""
    return lambda posed: tuple(Ranked(name, 0) for name in names if name in posed.names)


def test_costs_are_mean_log_ratios_that_count_the_larger_size_twice(prepared):
    def costs(posed):
        pairs = zip(posed.names, posed.costs(prepared.costs()), strict=True)
        return {name: round(cost, 9) for name, cost in pairs if abs(cost) > 1e-9}

    outer, inner = prepared.levels
    assert costs(outer) == {"static": 1, "guided": -1, "inner": -1}
    assert costs(inner) == {"dynamic": -1}
    assert costs(prepared.replacements[0]) == costs(outer) | {"restructured": -2}


def test_ties_stay_ties():
    assert regrets([0.5, 0.52, 0.75, 9]) == (0, 0, 0.25, 1)


def test_on_many_cores_a_loop_of_four_trips_gains_less_than_one_of_many(prepared):
    costs = projected(prepared, 16)
    assert costs["guided @0"] == pytest.approx(-2 / 4)
    assert costs["dynamic @1"] == pytest.approx(-4 / 4)
    assert costs["restructured"] == pytest.approx((-2 - 3) / 4)
    assert projected(prepared, 2) == pytest.approx(prepared.costs())


def test_examples_differ_by_machine(prepared):
    on_two, _, _, _, on_sixteen = next(examples(prepared))
    guided = prepared.levels[0].names.index("guided")
    assert (on_two.costs[guided], on_sixteen.costs[guided]) == (0, pytest.approx(0.5))
    assert on_two.view.facts != on_sixteen.view.facts


def test_stored_times_still_count_where_bounds_rule_a_loop_out():
    sample = replace(SAMPLE, source=GRID.replace("j < n;", "j < (n & 63);"))
    assert len(list(prepare(sample, sample.nests))) == 1


def test_a_nest_with_other_plans_than_were_timed_is_left_out():
    fewer = {name: times for name, times in TIMES.items() if name != "cyclic @1"}
    assert not list(prepare(SAMPLE, [replace(NEST, times=fewer), replace(NEST, sites=[0, 1, 2])]))


def test_scores_follow_each_policy_to_its_measured_plan(prepared):
    judges = {"model": preferring("inner", "dynamic", "static", "restructured")}
    majority = {"plan": "serial", "schedule": "static", "loop order": "new"}
    result = scores.evaluate([prepared], judges, majority)
    assert {name: astuple(score) for name, score in result.policies.items()} == {
        "majority": pytest.approx((1, 0.25, 0, 0)),
        "outermost": pytest.approx((0.5, 0.125, 0, 1)),
        "heuristic": pytest.approx((4, 1, 1, 0)),
        "model": pytest.approx((2, 0.5, 0, 0)),
        "best": pytest.approx((4, 1, 1, 0)),
    }
    assert result.model_over["heuristic"] == pytest.approx((0.5, 0.5))
    schedule, order = (result.tasks[name].policies for name in ("schedule", "loop order"))
    assert astuple(schedule["majority"]) == pytest.approx((0, 0, 0.5))
    assert astuple(schedule["model"]) == astuple(order["heuristic"]) == (1, 1, 1)
    assert astuple(order["model"]) == pytest.approx((0, 0, 0.5))
    assert result.tasks["simd or target"] == scores.TaskScores(0.96, 0, {})


def test_users_can_retrain_and_point_pcc_at_the_result(tmp_path):
    real = read_samples(ROOT / "data" / "ranker-corpus.jsonl")[0]
    unseen = replace(real, nests=[nest for nest in real.nests if nest.family in HELD_OUT])
    # No machine favours this plan, so pcc can have it only from these weights.
    times = {
        name: [[20 if name == "cyclic @1" else 80]] for name in TIMES.keys() - {"restructured"}
    }
    odd = replace(NEST, rivals=[], times=times)
    data, weights = tmp_path / "data.jsonl", tmp_path / "own.onnx"
    write_samples(data, [replace(SAMPLE, nests=[odd]), unseen], {})
    irgraph("train", data, "-o", weights, "--epochs", 40)
    assert str(ROOT).encode() not in weights.read_bytes()

    (tmp_path / "grid.c").write_text(GRID)
    pcc = [sys.executable, "-m", "irgraph.driver", "-fml-parallelize", "-fml-report=r.json"]
    subprocess.run([*pcc, "-fml-weights=own.onnx", "-c", "grid.c"], cwd=tmp_path, check=True)
    loops = json.loads((tmp_path / "r.json").read_text())["loops"]
    assert [loop["ranking"][0]["plan"] for loop in loops] == ["inner", "cyclic"]

    result = json.loads(irgraph("eval", data, "--weights", weights, "--json"))
    assert set() < set(result["families"]) <= set(HELD_OUT)
    assert list(result["policies"]) == ["majority", "outermost", "heuristic", "model", "best"]
    assert "no data" in irgraph("eval", data, "--weights", weights)


def test_a_data_set_survives_the_round_trip(tmp_path):
    write_samples(tmp_path / "data.jsonl", [SAMPLE], {"seed": 1})
    assert read_samples(tmp_path / "data.jsonl") == [SAMPLE]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('{"format"', "\x80", "is not a data set"),
        ('"version":2', '"version":3', "format version 3"),
        ('"samples":1', '"samples":2', "should hold 2 files, not 1"),
        ('"family"', '"kin"', ":2: the field 'family' is missing"),
        ('"made_up"', "7", ":2: .* must be text"),
        ('"-O2"', '"-fplugin=evil.so"', ":2: .* may not hold the flag"),
        ('".c"', '"/../x.c"', ":2: .* the suffix"),
        ('"cores":2', '"cores":0', ":2: .* cores must be a positive"),
        ('"serial":[[8],[80]]', '"serial":[[8],[0]]', ":2: .* positive times"),
        ('"serial":[[8],[80]]', '"serial":[[8],[NaN]]', ":2: .* positive times"),
        ('"serial":[[8],[80]]', '"serial":[[8]]', ":2: .* for each size"),
        ("]]}}]}", "", ":2: not a file of timed nests"),
    ],
)
def test_bad_data_is_refused(tmp_path, old, new, message):
    data = tmp_path / "data.jsonl"
    write_samples(data, [SAMPLE], {})
    data.write_text(data.read_text().replace(old, new))
    with pytest.raises(IrgraphError, match=message):
        read_samples(data)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("train", "missing", "-o", "w"), "cannot read the data set missing"),
        (("train", "data", "-o", "data"), "would overwrite the data set"),
        (("train", "data", "-o", "w", "--checkpoint", "w"), "cannot both be"),
        (("train", "data", "-o", "no/w"), "there is no folder no"),
        (("train", "data", "-o", "w"), "no nest to train on"),
        (("train", "data", "-o", "w", "--hold-out", "typo"), "no such family"),
        (("train", "data", "data", "-o", "w", "--model", "mv-gnn"), "one data set, not 2"),
        (("eval", "data"), "no nest of a family"),
        (("eval", "data", "--weights", "data"), "was not written by irgraph train"),
    ],
)
def test_commands_name_what_is_wrong(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    write_samples(Path("data"), [], {})
    with pytest.raises(IrgraphError, match=message):
        irgraph(*arguments)
