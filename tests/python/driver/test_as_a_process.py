"""The commands under unusual signals, streams, limits and settings of Python's."""

import os
import shlex
import shutil
import signal
import subprocess
import sys

import pytest
from irgraph.support import toolchain

from tests.conftest import SCRIPTS
from tests.toy_program import KERNEL, MAIN, THREAD, assert_threaded_and_right, is_threaded

PCC = shlex.join(["pcc", *THREAD])
# Stands in for the linker, and records what it has inherited.
WITNESS = """\
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
int main(int count, char **words, char **variables) {
  FILE *seen = fopen("seen", "a");
  sigset_t blocked;
  sigprocmask(SIG_BLOCK, 0, &blocked);
  for (int number = 1; number < 32; number++)
    fprintf(seen, "%d %d\\n", signal(number, SIG_DFL) == SIG_IGN, sigismember(&blocked, number));
  fprintf(seen, "%d %d\\n", fileno(seen) == 0, fcntl(9, F_GETFD));
  for (; *variables; variables++)
    if (strncmp(*variables, "_=", 2))
      fprintf(seen, "%s\\n", *variables);
}
"""


@pytest.fixture(autouse=True)
def sources(shell):
    shell.write("kernel.c", KERNEL)
    shell.write("main.c", MAIN)
    shell.write("bad.c", "int f( {")


def outcome(shell, line, compiler):
    """The status, and the files that are new."""
    before = set(shell.folder.iterdir())
    done = shell.run("bash", "-c", line.replace("$CC", compiler), status=None)
    assert "Traceback" not in done.stderr
    made = set(shell.folder.iterdir()) - before
    for path in made:
        path.unlink()
    return done.returncode, made


@pytest.mark.parametrize(
    "line",
    [
        "env --ignore-signal=CHLD $CC -c bad.c",
        "env --ignore-signal=CHLD $CC kernel.c main.c",
        "$CC -Rpass=ml -c kernel.c 2>/dev/full",
        "$CC -c bad.c 2>&-",
        "$CC -S kernel.c -o - >&-",
        "$CC -S kernel.c -o - >/dev/full",
        "$CC -c -xc - <&-",
        "$CC -c -xc - </",
        "$CC -cc1 -version",
        "exec 3> >(:); wait $!; exec $CC -Rpass=ml -c kernel.c 2>&3",
        "exec 3> >(:); wait $!; exec env --default-signal=PIPE $CC -S kernel.c -o - >&3",
        "exec 3> >(:); wait $!; exec env --ignore-signal=PIPE $CC -S kernel.c -o - >&3",
        "exec 3> >(:); wait $!; exec env --block-signal=PIPE $CC -S kernel.c -o - >&3",
        *(f"ulimit -n {files}; $CC -c kernel.c" for files in (5, 8, 16)),
        *(f"$CC -c kernel.c {option}" for option in ("-o", "-I", "-isystem", "-Xlinker")),
        "ulimit -v 400000; $CC -c kernel.c",
        "set -o pipefail; ulimit -f 1; $CC -g -S kernel.c -o - | cat >/dev/null",
        "ulimit -f 1; { cat kernel.c; yes // | head -999; } | $CC -S -xc - -o /dev/null",
        "echo '#pragma clang __debug crash' | $CC -c -xc - -fno-crash-diagnostics",
    ],
)
def test_the_status_and_the_files_are_clangs(shell, line):
    assert outcome(shell, line, PCC) == outcome(shell, line, "clang")


@pytest.mark.parametrize(
    "line",
    [
        "env --ignore-signal $CC",
        "env --block-signal $CC",
        "$CC <&- >&- 2>&-",
        "$CC </",
        "ulimit -n 2000; for n in {3..1100}; do eval exec $n'</dev/null'; done; $CC",
    ],
)
def test_threads_are_not_lost(shell, line):
    shell.run("bash", "-c", line.replace("$CC", f"{PCC} -O1 -c kernel.c"))
    assert is_threaded(shell, "kernel.o")


@pytest.mark.parametrize(
    "line",
    [
        "ln -s real out; $CC kernel.c main.c -o out; test -L out",
        "ln real out; $CC -c kernel.c -fno-temp-file -o out; test out -ef real",
        "chmod 600 real; $CC -c kernel.c -fno-temp-file -o real; test $(stat -c %a real) = 600",
        "$CC -c kernel.c -o /dev/fd/5 5>real",
        "$CC -shared kernel.c -Wl,--default-symver -o real; readelf -V real | grep 'Name: real'",
    ],
)
def test_the_threaded_output_goes_where_clangs_went(shell, line):
    shell.write("real", "")
    assert shell.run("bash", "-ec", line.replace("$CC", PCC)).stderr == ""
    assert is_threaded(shell, "real")


