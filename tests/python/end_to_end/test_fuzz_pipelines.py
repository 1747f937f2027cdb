"""A quick slice of the fuzzer of pipelines, and evidence that it can fail."""

import sys
from pathlib import Path

from tests.fuzz import broken_pcc
from tests.fuzz.pipelines.sweeps import SweepCampaign

PCC = [str(Path(sys.executable).with_name("pcc"))]


def test_a_slice_finds_no_fault(tmp_path):
    *_, tally = SweepCampaign(PCC, 0, loops=16, failures=tmp_path, rotation=["tsan"]).run()
    assert tally.faults == []
    assert tally.has_enough_threads("all")


def test_rows_that_follow_too_closely_are_caught(tmp_path):
    pcc = [sys.executable, broken_pcc.__file__, "forget_lags"]
    *_, tally = SweepCampaign(pcc, 0, loops=6, failures=tmp_path, rotation=["tsan"]).run()
    assert "race" in {fault.kind for fault in tally.faults}
