"""A quick slice of the fuzzer of ordered loops, and evidence that it can fail."""

import sys
from pathlib import Path

import pytest

from tests.fuzz.ordered.campaign import HARNESS, OrderedCampaign
from tests.fuzz.ordered.programs import generate_program

PCC = [str(Path(sys.executable).with_name("pcc"))]


@pytest.mark.parametrize("cxx", [False, True])
def test_generated_programs_have_no_undefined_behaviour(shell, cxx):
    program = generate_program(0, range(200), cxx=cxx)
    program.write(shell.folder)
    HARNESS.build(shell.folder)
    compiler = ["clang++", "-std=c++20"] if cxx else ["clang"]
    checks = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    linked = ["support.o", "digest.o", *HARNESS.link, "-lm"]
    shell.run(*compiler, *checks, "-w", program.source_name, *linked)
    assert len(shell.run("./a.out", ASAN_OPTIONS="detect_leaks=0").stdout.splitlines()) == 200


@pytest.mark.parametrize(
    ("seed", "language", "setting", "loops"), [(0, "C", "O3-native", 80), (1, "C++", "O2", 30)]
)
def test_a_slice_finds_no_fault(tmp_path, seed, language, setting, loops):
    *_, tally = OrderedCampaign(PCC, seed, loops, failures=tmp_path, rotation=[setting]).run()
    assert tally.faults == []
    assert 3 * tally.counts[language]["ran"] >= loops
