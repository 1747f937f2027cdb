"""-fml-parallelize=observed, on the programs in observed/, whose comments say what must happen."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from conftest import Shell
from irgraph.facts.loops import Usage
from irgraph.legality.judging import analyse
from irgraph.legality.observed import observe
from irgraph.plan.candidates import constant_work
from irgraph.plan.plans import MIN_WORK_CYCLES
from irgraph.plan.ranker import load_ranker
from irgraph.plan.threads.choose import choose
from irgraph.plan.usage import with_usage
from irgraph.profile.reading import read_profile

from tests.reports import obstacle_of

PROGRAMS = Path(__file__).parent / "observed"
OBSERVED = ("-fml-parallelize=observed", "-fml-profile-use=profile", "-fml-report=report.json")
CALLER = """\
double churn(double), out[64];
int main(void) {
  for (int i = 0; i < 64; i++)
    out[i] = churn(i);
}
"""


def profile(shell: Shell, *words: str, compiler: str = "pcc") -> None:
    shutil.copytree(PROGRAMS, shell.folder, dirs_exist_ok=True)
    shell.run(compiler, "-fml-profile-generate=profile", *words, "-lm", "-o", "profiled")
    shell.run("./profiled")


def assert_marks_hold(shell: Shell, name: str) -> None:
    expected = {
        number: mark[1]
        for number, line in enumerate(shell.read(name).decode().splitlines(), 1)
        if (mark := re.search(r"// (?:serial: )?(observed|(?<=: )[a-z-]+)$", line))
    }
    found = {
        loop["line"]: obstacle_of(loop) or loop["verdict"]
        for loop in shell.loops()
        if loop["file"].endswith(name) and loop["line"] in expected
    }
    assert len(expected) >= 3
    assert found == expected


def assert_same_bits(shell: Shell, *arguments: str) -> None:
    expected = shell.run("./serial", *arguments).stdout
    for threads in ("1", "2", "5"):
        assert shell.run("./threaded", *arguments, OMP_NUM_THREADS=threads).stdout == expected


def reason_of_first_loop(shell: Shell, *flags: str) -> dict[str, str]:
    shell.run("pcc", *OBSERVED, *flags, "-c", "caller.c")
    return shell.loops()[0]["reason"]


@pytest.mark.parametrize("flags", [("-O0",), ("-O2", "-g", "-march=native")], ids=" ".join)
def test_loops_profiled_small_give_clangs_bits_at_full_size(shell, flags):
    profile(shell, *flags, "threaded.c", "library.c")
    build = (*flags, "-DSIZE=400", "threaded.c", "library.c", "-lm")
    shell.run("clang", *build, "-o", "serial")
    said = shell.run(
        "pcc", *OBSERVED, "-fml-policy=all", "-Rpass=ml-parallelize", *build, "-o", "threaded"
    ).stderr
    assert_marks_hold(shell, "threaded.c")
    assert_same_bits(shell)

    lines = [loop["line"] for loop in shell.loops() if loop["verdict"] == "observed"]
    remarked = re.findall(
        r"threaded.c:(\d+):\d+: remark: loop threaded on evidence, not proof", said
    )
    ran = shell.run("./threaded", OMP_NUM_THREADS="2", PCC_STATS="1").stderr
    assert len(remarked) >= 12
    for line in remarked:
        assert int(line) in lines
        assert re.search(rf"threaded.c:{line}: \d+ entries, [1-9]", ran)
    assert "from a profile taken with other size constants" in said


def test_each_refusal_has_its_reason_and_holds_on_another_input(shell):
    build = ("-O1", "refused.c", "library.c")
    profile(shell, *build)
    shell.run("clang", *build, "-lm", "-o", "serial")
    shell.run("pcc", *OBSERVED, "-fml-policy=all", *build, "-lm", "-o", "threaded")
    assert_marks_hold(shell, "refused.c")
    assert_same_bits(shell, "another input")

    # The link, which sees the callee, threads this loop with its writes in order.
    shell.run("pcc", *OBSERVED, "-fml-policy=all", "-O1", "-c", "refused.c")
    own = (loop for loop in shell.loops() if loop["file"].endswith("refused.c"))
    collision = next(loop for loop in own if loop["reason"])
    assert collision["verdict"] == "dependent"
    assert collision["reason"]["message"] == (
        "in 'out', the profile saw an iteration overwrite what another wrote, once"
    )
    assert [note["message"] for note in collision["reason"]["notes"]] == [
        "'out[where[i]]' in one iteration",
        "and 'out[where[i]]' in a later one touched the same element",
    ]


def test_classes_templates_and_exceptions(shell):
    shell.write("library.cpp", '#define LIBRARY\n#include "objects.cpp"\n')
    build = ("objects.cpp", "library.cpp")
    profile(shell, *build, compiler="pcc++")
    shell.run("clang++", *build, "-o", "serial")
    shell.run("pcc++", *OBSERVED, "-fml-policy=all", *build, "-o", "threaded")
    assert_marks_hold(shell, "objects.cpp")
    assert_same_bits(shell)


def test_no_profile_is_an_error(shell):
    shell.write("caller.c", CALLER)
    done = shell.run("pcc", "-fml-parallelize=observed", "-c", "caller.c", status=1)
    assert done.stderr.startswith("pcc: error: '-fml-parallelize=observed' needs a profile")
    shell.run("pcc", "-fml-parallelize=observed", "-fml-parallelize", "-c", "caller.c")


def test_evidence_counts_only_when_asked_for_and_fresh(shell):
    shell.write("caller.c", CALLER)
    profile(shell, "caller.c", "library.c")
    assert reason_of_first_loop(shell, "-fml-policy=all") is None
    assert reason_of_first_loop(shell, "-fml-parallelize")["code"] == "unknown-call"

    library = shell.read("library.c")
    shell.write("library.c", library.replace(b"x + round(x)", b"x + running_total++"))
    assert reason_of_first_loop(shell)["code"] == "stale-profile"


def test_a_callee_that_was_not_instrumented_is_unseen(shell):
    shell.write("caller.c", CALLER)
    shell.run("clang", "-c", PROGRAMS / "library.c", "-o", "library.o")
    profile(shell, "caller.c", "library.o")
    reason = reason_of_first_loop(shell)
    assert (reason["code"], "'churn'" in reason["message"]) == ("unseen-code", True)


def test_a_fortified_callee_is_seen_through(shell):
    shell.write("caller.c", CALLER)
    shell.write(
        "churn.c",
        """#include <string.h>
        char word[16] = "word";
        double churn(double x) {
          char text[16], more[16];
          memcpy(more, strcpy(text, word), (int)x % 4 + 1);
          return x + more[0];
        }""",
    )
    flags = "-O2", "-D_FORTIFY_SOURCE=3"
    profile(shell, *flags, "caller.c", "churn.c")
    shell.run("pcc", *OBSERVED, *flags, "-fml-policy=all", "-c", "caller.c")
    assert shell.loops()[0]["verdict"] == "observed"


def test_a_new_reader_of_a_work_array_makes_the_evidence_stale(shell):
    source = """\
