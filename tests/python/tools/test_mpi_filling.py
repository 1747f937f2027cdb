"""Predicted calls get arguments with which the program builds and prints what it should."""

from pathlib import Path

import pytest
from irgraph.tools.suggest import frameworks
from irgraph.tools.suggest.document import Document
from irgraph.tools.suggest.mpi import installation, rules
from irgraph.tools.suggest.mpi.filling import fill
from irgraph.tools.suggest.mpi.needs import Call
from irgraph.tools.suggest.mpi.trial import trial
from irgraph.tools.suggest.suggestion import inserted
from irgraph.training.source.mpi_programs.programs import FAMILIES, generate

needs_mpi = pytest.mark.skipif(not installation.include_flags(), reason="MPI is not installed")
PATH = Path("program.c")
SUM = b"""#include <mpi.h>
typedef unsigned long count;
int main(int argc, char **argv) {
  int rank, size, i;
  count part = 0, total;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  for (i = rank; i < 9; i += size)
    part += i;
  if (rank == 0) {
    return total;
  }
  MPI_Finalize();
}
"""
REDUCE = b"MPI_Reduce(&part, &total, 1, MPI_UNSIGNED_LONG, MPI_SUM, 0, MPI_COMM_WORLD);"


def filled(text, *calls):
    return [(each.line, each.directive) for each in fill(PATH, text, [], calls)]


def test_a_typedef_gives_the_datatype():
    assert filled(SUM, Call(11, b"MPI_Reduce")) == [(11, REDUCE)]


def test_types_are_found_without_mpi(monkeypatch):
    monkeypatch.setattr(installation, "include_flags", list)
    assert filled(SUM, Call(11, b"MPI_Reduce")) == [(11, REDUCE)]


def test_a_wrong_line_and_a_wrong_draft_are_corrected():
    draft = b"MPI_Reduce(&x, &y, 2, MPI_INT, MPI_MAX, 0, MPI_COMM_WORLD);"
    assert filled(SUM, Call(12, b"MPI_Reduce", 0.5, draft)) == [(11, REDUCE)]


@pytest.mark.parametrize("line", [10, 12, 6, 15, 2, 99])
def test_a_barrier_stays_out_of_where_it_would_do_harm(line):
    assert filled(SUM, Call(line, b"MPI_Barrier")) == []


def test_a_barrier_needs_no_draft():
    assert filled(SUM, Call(9, b"MPI_Barrier")) == [(9, b"MPI_Barrier(MPI_COMM_WORLD);")]


@needs_mpi
def test_another_function_is_kept_only_if_it_compiles():
    good, bad = b"MPI_Abort(MPI_COMM_WORLD, 1);", b"MPI_Abort(nowhere, 1);"
    calls = [Call(12, b"MPI_Abort", 0.5, each) for each in (bad, good)]
    assert filled(SUM, *calls) == [(12, good)]


def test_a_broadcast_does_not_overwrite_a_rank_s_own_value():
    draft = b"MPI_Bcast(&part, 1, MPI_INT, 0, MPI_COMM_WORLD);"
    assert filled(SUM, Call(11, b"MPI_Bcast", 0.5, draft)) == []


def test_a_send_without_a_receive_is_dropped():
    draft = b"MPI_Send(&i, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);"
    assert filled(SUM, Call(12, b"MPI_Send", 0.5, draft)) == []


def test_a_send_brings_its_receive_and_the_header():
    text = b"""int main(void) {
  int rank, x;
  if (rank == 0) {
    x = 4;
  } else if (rank == 1) {
    return x;
  }
}
"""
    assert filled(text, Call(5, b"MPI_Send")) == [
        (1, b"#include <mpi.h>"),
        (5, b"MPI_Send(&x, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);"),
        (6, b"MPI_Recv(&x, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);"),
    ]


def test_a_file_that_is_cut_short_is_filled_as_far_as_it_goes():
    assert filled(SUM[: SUM.index(b"  }")], Call(11, b"MPI_Reduce")) == [(11, REDUCE)]
    assert filled(b"", Call(1, b"MPI_Init")) == []


@needs_mpi
@pytest.mark.parametrize("family", ["factorial", "matrix-vector", "merge-sort"])
def test_a_stripped_program_comes_back(family):
    programs = (each.text for each in generate(0, 20 * len(FAMILIES)) if each.family == family)
    # Times differ from run to run, and the rules do not rebuild a tree of messages.
    original = next(each for each in programs if b"Wtime" not in each and b"MPI_Send" not in each)
    document = Document(original, cxx=False)
    text, _ = frameworks.without(document, frameworks.written_directives(document))
    restored = inserted(text, fill(PATH, text, [], rules.predict(Document(text, cxx=False))))
    assert trial(PATH, restored).prints_like(trial(PATH, original))
