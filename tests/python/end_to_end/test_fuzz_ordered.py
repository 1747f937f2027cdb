"""A quick slice of the fuzzer of ordered loops, and evidence that it can fail."""

import sys
from dataclasses import replace
from pathlib import Path

import pytest

from tests.fuzz.comparison import Comparison, wrapping
from tests.fuzz.ordered.campaign import HARNESS, HERE, SETTINGS, OrderedCampaign
from tests.fuzz.ordered.programs import FEATURES, generate_program
from tests.fuzz.ordered.project import Layout, Part
from tests.fuzz.programs import Build, Program

PCC = [str(Path(sys.executable).with_name("pcc"))]


def in_one_command(project, **changes):
    parts = tuple(Part("source") for _ in project.layout.parts)
    return replace(project, layout=Layout(parts, compiles_apart=False, **changes))


def build_with_clang(shell, project, *flags):
    linked = ["support.o", "digest.o", *HARNESS.link, "-lm"]
    for command in project.commands(Build("a.out", ["clang"], flags, linked)):
        shell.run(*command)


def test_every_feature_is_generated_and_can_be_asked_for():
    made = {kind for case in generate_program(0, range(600), cxx=True).cases for kind in case.kinds}
    for name, features in FEATURES.items():
        names = {feature.__name__ for feature in features}
        assert names <= made
        cases = generate_program(0, range(3), cxx=True, features=[name]).cases
        assert {case.kinds[0] for case in cases} <= names


@pytest.mark.parametrize(("cxx", "loops"), [(False, 160), (True, 100)])
def test_generated_programs_have_no_undefined_behaviour(shell, cxx, loops):
    # The sanitizer's own `operator new` dies where it should throw.
    allocator = "operator new and new[]" * cxx
    project = in_one_command(generate_program(0, range(loops), cxx=cxx), allocator=allocator)
    project.write(shell.folder)
    HARNESS.build(shell.folder)
    build_with_clang(shell, project, "-fsanitize=address,undefined", "-fno-sanitize-recover=all")
    done = shell.run("./a.out", ASAN_OPTIONS="detect_leaks=0:allocator_may_return_null=1")
    assert len(done.stdout.splitlines()) == loops


# These seeds put the callees in an archive, and in a source on the link's command line.
@pytest.mark.parametrize(
    ("seed", "language", "setting", "loops"), [(24, "C", "O3-native", 50), (57, "C++", "O2", 20)]
)
def test_a_slice_finds_no_fault(tmp_path, seed, language, setting, loops):
    *_, tally = OrderedCampaign(PCC, seed, loops, failures=tmp_path, rotation=[setting]).run()
    assert tally.faults == []
    assert tally.counts[language]["expected"] > 0
    assert tally.has_enough_threads(language)


def test_a_rival_definition_and_a_leak_would_show(shell):
    project = generate_program(0, range(8), cxx=False, features=["other_file", "local_block"])
    parts = tuple(Part(stale=True) for _ in project.layout.parts)
    replace(project, layout=Layout(parts)).write(shell.folder)
    HARNESS.build(shell.folder)

    def run(*flags):
        build_with_clang(shell, in_one_command(project), *flags)
        return shell.run("./a.out", status=None, **SETTINGS["O0"].environment)

    right = run()
    assert right.returncode == 0
    # Any harmless function will do in place of `free`.
    assert "the heap grows" in run(*wrapping("free"), "-Wl,--defsym=__wrap_free=live_heap").stderr
    for file in project.parts():
        shell.run("cp", project.source("rival", file), project.source("part", file))
    assert run().stdout != right.stdout


def test_a_commit_out_of_order_is_caught(shell):
    runtime = HERE.parents[2] / "cpp" / "runtime"
    headers = [f"-I{runtime / 'ordered'}", f"-I{runtime / 'threads'}"]
    shell.run("clang", "-O2", *headers, "-c", HERE / "swapped_commits.c", "-o", "swapped.o")
    swapping = [*PCC, str(shell.folder / "swapped.o"), *wrapping("__pcc_next_to_commit")]
    effects = ("real_sum", "scatter", "append")  # Output is a stage of its own.
    # A kind without a colon is a feature. With only one, a mismatch can have no other cause.
    plain = [
        case
        for case in generate_program(0, range(200), cxx=False, features=effects).cases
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


def test_an_inspector_that_trusts_its_first_path_is_caught(shell):
    program = Program(generate_program(0, range(16), cxx=False, features=["regular"]).cases, False)
    HARNESS.build(shell.folder)
    # Any harmless function will do in its place.
    trusting = [*PCC, *wrapping("__pcc_keep_sign"), "-Wl,--defsym=__wrap___pcc_keep_sign=live_heap"]

    def faults(pcc):
        return Comparison(pcc, SETTINGS["O1"], shell.folder, HARNESS).examine(program).faults

    assert faults(PCC) == []
    assert "mismatch" in {fault.kind for fault in faults(trusting)}
