"""What profiles say about the programs in `programs/`."""

import pytest

from tests.conftest import Shell
from tests.python.profile.profiled import (
    GENERATE,
    PROGRAMS,
    carried,
    is_independent,
    lines_named,
    named_loops,
    read,
)

MEMORY, LIBRARY = PROGRAMS / "memory.c", PROGRAMS / "library.c"


def kinds(storage, *names):
    return {(name, storage) for name in names}


@pytest.fixture(scope="module", params=["-O0", "-O3"])
def memory(request, tmp_path_factory):
    """Read back without -O: a profile suits any level."""
    shell = Shell(tmp_path_factory.mktemp("memory"))
    shell.run("clang", MEMORY, LIBRARY, "-lm", "-o", "plain")
    shell.run("pcc", request.param, GENERATE, MEMORY, LIBRARY, "-lm")
    assert shell.run("./a.out").stdout == shell.run("./plain").stdout
    return named_loops(shell, MEMORY)


@pytest.fixture(scope="module")
def control(tmp_path_factory):
    shell = Shell(tmp_path_factory.mktemp("control"))
    shell.run("clang", "-c", LIBRARY)
    shell.run("pcc", "-O1", GENERATE, PROGRAMS / "control.c", "library.o", "-pthread")
    shell.run("./a.out")
    return named_loops(shell, PROGRAMS / "control.c")


def test_three_collisions_among_200000_iterations(memory):
    assert is_independent(memory["permuted"])
    loop = memory["three_collisions"]
    seen = [each for each in loop.dependences if each.reach == "carried" and not each.counter]
    assert loop.iterations == 200_000
    assert sorted((each.kind, each.storage.name, each.count) for each in seen) == [
        ("raw", "hits", 3),
        ("waw", "hits", 3),
    ]


def test_reused_memory_makes_no_dependence(memory):
    for name in ("stack", "variadic", "declared_inside", "heap", "neighbouring_bytes", "library"):
        assert is_independent(memory[name]), name


def test_library_calls_are_modelled(memory):
    assert carried(memory["frees_what_was_read"]) == {("war", "calloc")}
    assert carried(memory["overlapping_memset"]) == {("waw", "bytes")}
    assert carried(memory["memcpy"]) == {("raw", "records")}
    assert carried(memory["strlen"]) == kinds("bytes", "raw", "war")
    assert carried(memory["frexp"]) == {("waw", "exponent")}


def test_a_dependence_in_another_file(memory):
    loop = memory["other_file"]
    assert (loop.callees, loop.unseen) == (("add_to",), ())
    (flow,) = (
        d
        for d in loop.dependences
        if d.reach == "carried" and d.storage.name == "shared" and d.kind == "raw"
    )
    for end in (flow.source, flow.sink):
        assert (end.function, end.position.line) == ("add_to", lines_named(LIBRARY)["store"])
        assert end.position.file.endswith("library.c")
        assert end.through.line == lines_named(MEMORY)["call"]


def test_a_later_read_does_not_hide_the_loop_that_carries_a_war(memory):
    assert carried(memory["outer_war"]) == {("war", "work")}
    assert carried(memory["inner_war"]) == {("raw", "work")}


def test_a_work_array_is_overwritten_and_outlives_the_last_iteration(memory):
    loop = memory["work_array"]
    assert carried(loop) == kinds("work", "war", "waw")
    leaving = [d for d in loop.dependences if (d.kind, d.reach) == ("raw", "outgoing")]
    assert {(d.storage.name, d.early) for d in leaving} == {("work", False), ("out", True)}


def test_scalars(memory):
    assert carried(memory["sum"]) == kinds("sum", "raw", "waw")
    assert carried(memory["previous"]) == kinds("previous", "raw", "waw")
    assert carried(memory["temporary"]) == kinds("temporary", "war", "waw")
    assert carried(memory["same_condition"]) == kinds("flagged", "war", "waw")
    assert carried(memory["list"]) == kinds("node", "raw", "waw")
    assert {d.storage.name for d in memory["sum"].dependences if d.counter} == {"i"}


def test_trip_counts(control):
    expected = {
        "outer": (1, 5, 5),
        "triangle": (5, 10, 4),
        "while": (1, 7, 7),
        "do": (1, 3, 3),
        "break": (1, 6, 6),
        "empty": (1, 0, 0),
        "exit": (1, 9, 9),
    }
    loops = {name: control[name] for name in expected}
    assert {n: (e.entries, e.iterations, e.longest) for n, e in loops.items()} == expected


