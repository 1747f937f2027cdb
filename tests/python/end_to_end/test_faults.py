"""Commands on which pcc has differed from clang. Each must act the same with both.

In a command, $CC and $CXX are each compiler in turn, and $F is a program of tests/cases/faults.
"""

import re
from dataclasses import dataclass
from pathlib import Path

import pytest

FAULTS = Path(__file__).parents[2] / "cases" / "faults"
COMPILERS = {
    "clang": {"CC": "clang -O2", "CXX": "clang++ -O2"},
    "pcc": {"CC": "pcc -O2 -fml-parallelize", "CXX": "pcc++ -O2 -fml-parallelize"},
}
# In an expected output, this stands for a result of libm's or a digest, which clang's build gives.
ANY = "<number>"
NUMBER = r"-?(0x)?[0-9a-f.]+(p[-+]\d+)?"
LIMIT_S = "120"


@dataclass(frozen=True)
class Command:
    """`output` has both streams, less the last newline."""

    file: str
    text: str
    output: str = ""
    status: int = 0


def c(file, output, flags="", run="./p"):
    return Command(file, f"$CC {flags} $F -lm -o p && {run}", output)


def cxx(file, output, flags=""):
    return Command(file, f"$CXX {flags} $F -o p && ./p", output)


SIMPLE = "threads_cannot_start.c"  # one long loop, and nothing unusual
COMMANDS = {
    # What a copy of a loop means
    "conversion in a condition": cxx("condition_conversion_dropped.cpp", "2000000 -1"),
    "closure type": cxx("lambda_type_differs_between_copies.cpp", "0x0p+0"),
    "constant initialiser": cxx("lambda_loses_constant_init.cpp", "12949 12457", "-std=c++17"),
    "free begin": cxx("range_for_free_begin.cpp", "1 1"),
    "stateful allocator": cxx("vector_with_stateful_allocator.cpp", "0", "-std=c++20"),
    "jump in an initialiser": c("jump_in_initialiser.c", f"2 {ANY}"),
    "stringified array": c("moved_array_stringified.c", f"w {ANY}"),
    "address as an integer": c("private_address_as_integer.c", f"1 {ANY}"),
    "unevaluated assignment": c("counter_assigned_unevaluated.c", "1500 2"),
    "deferred read": c("counter_read_by_defer.c", "3000 2", "-fdefer-ts"),
    # Arithmetic and memory
    "signed zero": c("fmax_negative_zero_start.c", ANY),
    "exception flags": c("nest_sqrt_raises_invalid.c", "0"),
    "mapped twice": c("mapped_twice.c", "1"),
    "caller's target": cxx("target_reached_unnamed.cpp", ANY),
    "two targets": Command(
        "inline_function_two_targets.cpp",
        "$CXX -mfma -DFAST -c $F -o 1.o && $CXX -c $F -o 2.o && $CXX 1.o 2.o -o p && ./p",
        ANY,
    ),
    # Functions that the program replaces
    "own absf": Command(
        "own_absf.c",
        "$CC -DLIBRARY -c $F -o l.o && $CC $F l.o -o p && ./p",
        "4000000 0x1.e84818p+21",
    ),
    "interposed callee": Command(
        "interposed_hook.c",
        "$CC -fPIC -shared -DLIBRARY $F -lm -o l.so && clang -O2 $F ./l.so -o p && ./p",
        "1",
    ),
    "own malloc": c("own_malloc.c", ANY),
    "own syscall": c("own_posix_names.c", ANY, "-std=c11 -DNAME=syscall"),
    "own close": c("own_posix_names.c", ANY, "-std=c11 -DNAME=close -rdynamic"),
    # Stacks, signals and the process
    "large thread stack": c("deep_recursion_on_worker.c", f"{ANY} {ANY}"),
    "unlimited stack": c(
        "deep_recursion_on_worker.c", f"{ANY} {ANY}", run="ulimit -s unlimited && ./p main"
    ),
    "small thread stack": c("small_stack_product.c", "15"),
    "loop in a signal handler": c("loop_in_signal_handler.c", ANY),
    "siglongjmp": c("timeout_by_siglongjmp.c", "0"),
    "signals on own OpenMP threads": c("signals_on_own_openmp.c", f"1 {ANY}", "-fopenmp"),
    **{
        case: c("process_after_threads.c", f"{result} {ANY}", run=f"./p {case}")
        for case, result in {"cancel": 1, "fork": 0, "affinity": 1, "sigprof": 27}.items()
    },
    **{
        setting: c(SIMPLE, ANY, run=f"{setting} ./p")
        for setting in (
            *("ulimit -v 24000;", "ulimit -f 0;"),
            *("OMP_NUM_THREADS=", "OMP_NUM_THREADS=-1", "OMP_THREAD_LIMIT=1"),
        )
    },
    # Builds
    "dead nest": Command("dead_nest.c", "$CC -O3 -c $F && ls", "dead_nest.o"),
    "no libc": Command(
        "link_without_libc.c",
        "$CC -c $F -o l.o && $CC -nostdlib -static l.o && ./a.out",
        status=32,
    ),
    "-Xlinker -E": Command(
        SIMPLE, "$CC -c $F -o l.o && $CC -Xlinker -E l.o -lm -o p && ./p", ANY
    ),
    "linker script": Command(
        SIMPLE,
        "$CC -c $F -o l.o && echo 'INPUT(l.o)' >libl.a && $CC -L. -ll -lm -o p && ./p",
        ANY,
    ),
    "closed output": Command(SIMPLE, "$CC -c $F -o l.o >&- && ls", "l.o"),
    "PYTHONPATH": Command(
        SIMPLE, "echo x=1 >signal.py && PYTHONPATH=. $CC -c $F -o l.o && ls *.o", "l.o"
    ),
    "PYTHONHOME": Command(SIMPLE, "PYTHONHOME=/none $CC -c $F -o l.o && ls", "l.o"),
    "SIGCHLD ignored": Command(
        "",
        "echo 'int f( {' >bad.c && env --ignore-signal=CHLD $CC -c bad.c 2>/dev/null",
        status=1,
    ),
}  # fmt: skip


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_a_command_acts_as_with_clang(shell, command):
    def output(side):
        script = f"exec 2>&1; mkdir {side} && cd {side} || exit 99; {command.text}"
        variables = {"F": str(FAULTS / command.file), **COMPILERS[side]}
        limited = ("timeout", "-s", "KILL", LIMIT_S, "bash", "-c", script)
        return shell.run(*limited, status=command.status, **variables).stdout

    expected = output("clang")
    pattern = NUMBER.join(map(re.escape, command.output.split(ANY)))
    assert re.fullmatch(pattern, expected.removesuffix("\n"))
    assert output("pcc") == expected


def test_every_program_has_a_command():
    assert {path.name for path in FAULTS.iterdir()} <= {each.file for each in COMMANDS.values()}
