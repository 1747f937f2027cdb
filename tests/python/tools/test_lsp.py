"""`irgraph lsp`, spoken to as an editor does. Tests wait for messages, never for a time."""

import json
import os
import sys
from pathlib import Path

import pytest
from irgraph.tools.editor import offers
from irgraph.tools.editor.buffer import Buffer
from irgraph.tools.editor.snapshot import Snapshot
from irgraph.tools.project.compilation import nearest_flags
from irgraph.tools.suggest.findings import Findings, LoopFinding
from irgraph.tools.suggest.suggestion import Framework, Suggestion
from lsprotocol.types import Position, Range

from benchmarks.lsp_client import Client
from tests.conftest import PYTHON_IRGRAPH

LSP = [Path(sys.executable).with_name("irgraph"), "lsp"]
RULES = ["--", "-fml-policy=heuristic"]
INLAYS = {
    "textDocument": {"inlayHint": {}},
    "workspace": {
        "inlayHint": {"refreshSupport": True},
        "workspaceEdit": {"documentChanges": True},
    },
}
REFRESH = "workspace/inlayHint/refresh"
HEADER = "  /* é😀 */ for (int i = 0; i < n; i++)"
LOOPS = f"""\
void loops(double *a, double *_b_, int n) {{ // \f\u2028
{HEADER}
    a[i] = i * 0.5;
  for (int i = 1; i < n; i++)
    _b_[i] = _b_[i - 1] * 2;
}}
"""
# Its suggestions depend on no model. It fails on request, and prints as a library might.
STAND_IN = """
from irgraph.tools.editor.server import serve
from irgraph.tools.suggest.suggestion import Framework, Suggestion

def suggest(path, text, flags, findings):
    print("noise", flush=True)
    if b"fail" in text:
        raise ValueError("no weights")
    calls = [(2, b"int rank;\\nMPI_One(&rank);"), (2, b"MPI_Two();"), (3, b"MPI_Three();")]
    return [Suggestion(line, Framework.MPI, call) for line, call in calls]

serve(lambda path: [], suggest)
"""


def hints(client):
    found = client.ask("inlayHint", range=client.lines(0, 99))
    return [(it["position"]["line"], it["position"]["character"], it["label"]) for it in found]


def hover(client, line, character=0):
    found = client.ask("hover", position={"line": line, "character": character})
    return found and found["contents"]


def complete(client, line, character):
    return client.ask("completion", position={"line": line, "character": character})


def proved(client, line):
    return [each for each in client.actions(line) if "(proved" in each["title"]]


def complaint(client):
    while not (found := client.wait_for("textDocument/publishDiagnostics")["diagnostics"]):
        pass
    return found[0]["range"]["start"]["line"], found[0]["message"]


def test_a_session_on_an_unsaved_file_with_crlf(tmp_path):
    text = LOOPS.replace("\n", "\r\n")
    with Client([*LSP, *RULES], INLAYS) as client:
        client.open(tmp_path / "new é.c", text)
        client.wait_for(REFRESH)
        assert hints(client) == [(1, len(HEADER) + 1, "proved parallel"), (3, 29, "dependent")]
        assert hover(client, 2) is hover(client, 999) is None
        reason = hover(client, 3)
        assert reason["kind"] == "plaintext"
        assert "line 5: " in reason["value"] and "'_b_[i - 1]'" in reason["value"]

        (action,) = proved(client, 1)
        (change,) = action["edit"]["documentChanges"]
        (edit,) = change["edits"]
        assert change["textDocument"]["version"] == client.version
        assert edit["range"] == client.lines(1, 1)
        assert edit["newText"].startswith("  #pragma omp parallel for")
        assert edit["newText"].count("\n") == edit["newText"].count("\r\n") > 0
        assert not proved(client, 3)

        client.edit("\r\n" + text.replace("* 2;", "* ;"))
        assert complaint(client) == (5, "loops not analysed: error: expected expression")
        assert hints(client) == [(2, len(HEADER) + 1, "proved parallel")]
        assert "earlier version" in hover(client, 2)["value"]
        assert proved(client, 2)[0]["title"].endswith("(proved for an earlier version)")

        client.edit(text.replace(HEADER, f"  #pragma o\r\n{HEADER}"))
        client.wait_for(REFRESH)
        (item,) = [each for each in complete(client, 1, 11) if each["detail"] == "proved"]
        assert item["textEdit"]["newText"] == edit["newText"].strip()
        assert [end["character"] for end in item["textEdit"]["range"].values()] == [2, 11]
        assert complete(client, 3, 5) == complete(client, 999, 0) == []

        client.edit(text.replace("i * 0.5", "a[i + 1]"))
        client.edit(text.replace("i - 1", "i"))
        while not hover(client, 3):
            client.wait_for(REFRESH)
        assert [label for *_, label in hints(client)] == ["proved parallel"] * 2
    assert not list(tmp_path.iterdir())


