"""What makes a build start quickly must not change what it computes."""

import dataclasses
import pickle
import sys

import pytest
from irgraph.support.immutable import immutable

LEAN = """
import sys
from irgraph.support.imports import LeanImports
with LeanImports():
    import dataclasses
print("inspect" in sys.modules)
print(dataclasses.make_dataclass("Pair", ["a", "b"]).__doc__, "inspect" in sys.modules)
"""


@immutable
class Span:
    start: int
    end: int = 9


@immutable
class Pair:
    end: str
    start: str


def test_a_module_that_was_left_out_loads_on_first_use(shell):
    said = shell.run(sys.executable, "-c", LEAN).stdout.split()
    assert (said[0], said[-1]) == ("False", "True")


def test_classes_with_as_many_fields_keep_their_own_names_and_defaults():
    assert dataclasses.astuple(Span(1)) == (1, 9)
    assert dataclasses.replace(Pair(start="a", end="z"), end="y") == Pair("y", "a")
    assert pickle.loads(pickle.dumps(Span(2, 3))) == Span(2, 3)
    with pytest.raises(TypeError, match="'start'"):
        Pair("z")


def test_a_linker_does_not_inherit_the_allocators_settings(shell, monkeypatch):
    monkeypatch.delenv("GLIBC_TUNABLES", raising=False)
    shell.write("tools/ld", '#!/bin/sh\nenv >variables\nexec ld "$@"\n').chmod(0o755)
    shell.write("main.c", "int main(void) { return 0; }")
    shell.run("pcc", "-fml-parallelize", "-Btools", "main.c")
    assert b"GLIBC_TUNABLES" not in shell.read("variables")
