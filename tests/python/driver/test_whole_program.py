"""Loops that get their threads at the link, under build tools and linkers."""

import json
import os
import shutil
import sys

import pytest
from irgraph import _native

from tests.conftest import Shell
from tests.several_files import (
    FILES,
    HOT_LOOP,
    NOISY_STEP,
    assert_threaded,
    clangs_output,
    run,
    write_files,
)
from tests.toy_program import KERNEL, is_threaded

PCC = "pcc -O2 -fml-parallelize"
OBJECTS = "main.o work.o step.o"
OTHER_STEP = FILES["step.c"].replace("1 / ", "3 / ")
STACK = """\
void push(long **top, long value) { *(*top)++ = value; }
long steps(long n) {
  long count = 0;
  for (; n > 1; count++)
    n = n % 2 ? 3 * n + 1 : n / 2;
  return count;
}
"""
STACK_USER = """\
void push(long **top, long value);
long steps(long n);
void plain(long **top, long n) { for (long i = 0; i < n; i++) push(top, i); }
void costly(long **top, long n) { for (long i = 0; i < n; i++) push(top, steps(i)); }
"""
LINKERS = [name for name in ("bfd", "gold", "lld") if shutil.which(f"ld.{name}")]


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    shell = Shell(tmp_path_factory.mktemp("compiled"))
    write_files(shell)
    sh(shell, f"{PCC} -fPIC -ffunction-sections -c {' '.join(FILES)}")
    return shell.folder


@pytest.fixture(autouse=True)
def objects(shell, compiled):
    shutil.copytree(compiled, shell.folder, dirs_exist_ok=True)


def sh(shell, script, **variables):
    assert shell.run("sh", "-ec", script, **variables).stderr == ""


def assert_serial_as_clangs(shell, inputs):
    sh(shell, f"pcc {inputs} -o p; clang {inputs} -o plain")
    output, threaded = run(shell)
    assert output == shell.run("./plain").stdout
    assert HOT_LOOP not in threaded


@pytest.mark.parametrize(
    "script",
    [
        *(f"pcc -fuse-ld={name} -Wl,--gc-sections,--fatal-warnings {OBJECTS}" for name in LINKERS),
        f"pcc -static {OBJECTS}",
        f"pcc -no-pie -s {OBJECTS}",
        f"{PCC} main.c work.c step.c",
        f"{PCC} -g main.c work.o step.c -Wl,-z,now",
        f"{PCC} -O0 -c *.c; pcc {OBJECTS}",
        "ar rcs libw.a work.o step.o; pcc main.o libw.a",
        "ar rcs libw.a work.o step.o main.o; pcc -L. -lw",
        "mkdir d; ar rcsT d/libw.a work.o step.o; pcc main.o -Ld -l w",
        "ar rcs w.a work.o; ar rcs s.a step.o; pcc main.o -Wl,-\\( s.a w.a -Wl,-\\)",
        f"echo {OBJECTS} >list; pcc @list",
        f"echo {OBJECTS} >list; pcc -Wl,@list",
        f"pcc -shared -Wl,-z,defs {OBJECTS} -o liball.so; clang -L. -lall",
    ],
)
def test_the_link_threads_the_loop(shell, script):
    sh(shell, f"{script} -o p")
    assert_threaded(shell)


def test_a_link_that_is_redone_for_one_source_keeps_the_others_records(shell):
    shell.write("kernel.c", KERNEL)
    sh(shell, f"{PCC} -fml-policy=all main.c work.c step.c kernel.c -Wl,-z,now -o p")
    assert is_threaded(shell, "p")
    assert_threaded(shell)


def test_with_nothing_to_gain_the_program_is_clangs(shell):
    write_files(shell, step=NOISY_STEP)
    sh(shell, f"{PCC} -c *.c; pcc {OBJECTS} -o p; clang -O2 main.c work.c step.c -o plain")
    assert shell.read("p") == shell.read("plain")


def test_clang_links_the_same_objects(shell):
    sh(shell, f"clang {OBJECTS} -o p")
    assert run(shell) == (clangs_output(shell), set())
    assert b"pcc" not in shell.read("p")