def test_the_database_is_found_and_followed(shell):
    def record(distance):
        command = f"cc -DDISTANCE={distance} -fml-policy=all -c ../src/a.c"
        entry = {"directory": ".", "file": "../src/a.c", "command": command}
        shell.write("next", json.dumps([entry])).rename(database)

    database = shell.write("build/compile_commands.json", "[{")
    text = LOOPS.replace("i - 1", "i - DISTANCE")
    with Client(LSP, INLAYS | {"general": {"positionEncodings": ["utf-8"]}}) as client:
        client.open(shell.folder / "src/a.c", text)
        assert "is not a compilation database" in complaint(client)[1]
        client.wait_for(REFRESH)
        for distance, label in [(1, "dependent"), (0, "proved parallel")]:
            record(distance)
            client.wait_for(REFRESH)
            assert hints(client) == [(1, len(HEADER.encode()), "proved parallel"), (3, 29, label)]


def test_a_file_without_a_command_borrows_its_neighbours(shell):
    files = ["far/a.c", "near/b.c", "near/c.c", "far/d.cpp"]
    entries = [{"directory": ".", "file": it, "arguments": ["cc", f"-I{it}", it]} for it in files]
    shell.write("compile_commands.json", json.dumps(entries))

    def flags(name):
        found = nearest_flags(shell.folder / name, ["-O1"], None)
        return " ".join(flag for flag in found if not flag.startswith("-working"))

    assert flags("near/c.c") == "-Inear/c.c -O1"
    assert flags("near/new.c") == "-Inear/b.c -O1"
    assert flags("near/c.h") == "-xc -Inear/c.c -O1"
    assert flags("near/new.cpp") == "-Ifar/d.cpp -O1"


def test_mpi_calls_are_offered_without_torch(shell):
    text = "#include <mpi.h>\nint main(int argc, char **argv) {\n  argc++;\n  return 0;\n}\n"
    shell.write("hidden/torch.py", "raise ImportError")
    with Client(
        ["env", f"PYTHONPATH={shell.folder / 'hidden'}", *PYTHON_IRGRAPH, "lsp"], INLAYS
    ) as client:
        client.open(shell.folder / "ranks.c", text)
        *_, together = client.actions(0)
        lines = text.splitlines(keepends=True)
        for edit in reversed(together["edit"]["documentChanges"][0]["edits"]):
            lines.insert(edit["range"]["start"]["line"], edit["newText"])
        client.edit(text.replace("  return", "  MPI_F\n  return"))
        assert "MPI_Finalize();" in [each["label"] for each in complete(client, 3, 7)]
    result = "".join(lines)
    assert result.index("MPI_Init(") < result.index("MPI_Finalize(") < result.index("return")
    shell.run("mpicc", shell.write("ranks.c", result))


def test_advice_is_marked_and_a_failing_model_is_named(tmp_path):
    text = "int main(void) {\n  work();\n}\n"
    with Client([sys.executable, "-c", STAND_IN], {}) as client:
        client.open(tmp_path / "main.c", text)
        *single, together = client.actions(1)
        assert [each["title"] for each in single] == [
            "Add int rank; MPI_One(&rank); (unproved)",
            "Add MPI_Two(); (unproved)",
        ]
        assert [each["newText"] for each in together["edit"]["changes"][client.uri]] == [
            "  int rank;\n  MPI_One(&rank);\n  MPI_Two();\n",
            "  MPI_Three();\n",
        ]
        client.edit(text.replace("  work", "  mpi_t\n  work"))
        assert [each["label"] for each in complete(client, 1, 7)] == ["MPI_Two();"]
        client.edit("fail \ud800")
        assert client.actions(0) == []
        assert "no weights" in client.wait_for("window/showMessage")["message"]


def test_requests_do_not_wait_for_an_analysis_and_none_outlives_the_server(tmp_path):
    scratch, header = tmp_path / "scratch", tmp_path / "endless.h"
    scratch.mkdir()
    os.mkfifo(header)
    with Client(["env", f"TMPDIR={scratch}", *LSP], INLAYS) as client:
        client.open(tmp_path / "a.c", f'#include "endless.h"\n{LOOPS}')
        with header.open("wb", buffering=0) as pipe:  # returns once clang is reading
            assert hints(client) == []
            client.process.terminate()
            client.process.wait()
            with pytest.raises(BrokenPipeError):
                while True:
                    pipe.write(b" ")
    assert not list(scratch.iterdir())