@pytest.mark.parametrize("line", ["$CC @words", "$CC @/dev/stdin <words"])
def test_a_response_file_may_be_longer_than_a_command_line(shell, line):
    shell.write("it's a.c", MAIN)
    shell.run("pcc", *THREAD, "-c", "kernel.c")
    unused = (f"-DUNUSED{number}={'x' * 9999}" for number in range(30))
    shell.write("words", " ".join([*unused, "-fml-parallelize", "kernel.o", '"it\'s a.c"']))
    shell.run("bash", "-c", "ulimit -s 1000; " + line.replace("$CC", "pcc"))
    assert_threaded_and_right(shell, "a.out")


def test_clangs_logs_have_one_compile(shell):
    for name, compiler in {"plain": ["clang"], "ours": ["pcc", *THREAD]}.items():
        variables = {"CC_PRINT_HEADERS": "1", "CC_PRINT_HEADERS_FILE": name}
        shell.run(*compiler, "-include", "stddef.h", "-c", "kernel.c", **variables)
    assert is_threaded(shell, "kernel.o")
    assert shell.read("ours") == shell.read("plain")


def test_a_blocked_alarm_does_not_lift_the_time_limit(shell):
    command = ("env", "--block-signal", "pcc", *THREAD, "-c", "kernel.c")
    assert "PCC_TIME_LIMIT" in shell.run(*command, PCC_TIME_LIMIT="0.00001").stderr


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSEGV])
def test_pcc_dies_of_the_signal_that_killed_clang(shell, number):
    shell.write("ld", f"#!/bin/sh\nkill -{number:d} $PPID\n").chmod(0o755)
    statuses = {
        shell.run(*compiler, "--ld-path=./ld", "/dev/null", status=None).returncode
        for compiler in (["clang"], ["pcc", *THREAD])
    }
    assert statuses == {-number}


@pytest.mark.parametrize(
    "setting",
    [
        "env -u LC_ALL -u LC_CTYPE --default-signal LANG=C",
        "env -u LC_ALL LC_CTYPE=C PYTHONHOME=/none PYTHONEXECUTABLE=/none",
        "9</dev/null <&- env --ignore-signal=PIPE,XFSZ,INT,HUP --block-signal=INT,TERM",
    ],
)
def test_programs_inherit_what_they_would_without_pcc(shell, setting):
    def seen(command):
        shell.run("bash", "-c", f"{setting} {command}")
        lines = shell.read("seen").splitlines()
        (shell.folder / "seen").unlink()
        return lines[:32], sorted(lines[32:])

    shell.run("clang", shell.write("witness.c", WITNESS), "-o", "mpicc")
    link = "--ld-path=./mpicc /dev/null"
    assert seen(f"{PCC} {link}") == seen(f"pcc {link}") == seen(f"clang {link}")
    assert seen("pcc ./mpicc") == seen("./mpicc")


@pytest.fixture
def settings(shell):
    """Settings for some other Python, and modules that would end ours."""
    version = f"python{sys.version_info.major}.{sys.version_info.minor}"
    for folder in (".", "path", f"user/lib/{version}/site-packages"):
        for name in ("signal", "irgraph", "numpy", "sitecustomize", "usercustomize"):
            shell.write(f"{folder}/{name}.py", "import os; os._exit(9)")
    switches = ("VERBOSE", "INSPECT", "PROFILEIMPORTTIME", "DEVMODE", "OPTIMIZE")
    nonsense = ("HOME", "EXECUTABLE", "PLATLIBDIR", "IOENCODING", "MALLOC", "HASHSEED", "UTF8")
    return {
        **{f"PYTHON{name}": "1" for name in switches},
        **{f"PYTHON{name}": "/none" for name in nonsense},
        "PYTHONPATH": "path",
        "PYTHONUSERBASE": "user",
        "__PYVENV_LAUNCHER__": "/none",
    }


def test_the_users_settings_for_python_change_nothing(shell, settings):
    (links := shell.folder / "my tools").mkdir()
    for name, command in {"cc": "pcc", "c++": "pcc++", "graphs": "irgraph"}.items():
        (links / name).symlink_to(os.path.relpath(SCRIPTS / command, links))
    assert shell.run("my tools/cc", *THREAD, "kernel.c", "main.c", **settings).stderr == ""
    assert_threaded_and_right(shell, "a.out")
    assert "-lstdc++" in shell.run("my tools/c++", "-###", "/dev/null", **settings).stderr
    explained = shell.run("my tools/graphs", "explain", "kernel.c", **settings)
    assert ("fill" in explained.stdout, explained.stderr) == (True, "")


def test_outside_an_environment_a_script_names_the_python(shell):
    shell.write("my bin/irgraph-python", f"#!{sys.executable}\n")
    pcc = shutil.copy(SCRIPTS / "pcc", shell.folder / "my bin")
    version = subprocess.check_output([toolchain.clang(), "--version"], text=True)
    assert shell.run(pcc, "--version", PYTHONHOME="/none").stdout.startswith(version)
    shell.write("my bin/irgraph-python", "#!/moved/python\n")
    assert "cannot start /moved/python: No such" in shell.run(pcc, status=1).stderr