def test_make_follows_edits_and_ccache(shell):
    shell.write("Makefile", f"p: {OBJECTS}\n\t$(CC) $^ -o $@\n")
    make = "make -sj2 CC='ccache pcc' CFLAGS='-O2 -fml-parallelize'"
    folder = {"CCACHE_DIR": str(shell.folder / "ccache")}
    sh(shell, f"rm *.o; {make}; mv p first; rm *.o; {make}; cmp p first", **folder)
    assert "preprocessed_cache_hit\t3" in shell.run("ccache", "--print-stats", **folder).stdout
    assert_threaded(shell)

    write_files(shell, step=OTHER_STEP)
    sh(shell, f"touch main.o work.o; rm step.o; {make}", **folder)
    assert_threaded(shell)

    shell.write("step.c", FILES["step.c"])
    sh(shell, "clang -O2 -c step.c")
    assert_serial_as_clangs(shell, OBJECTS)


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_cmake(shell, generator):
    lines = "cmake_minimum_required(VERSION 3.21)\nproject(p C)\nadd_library(w work.c step.c)\n"
    shell.write("CMakeLists.txt", f"{lines}add_executable(p main.c)\ntarget_link_libraries(p w)\n")
    toolchain = '--toolchain "$(irgraph cmake-dir)/pcc-toolchain.cmake"'
    known = "-DCMAKE_C_COMPILER_WORKS=1 -DCMAKE_C_FLAGS=-O2"
    sh(shell, f"cmake -B b -G '{generator}' {toolchain} {known}; cmake --build b")
    assert_threaded(shell, "b/p")
    assert "Linking" not in shell.run("cmake", "--build", "b").stdout


def test_meson(shell):
    library = "static_library('w', 'work.c', 'step.c')"
    shell.write(
        "meson.build", f"project('p', 'c')\nexecutable('p', 'main.c', link_with: {library})"
    )
    sh(shell, "meson setup b -Doptimization=2; ninja -C b", CC="pcc", CFLAGS="-fml-parallelize")
    assert shell.read("b/libw.a").startswith(b"!<thin>")
    assert_threaded(shell, "b/p")


def test_an_edit_redoes_only_the_files_that_depend_on_it(shell):
    def redone():
        inputs = [(bytes(path), False) for path in sorted(shell.folder.glob("*.o"))]
        _, log = _native.thread_across_files(
            inputs, [], True, False, False, lambda key: kept.get(key, b""), kept.__setitem__
        )
        return {bytes.fromhex(it["source"]).decode() for it in json.loads(log) if not it["cached"]}

    kept = {}
    loop = "void all(double *a, int n) { for (int i = 0; i < n; i++) a[i] = leaf(a[i]); }"
    shell.write("apart.c", f"double leaf(double);\n{loop}")
    shell.write("leaf.c", "double leaf(double x) { return x / 3; }")
    sh(shell, f"{PCC} -c apart.c leaf.c")
    assert redone() == {"main.c", "work.c", "apart.c"}
    assert redone() == set()
    shell.write("leaf.c", "double leaf(double x) { return x / 5; }")
    sh(shell, f"{PCC} -c leaf.c")
    assert redone() == {"apart.c"}


def test_screening_spares_real_work_beside_a_shared_pointer(shell):
    shell.write("stack.c", STACK)
    shell.write("user.c", STACK_USER)
    sh(shell, f"{PCC} -c stack.c user.c")
    inputs = [(bytes(shell.folder / name), False) for name in ("user.o", "stack.o")]
    _, log = _native.thread_across_files(
        inputs, [], True, False, False, lambda _: b"", lambda *_: None
    )
    loops = {loop["function"]: loop for it in json.loads(log) for loop in it["loops"]}
    # Only a loop that was judged has its end.
    assert (loops["plain"]["obstacle"], "end" in loops["plain"]) == ("mostly-ordered", False)
    assert "end" in loops["costly"]


def test_any_cache_gives_the_same_program(shell, tmp_path):
    cache, link = tmp_path / "cache", f"pcc {OBJECTS} -o p"
    sh(shell, f"{link}; mv p cold; {link}; cmp p cold", PCC_CACHE_DIR=str(cache))
    for entry in (entries := [it for it in cache.iterdir() if it.is_file()]):
        entry.write_bytes(entry.read_bytes()[:-9])
    sh(shell, f"{link}; cmp p cold", PCC_CACHE_DIR=str(cache))
    for entry in entries:  # now nothing can be stored, whoever runs the test
        entry.unlink()
        entry.mkdir()
    sh(shell, f"{link}; cmp p cold", PCC_CACHE_DIR=str(cache))
    sh(shell, f"{link}; cmp p cold", PCC_CACHE_DIR=f"{os.devnull}/cache")
    assert entries
    assert_threaded(shell)


def test_a_wrapped_callee_is_called(shell):
    shell.write("wrap.c", "int n; double __wrap_step(double x) { return x + ++n; }")
    sh(shell, f"{PCC} -c wrap.c")
    assert_serial_as_clangs(shell, f"{OBJECTS} wrap.o -Wl,--wrap=step")