@pytest.mark.parametrize(
    ("old", "new", "lines", "pragma_lines"),
    [
        ("{\n", "{\n  if (x) {\n", [3], [3]),
        ("a();", "a(); // why", [2], [2]),
        ("{\n", "{\n#pragma omp simd\n", [3], []),
        ("a();", "b();", [], []),
        ("{\n", "{ /*\n", [], []),
        ("}", "    else b();\n}", [], []),
    ],
)
def test_only_unchanged_loops_keep_their_findings(old, new, lines, pragma_lines):
    text = "void f() {\n  for (;;)\n    if (x) a();\n}\n"
    buffer = Buffer(Path("f.c"), text.encode(), "utf-16")
    loop, pragma = LoopFinding(2, 3, "proved", "parallel"), Suggestion(2, Framework.OPENMP, b"#")
    snapshot = Snapshot(buffer).after((), Findings([loop], [pragma]))
    kept = snapshot.edited(text.replace(old, new).encode()).findings
    assert [each.line for each in kept.loops] == lines
    assert [each.line for each in kept.pragmas] == pragma_lines


@pytest.mark.parametrize(
    ("old", "new", "is_kept"),
    [
        ("return 1;", "return 2; // why", True),
        ("STEP 0", "STEP 1", False),
        ("return x;", "return x++;", False),
        ("*restrict a", "*a", False),
        ("t = 0;", "t = 1;", False),
        ("return 1;", "return t;", False),
    ],
)
def test_a_pragma_is_withdrawn_by_an_edit_that_could_undo_its_proof(old, new, is_kept):
    text = "#define STEP 0\nint f(int *restrict a) {\n  int t = 0;\n"
    text += "  for (;;) t = g(a[STEP]);\n  return 1;\n}\nint g(int x) { return x; }\n"
    loop, pragma = LoopFinding(4, 3, "proved", "parallel"), Suggestion(4, Framework.OPENMP, b"#")
    first = Snapshot(Buffer(Path("f.c"), text.encode(), "utf-16"))
    kept = first.after((), Findings([loop], [pragma])).edited(text.replace(old, new).encode())
    assert (kept.findings.loops, kept.findings.pragmas) == ([loop], [pragma] * is_kept)


@pytest.mark.parametrize(("cursor", "start", "indent"), [(0, 0, "    "), (3, 3, " "), (6, 4, "")])
def test_a_completion_replaces_a_range_that_holds_the_cursor(cursor, start, indent):
    buffer = Buffer(Path("f.c"), b"void f() {\n    MPI\n}\n", "utf-16")
    rest = Snapshot(buffer.with_text(offers.without_line(buffer, 1)))
    call = Suggestion(2, Framework.MPI, b"MPI_One();")
    (item,) = offers.completions(buffer, Position(1, cursor), rest, [call])
    assert item.text_edit.range == Range(Position(1, start), Position(1, 7))
    assert item.text_edit.new_text == f"{indent}MPI_One();"


def test_a_wrong_flag_is_an_error(shell):
    done = shell.run(*LSP, "--", "-fml-polcy=all", status=1)
    assert done.stderr.startswith("irgraph: error: unknown argument")


def test_in_neovim(shell):
    shell.write("loops.c", LOOPS)
    manual = (Path(__file__).parents[3] / "docs" / "guide" / "editor.md").read_text()
    shell.write("init.lua", manual.split("```lua")[1].partition("```")[0])
    shell.write("session.lua", Path(__file__).with_name("test_lsp.lua").read_bytes())
    nvim = ["nvim", "--headless", "--clean", "-n", "-u", "init.lua", "-S", "session.lua"]
    shell.run(*nvim, "loops.c", XDG_CACHE_HOME=str(shell.folder), XDG_STATE_HOME=str(shell.folder))
    seen = json.loads(shell.read("seen.json"))
    column = HEADER.encode().index(b"for")
    assert seen["opened"] == [[1, column, "proved parallel"], [3, 2, "dependent"]]
    assert seen["edited"] == [[1, column, "proved parallel"], [3, 2, "proved parallel"]]
    assert "pcc: dependent" in seen["hover"] and "'_b_[i - 1]'" in seen["hover"]
    assert seen["lines"][1].startswith("  #pragma omp parallel for")
    assert seen["lines"][2] == HEADER
    assert seen["lines"][4].lstrip().startswith("#pragma omp parallel for")
    assert shell.read("loops.c") == LOOPS.encode()
    shell.write("result.c", "\n".join(seen["lines"]))
    shell.run("clang", "-fopenmp", "-fsyntax-only", "result.c")
