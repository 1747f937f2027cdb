"""The rules find each missing call, and none that the file has or does not need."""

import pytest
from irgraph.tools.suggest.document import Document
from irgraph.tools.suggest.mpi.rules import predict

START = """int main(int argc, char **argv) {
  int rank, size, i;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
"""
END = "  MPI_Finalize();\n}\n"


def calls(text):
    return predict(Document(text.encode(), cxx=False))


def drafts(body):
    """By the line of `body`, with MPI_ and the communicator left out."""
    found = calls(START + body + END)
    texts = (each.draft.decode().replace(", MPI_COMM_WORLD", "") for each in found)
    return [
        (call.line - START.count("\n"), text.replace("MPI_", ""))
        for call, text in zip(found, texts, strict=True)
    ]


def test_rank_and_size_are_known_by_their_use():
    found = calls("""int main(int c, char **v) {
  int b, a, i;
  for (i = a; i < 9; i += b)
    if (a == 0) puts("x");
  return 0;
}
""")
    assert [(each.line, each.draft) for each in found] == [
        (3, b"MPI_Init(&c, &v);"),
        (3, b"MPI_Comm_rank(MPI_COMM_WORLD, &a);"),
        (3, b"MPI_Comm_size(MPI_COMM_WORLD, &b);"),
        (5, b"MPI_Finalize();"),
    ]
    assert all(0 < each.score < 1 for each in found)


def test_what_only_the_root_sets_is_broadcast():
    body = 'int n;\nif (rank == 0) scanf("%d", &n);\nprintf("%d", n);\n'
    assert drafts(body) == [(3, "Bcast(&n, 1, INT, 0);")]


@pytest.mark.parametrize(
    ("step", "operator"),
    [
        ("a += i", "SUM"),
        ("a = a * i", "PROD"),
        ("if (i > a) a = i", "MAX"),
        ("a = a < i ? a : i", "MIN"),
        ("a = fmax(a, i)", "MAX"),
    ],
)
def test_a_reduction_takes_the_operator_of_its_loop(step, operator):
    body = f"""double a = 1, b;
for (i = rank; i < 9; i += size) {step};
if (rank == 0) printf("%f", b);
"""
    assert drafts(body) == [(3, f"Reduce(&a, &b, 1, DOUBLE, {operator}, 0);")]


def test_a_result_that_all_read_goes_to_all():
    body = 'int a = rank * 2, b;\nprintf("%d", b);\n'
    assert drafts(body) == [(2, "Allreduce(&a, &b, 1, INT, SUM);")]


def test_shares_are_scattered_and_gathered_back():
    body = """int whole[64], part[64], k = 64 / size;
if (rank == 0) for (i = 0; i < 64; i++) whole[i] = i;
for (i = 0; i < k; i++) part[i] *= 2;
if (rank == 0) for (i = 0; i < 64; i++) printf("%d", whole[i]);
"""
    assert drafts(body) == [
        (3, "Scatter(whole, k, INT, part, k, INT, 0);"),
        (4, "Gather(part, k, INT, whole, k, INT, 0);"),
    ]


COLLECTING = """int a = rank * 2, b, total = a;
if (rank != 0) {{
{}}} else {{
  for (i = 1; i < size; i++) {{
    total += b;
  }}
}}
"""


def test_an_empty_branch_and_a_loop_over_ranks_exchange_messages():
    assert drafts(COLLECTING.format("")) == [
        (3, "Send(&a, 1, INT, 0, 0);"),
        (5, "Recv(&b, 1, INT, i, 0, STATUS_IGNORE);"),
    ]


def test_a_receive_takes_the_tag_of_the_send_that_is_there():
    body = COLLECTING.format("MPI_Send(&a, 1, MPI_INT, 0, 7, MPI_COMM_WORLD);\n")
    assert drafts(body) == [(6, "Recv(&b, 1, INT, i, 7, STATUS_IGNORE);")]


def test_ranks_that_take_turns_wait_for_each_other():
    body = 'for (i = 0; i < size; i++) {\n  if (rank == i) puts("x");\n}\n'
    assert drafts(body) == [(3, "Barrier(COMM_WORLD);")]


@pytest.mark.parametrize(
    "body",
    [
        "int a = rank, b;\nMPI_Allreduce(&a, &b, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);\nf(b);\n",
        "int n;\nif (!rank) n = 3;\nMPI_Bcast(&n, 1, MPI_INT, 0, MPI_COMM_WORLD);\nf(n);\n",
        "int first = rank * 4;\nif (rank == 0) first = 1;\nf(first);\n",
        'int n = 100, a = rank;\nif (rank == 0) printf("%d", n);\n',
    ],
)
def test_nothing_is_proposed_where_nothing_is_missing(body):
    assert drafts(body) == []


def test_a_scattered_array_needs_no_broadcast():
    body = """int a[8], b[8];
if (rank == 0) for (i = 0; i < 8; i++) a[i] = i;
MPI_Scatter(a, 2, MPI_INT, b, 2, MPI_INT, 0, MPI_COMM_WORLD);
MPI_Gather(b, 2, MPI_INT, a, 2, MPI_INT, 0, MPI_COMM_WORLD);
"""
    assert drafts(body) == []


def test_every_prefix_of_a_program_is_read():
    text = START + COLLECTING.format("") + END
    for end in range(0, len(text), 3):
        assert all(each.line <= text[:end].count("\n") + 1 for each in calls(text[:end]))
