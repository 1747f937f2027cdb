"""Debug positions back to source text, and verdicts to their loops."""

import pytest
from irgraph.facts.sites import plugin_arguments, read_unit
from irgraph.facts.verdicts import Obstacle, Position, Shape, Verdict
from irgraph.legality.join import functions_with_sites, join_loops
from irgraph.support.errors import IrgraphError

SHAPE = Shape(None, 1.0, 0.0, 1, triangular=False, irregular=False, write_stride=None)


def listed(shell, source, name="a.c"):
    shell.write(name, source)
    listing = shell.folder / "sites.json"
    shell.run("clang", "-w", "-fsyntax-only", name, *plugin_arguments(listing))
    return read_unit(listing)


def declined(line, column, status, code):
    return Verdict("f", Position("a.c", line, column), status, None, Obstacle(code), SHAPE)


def test_positions_lead_to_the_users_text_and_names(shell):
    unit = listed(
        shell,
        b"namespace n { int g(int), a[9][9]; } // caf\xe9\n"
        b'#line 70 "made/up.y"\n'
        b"void f(int i) { n::a[i][1] = n::a[0][i + 1] + n::g(i); }\n",
        "a.cpp",
    )
    quotes = [unit.describe(Position("/x/made/up.y", 70, column)) for column in (28, 30, 47, 2)]
    assert quotes == ["n::a[i][1]", "n::a[0][i + 1]", "n::g(i)", None]
    assert unit.describe(Position("other.y", 70, 28)) is None
    assert unit.locate(Position("made/up.y", 70, 28)) == Position("a.cpp", 3, 28)
    assert [unit.spelling(name) for name in ("_ZN1n1gEi", "_ZN1n1aE", "i")] == ["g", "a", "i"]


def test_each_loop_gets_the_verdict_at_its_own_position(shell):
    unit = listed(
        shell,
        "void f(int n) {\n"
        "while (n) n--; while (n) break;\n"
        "while (n) return;\n"
        "while (n) n--;\n"
        "#line 9\nwhile (n) n--;\n"
        "#line 9\nwhile (n) n--;\n}",
    )
    verdicts = [
        declined(2, 1, "unknown", "unknown-call"),
        declined(2, 16, "dependent", "carried-scalar"),
        declined(3, 1, "unknown", "early-exit"),
        declined(9, 1, "unknown", "inline-asm"),
    ]
    assert [loop.obstacle.code for loop in join_loops(unit, verdicts)] == [
        *("unknown-call", "carried-scalar", "early-exit", "not-emitted"),
        *("ambiguous-position", "ambiguous-position"),
    ]


def test_lambdas_are_found_however_code_generation_numbers_them(shell):
    source = "int main() { auto a = [] {}; a(); [](int n) { while (n) n--; }(1); }"
    symbols = ["main", "_ZZ4mainENK3$_0clEv", "_ZZ4mainENK3$_1clEi"]
    assert functions_with_sites(listed(shell, source, "a.cpp"), symbols) == symbols[2:]


def test_a_listing_of_another_version_is_refused(tmp_path):
    (tmp_path / "sites.json").write_text('{"version": 0}')
    with pytest.raises(IrgraphError, match="another version"):
        read_unit(tmp_path / "sites.json")
