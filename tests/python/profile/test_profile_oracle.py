"""The profiler against a brute-force account of random programs."""

from collections import Counter

import pytest

from tests.python.profile.nests import LOCALS, Oracle, Program
from tests.python.profile.profiled import GENERATE, read


@pytest.mark.parametrize(("seed", "level"), [(1, "-O0"), (2, "-O0"), (3, "-O0"), (4, "-O2")])
def test_random_nests(shell, seed, level):
    program = Program(seed, nests=60 if level == "-O0" else 20)
    shell.write("nests.c", "\n".join(program.lines))
    shell.run("pcc", level, "-w", GENERATE, "nests.c")
    shell.run("./a.out")
    loops = {loop.position.line: loop for loop in read(shell, "nests.c").loops.values()}
    oracle = Oracle(program)

    counts = {line: (loop.entries, loop.iterations, loop.longest) for line, loop in loops.items()}
    assert counts == {line: (len(t), sum(t), max(t)) for line, t in oracle.trips.items()}

    seen = {
        (line, each.kind, each.storage.name)
        for line, loop in loops.items()
        for each in loop.dependences
        if each.reach == "carried" and not each.storage.name.startswith("i")
    }
    assert len(oracle.carried) > 50
    assert seen >= oracle.carried
    # Only that a local is overwritten may be inferred from the blocks that ran.
    assert all(kind != "raw" and name in LOCALS for _, kind, name in seen - oracle.carried)

    flows, early = Counter(), set()
    for line, loop in loops.items():
        for each in loop.dependences:
            if each.kind == "raw" and each.storage.kind == "global":
                ends = each.source.position.line, each.sink.position.line
                flows[line, each.storage.name, each.reach, *ends] += each.count
                if each.reach == "outgoing" and each.early:
                    early.add((line, each.storage.name))
    assert flows.keys() == oracle.flows.keys()
    for key, count in oracle.flows.items():
        if key[1] == "plain":
            assert flows[key] <= count if key in oracle.steady else flows[key] == count
    assert early >= oracle.early
