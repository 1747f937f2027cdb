"""A program cannot tell from its process that a loop ran on threads."""

import os
import re
from pathlib import Path

import pytest

from tests.conftest import Shell
from tests.pcc_stats import read_sites

SCENES = Path(__file__).parent / "process" / "scenes.c"
THREAD = ("-O2", "-fml-parallelize", "-fml-policy=heuristic")
INSIST = {"OMP_NUM_THREADS": "3", "PCC_FORCE_THREADS": "1", "PCC_STATS": "1"}
IS_ROOT = os.getuid() == 0
CORES = sorted(os.sched_getaffinity(0))
LOOP = """\
#include <math.h>
static double out[500000];
int work(void) {
  for (int i = 0; i < 500000; i++)
    out[i] = sin(i) + 2;
  return out[499999] > 0;
}
"""
MAIN = '#include <stdio.h>\nint work(void);\nint main(void) { printf("%d\\n", work()); }\n'
GENERAL_ALLOCATOR = """
void *__libc_calloc(size_t, size_t);
void *calloc(size_t n, size_t size) { return __libc_calloc(n, size); }
size_t malloc_usable_size(void *block) { return 0; }
"""


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    shell = Shell(tmp_path_factory.mktemp("scenes"))
    shell.run("clang", "-O2", SCENES, "-lm", "-o", "plain")
    shell.run("pcc", *THREAD, SCENES, "-lm")
    return shell


@pytest.fixture(scope="module")
def loop_object(tmp_path_factory):
    shell = Shell(tmp_path_factory.mktemp("loop"))
    shell.write("loop.c", LOOP)
    shell.run("pcc", *THREAD, "-fPIC", "-c", "loop.c")
    return shell.folder / "loop.o"


def threaded(done):
    return sum(site.threaded for site in read_sites(done.stderr))


@pytest.mark.parametrize(
    ("scene", "output", "entries"),
    [
        ("state", "1 1 1 1", 1),
        ("heap", "5008", 2),
        ("waited_fault", "1", 1),
        ("jumps", "1 1 1 1 1 1 ", 3),
        ("exits", "unmapped", 1),
        ("frees_in_handler", "unmapped", 0),
        ("ticking", "1 1 0", 1),
        ("short_file", "1", 0),
        ("ring", "5000", 1),
        ("handler", "1 1", 1),
        ("frames", "5100", 1),
        ("least_stack", "1 1", 1),
        ("main_exits", "1", 1),
        ("address_space", "1", 1),
        ("processes", "1", 0),
        ("few_processes", "1", 1 if IS_ROOT else None),
        ("changes_user", "0", 1),
        ("no_files", "1", 0),
        ("remapped", "1", 1),
    ],
)
def test_a_scene_goes_as_in_clangs_build(scenes, scene, output, entries):
    assert scenes.run("./plain", scene).stdout == f"{output}\n"
    done = scenes.run("./a.out", scene, **INSIST)
    assert done.stdout == f"{output}\n"
    assert entries in (None, threaded(done))
    quietly = scenes.run("./a.out", scene)
    assert (quietly.stdout, quietly.stderr) == (f"{output}\n", "")


@pytest.mark.parametrize(
    ("flags", "scene", "output"),
    [
        (["-DTHREAD_LOCAL=16000000"], "plain", "1"),
        (["-DSTACKS"], "preempted", "1"),
        (["-DUNSHARE"], "unshares", "0"),
        (["-DUNSHARE", "-static"], "unshares", "0"),
        (["-static-pie"], "jumps", "1 1 1 1 1 1 "),
        (["-fsanitize=address"], "frames", "5100"),
    ],
)
def test_other_kinds_of_program_get_threads(shell, flags, scene, output):
    shell.run("pcc", *THREAD, *flags, SCENES, "-lm")
    done = shell.run("./a.out", scene, **INSIST)
    assert done.stdout == f"{output}\n"
    assert threaded(done)