@pytest.mark.parametrize("compiler", [PCC, "clang -O2"])
def test_a_weak_callee_may_be_overridden(shell, compiler):
    shell.write("weak.c", OTHER_STEP.replace("double step", "__attribute__((weak)) double step"))
    shell.write("strong.c", "double step(double x) { return x / 7 + 1 / (2 + x * x); }")
    inputs = "main.o work.o weak.o strong.o"
    sh(shell, f"{PCC} -c weak.c; {compiler} -c strong.c; pcc {inputs} -o p; clang {inputs}")
    output, threaded = run(shell)
    assert output == shell.run("./a.out").stdout
    assert (HOT_LOOP in threaded) == (compiler == PCC)


@pytest.mark.parametrize("inputs", ["main.o work.o a.a b.a", "a.a main.o work.o b.a"])
def test_of_rivals_in_two_archives_the_linkers_choice_runs(shell, inputs):
    shell.write("rival.c", OTHER_STEP)
    sh(shell, f"{PCC} -c rival.c; ar rcs a.a rival.o; ar rcs b.a step.o")
    sh(shell, f"pcc {inputs} -o p; clang {inputs}")
    assert run(shell)[0] == shell.run("./a.out").stdout


def test_a_library_may_be_interposed(shell):
    shell.write("rival.c", OTHER_STEP)
    sh(shell, f"pcc -shared {OBJECTS} -o liball.so; clang -O2 rival.c -L. -lall -o p")
    write_files(shell, step=OTHER_STEP)
    assert run(shell) == (clangs_output(shell), set())


@pytest.mark.parametrize(
    "change",
    [
        "strip -x step.o",
        "ld -r step.o -o joined.o; mv joined.o step.o",
        "objcopy --add-symbol more=.text:0 main.o",
    ],
)
def test_an_object_that_was_changed_is_used_as_it_is(shell, change):
    sh(shell, change)
    assert_serial_as_clangs(shell, OBJECTS)


@pytest.mark.parametrize("distance", [5, 30, 70, 1500])
def test_a_damaged_record_is_ignored(shell, distance):
    data = bytearray(shell.read("main.o"))
    data[data.index(b"\x7fpcc record") + distance] ^= 1
    shell.write("main.o", bytes(data))
    assert_serial_as_clangs(shell, OBJECTS)


def test_the_link_reads_no_file_that_a_record_names(shell):
    directive = '__asm__(".pushsection .rodata; .incbin \\"data\\"; .popsection");'
    shell.write("main.c", f"{FILES['main.c']}void embed(void) {{ {directive} }}\n")
    shell.write("data", "at the compile")
    sh(shell, f"{PCC} -c main.c")
    shell.write("data", "at the link")
    assert_serial_as_clangs(shell, OBJECTS)
    assert b"at the compile" in shell.read("p")


@pytest.mark.parametrize("option", ["-Map=p.map", "-Map,p.map", "-Map=."])
def test_side_files_describe_the_final_program_by_the_users_names(shell, tmp_path, option):
    (scratch := tmp_path / "scratch").mkdir()
    link = f"pcc main.o libw.a -Wl,{option},--dependency-file=p.d -o p"
    sh(shell, f"ar rcs libw.a work.o step.o; {link}", TMPDIR=str(scratch))
    assert_threaded(shell)
    assert b"__pcc_run_ahead" in shell.read("p.map")
    for name in ("p.map", "p.d"):
        assert b"libw.a" in shell.read(name)
        assert bytes(scratch) not in shell.read(name)
    assert not any(scratch.iterdir())


def test_the_users_link_stands_if_the_second_fails(shell):
    shell.write("tools/ld", '#!/bin/sh\nmkdir once && exec ld "$@"\n').chmod(0o755)
    said = shell.run("pcc", "-Btools", *OBJECTS.split(), "-o", "p").stderr
    assert said.startswith("pcc: note: calls between files stay serial: ")
    assert run(shell) == (clangs_output(shell), set())


def test_a_link_with_nothing_to_gain_runs_clang_once_and_reads_each_object_once(shell):
    shell.write("stack.c", STACK)
    shell.write("user.c", STACK_USER.partition("void costly")[0])
    sh(shell, f"{PCC} -fPIC -c stack.c user.c")
    start = (
        "import sys, irgraph.driver.main as m, irgraph.driver.link_inputs as i;"
        "import irgraph.driver.sources as s; s.list_jobs = lambda *_: 1 / 0;"
        "count = i._count; i._count = lambda *a: print(len(a[1]), flush=True) or count(*a);"
        "m.pcc()"
    )
    link = (sys.executable, "-c", start, "-shared", "user.o", "stack.o")
    done = shell.run(*link, PCC_DEBUG="1", TMPDIR=".")
    assert ": link " in done.stderr
    assert "Error" not in done.stderr
    assert done.stdout.split().count("4") == 2  # a scan for all four markers


def test_a_verbose_link_prints_the_linkers_command(shell):
    assert "work.o" in shell.run("pcc", "-v", *OBJECTS.split(), "-lm").stderr
