"""A quick slice of the fuzzer of recursions."""

import sys
from pathlib import Path

from tests.fuzz.tasks.campaign import TasksCampaign
from tests.fuzz.tasks.recursions import KINDS

PCC = [str(Path(sys.executable).with_name("pcc"))]


def test_each_kind_matches_clang_and_runs_on_threads(tmp_path):
    *_, tally = TasksCampaign(PCC, seed=0, loops=50, failures=tmp_path).run()
    assert tally.faults == []
    assert {kind for kind in KINDS if tally.counts[kind]["ran"]} >= KINDS.keys() - {"unreached"}