@pytest.mark.parametrize(
    ("variables", "entries"),
    [
        *(({"OMP_NUM_THREADS": text}, len(CORES) > 1) for text in ("", "0", "-1", "auto")),
        ({"OMP_NUM_THREADS": " 2,1"}, 1),
        ({"OMP_NUM_THREADS": "99999999999", "OMP_THREAD_LIMIT": "5"}, 1),
        ({"OMP_THREAD_LIMIT": "1"}, 0),
        ({"OMP_STACKSIZE": "1K", "OMP_WAIT_POLICY": "passive"}, 1),
        ({"OMP_PLACES": "{", "OMP_PROC_BIND": "?"}, 1),
        ({"OMP_PLACES": "{9999:-5:99999999999}:9999999,!"}, 1),
    ],
)
def test_no_setting_stops_the_program_or_makes_it_speak(scenes, variables, entries):
    assert threaded(scenes.run("./a.out", "plain", **INSIST | variables)) == entries
    done = scenes.run("./a.out", "plain", **variables)
    assert (done.stdout, done.stderr) == ("1\n", "")


def test_workers_follow_a_caller_that_pins_itself(scenes):
    done = scenes.run("./a.out", "pinned", **INSIST)
    assert (done.stdout, threaded(done)) == ("1\n", 2)


def test_a_chosen_number_of_threads_holds_on_one_core(scenes):
    on_one = ("taskset", "-c", str(CORES[0]), "./a.out", "plain")
    assert threaded(scenes.run(*on_one, OMP_NUM_THREADS="2", PCC_STATS="1")) == 1


@pytest.mark.skipif(len(CORES) < 2, reason="places need two cores")
@pytest.mark.parametrize(
    ("places", "binding", "worker"),
    [
        ("{A},{B}", "close", "B"),
        ("{B},{A}", "", "A"),
        ("{A,B,!B},B", "master", "A"),
        ("A,B,!{B}", "spread", "A"),
        ("{A}:2:STEP", "true", "B"),
        ("threads(2)", "close", "B"),
        ("{A},{B}", "false", None),
    ],
)
def test_places_bind_the_workers_and_not_the_caller(shell, loop_object, places, binding, worker):
    show = 'work(); system("grep -h Cpus_allowed_list /proc/$PPID/task/*/status");'
    shell.write("main.c", f"#include <stdlib.h>\nint work(void);\nint main(void) {{ {show} }}")
    shell.run("pcc", "main.c", loop_object, "-lm")
    names = {"STEP": CORES[1] - CORES[0], "A": CORES[0], "B": CORES[1]}
    places = re.sub("STEP|A|B", lambda name: str(names[name[0]]), places)
    variables = INSIST | {"OMP_NUM_THREADS": "2", "OMP_PLACES": places, "OMP_PROC_BIND": binding}
    seen = shell.run("./a.out", **variables).stdout.split()[1::2]
    own = re.search(r"Cpus_allowed_list:\s*(\S+)", Path("/proc/self/status").read_text())[1]
    assert sorted(seen) == sorted([own, str(names.get(worker, own))])


@pytest.mark.parametrize(
    ("definition", "entries"),
    [
        ("double mmap[9], clock_gettime[9], getpid[9], sysconf[9], sched_yield[9], read[9];", 1),
        ("int pthread_create(void) { __builtin_trap(); }", 0),
        ("double dl_iterate_phdr[9];", 0),
        ("void *calloc(size_t n, size_t size) { __builtin_trap(); }", 0),
        ("void free(void *block) { __builtin_trap(); }", 0),
        (GENERAL_ALLOCATOR, 1),
    ],
)
def test_the_programs_own_definitions_are_not_called(shell, loop_object, definition, entries):
    shell.write("main.c", MAIN + definition)
    shell.run("pcc", "-std=c11", "-w", "-rdynamic", "main.c", loop_object, "-lm")
    done = shell.run("./a.out", **INSIST)
    assert (done.stdout, threaded(done)) == ("1\n", entries)


