"""Each program of tests/cases prints what clang's build prints, and its marks hold.

A program is a file, or a folder of them. `// expect: parallel` on a loop's line wants it to run on
threads, by itself or inside another loop. `// expect: serial` wants it listed and not threaded.
"""

import re
from pathlib import Path

import pytest

from tests.pcc_stats import failed_checks, read_sites, without_statistics

CASES = Path(__file__).parents[2] / "cases"
INDEPENDENT = ("wins", "locality", "plans")  # the folders in which no guard has cause to fail
THREAD, REPORT = "-fml-parallelize", "-fml-report=report.json"
FORCED = {"OMP_NUM_THREADS": "4", "PCC_FORCE_THREADS": "1", "PCC_STATS": "1"}


def each_program(*folders):
    paths = sorted(path for folder in folders for path in (CASES / folder).iterdir())
    programs = [path for path in paths if path.suffix != ".h"]
    return pytest.mark.parametrize("path", programs, ids=[path.name for path in programs])


class Program:
    """Building it with clang gives the output that pcc's builds must have."""

    def __init__(self, shell, path, *flags):
        self.shell = shell
        self.is_independent = path.parent.name in INDEPENDENT
        self.sources = sorted(path.glob("*.c*")) if path.is_dir() else [path]
        self.plus = "++" * any(source.suffix == ".cpp" for source in self.sources)
        self.flags = [*flags, *["-std=c++17"] * bool(self.plus)]
        self.warnings = self._build("clang")
        self.expected = shell.run("./clang", status=None, OMP_NUM_THREADS="1")
        assert self.expected.stdout

    def _build(self, compiler, *ours):
        command = [compiler + self.plus, *ours, *self.flags]
        steps = [["-c", source] for source in self.sources]
        steps.append([*self._object_names(), "-lm", "-pthread", "-o", compiler])
        return "".join(self.shell.run(*command, *step).stderr for step in steps)

    def _object_names(self):
        return [f"{source.stem}.o" for source in self.sources]

    def build(self, *ours):
        assert self._build("pcc", THREAD, *ours) == self.warnings

    def run(self, **variables):
        """Return the loops that PCC_STATS lists."""
        seen = self.shell.run("./pcc", status=self.expected.returncode, **variables)
        assert seen.stdout == self.expected.stdout, variables
        assert without_statistics(seen.stderr) == self.expected.stderr, variables
        if self.is_independent:
            assert failed_checks(seen.stderr) == {}, variables
        return read_sites(seen.stderr)

    def compile_with_report(self):
        """Return the report's loops, having checked that asking for it changes no object."""
        loops = []
        for source, name in zip(self.sources, self._object_names(), strict=True):
            unreported = self.shell.read(name)
            self.shell.run(f"pcc{self.plus}", THREAD, REPORT, *self.flags, "-c", source)
            assert self.shell.read(name) == unreported, name
            loops += self.shell.loops()
        return loops

    def check_marks(self, loops, sites):
        ran = {(site.file, site.line) for site in sites if site.threaded}
        for source in self.sources:
            own = [loop for loop in loops if Path(loop["file"]).name == source.name]
            for number, line in enumerate(source.read_text().splitlines(), 1):
                decisions = {loop["decision"] for loop in own if loop["line"] == number}
                if re.search(r"// expect: serial\b", line):
                    assert decisions, f"no loop on line {number}"
                    assert "parallel" not in decisions, f"line {number}"
                elif re.search(r"// expect: parallel\b", line):
                    assert decisions & {"parallel", "nested"}, f"line {number}"
                    threaded = (loop["line"] for loop in own if loop["decision"] == "parallel")
                    outermost = max(start for start in threaded if start <= number)
                    assert (source.name, outermost) in ran, f"line {number}"


@each_program("wins", "locality", "hazards")
def test_built_as_users_do(shell, path):
    program = Program(shell, path, "-O2")
    program.build()
    program.run(OMP_NUM_THREADS="1")
    program.run(OMP_NUM_THREADS="2")
    program.check_marks(program.compile_with_report(), program.run(**FORCED))


@each_program("hazards")
def test_with_every_legal_loop_threaded(shell, path):
    program = Program(shell, path, "-O3", "-march=native")
    program.build("-fml-policy=all", REPORT)
    program.run(OMP_NUM_THREADS="1")
    program.run(OMP_NUM_THREADS="2")
    program.check_marks(shell.loops(), program.run(**FORCED))


@each_program("plans")
def test_the_run_finds_the_loop_that_pays(shell, path):
    program = Program(shell, path, "-O2")
    program.build()
    sites = program.run(**{**FORCED, "OMP_NUM_THREADS": "2"})
    busiest = max(sites, key=lambda site: site.entries)
    assert busiest.threaded > busiest.entries / 2


@each_program("ordered", "calls")
def test_ordered_loops_run_on_threads(shell, path):
    program = Program(shell, path, "-O2")
    assert any("// expect: parallel" in source.read_text() for source in program.sources)
    program.build(REPORT)
    program.check_marks(shell.loops(), program.run(**FORCED))


def test_a_reloaded_global_pointer_is_one_array(shell):
    program = Program(shell, CASES / "calls" / "priced_records", "-O3")
    program.is_independent = True
    program.build(REPORT)
    program.check_marks(shell.loops(), program.run(**FORCED))


@each_program("tasks")
def test_output_where_the_marks_are_still_goals(shell, path):
    program = Program(shell, path, "-O2")
    program.build(REPORT)
    sites = program.run(**FORCED)
    if any(loop["recursion"] for loop in shell.loops()):
        program.check_marks(shell.loops(), sites)
