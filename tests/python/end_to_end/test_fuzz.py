"""A quick slice of the fuzzer, and evidence that it can fail."""

import sys
from pathlib import Path

import pytest

from tests.fuzz import broken_pcc
from tests.fuzz.campaign import ROTATION, Campaign
from tests.fuzz.comparison import HARNESS, SETTINGS, Comparison
from tests.fuzz.programs import Program, generate_program

PCC = [str(Path(sys.executable).with_name("pcc"))]


def test_a_seed_fixes_the_program():
    first, again, other = (generate_program(seed, range(50), cxx=True) for seed in (1, 1, 2))
    assert first == again
    assert first != other


@pytest.mark.parametrize("cxx", [False, True])
def test_generated_programs_have_no_undefined_behaviour(shell, cxx):
    program = generate_program(0, range(300), cxx=cxx)
    program.write(shell.folder)
    HARNESS.build(shell.folder)
    compiler = ["clang++", "-std=c++20"] if cxx else ["clang"]
    checks = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    shell.run(*compiler, *checks, "-w", program.source_name, "support.o", "digest.o", "-lm")
    assert len(shell.run("./a.out", ASAN_OPTIONS="detect_leaks=0").stdout.splitlines()) == 300


def test_most_programs_are_optimised():
    levels = [SETTINGS[name].flags[0] for name in ROTATION]
    assert 2 * (levels.count("-O2") + levels.count("-O3")) > len(levels)
    assert set(ROTATION) == set(SETTINGS)


@pytest.mark.parametrize(("seed", "setting"), list(enumerate(SETTINGS)))
def test_a_slice_finds_no_fault(tmp_path, seed, setting):
    *_, tally = Campaign(PCC, seed, loops=60, failures=tmp_path, rotation=[setting]).run()
    assert tally.faults == []
    assert tally.counts["all"]["ran"] >= 20


def test_a_guard_that_cannot_pass_is_caught(tmp_path):
    pcc = [sys.executable, broken_pcc.__file__, "never_pass"]
    cases = generate_program(0, range(60), cxx=False).cases
    program = Program([case for case in cases if case.passes_guard], cxx=False)
    HARNESS.build(tmp_path)
    faults = Comparison(pcc, SETTINGS["O0"], tmp_path).examine(program).faults
    assert {fault.kind for fault in faults} == {"failed guard"}


@pytest.mark.parametrize(
    ("rule", "setting", "loops", "kind"),
    [
        ("never_overlap", "default", 30, "mismatch"),
        ("forget_last_values", "O0", 60, "mismatch"),
        ("swap_tie_rule", "O0", 70, "mismatch"),
        ("share_private_scalars", "tsan", 60, "race"),
    ],
)
def test_a_broken_rule_is_caught_and_reduced_to_one_loop(shell, rule, setting, loops, kind):
    pcc = [sys.executable, broken_pcc.__file__, rule]
    *_, tally = Campaign(pcc, 0, loops, failures=shell.folder, rotation=[setting]).run()
    saved = next(one for one in tally.saved if one.fault.kind == kind)
    assert saved.loops == 1
    assert (saved.folder / "fault.txt").read_text().startswith(kind)

    # The saved script shows the fault again: the builds disagree, or one of them dies.
    repeat = shell.run("env", "-C", saved.folder, "sh", "-e", "repeat.sh", status=None)
    digests = {line.split()[1] for line in repeat.stdout.splitlines()}
    assert len(digests) > 1 if kind == "mismatch" else "data race" in repeat.stderr
