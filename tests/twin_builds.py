"""Builds one program with clang and with pcc, and compares what the two do."""

from pathlib import Path

from tests.pcc_stats import read_sites

HAS_FMA = {"fma", "avx2"} <= set(Path("/proc/cpuinfo").read_text().split())
_OURS = "-fml-parallelize -fml-policy=all"


def run_twins(shell, script, *, status=0):
    """Run what `script` builds as `p` with $CC and $CXX. Return the two runs, clang's first."""
    runs = []
    for c, cxx in (("clang", "clang++"), (f"pcc {_OURS}", f"pcc++ {_OURS}")):
        said = shell.run("sh", "-ec", script, CC=f"{c} -O2", CXX=f"{cxx} -O2").stderr
        assert not said, said
        runs.append(shell.run("./p", status=status, OMP_NUM_THREADS="3", PCC_STATS="1"))
    return runs


def assert_twins(shell, files, script):
    """The output is clang's. Loops marked `// threads` run on threads, and `// alone` do not."""
    for name, text in files.items():
        shell.write(name, text)
    plain, ours = run_twins(shell, script)
    assert plain.stdout
    assert ours.stdout == plain.stdout, f"pcc:\n{ours.stdout}clang:\n{plain.stdout}"
    sites = read_sites(ours.stderr)
    threaded = {(it.file, it.line) for it in sites if it.threaded and not it.restructured}
    for name, text in files.items():
        for number, line in enumerate(text.splitlines(), 1):
            if line.endswith(("// threads", "// alone")):
                assert ((name, number) in threaded) == line.endswith("threads"), line
