"""`irgraph suggest`, `complete` and `eval` with the shipped weights, as a user without torch."""

import json

import pytest
from irgraph.models.transformer.shape import Task
from irgraph.tools.suggest.answering import directives
from irgraph.tools.suggest.document import Document
from irgraph.tools.suggest.frameworks import without, written_directives
from irgraph.tools.suggest.openmp.advice import predicted
from irgraph.tools.suggest.suggesting import suggest
from irgraph.tools.suggest.suggestion import Framework, Suggestion

from tests.conftest import PYTHON_IRGRAPH

LOOPS = """\
double a[4000000], b[4000000];
double cost(double);
void f(int n) {
  for (int i = 0; i < 4000000; i++)
    a[i] = b[i] * b[i] + 1;
}
void g(int n) {
  for (int i = 1; i < n; i++)
    a[i] = a[i - 1] + b[i];
}
"""
SUM = """\
#include <stdio.h>
#include <mpi.h>
int main(int argc, char **argv) {
  int rank, size;
  long part = 0, total;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  for (int i = rank; i < 1000; i += size)
    part += i;
  MPI_Reduce(&part, &total, 1, MPI_LONG, MPI_SUM, 0, MPI_COMM_WORLD);
  if (rank == 0)
    printf("%ld\\n", total); /* caf\udce9 */
  MPI_Finalize();
  return 0;
}
"""
BARE = "".join(line for line in SUM.splitlines(True) if "MPI_" not in line and "mpi.h" not in line)
MPI = ("suggest", "a.c", "--framework", "mpi")
ALLOCATION = b"""\
void scale(float *values, int count) {
  float *d_values;
  cudaMalloc((void **)&d_values, count * sizeof(float));
  cudaMemcpy(d_values, values, count * sizeof(float), cudaMemcpyHostToDevice);
  dim3 grid((count + 255) / 256);
  dim3 block(256);
  twice<<<grid, block>>>(d_values, count);
  cudaMemcpy(values, d_values, count * sizeof(float), cudaMemcpyDeviceToHost);
  cudaFree(d_values);
}
"""


@pytest.fixture
def irgraph(shell):
    shell.write("plain/torch.py", "raise ModuleNotFoundError(name='torch')")
    return lambda *words, **more: shell.run(*PYTHON_IRGRAPH, *words, PYTHONPATH="plain", **more)


def test_a_proved_loop_scores_one_and_a_dependent_one_gets_nothing(shell, irgraph):
    shell.write("a.c", LOOPS)
    (found,) = json.loads(irgraph("suggest", "a.c", "--json").stdout)
    assert found.pop("directive").startswith("#pragma omp parallel for")
    assert found == {"line": 4, "framework": "openmp", "score": 1}
    assert shell.read("a.c") == LOOPS.encode()


def test_applied_mpi_calls_restore_the_program(shell, irgraph):
    shell.write("a.c", BARE.replace("\n", "\r\n"))
    done = irgraph(*MPI, "--apply", "--run", "--time-limit", "60")
    assert "+  MPI_Finalize();" in done.stdout
    assert "the output is the same on every number of ranks" in done.stderr
    assert shell.read("a.c") == SUM.replace("\n", "\r\n").encode(errors="surrogateescape")
    assert irgraph(*MPI, "--json").stdout == "[]\n"


@pytest.mark.parametrize(
    ("text", "more", "cause"),
    [
        (BARE.replace("return 0;", "return 0"), (), "it does not parse: "),
        (BARE.replace("return 0;", "return 3;"), ("--run",), "the trial failed"),
    ],
    ids=["broken", "failing"],
)
def test_a_file_that_does_not_work_is_left_untouched(shell, irgraph, text, more, cause):
    before = shell.write("a.c", text).read_bytes()
    assert cause in irgraph(*MPI, "--apply", *more, status=1).stderr
    assert shell.read("a.c") == before


def test_half_written_code_gets_advice_and_a_note(shell, irgraph):
    shell.write("a.c", "#include <mpi.h>\n" + BARE.partition("  return")[0])
    done = irgraph("suggest", "a.c")
    assert "MPI_Comm_rank(MPI_COMM_WORLD, &rank);" in done.stdout
    assert "no loop was checked for dependences" in done.stderr


def test_the_clause_model_names_the_loops_own_variables():
    loop = b"for (i = 0; i < n; i++) for (col = 0; col < m; col++) heat += grid[i][col];"
    found = predicted(Document(loop), 0)
    assert b"col" in found.private and found.reduced == ((b"heat", b"+"),)


def test_the_model_sees_where_cuda_calls_are_missing():
    document = Document(ALLOCATION)
    text, lines = without(document, written_directives(document))
    first = next(iter(directives(Task.DIRECTIVES, Document(text))))
    assert (first.line, first.framework) == (lines[0], Framework.CUDA)
    assert first.directive.startswith(b"cudaMalloc(")


def test_a_cuda_guess_is_kept_if_its_names_are_in_scope(tmp_path, monkeypatch):
    calls = [b"cudaFree(d_values);", b"cudaFree(d_other);"]
    guesses = [Suggestion(9, Framework.CUDA, call, 0.5) for call in calls]
    monkeypatch.setattr("irgraph.tools.suggest.suggesting.directives", lambda *_: guesses)
    assert suggest(tmp_path / "a.cu", ALLOCATION.replace(calls[0], b""), ()) == guesses[:1]


@pytest.mark.parametrize("more", [(), ("--tokompiler",)], ids=["named", "anonymous"])
def test_our_model_completes_with_the_users_names(shell, irgraph, more):
    shell.write("a.c", "void f(int n, int *v) {\n  for (int step = 0; step < n;")
    words = irgraph("complete", "a.c", "--tokens", "3", *more).stdout
    assert words.strip() in ("step++)", "++step)")


def test_a_hugging_face_model_completes(shell):
    name = "distilbert/distilgpt2"
    try:
        pytest.importorskip("transformers").AutoConfig.from_pretrained(name)
    except OSError:
        pytest.skip(f"cannot download {name}")
    shell.write("a.c", "x = 0;\n" * 9 + "x =")
    done = shell.run("irgraph", "complete", "a.c", "--model", name, "--tokens", "2")
    assert done.stdout == " 0;"


def test_bad_requests_are_named(shell, irgraph):
    shell.write("a.c", LOOPS)
    assert "has only 10 lines" in irgraph("complete", "a.c", "--line", "11", status=1).stderr
    assert "install irgraph[train]" in irgraph("complete", "a.c", "--model", "x", status=1).stderr
    assert "is damaged" in irgraph("complete", "a.c", "--weights", "a.c", status=1).stderr


def test_eval_scores_each_model_beside_its_baselines(shell, irgraph):
    def rows(data, model):
        return json.loads(irgraph("eval", data, "--model", model, "--json").stdout)["tables"][0][
            "rows"
        ]

    shell.write("programs/a.c", SUM)
    row = {"code": "for (i = 0; i < n; i++) s += a[i];", "pragma": "parallel for reduction(+:s)"}
    shell.write("loops.jsonl", json.dumps(row))
    found = rows("programs", "mpi-rical")
    assert found["majority class"]["F1 of the rest"] == 0 and found["rules"]["F1"] == 1
    assert found["model"]["F1"] > found["majority class"]["F1"]
    found = rows("loops.jsonl", "monocoder-openmp")
    assert [it["reduction variables"] for it in found.values()] == [0, 1, 1, 1]
    assert all(it["model"] < it["unigram"] / 3 for it in rows("programs", "monocoder").values())