void fill(double *, int, double);
double out[64];
int main(void) {
  double work[8];
  for (int i = 0; i < 64; i++) {
    fill(work, i == 5 ? 8 : 2, i);
    out[i] = work[1];
  }
  return 0;
}
"""
    shell.write("caller.c", source)
    profile(shell, "caller.c", "library.c")
    assert reason_of_first_loop(shell, "-fml-policy=all") is None
    shell.write("caller.c", source.replace("return 0", "return work[7]"))
    assert reason_of_first_loop(shell)["code"] == "stale-profile"


def test_the_model_can_veto_and_the_profile_prices_a_call(shell, monkeypatch):
    shell.write("caller.c", CALLER.replace("64", "500"))
    profile(shell, "caller.c", "library.c")
    monkeypatch.chdir(shell.folder)
    analysis = analyse(Path("caller.c"), [])
    found = read_profile(Path("profile"), analysis.module)

    (vetoed,) = observe(analysis, found, lambda _, loops: [0.125] * len(loops))
    assert (vetoed.status, vetoed.obstacle.code) == ("unknown", "model-disagrees")

    loops = observe(analysis, found, lambda _, loops: [None] * len(loops))
    priced = {key: replace(each, iteration_cycles=1000) for key, each in found.loops.items()}
    informed = with_usage(loops, replace(found, loops=priced))
    guessed, measured = (constant_work(it[0].verdicts[0].threading) for it in (loops, informed))
    assert guessed < MIN_WORK_CYCLES <= measured
    assert choose(informed)[0].decision == "parallel"


@pytest.mark.parametrize("policy", ["model", "heuristic"])
@pytest.mark.parametrize(
    ("outer", "inner", "decisions"),
    [
        (Usage(2, 2e6, 0.9), Usage(1e5, 1e6, 0.9), ["serial", "parallel"]),
        (Usage(1e4, 1e6, 0.9), Usage(10, 100, 0.9), ["parallel", "nested"]),
        (Usage(2, 8, 0.9), Usage(2, 4, 0.9), ["parallel", "nested"]),
    ],
    ids=["few long rows", "many short rows", "too small to tell"],
)
def test_trip_counts_pick_the_level(shell, policy, outer, inner, decisions):
    source = shell.write(
        "rows.c",
        """void scale(double *restrict a, int n, int m) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      a[i * m + j] *= 2;
}""",
    )
    analysis = analyse(source, [])
    loops = [
        replace(each, usage=it) for each, it in zip(analysis.loops, (outer, inner), strict=True)
    ]
    ranker = load_ranker(loops, analysis.module) if policy == "model" else None
    assert [each.decision for each in choose(loops, ranker)] == decisions
