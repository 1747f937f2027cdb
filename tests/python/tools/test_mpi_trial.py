"""A trial tells programs that finish from those that fail or hang, and leaves nothing running."""

import time
from pathlib import Path

import pytest
from irgraph.support.errors import IrgraphError
from irgraph.tools.suggest.mpi import installation
from irgraph.tools.suggest.mpi import trial as trials
from irgraph.tools.suggest.mpi.trial import Outcome, trial

needs_mpi = pytest.mark.skipif(not installation.include_flags(), reason="MPI is not installed")
PATH = Path("program.c")
PROGRAM = b"""#include <mpi.h>
#include <stdio.h>
#include <unistd.h>
int main(void) {
  int rank, size;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  %b
  MPI_Finalize();
}
"""


@needs_mpi
def test_a_sound_program_finds_its_header_and_has_no_input(tmp_path):
    (tmp_path / "answer.h").write_text("#define ANSWER 42\n")
    text = b'#include "answer.h"\n' + PROGRAM % b'if (!rank) printf("%d %d", ANSWER, getchar());'
    result = trial(tmp_path / "program.c", text)
    assert [(run.ranks, run.output) for run in result.runs] == [(n, b"42 -1\n") for n in (1, 2, 4)]
    assert result.finished and not result.outputs_differ and result.prints_like(result)


@needs_mpi
def test_failures_and_differences_are_reported():
    result = trial(PATH, PROGRAM % b'printf("%d", size); if (size == 4) _exit(3);')
    assert [run.outcome for run in result.runs] == [Outcome.FINISHED] * 2 + [Outcome.FAILED]
    assert result.report()[-1] == "the output differs between 1 and 2 ranks, as in '2'"


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


@needs_mpi
def test_a_deadlock_is_stopped_with_all_its_ranks(monkeypatch):
    monkeypatch.setattr(trials, "RANK_COUNTS", (2,))
    body = b"""printf("%d", getpid()); fflush(stdout);
  MPI_Recv(&size, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);"""
    result = trial(PATH, PROGRAM % body, limit_s=3)
    assert result.report() == ["2 ranks: probable deadlock (still running after 3 s)"]
    time.sleep(0.3)
    assert [is_running(int(pid)) for pid in result.runs[0].lines] == [False, False]


@needs_mpi
def test_a_build_error_names_the_user_s_file():
    result = trial(PATH, PROGRAM % b"unknown = 1;")
    assert not result.finished
    assert result.report()[0].startswith("does not build: program.c:9:")


def test_a_missing_installation_is_named(monkeypatch):
    monkeypatch.setattr(installation.shutil, "which", lambda *_, **__: None)
    assert installation.include_flags.__wrapped__() == []
    with pytest.raises(IrgraphError, match="needs Open MPI's mpicc"):
        trial(PATH, PROGRAM % b"")


def stand_in_launcher(folder, monkeypatch, version):
    """Like MPICH's, it refuses Open MPI's options and numbers its ranks in PMI_RANK."""
    script = f"""#!/bin/sh
[ "$1" = --version ] && exec echo '{version}'
[ "$1 $2 $3 $4 $5" = "-launcher fork -hosts localhost -n" ] || exit 255
last=$(($6 - 1)); shift 6
for rank in $(seq 0 $last); do PMI_RANK=$rank "$@"; done
"""
    (folder / "mpirun").write_text(script)
    (folder / "mpirun").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=":")


@needs_mpi
def test_mpich_gets_its_own_options(tmp_path, monkeypatch):
    stand_in_launcher(tmp_path, monkeypatch, "HYDRA build details:")
    result = trial(PATH, b'#include <stdio.h>\nint main(void) { puts("x"); }')
    assert [run.output for run in result.runs] == [b"x\n" * ranks for ranks in (1, 2, 4)]


@needs_mpi
def test_an_unknown_launcher_is_not_blamed_on_the_program(tmp_path, monkeypatch):
    stand_in_launcher(tmp_path, monkeypatch, "another")
    with pytest.raises(IrgraphError, match="needs Open MPI or MPICH"):
        trial(PATH, PROGRAM % b"")
