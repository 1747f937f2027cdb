"""Tokompiler, and the network's coding of tokens: both lose nothing but comments and layout."""

import json
import os
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from irgraph.models.transformer.vocabulary import SLOTS, Vocabulary
from irgraph.tools.suggest.coding import Coder
from irgraph.tools.suggest.document import Document
from irgraph.tools.suggest.lexing import lex
from irgraph.tools.suggest.spacing import as_code, as_line
from irgraph.tools.suggest.tokompiler import anonymise, restore
from irgraph.training.source.corpus import learn

SOURCE = b"""\
#include <stdio.h>
#include "absent.h"
#define LIMIT 100 // a bound
double total(const double *cells, int count) { /* caf\xe9 */
  double sum = 0.5;
#pragma omp parallel for reduction(+: sum) schedule(static)
  for (int i = 0; i < count && i < LIMIT; i++) sum += sqrt(cells[i]);
  printf("caf\xe9 %g\\n", sum);
  return helper(sum,
"""
WORDS = r"""int double for if return struct class template x y1 total var_1 num_7 é printf std size
main 0 1.5e-3 0x1Fu 1'000 "a b" "\"" L"w" 'c' R"(")" ( ) [ ] { } ; , . -> :: < > >> <<< = + ++ - * &
? : ... /*c*/"""
LINES = ["// c\n", "\n", "\r\n", "\\\n", "\n#define ", "\n#include <a.h>\n", "\n#pragma omp "]
PIECES = [*WORDS.split(), *LINES]
codes = st.lists(st.sampled_from(PIECES), max_size=40).map(lambda it: " ".join(it).encode())
quick = settings(max_examples=200, deadline=None, derandomize=True)
VOCABULARY = learn([Document(SOURCE)], 1024)


def words(text):
    return [(token.text, token.first, token.directive) for token in lex(text)]


@quick
@given(codes, st.integers(0, 99))
def test_any_half_written_code_comes_back(text, seed):
    hidden = anonymise(Document(text), seed)
    assert words(restore(hidden.text, hidden.originals)) == words(text)


@quick
@given(codes, st.booleans())
def test_coded_tokens_come_back(text, cxx):
    document = Document(text, cxx=cxx)
    ids = Coder(VOCABULARY).encode_all(document, range(len(document.tokens)))
    found = [word for word in Coder(VOCABULARY).decode(ids) if word != b"\n"]
    assert found == [token.text for token in document.tokens]


def test_more_names_than_slots_come_back():
    names = [b"n%d" % n for n in range(2 * len(SLOTS))]
    document = Document(b" ".join([*names, *names[::-1]]))
    ids = Coder(VOCABULARY).encode_all(document, range(len(document.tokens)))
    assert Coder(VOCABULARY).decode(ids) == [*names, *names[::-1]]


def test_the_anonymous_coding_is_blind_to_names():
    renamed = SOURCE.replace(b"cells", b"grid").replace(b"0.5", b"7")
    one, other = (
        Coder(VOCABULARY, anonymous=True).encode_all(it, range(len(it.tokens)))
        for it in map(Document, (SOURCE, renamed))
    )
    assert one == other


def test_a_vocabulary_is_stored_whole():
    assert Vocabulary.loads(VOCABULARY.dumps()).texts == VOCABULARY.texts


def test_the_users_words_go_and_the_librarys_stay():
    text = re.sub(rb"_\d+", b"", anonymise(Document(SOURCE, cxx=False)).text)
    assert text.splitlines() == [
        b"#include <stdio.h>",
        b"#include str",
        b"#define macro num",
        b"double func(const double *arr, int var) {",
        b"  double var = num;",
        b"#pragma omp parallel for reduction(+: var) schedule(static)",
        b"  for (int var = num; var < var && var < macro; var++) var += sqrt(arr[var]);",
        b"  printf(str, var);",
        b"  return func(var,",
    ]


@pytest.mark.parametrize(
    "line",
    [
        b"MPI_Reduce(&part, &sum, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);",
        b"#pragma omp parallel for reduction(+: s) map(to: a[0:n])",
        b"scale<<<blocks, 256>>>(p->x, -n * 2, q.y[i++]);",
        b"return a - -b;",
    ],
)
def test_tokens_are_spaced_as_people_write_them(line):
    assert as_line([token.text for token in lex(line)]) == line


def test_generated_code_is_indented():
    text = b"  for (i = 0; i < n; i++) {\n    a[i] = 0;\n  }\n}\n"
    assert as_code([token.text for token in lex(text)], 1) == text


def test_the_command_maps_new_code_back(shell):
    shell.write("a.c", SOURCE)
    first = shell.run("irgraph", "tokenize", "a.c", "--map", "map.json").stdout
    assert first != shell.run("irgraph", "tokenize", "a.c", "--seed", "2").stdout
    names = {text: name for name, text in json.loads(shell.read("map.json"))["originals"].items()}
    string = next(name for text, name in names.items() if "%g" in text)
    shell.write("new.c", f"printf({string}, {names['sum']} + var_0);\n")
    back = shell.run("irgraph", "tokenize", "new.c", "--restore", "map.json").stdout
    assert back == 'printf("caf\udce9 %g\\n", sum + var_0);\n'


def test_a_map_replaces_no_other_file(shell):
    shell.write("a.c", SOURCE)
    done = shell.run("irgraph", "tokenize", "a.c", "--map", "a.c", status=1)
    assert done.stderr == "irgraph: error: a.c is not a map of irgraph tokenize\n"
    assert shell.read("a.c") == SOURCE


def test_a_map_follows_a_link_and_spares_a_pipe(shell):
    shell.write("a.c", SOURCE)
    (shell.folder / "link").symlink_to("map.json")
    os.mkfifo(shell.folder / "pipe")
    shell.run("irgraph", "tokenize", "a.c", "--map", "link")
    shell.run("irgraph", "tokenize", "a.c", "--map", "pipe", status=1)
    assert (shell.folder / "map.json").is_file() and (shell.folder / "pipe").is_fifo()


@pytest.mark.parametrize(
    "text",
    [
        b"#pragma region secret",
        b"#pragma unroll secret",
        b"#pragma GCC poison secret",
        b"void f() { queue.secret = id->secret; }",
    ],
)
def test_no_name_shows_through(text):
    assert b"secret" not in anonymise(Document(text)).text


@pytest.mark.parametrize("text", [b"a \\", b'puts("a\\', b"a \\ // b\nc"])
def test_a_last_backslash_comes_back(text):
    hidden = anonymise(Document(text))
    assert words(restore(hidden.text, hidden.originals)) == words(text)
