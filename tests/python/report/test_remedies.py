"""Following the remedy of each example in docs/guide/reasons.md gets its loop threads."""

import re
import shlex

import pytest

from tests.reasons_page import EXAMPLES, Example

FOR = "for (int i = 0; i < n; i++)"
PRAGMA = ("  for (int i", "#pragma pcc independent\n  for (int i")
DEFINED = ("double weight(int);", "double weight(int k) { return k / 3.0; }")
# By code, pairs of an example's text and what the remedy makes of it.
EDITS = {
    "carried-dependence": ("a, int n", "a, double *b, int n", "a[i + 1] +=", "b[i] = a[i + 1] +"),
    "carried-scalar": ("x = x * 0.5 + 1;", "", "a[i] = x;", "a[i] = 2 + __builtin_ldexp(x, -i);"),
    "shared-container": ("  for", "  out.resize(n);\n  for", "out.push_back", "out[i] = "),
    "unknown-subscript": PRAGMA,
    "maybe-unwritten": ("    if (kind", "    weight = 1;\n    if (kind"),
    "possible-alias": ("*a,", "*restrict a,", "*table", "*restrict table", "*x", "*restrict x"),
    "unknown-call": DEFINED,
    "lent-variable": (
        *("*seed);", "*seed) { return (*seed *= 48271) / 7.0; }"),
        *("a[i] = draw(&seed);", "{ long own = seed + i; a[i] = draw(&own); }"),
    ),
    "allocation": PRAGMA,
    "attribute-only-call": DEFINED,
    "may-throw": (
        "    if (a[i] < 0)\n      throw i;\n",
        "",
        "{\n",
        f"{{ {FOR} if (a[i] < 0) throw i;\n",
    ),
    "stateful-call": ("= getchar() /", "/=", "{\n", f"{{ {FOR} a[i] = getchar();\n"),
    "caught-exception": (
        *("    try {\n      a[i] = solve(i);\n    } catch (...) {", "if (!solved(a[i], i)) {"),
        "int f(",
        "bool solved(double &x, int i) try { x = solve(i); return 1; } catch (...) { return 0; }"
        "\nint f(",
    ),
    "inline-asm": ('__asm__ volatile("pause");', ""),
    "early-exit": (
        "{\n",
        "{ int first = n;\n",
        "if (a[i] < 0)",
        "if (a[i] < 0 && i < first)",
        "break",
        "first = i",
    ),
    "not-counted": (
        *("for (; *s; s++)", f"int n = __builtin_strlen(s); {FOR}"),
        *("*s ^= 32", "s[i] ^= 32"),
    ),
    "volatile-access": ("volatile ", "", "= i;", "= i / 3.0;"),
    "thread-local": (
        "calls++",
        "own++",
        "{\n",
        "{ int own = calls;\n",
        "  }\n",
        "  }\ncalls = own;",
    ),
    "last-value": ("last = a[i];", "last = a[i];\nelse last = 0;"),
    "shared-with-callee": (
        *("scaled(int k)", "scaled(int k, double scale)"),
        *(
            "(int), int k) { return action(k)",
            "(int, double), int k, double s) { return action(k, s)",
        ),
        *("scaled, i", "scaled, i, scale"),
    ),
    "large-frame": ("    double work[200000];\n", "", "{\n", "{ double work[200000];\n"),
    "costly-guard": PRAGMA,
    "impossible-guard": ("j <= n", "j < m"),
    "analysis-limit": ("goto odd;", "k--;", "    odd:\n", ""),
    "macro-loop": ("  EACH(i, n)", FOR),
    "directive-in-loop": ("#define SCALE 2\n", "", "void", "#define SCALE 2\nvoid"),
    "counter-macro": ("__COUNTER__", "value", "{\n", "{ const double value = __COUNTER__;\n"),
    "static-in-loop": (
        *("    static double table[4] = {1, 2, 3, 4};\n", ""),
        *("{\n", "{ static double table[4] = {1, 2, 3, 4};\n"),
    ),
    "jump-into-loop": ("goto resume;", "a[i++] += 1;", "resume:", ""),
    "local-type": ("inline", "static"),
    "type-identity": (
        *("[](int k) { return k * 0.5; }", "half"),
        *("int n) {\n", "int n) { auto half = [](int k) { return k * 0.5; };\n"),
    ),
    "redefined-word": ("#define a", "#define rest"),
    "fenv-pragma": ("#pragma STDC FENV_ACCESS ON\n", ""),
    "frame-builtin": (
        *("__builtin_constant_p(n)", "known"),
        *("{\n", "{ double known = __builtin_constant_p(n);\n"),
    ),
    "local-address": ("(unsigned long)&mark", "i / 3.0"),
    "loop-form": ("  int i = 0;\n  do", FOR, "  while (++i < n);\n", ""),
    "captured-variable": ("auto [low, step] = line", "double low = line.low, step = line.step"),
    "unnamed-value": ("*setting();", "own;", "int n) {", "int n) { double own = *setting();"),
    "no-private-copy": (
        *("::last = i;", "own = i / 3.0;\n::last = own;"),
        *("{\n", "{ int own = last;\n"),
    ),
    "constexpr-function": ("constexpr ", ""),
    "coroutine": ("Task f", "void f", "  co_return;\n", ""),
    "function-attribute": ('__attribute__((target("avx2"))) ', ""),
    "opted-out": ("#pragma pcc serial\n", ""),
    "user-openmp": ("#pragma omp parallel for\n", ""),
    "dormant-openmp": ("[[omp::directive(declare simd)]]", ""),
    "differing-instances": ("K > 0", "false"),
    "ambiguous-position": ("#line 9\n", "", "#line 9\n", ""),
    "library-loop": (
        "std::for_each(a, a + n, [](double &x) { x = __builtin_sin(x); });",
        f"{FOR} a[i] = __builtin_sin(a[i]);",
    ),
    "light-algorithm": ("std::for_each(a, a + n, [](double &x) { x *= 2; });", f"{FOR} a[i] *= 2;"),
    "mostly-ordered": ("x = cos(cos(x)", "cos(cos(x)"),
    "cheap-iterations": (
        "total += a[i] / b[i];",
        "{ double row = 0; for (int j = 0; j < n; j++) row += a[i * n + j] / b[j]; total += row; }",
    ),
    "few-trips": (
        *("i < 2;", "i < 200000;"),
        *("    for (int j = 0; j < 100000; j++)\n", ""),
        *("a[i][j]", "a[i / 100000][i % 100000]"),
    ),
    "dependent-calls": (
        "  for (int move",
        "  int first = alpha;\n  for (int move",
        "-alpha",
        "move - first",
    ),
    "writes-quadrants": (
        *("n == 1) {\n    *a *= 2;", "n == 1) {\n    for (long j = 0; j < width; j++) a[j] *= 2;"),
        *("  f(a + n / 2, n / 2, width);\n", ""),
        *("  f(a + n / 2 * width + n / 2, n / 2, width);\n", ""),
    ),
    "keeps-allocations": ("*right; }", "*right; double x; }", "free(tree)", "tree->x /= 3"),
    "seen-dependence": ("i % 97", "99 - i"),
    "never-ran": (
        "void) {}",
        "void) { int at[99], to[99]; for (int k = 0; k < 99; k++) at[k] = k; f(to, at, 99); }",
    ),
    "few-iterations": (
        *("out[3], where[3] = {2, 0, 1}", "out[16], where[16]"),
        *("{\n", "{ for (int k = 0; k < 16; k++) where[k] = k;\n"),
        *("i < 3", "i < 16"),
    ),
    "unseen-code": (
        "= rand()",
        "/= 3",
        "{\n",
        "{ for (int k = 0; k < 100; k++) out[k] = rand();\n",
    ),
    "callee-state": (", negatives;", ";", "{ return x <", "{ int negatives = 0; return x <"),
    "second-name": ("  cells = work;\n", "", "cells[0]", "work[0]"),
}
# Remedies that change only the command. -fveclib is dropped by giving a command without it.
COMMANDS = {
    "ordered-reduction": "pcc -fml-parallelize -fml-fp-reductions",
    "constant-folding": "pcc -fml-parallelize",
    "not-requested": "pcc -fml-parallelize",
    "unsupported-build": "pcc -fml-parallelize",
    **dict.fromkeys(
        ("too-little-work", "small-bound", "set-up-code", "inner-loop-chosen"),
        "pcc -fml-parallelize -fml-policy=all",
    ),
}
# These ask for no change to the example, or for a profile of a long run.
NO_CHANGE = {"not-emitted", "internal-failure", "only-bookkeeping"}
FILE_SCOPE = "f g main weight scaled scale out where work node keep last calls step"


