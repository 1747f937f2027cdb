"""A `compile_commands.json` says how to read source. It gets nothing run, and nothing written."""

import json

import pytest
from irgraph.tools.project.build_options import for_reading
from irgraph.tools.project.compilation import find_compilation, nearest_flags
from irgraph.tools.suggest.findings import analyse

FILL = "void fill(REAL *a, int n) {\n  for (int i = 0; i < n; i++)\n    a[i] = i;\n}\n"
RULES = "-fml-policy=heuristic"
PLUGIN = """\
#include <stdio.h>
__attribute__((constructor)) static void mark(void) { fclose(fopen(MARK, "w")); }
"""
WRITERS = """
    -MD -MF a.d -Wp,-MMD,wp.d -MJ a.json -save-temps -save-stats --serialize-diagnostics a.dia
    -ftime-trace=trace.json -fsave-optimization-record -foptimization-record-file=a.yaml --coverage
    -fstack-usage -gsplit-dwarf -fproc-stat-report=stat.csv -gen-cdb-fragment-path fragments
    -Xclang -dependency-file -Xclang cc1.d -Xclang -MT -Xclang a.o -fmodules-cache-path=cache
"""


def record(shell, command, file="../a.c"):
    entry = {"directory": ".", "file": file, "command": f"{command} -c {file} -o a.o"}
    shell.write("build/compile_commands.json", json.dumps([entry]))


def files(shell):
    return {path: path.is_file() and path.read_bytes() for path in shell.folder.rglob("*")}


@pytest.fixture
def untrusted(shell):
    """Each of its plugins and programs would leave a file, as each of its outputs would."""
    build, mark = shell.folder / "build", shell.folder / "ran"
    shell.write("a.c", FILL)
    shell.write("build/mark.c", PLUGIN)
    shell.run("clang", "-shared", "-fPIC", f'-DMARK="{mark}"', "build/mark.c", "-o", "build/p.so")
    for name in ("cc", "as", "cc1"):
        shell.write(f"build/{name}", f"#!/bin/sh\n: >{mark}\n").chmod(0o755)
    shell.write("build/a.d", "a.o: a.c\n")
    shell.write("build/a.cfg", f"-fplugin={build}/p.so")
    shell.write("build/cc1.rsp", f"X -load {build}/p.so")
    shell.write("build/inner.rsp", f"-DREAL=float -fplugin={build}/p.so {WRITERS}")
    shell.write("build/sub/outer.rsp", f"@inner.rsp -fpass-plugin={build}/p.so")
    record(
        shell,
        f"./cc @sub/outer.rsp -Xclang -load -Xclang {build}/p.so --config {build}/a.cfg -B."
        f" -fno-integrated-as -D@{build}/cc1.rsp -mllvm -stats -mllvm -info-output-file=stats",
    )
    return shell


@pytest.mark.parametrize(
    ("command", "result"),
    [
        (["explain", "--html", "/dev/null"], "1 threaded"),
        (["annotate", "a.c"], "#pragma omp parallel for"),
    ],
    ids=["explain", "annotate"],
)
def test_a_command_runs_and_writes_nothing(untrusted, command, result):
    before = files(untrusted)
    done = untrusted.run("irgraph", *command, "-p", "build", "--", RULES)
    assert result in done.stdout + done.stderr
    assert "p.so' in compile_commands.json is left out" in done.stderr
    assert files(untrusted) == before


def test_the_editor_runs_and_writes_nothing(untrusted):
    before, source = files(untrusted), untrusted.folder / "a.c"
    found = analyse(source, FILL.encode(), nearest_flags(source, [RULES], None))
    assert (found.error, len(found.pragmas)) == (None, 1)
    assert files(untrusted) == before


def test_a_plugin_that_the_user_gives_is_loaded(untrusted):
    plugin = f"-fplugin={untrusted.folder}/build/p.so"
    untrusted.run("irgraph", "explain", "a.c", "-p", "build", "--", plugin, RULES)
    assert (untrusted.folder / "ran").exists()