@pytest.mark.parametrize("flags", [[], ["-nostartfiles"]])
def test_an_unloaded_library_leaves_no_thread_and_no_memory(shell, loop_object, flags):
    shell.write(
        "main.c",
        """\
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
int main(void) {
  for (int round = 0; round < 4; round++) {
    void *library = dlopen("./libloop.so", RTLD_NOW);
    ((int (*)(void))dlsym(library, "work"))();
    dlclose(library);
    FILE *status = fopen("/proc/self/status", "r");
    for (char line[999]; fgets(line, sizeof line, status);)
      if (!strncmp(line, "VmSize", 6) || !strncmp(line, "Threads", 7))
        fputs(line, stdout);
    fclose(status);
  }
}
""",
    )
    shell.run("pcc", "-shared", *flags, loop_object, "-lm", "-o", "libloop.so")
    shell.run("clang", "main.c")
    done = shell.run("./a.out", **INSIST)
    assert threaded(done) == 4
    lines = done.stdout.splitlines()
    assert lines == [lines[0], "Threads:\t1"] * 4


@pytest.mark.parametrize("ending", ["return 0", "pthread_exit(0)"])
def test_a_program_ends_after_one_of_its_threads_has_used_a_library(shell, loop_object, ending):
    shell.write(
        "main.c",
        "#include <pthread.h>\nint work(void);\nvoid *run(void *it) { return work(), it; }\n"
        "int main(void) { pthread_t t; pthread_create(&t, 0, run, 0); pthread_join(t, 0);"
        f"{ending}; }}",
    )
    shell.run("pcc", "-shared", loop_object, "-lm", "-o", "libloop.so")
    shell.run("clang", "main.c", "./libloop.so")
    assert threaded(shell.run("timeout", "20", "./a.out", **INSIST)) == 1


@pytest.mark.parametrize(("compiler", "library"), [("clang", "-fopenmp"), ("gcc", "-lgomp")])
def test_a_loop_inside_the_programs_own_region_takes_no_more_threads(
    shell, loop_object, compiler, library
):
    inside = "\n#pragma omp parallel num_threads(2)\n#pragma omp critical\nwork();\n"
    shell.write("main.c", f"int work(void);\nint main(void) {{ work(); {inside} work(); }}")
    shell.run(compiler, "-fopenmp", "-c", "main.c")
    shell.run("pcc", "main.o", loop_object, "-lm", library)
    assert re.search(
        r"4 entries, 2 threaded, .*; 2 threads-in-use", shell.run("./a.out", **INSIST).stderr
    )


def test_an_idle_openmp_library_is_not_started(shell, loop_object):
    shell.write("main.c", MAIN)
    shell.run("pcc", "main.c", loop_object, "-lm", "-fopenmp", "-Wl,--no-as-needed")
    done = shell.run("./a.out", **INSIST, KMP_SETTINGS="1")
    assert threaded(done) == 1
    assert "KMP_" not in done.stderr


COUNTING_LIBRARY = """
#include <stddef.h>
void __libc_free(void *);
int frees;
void free(void *block) { frees++, __libc_free(block); }
"""


@pytest.mark.parametrize("is_general", [False, True])
def test_only_a_general_allocator_in_a_library_sees_workers_start(shell, loop_object, is_general):
    shell.write("heap.c", COUNTING_LIBRARY + GENERAL_ALLOCATOR * is_general)
    shell.write(
        "main.c",
        "#include <stdio.h>\nint work(void);\nextern int frees;\n"
        'int main(void) { int before = frees; work(); printf("%d", frees - before); }\n',
    )
    shell.run("clang", "-shared", "-fPIC", "heap.c", "-o", "libheap.so")
    shell.run("pcc", "main.c", loop_object, "./libheap.so", "-lm")
    done = shell.run("./a.out", **INSIST)
    assert threaded(done) == is_general
    assert is_general or done.stdout == "0"