def followed(example: Example) -> str:
    """The edited example, with names of its own so that many fit into one file."""
    source, edits = example.source, EDITS.get(example.code, ())
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in source, example.code
        source = source.replace(old, new, 1)
    suffix = example.code.replace("-", "_")
    source = re.sub(rf"\b({FILE_SCOPE.replace(' ', '|')})\b", rf"\1_{suffix}", source)
    return source.replace("// serial", f"// serial {example.code}")


def batches() -> dict[tuple[str, str, bool], list[Example]]:
    found: dict[tuple[str, str, bool], list[Example]] = {}
    for example in EXAMPLES:
        if example.code in EDITS | COMMANDS:
            command = COMMANDS.get(example.code, example.command)
            found.setdefault((example.language, command, example.is_profiled), []).append(example)
    return found


def test_each_remedy_is_followed():
    advising = {it.code for it in EXAMPLES if it.remedy not in ("", "nothing needs to change")}
    assert advising - NO_CHANGE == (EDITS | COMMANDS).keys()


def test_the_pragma_is_added_exactly_where_the_page_advises_it():
    advising = {it.code for it in EXAMPLES if "put '#pragma" in it.remedy}
    assert advising == {code for code, edits in EDITS.items() if edits == PRAGMA}


@pytest.mark.parametrize(("batch", "examples"), batches().items(), ids=map(str, batches()))
def test_the_remedies_get_threads(shell, batch, examples):
    language, command, is_profiled = batch
    source, words = "".join(map(followed, examples)), shlex.split(command)
    if is_profiled:
        calls = "".join(f"{name}();" for name in re.findall(r"\bmain_\w+", source))
        shell.write("all.c", f"{source}int main(void) {{ {calls} }}")
        shell.run("pcc", "-w", "-fml-profile-generate=profile", "all.c")
        shell.run("./a.out")
        words += ["-fml-parallelize=observed", "-fml-profile-use=profile", "-fml-policy=all"]
    else:
        shell.write(f"all.{language}", source)
    said = shell.run(*words, "-w", "-c", f"all.{language}", "-Rpass=ml-parallelize").stderr

    threaded = {int(line) for line in re.findall(r":(\d+):\d+: remark: [\w ]+ threaded", said)}
    lines = enumerate(source.splitlines(), 1)
    marked = {line.rpartition(" ")[2]: number for number, line in lines if "// serial" in line}
    assert [it.code for it in examples if marked[it.code] not in threaded] == []