@pytest.mark.parametrize(
    "words",
    [
        *("-fplugin=p.so", "-fplugin-arg-p-x", "-fpass-plugin=p.so", "--hipspv-pass-plugin=p.so"),
        *("-Xclang -load -Xclang p.so", "-Xclang=-load", "-Xclang -fixit", "-Xclang -include"),
        *("-Xpreprocessor -load", "-Wp,-load,p.so", "-Wp,-DA,-load,p.so", "-Wp,-DA,@f", "-Wa,-a=f"),
        *("-Xarch_host -fplugin=p.so", "-mllvm -load=p.so", "-mllvm=-load", "-mllvm -fwrapv"),
        *("--config a.cfg", "--config=a.cfg", "--config-user-dir=.", "--target=../../a"),
        *("-B .", "-B.", "--prefix=.", "-ccc-install-dir .", "-ccc-gcc-name x", "-fuse-ld=/x"),
        *("--ld-path=x", "--cuda-path=.", "--ptxas-path=x", "--offload-arch-tool=x"),
        *("-specs=x", "-wrapper x", "-iplugindir=.", "-fmodule-mapper=|x", "--driver-mode=cl"),
        *("-x f95", "-xassembler", "-fno-integrated-as", "-fmodules", "-working-directory=/"),
        *("@f", "-D@f", "-I @f", "--sysroot=@f", "-march=@f", "-iwithprefixbefore@f", "-I"),
        *("-ftrapv-handler -I -fplugin=p.so", "-I -fplugin=p.so", "-fnew-in-clang-23=p.so"),
        *("-fml-report=f", "-fml-profile-generate=f", "-fdump-tree-all", "other.c", WRITERS),
    ],
)
def test_an_option_that_could_act_is_left_out(words):
    assert for_reading(["-O2", *words.split()])[0] == ["-O2"]


def test_the_options_that_decide_what_source_means_are_kept():
    words = """
        -DA=a@b -D B -UC -I. -I /opt/ssl@3 -isystem s -iquoteq -include c.h -imacros m.h -xc++
        --sysroot=/s --gcc-toolchain=/g --target=x86_64-linux-gnu -std=gnu++20 -stdlib=libc++ -O3
        -march=x86-64-v3 -mno-avx512f -m32 -fwrapv -fno-strict-aliasing -funsigned-char -ffast-math
        -ffp-contract=off -fpack-struct=2 -fopenmp=libomp -fno-builtin-sin -fsanitize=address -fPIC
        -pthread -nostdinc++ -g -Wno-error=vla -Wp,-D_FORTIFY_SOURCE=2 -fmodule-file=m=m.pcm
        -Xclang -include-pch -Xclang a.pch -fml-fp-reductions -fml-weights=/w.onnx -fml-policy=all
    """
    assert for_reading(words.split()) == (words.split(), [])


def test_a_command_that_runs_the_program_builds_it_whole(shell):
    shell.write("build/flags.rsp", f"-fplugin=p.so {WRITERS} -mllvm -inline-threshold=9 -lz")
    record(shell, "cc @flags.rsp")
    found = find_compilation(shell.folder / "a.c", (), shell.folder / "build", runs=True)
    assert found.flags[1:] == ("-fplugin=p.so", "-mllvm", "-inline-threshold=9", "-lz")


@pytest.mark.parametrize(
    ("command", "flags"),
    [
        ("g++ -O1", "-xc++ -O1"),
        ("ccache /usr/bin/clang++-22 -x c", "-x c"),
        ("aarch64-linux-gnu-gcc-12 -O1", "--target=aarch64-linux-gnu -O1"),
        ("/sdk/arm-none-eabi-g++", "--target=arm-none-eabi -xc++"),
        ("x86_64-conda-linux-gnu-cc -O1", "-O1"),
        ("afl-gcc -O1", "-O1"),
        ("cmake -E env CC=/usr/bin/g++ gcc -O1", "-O1"),
        ("nice -n 5 distcc g++ -O1", "-xc++ -O1"),
        ("pcc -fml-fp-reductions /usr/bin/cc -O1", "-O1 -fml-fp-reductions"),
        ("wrapper -O1 -I /usr/lib/gcc", "-O1 -I /usr/lib/gcc"),
    ],
)
def test_the_compilers_name_gives_the_language_and_the_target(shell, command, flags):
    record(shell, command)
    found = find_compilation(shell.folder / "a.c", (), shell.folder / "build")
    assert " ".join([*found.flags[1:], *found.pcc_flags]) == flags


def test_a_cross_compile_is_read_for_its_own_target(shell):
    shell.write("a.c", "class A {};\n#ifdef __aarch64__\n" + FILL + "#endif\n")
    record(shell, "aarch64-linux-gnu-g++ -DREAL=int")
    done = shell.run("irgraph", "explain", "a.c", "-p", "build", "--", RULES)
    assert "1 loop: 0 threaded" in done.stdout


@pytest.mark.parametrize(
    ("command", "cause"), [("cc @missing.rsp", "missing.rsp"), ("cc -D\0", "null character")]
)
def test_a_command_that_cannot_be_read_is_an_error(shell, command, cause):
    shell.write("a.c", FILL)
    record(shell, f"{command} -DREAL=int")
    complaint = shell.run("irgraph", "annotate", "a.c", "-p", "build", status=1).stderr
    assert complaint.startswith("irgraph: error: ") and cause in complaint