def test_code_with_unknown_effects_is_unseen(control):
    expected = {
        "uninstrumented": ("add_to",),
        "indirect_unseen": ("an indirect call",),
        "assembly": ("inline assembly",),
        "atomic": ("an atomic operation",),
        "callback": ("qsort",),
        "threads": ("a run on another thread or in a signal handler",),
        "very_deep": ("a run under more calls than the profiler follows",),
    }
    assert {name: control[name].unseen for name in expected} == expected
    assert ("waw", "cells") in carried(control["callback"])


def test_other_loops_are_not_disturbed(control):
    names = ("never_reached", "indirect_seen", "in_callback", "after_longjmp", "beside_threads")
    for name in (*names, "interrupted"):
        assert is_independent(control[name]), name


def test_recursion(control):
    assert is_independent(control["recursive"])
    assert carried(control["recursive_sum"]) == kinds("total", "raw", "waw")
    assert control["recursive_sum"].iterations == 30


def test_child_processes_count_only_their_own_work(control):
    assert (control["children"].entries, control["children"].iterations) == (3, 120)
    assert carried(control["children"]) == {("waw", "out")}
    assert control["outer"].entries == 1


def test_cxx(shell):
    source = PROGRAMS / "objects.cpp"
    shell.run("pcc++", "-O1", GENERATE, source)
    assert shell.run("./a.out").stdout == "442\n"
    loops = named_loops(shell, source, ["-O1"])
    for name in ("virtual", "temporaries", "new_and_delete"):
        assert is_independent(loops[name]), name
    assert ("raw", "shapes") in carried(loops["push_back"])
    assert "__cxa_throw" in loops["throws"].unseen
    assert carried(loops["after_exception"]) == {("raw", "new")}
    assert not loops["after_exception"].unseen
    used = shell.run(
        "pcc++", "-O1", "-c", "-fml-report=r.json", "-fml-profile-use=profiles", source
    )
    assert used.stderr == ""


HELPERS = """struct View { double *at; int step; };
inline double &cell(View view, int i) { return view.at[i * view.step]; }
inline double load(const View &view, int i) { return cell(view, i); }
inline void store(const View &view, int i, double x) { cell(view, i) = x + 1; }
inline void copy(double *all, int to, int from) {
  View view{all, 1};
  store(view, to, load(view, from));
}
double a[40];
int main() {
  for (int i = 0; i < 20; ++i) copy(a, i, i + 20); // @apart
  for (int i = 1; i < 20; ++i) copy(a, i, i - 1); // @flow
  for (int i = 1; i < 20; ++i) copy(a, i - 1, i); // @anti
}"""


def test_helpers_lose_their_temporaries_and_keep_their_dependences(shell):
    shell.write("helpers.cpp", HELPERS)
    shell.run("pcc++", GENERATE, "helpers.cpp")
    shell.run("./a.out")
    shell.write("helpers.cpp", f"\n{HELPERS}")
    loops = named_loops(shell, "helpers.cpp")
    assert is_independent(loops["apart"])
    assert carried(loops["anti"]) == {("war", "a")}
    assert {each.storage.name for each in loops["flow"].dependences} == {"a", "i"}
    (flow,) = (it for it in loops["flow"].dependences if it.reach == "carried" and not it.counter)
    assert (flow.kind, flow.source.position.line, flow.sink.position.line) == ("raw", 5, 4)
    assert len(loops["flow"].callees) == 4

    shell.write("helpers.cpp", HELPERS.replace("i * view.step", "i % view.step"))
    assert set(read(shell, "helpers.cpp").stale.values()) == {"the callee 'cell' has changed since"}


def test_shares_are_those_of_the_native_program(shell):
    """Recording makes the copy far dearer than the arithmetic, which has no accesses."""
    shell.write(
        "shares.c",
        """double a[1000], b[1000];
        static double root(double x) {
          double r = x;
          for (int k = 0; k < 8; ++k) r = (r + x / r) / 2; // @callee
          return r;
        }
        int main(void) {
          for (int round = 0; round < 100; ++round) { // @all
            for (int i = 0; i < 1000; ++i) b[i] = a[i]; // @copy
            for (int i = 0; i < 200; ++i) a[i] = root(i + 1); // @arithmetic
          }
        }""",
    )
    shell.run("pcc", GENERATE, "shares.c")
    shell.run("./a.out")
    share = {name: loop.share for name, loop in named_loops(shell, "shares.c").items()}
    assert 0.99 < share["all"] <= 1
    assert share["copy"] + share["arithmetic"] == pytest.approx(share["all"], abs=0.01)
    assert share["arithmetic"] > share["callee"] > 4 * share["copy"] > 0
