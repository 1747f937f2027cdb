"""Tables of loops and of programs."""

import json

import pytest
from irgraph.support.errors import IrgraphError
from irgraph.tools.suggest.openmp.clauses import Clauses, clauses_of
from irgraph.training.source.scoring.mpi import removed_calls
from irgraph.training.source.tables import read_table

CODE = "int main()\n{\n  int n;\n  return 0;\n}"
NUMBERED = "\n".join(f"{at}: {line}" for at, line in enumerate(CODE.split("\n"), 1))
CALLS = ["  MPI_Init(0, 0);", "  MPI_Comm_size(MPI_COMM_WORLD, &n);"]
FULL = CODE.replace("n;\n", "\n".join(["n;", *CALLS, ""]), 1)


def read(folder, row):
    (folder / "a.jsonl").write_text(json.dumps(row))
    return list(read_table(folder / "a.jsonl"))


@pytest.mark.parametrize(
    "row",
    [
        {"code": CODE, "label": FULL},
        {"code": NUMBERED, "mpi_labels": f"(3 1, {CALLS[0]}) (3 2, {CALLS[1]}) "},
    ],
    ids=["whole", "listed"],
)
def test_a_row_gives_the_calls_and_their_lines(tmp_path, row):
    (program,) = read(tmp_path, row)
    assert (program.code.decode(), program.full.decode()) == (CODE, FULL)
    found = [(call.line, call.name) for call in removed_calls(program)]
    assert found == [(4, b"MPI_Init"), (4, b"MPI_Comm_size")]


def test_a_call_past_the_end_is_refused(tmp_path):
    with pytest.raises(IrgraphError, match="not a table"):
        read(tmp_path, {"code": NUMBERED, "mpi_labels": "(9 1, MPI_Finalize();) "})


@pytest.mark.parametrize("gap", [" ", ", "])
def test_a_clauses_variables_need_no_commas(tmp_path, gap):
    pragma = f"parallel for reduction(max : a{gap}b) private( i{gap}j{gap}k)"
    (loop,) = read(tmp_path, {"code": ";", "pragma": pragma})
    wanted = Clauses((b"i", b"j", b"k"), ((b"a", b"max"), (b"b", b"max")))
    assert clauses_of(loop.pragma) == wanted
