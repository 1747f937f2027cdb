"""The compiler's verdicts and pragmas for text that is not on disk."""

import pytest
from irgraph.tools.suggest.findings import Findings, analyse
from irgraph.tools.suggest.suggestion import inserted

LOOPS = b"""\
void loops(double *restrict a, double *b, double *c, const int *at, int n) {
  for (int i = 0; i < n; i++)
    a[i] = i * 0.5;
  for (int i = 1; i < n; i++)
    a[i] += a[i - 1];
  for (int i = 0; i < n; i++)
    b[i] = c[i] + 1;
  void unseen(int);
  for (int i = 0; i < n; i++)
    unseen(i);
}
"""
FILL = b"void fill(double *a, int n) {\n%bfor (int i = 0; i < n; i++) a[i] = i;\n}\n"
ALL = ["-fml-policy=all"]


def test_verdicts_and_pragmas_of_an_unsaved_file(shell):
    path = shell.write("loops.c", "something else")
    found = analyse(path, LOOPS, [])
    verdicts = [(loop.line, loop.column, loop.verdict) for loop in found.loops]
    assert verdicts == [(2, 3, "proved"), (4, 3, "dependent"), (6, 3, "guarded"), (9, 3, "unknown")]
    assert {note.file for note in found.loops[1].obstacles[0].notes} == {str(path)}
    proved, guarded = found.pragmas
    assert (proved.line, guarded.line, guarded.score) == (2, 6, 1)
    assert b"(long long)b + 8LL * n <= (long long)c" in guarded.directive

    written = inserted(LOOPS, found.pragmas)
    path.write_bytes(LOOPS)
    assert shell.run("irgraph", "annotate", path).stdout.encode() == written
    again = analyse(path, written, [])
    assert [loop.verdict for loop in again.loops] == [loop.verdict for loop in found.loops]
    assert not again.pragmas


def test_headers_are_found_and_nothing_is_written(shell, monkeypatch):
    monkeypatch.chdir(shell.folder)
    shell.write("above.h", "#define FIRST 0\n")
    shell.write("src/beside.h", "void zero(int *a) { for (int i = 0; i < 9; i++) a[i] = 0; }\n")
    before = set(shell.folder.rglob("*"))
    text = b'#include "../above.h"\n#include "beside.h"\n' + FILL % b""
    flags = [*ALL, "-MD", "-MF", "new.d", "-save-temps", "-ftime-trace"]
    found = analyse(shell.folder / "src/new.c", text, flags)
    assert [loop.line for loop in found.loops] == [4]
    assert set(shell.folder.rglob("*")) == before


@pytest.mark.parametrize(
    ("before", "is_offered"),
    [(b"\t/* \xff */ ", True), (b"if (n) ", False), (b"/*\n*/ ", False), (b"n++; \\\n", False)],
)
def test_a_pragma_is_offered_only_where_a_line_of_its_own_works(tmp_path, before, is_offered):
    found = analyse(tmp_path / "fill.c", FILL % before, ALL)
    assert found.loops[0].verdict == "proved"
    assert bool(found.pragmas) == is_offered


def test_a_header_is_read_as_source(tmp_path):
    assert analyse(tmp_path / "fill.hpp", FILL % b"", ALL).pragmas


def test_a_file_without_loops_has_no_findings(tmp_path):
    assert analyse(tmp_path / "empty.c", b"", []) == Findings()


@pytest.mark.parametrize(
    ("text", "flags", "complaint"),
    [
        (b"int f( {", [], "broken.c:1:8: error: expected"),
        (b'#include "absent.h"\n', [], "'absent.h' file not found"),
        (b"", ["-fml-polcy=all"], "did you mean"),
        (b"", ["--nonsense"], "--nonsense"),
    ],
)
def test_failure_is_a_finding(tmp_path, text, flags, complaint):
    found = analyse(tmp_path / "broken.c", text, flags)
    assert complaint in found.error
    assert "irgraph-" not in found.error
    assert not found.loops
