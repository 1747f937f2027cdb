"""A quick slice of the fuzzer of ordered loops, and evidence that it can fail."""

import sys
from pathlib import Path

import pytest

from tests.fuzz.comparison import Comparison, wrapping
from tests.fuzz.ordered.campaign import HARNESS, HERE, SETTINGS, OrderedCampaign
from tests.fuzz.ordered.programs import generate_program
from tests.fuzz.programs import Program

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


def test_a_commit_out_of_order_is_caught(shell):
    runtime = HERE.parents[2] / "cpp" / "runtime"
    headers = [f"-I{runtime / 'ordered'}", f"-I{runtime / 'threads'}"]
    shell.run("clang", "-O2", *headers, "-c", HERE / "swapped_commits.c", "-o", "swapped.o")
    swapping = [*PCC, str(shell.folder / "swapped.o"), *wrapping("__pcc_next_to_commit")]
    effects = ("real_sum", "scatter", "append")  # Output is a stage of its own.
    # A kind without a colon is a feature. With only one, a mismatch can have no other cause.
    plain = [
        case
        for case in generate_program(0, range(1000), cxx=False).cases
        if sum(":" not in kind for kind in case.kinds) == 1
    ]
    cases = [it for one in effects for it in [it for it in plain if it.kinds[0] == one][:6]]
    program = Program(sorted(cases, key=lambda case: case.number), cxx=False)
    HARNESS.build(shell.folder)

    def faults(pcc):
        return Comparison(pcc, SETTINGS["O2"], shell.folder, HARNESS).examine(program).faults

    assert faults(PCC) == []
    caught = {fault.case.kinds[0] for fault in faults(swapping) if fault.kind == "mismatch"}
    assert caught == set(effects)
