"""The generator of coursework-style MPI programs."""

import re
import shutil
import subprocess
import sys

import pytest
from irgraph.training.source.mpi_programs import programs

ROUND = len(programs.FAMILIES)
CALL = re.compile(r"\b(MPI_\w+)\(")

needs_mpi = pytest.mark.skipif(not shutil.which("mpicc"), reason="needs Open MPI")


def texts(family, rounds):
    found = programs.generate(0, rounds * ROUND)
    return [program.text.decode() for program in found if program.family == family]


def test_the_seed_decides_the_programs():
    first = list(programs.generate(1, 100))
    assert first == list(programs.generate(1, 200))[:100]
    assert not set(first) & set(programs.generate(2, 100))


def test_programs_do_not_repeat():
    found = list(programs.generate(0, 1000))
    assert len({program.family for program in found}) >= 35
    assert len({program.text for program in found}) == 1000


def test_one_computation_communicates_in_many_ways():
    calls = {tuple(CALL.findall(text)) for text in texts("array-sum", 40)}
    assert len(calls) >= 25
    assert {"MPI_Reduce", "MPI_Recv", "MPI_Scatter", "MPI_Bcast"} <= set().union(*calls)


def test_every_call_is_a_statement_on_its_own_line():
    statement = re.compile(r"\s*((double )?\w+ = )?MPI_\w+\([^;]*;")
    for program in programs.generate(3, 10 * ROUND):
        for line in program.text.decode().splitlines():
            if calls := CALL.findall(line):
                assert len(calls) == 1 and statement.fullmatch(line), line


def test_generating_needs_neither_torch_nor_libclang():
    check = f"import sys, {programs.__name__}; assert not {{'torch', 'clang'}} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


@needs_mpi
def test_every_family_compiles_without_warnings(tmp_path):
    for number, program in enumerate(programs.generate(4, 2 * ROUND)):
        (tmp_path / f"{program.family}-{number}.c").write_bytes(program.text)
    subprocess.run(["mpicc", "-Wall", "-Werror", "-fsyntax-only", *tmp_path.iterdir()], check=True)


@needs_mpi
@pytest.mark.parametrize(
    ("family", "answer"),
    [
        ("pi-integral", r"3\.14"),
        ("factorial", r"3628800|479001600|1307674368000|2432902008176640000|\de\+"),
        ("master-worker", r"(Total|All tasks done): [1-9]"),
        ("jacobi-2d", r"(Checksum|Total heat)\D+\d"),
    ],
)
def test_programs_run(tmp_path, family, answer):
    source, binary = tmp_path / "program.c", tmp_path / "program"
    source.write_text(texts(family, 1)[0])
    subprocess.run(["mpicc", source, "-o", binary, "-lm"], check=True)
    run = subprocess.run(
        ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2", binary],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=60,
        check=True,
    )
    assert re.search(answer, run.stdout)
