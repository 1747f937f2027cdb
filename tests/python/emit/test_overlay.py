"""The code that the overlay prints for a verdict, against plain clang."""

import random

import pytest
from irgraph.emit.overlay import write_overlay
from irgraph.facts.guards import (
    Address,
    Claim,
    Constant,
    Counter,
    Disjoint,
    Let,
    Load,
    Require,
    Scan,
    Temporary,
    Variable,
    Wrap,
)
from irgraph.facts.verdicts import (
    Buffer,
    Element,
    Extremum,
    Induction,
    LastWritten,
    Obstacle,
    Private,
    Reduction,
)
from irgraph.plan.plans import Choice, Threads
from irgraph.report.kinds.threads import pragma_text

from tests.given_verdicts import FORCED, build, check, counted, judged, op, slot, value


@pytest.mark.parametrize(
    ("name", "flags", "schedule"),
    [
        ("a.c", ["-O0", "-g", "-std=c89", "-pedantic-errors", "-Wall", "-Werror"], "static"),
        ("a.c", ["-O2", "-std=c23", "-fsanitize=address,undefined"], "dynamic"),
        ("a.cpp", ["-O2", "-std=c++98"], "dynamic"),
    ],
)
def test_every_kind_of_scalar(shell, name, flags, schedule):
    source = """
    int global; struct pair { short a; int b; } fields = {7, 9};
    static int data[1000];
    static unsigned mix(unsigned x) { return (x * 2654435761u) >> 20; }
    int main(void) {
      register int i; int down = 5000, last = -1, at = -7, *p = data;
      unsigned sum = 3, product = 5, bits = 1, x, seen = 0;
      signed char low = 100; double best = -1, spare;
      for (i = 0; i < 1000; i++, down -= 3) { /*T*/
        x = mix(i); spare = x % 50; global = i * 2;
        *p++ = down + fields.a;
        sum += x; product *= x | 1; bits ^= x; fields.b += x & 3;
        if ((signed char)x < low) low = (signed char)x;
        if (spare > best) { best = spare; at = i; }
        if (x % 7) continue;
        if (i < 400) { last = i; seen = x; }
      }
      printf("%d %d %d %d %d %u %u %u %u %u\\n", i, down, last, at, (int)(p - data), sum, product,
             bits, x, seen);
      printf("%d %f %d %d %d %d\\n", low, best, global, fields.b, data[500], data[999]);
      return 0;
    }"""
    threading = counted(
        1000,
        Induction(slot("down"), Constant(-3)),
        Induction(slot("p", 8, "pointer"), Constant(4)),
        Private(slot("x"), keep_last=True),
        Private(slot("spare", 8, "float"), keep_last=False),
        Private(slot("global", is_global=True), keep_last=True),
        Reduction(slot("sum"), "add"),
        Reduction(slot("product"), "mul"),
        Reduction(slot("bits"), "xor"),
        Reduction(slot("fields", offset=4, is_global=True), "add"),
        Reduction(slot("low", 1), "min"),
        Extremum(slot("best", 8, "float"), ">", (slot("at"),), None),
        LastWritten((slot("last"), slot("seen")), -5),
    )
    check(
        shell,
        source,
        threading,
        name=name,
        flags=flags,
        plan=Threads(schedule, forced=True),
        fixed=True,
    )


def test_a_tie_with_the_first_value_keeps_the_block_that_wrote(shell):
    source = """
    int main(void) {
      int best = 5, at = -1;
      for (int i = 0; i < 90; i++) /*T*/
        if ((i == 3 ? 5 : 0) >= best) { best = 5; at = i; }
      printf("%d %d", best, at);
    }"""
    check(shell, source, counted(90, Extremum(slot("best"), ">=", (slot("at"),), -9)))


@pytest.mark.parametrize("name", ["a.c", "a.cpp"])
def test_buffers(shell, name):
    source = """
    static int scratch[5000000], out[64]; static short peaks[8] = {-9, 70, -9, -9, -9, -9, -9, -9};
    int main(void) {
      long bins[16] = {5}; int store[8] = {0, 0, 0, 0, 0, 0, 41, 0}, *const work = store + 1;
      for (int i = 0; i < 64; i++) { /*T*/
        memset(scratch, 0, i < 3 || i == 63 ? sizeof scratch : 40);
        scratch[4] = i; work[2] = i * i;
        out[i] = scratch[4] + work[2] + work[5];
        bins[i % 13 + 1] += i;
        if (i - 20 > peaks[i % 7]) peaks[i % 7] = i - 20;
      }
      for (int k = 0; k < 64; k++)
        printf("%d %ld %d %d %d\\n", out[k], bins[k % 16], peaks[k % 8], store[k % 8], scratch[k]);
    }"""

    def buffer(variable, offset, low, high, copy_in=False, cell=None):
        return Buffer(variable, offset, Constant(low), Constant(high), copy_in, cell)

    prefix = {"a.c": ("", ""), "a.cpp": ("_ZL7", "_ZL5")}[name]
    buffers = (
        buffer(Variable(f"{prefix[0]}scratch", is_global=True), None, 0, 20_000_000),
        buffer(Variable("work"), 0, 8, 24, copy_in=True),
        buffer(Variable("bins"), None, 8, 112, cell=Element(8, "signed", "add")),
        buffer(Variable(f"{prefix[1]}peaks", True), None, 0, 14, cell=Element(2, "signed", "max")),
    )
    check(shell, source, counted(64, buffers=buffers), name=name)


def test_guard_arithmetic(shell):
    n, big = value("n"), 1 << 100  # n is -7, which the compiler cannot know
    facts = [
        (op("floordiv", n, 2), -4),
        (op("floordiv", n, -3), 2),
        (op("floordiv", 7, n), -1),
        (op("floordiv", 8, n), -2),
        (op("div", n, 2), -3),
        (op("rem", n, 2), -1),
        (op("add", op("div", 5, op("add", n, 7)), op("rem", 5, 0), op("floordiv", n, 0)), 0),
        (op("div", op("mul", n, big), big), -7),
        (op("min", 3, n, -big), -big),
        (op("max", n, -9, -8), -7),
        (op("shl", n, 65), -14),
        (op("shr", n, 1), -4),
        (op("bitxor", op("bitand", n, 255), op("bitor", 1, 2)), 250),
        (Wrap(n, 64, signed=False), (1 << 64) - 7),
        (Wrap(n, 3, signed=True), 1),
        (Wrap(op("mul", n, -1), 3, signed=True), -1),
        (op("and", n, op("not", op("lt", n, n)), op("le", n, n)), 1),
        (op("or", 0, n, Load(Constant(0), 4, signed=True)), 1),
        (op("select", n, 5, Load(Constant(0), 4, signed=True)), 5),
        (Load(op("add", Address(Variable("hidden", is_global=True)), 4), 1, signed=False), 254),
    ]
    guard = tuple(Require(op("eq", expression, result)) for expression, result in facts)
    source = """
    static int out[9]; static int peek(int i);
    int main(int n, char **v) {
      n -= 8;
      for (int i = 0; i < 9; i++) out[i] = n + peek(i); /*T*/
      printf("%d", out[8]);
    }
    static int hidden[2] = {1, -2};
    static int peek(int i) { return hidden[i & 1]; }"""
    check(shell, source, counted(9, guard=guard))


def random_expression(chance, depth, inputs):
    """An expression and its value. Its size stays far below 128 bits."""
    if not depth:
        name, (size, signed, number) = chance.choice(list(inputs.items()))
        if chance.random() < 0.6:
            return Load(Address(Variable(name, is_global=True)), size, signed), number
        number = chance.choice([0, 1, -1, 3, 8, 1 << 31, 1 << 63, -(1 << 63)])
        return Constant(number), number
    (a, x), (b, y) = (random_expression(chance, chance.randrange(depth), inputs) for _ in "ab")
    quotient = abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1) if y else 0
    bits = chance.choice([1, 8, 33, 64])
    results = {
        "add": x + y,
        "mul": x * y,
        "min": min(x, y),
        "max": max(x, y),
        "lt": int(x < y),
        "div": quotient,
        "rem": x - quotient * y if y else 0,
        "floordiv": x // y if y else 0,
        "bitand": x & y,
        "bitxor": x ^ y,
        "shl": x << (y % 64),
        "shr": x >> (y % 64),
    }
    options = [(op(name, a, b), result) for name, result in results.items()]
    options.append((Wrap(a, bits, signed=False), x % (1 << bits)))
    options.append((op("select", a, b, a), y if x else x))
    return chance.choice([option for option in options if abs(option[1]) < 1 << 120])


def test_guards_agree_with_exact_arithmetic_at_the_limits(shell):
    inputs = {
        "least": (8, True, -(1 << 63)),
        "most": (8, True, (1 << 63) - 1),
        "full": (8, False, (1 << 64) - 1),
        "low": (4, True, -(1 << 31)),
        "minus": (4, True, -1),
        "high": (4, False, (1 << 32) - 1),
    }
    chance = random.Random(1)
    guard = tuple(Require(op("eq", *random_expression(chance, 4, inputs))) for _ in range(600))
    source = "".join(
        f"unsigned long {name} = {number % (1 << 64)}ul;" for name, (*_, number) in inputs.items()
    )
    source += f"""int main(void) {{
      int a[9];
      for (int i = 0; i < 9; i++) a[i] = {" ^ ".join(inputs)}; /*T*/
      printf("%d", a[8]);
    }}"""
    flags = ["-fsanitize=undefined", "-fsanitize-trap=undefined"]
    check(shell, source, counted(9, guard=guard), flags=flags)


def test_inspectors_pass_and_fail(shell):
    source = """
    static int out[600];
    static void scatter(int *index, int n) {
      for (int i = 0; i < n; i++) out[index[i]] = out[index[i]] * 3 + i; /*T*/
    }
    int main(void) {
      int index[500];
      for (int k = 0; k < 500; k++) index[k] = k * 7 % 500;
      scatter(index, 500); scatter(index, 20); scatter(index, 1); scatter(index, -4);
      index[499] = index[3]; scatter(index, 500);
      index[499] = 550; scatter(index, 500);
      for (int k = 0; k < 600; k++) printf("%d ", out[k]);
    }"""
    nest, k = (Counter("k", Temporary("n")),), Temporary("k")
    index = Load(op("add", value("index", 8), op("mul", k, 4)), 4, signed=True)
    low = op("add", Address(Variable("out", is_global=True)), op("mul", index, 4))
    guard = (
        Scan("low", "high", nest, Constant(1), index),
        Require(op("and", op("eq", Temporary("low"), 0), op("lt", Temporary("high"), 500))),
        Disjoint((Claim(nest, Constant(1), low, op("add", low, 4), k, writes=True),)),
    )
    threading = counted(Temporary("n"), setup=(Let("n", value("n")),), guard=guard)
    check(shell, source, threading, regions=2)


@pytest.mark.parametrize(
    ("cell", "size", "signed", "outlier"),
    [("int", 4, True, -5), ("unsigned", 4, False, 4_000_000_000), ("long", 8, True, 1 << 40)],
)
def test_a_long_scan_misses_no_entry(shell, cell, size, signed, outlier):
    source = f"""
    static {cell} entries[200002]; static long out[9];
    static void run(int n) {{ for (int i = 0; i < 9; i++) out[i] += entries[i] + n; }} /*T*/
    int main(void) {{
      int places[] = {{0, 1, 66666, 66667, 100000, 100001, 200000, 200001}};
      for (int k = 0; k < 8; k++) {{
        entries[places[k]] = {outlier}; run(200000); run(0); entries[places[k]] = 0;
      }}
      printf("%ld", out[1]);
    }}"""
    first = op("add", Address(Variable("entries", is_global=True)), size)
    entry = Load(op("add", op("mul", size, Temporary("k")), first), size, signed)
    guard = (
        Scan("low", "high", (Counter("k", value("n")),), Constant(1), entry),
        Require(op("eq", op("add", Temporary("low"), Temporary("high")), outlier)),
    )
    check(shell, source, counted(9, guard=guard), regions=6)


SMALL_LOOP_OFTEN = """
int main(void) {
  int a[4] = {0};
  for (int t = 0; t < 1500; t++)
    for (int i = 0; i < 4; i++) a[i] += t; /*T*/
  printf("%d", a[3]);
}"""


@pytest.mark.parametrize(("plan", "regions"), [(Threads("static"), 0), (FORCED, 1000)])
def test_small_loops_stay_serial_unless_forced(shell, plan, regions):
    check(shell, SMALL_LOOP_OFTEN, counted(4), plan=plan, regions=regions)


def test_a_work_estimate_saturates(shell):
    source = SMALL_LOOP_OFTEN.replace("1500", "1")
    check(shell, source, counted(4, work=op("mul", *[1 << 60] * 4)), plan=Threads("static"))


@pytest.mark.parametrize("name", ["a.c", 'odd; "näme\udcff".c'])
def test_the_preprocessor_sees_no_change(shell, name):
    source = """
    #define PRAGMA(x) _Pragma(#x)
    #define N 50
    #define SET(x) a[i] = x;
    #define parallel )
    #define schedule(x) )
    #define long )
    int main(int argc, char **argv) {
      int a[N], i, threads = 0;
    #pragma scop
      if (argc)
    #ifdef __clang__
    #pragma unroll 2
    #endif
        for (i = __LINE__ * 0; /*T*/ // comment
             i < N; i++) SET(1)
      else threads = 9;
    #line 700 "grammar.y"
      for (i = 0; i < N; i++) { /*T*/
    #if N > 5
        if (i % 2) goto next;
    #else
        don't
    #endif
        a[i] = __LINE__ * 100 + __builtin_COLUMN() + sizeof __func__ + __builtin_FUNCTION()[0];
      next:;
      } printf("%d %d ", __LINE__, __builtin_COLUMN());
    #pragma endscop
      PRAGMA(omp parallel num_threads(3))
      __atomic_fetch_add(&threads, 1, __ATOMIC_SEQ_CST);
    #ifdef _OPENMP
      threads += 10;
    #endif
      printf("%s %s %s %d %d %d", __FILE__, __BASE_FILE__, __TIMESTAMP__, a[48], a[49], threads);
    }"""
    check(shell, source, counted(50), name=name, regions=2)


def test_the_users_openmp_stays_on(shell):
    source = """
    static int a[3][40];
    static void fill(int *row) { for (int i = 0; i < 40; i++) row[i] += i; } /*T*/
    int main(void) {
      int threads = 0;
    #pragma omp parallel num_threads(3)
      fill(a[__atomic_fetch_add(&threads, 1, __ATOMIC_SEQ_CST)]);
      fill(a[0]);
      printf("%d %d %d %d", _OPENMP, threads, a[0][39], a[2][39]);
    }"""
    check(shell, source, counted(40), flags=["-O2", "-fopenmp"])


def test_a_header_under_two_names_is_still_read_once(shell):
    shell.write(
        "lib/fill.h",
        "#pragma once\n"
        "void fill(int *a) { for (int i = 0; i < 9; i++) a[i] = i; /*T*/ puts(__FILE__); }\n",
    )
    (shell.folder / "link").symlink_to("lib")
    source = """#include "lib/../lib/fill.h"
    #include "link/fill.h"
    int main(void) { int a[9]; fill(a); printf("%d", a[8]); }"""
    check(shell, source, counted(9))


def test_range_for_in_a_template_with_a_verdict_for_each_instance(shell):
    source = """
    #include <vector>
    template <class T> T total(std::vector<T> &values, T sum) {
      for (int unused = 0; auto &v : values) { v += 2; sum += v; } /*T*/
      return sum;
    }
    int main() {
      std::vector<short> narrow(100, 3); std::vector<long> wide(100, 1L << 40);
      printf("%d %ld", total<short>(narrow, 1), total<long>(wide, 1));
    }"""

    def threading(symbol):
        size = 2 if "IsE" in symbol else 8
        counter = Induction(slot("__begin0", 8, "pointer"), Constant(size))
        length = op("add", value("__end0", 8), op("mul", value("__begin0", 8), -1))
        return counted(
            op("div", length, size), Reduction(slot("sum", size), "add"), counter=counter
        )

    flags = ["-O2", "-std=c++20"]
    check(shell, source, threading, name="a.cpp", flags=flags, regions=2)
    _, [loop] = judged(shell, "a.cpp", lambda s: threading(s) if "IsE" in s else None, flags)
    assert (loop.status, loop.obstacle) == ("dependent", Obstacle("carried-dependence"))


def test_lambdas_members_and_a_vector_as_scratch(shell):
    source = """
    #include <vector>
    struct Table {
      int out[30], count = 30;
      void fill(std::vector<int> &work) {
        for (int i = 0; i < count; ++i) { work[1] = i; out[i] = work[1] * 5; } /*T*/
      }
    };
    inline void run() {
      Table table; std::vector<int> work(5); table.fill(work);
      char pad = 1; int n = 30;
      [&, pad](auto step) {
        for (int i = 0; i < n; ++i) table.out[i] += step + pad; /*T*/
      }(4);
      printf("%d %d %d", table.out[3], table.out[29], work[1]);
    }
    int main() { run(); }"""

    def threading(symbol):
        if "fill" in symbol:
            work = Variable("work", is_reference=True)
            count = Load(op("add", value("this", 8), 120), 4, signed=True)
            return counted(count, buffers=(Buffer(work, 0, Constant(4), Constant(8), False, None),))
        address_of_n = value("n", 8, is_reference=True)
        return counted(Load(address_of_n, 4, signed=True))

    check(shell, source, threading, name="a.cpp", regions=2)


@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_preprocessed_source_with_other_line_ends(shell, newline):
    source = """# 7 "was.c"
    int printf(const char *, ...);
    int main(void) {
      int a[9];
      for (int i = 0; i < 9; i++) { /*T*/
    # 40 "was.c"
        a[i] = __builtin_LINE(); }
      printf("%d %d %s", a[8], __builtin_LINE(), __builtin_FILE());
    }"""
    shell.write("a.i", source.replace("\n", newline))
    build(shell, "a.i", counted(9))
    done = shell.run("./threaded", OMP_NUM_THREADS="2")
    assert (done.stdout, done.stderr) == ("40 41 was.c", "*")


def test_the_copy_keeps_restrict_and_is_vectorised(shell):
    shell.write(
        "a.c",
        "void add(int n, int m, double a[restrict n][m], double *restrict b, double s) {\n"
        "  for (int i = 0; i < n; i++) /*T*/\n"
        "    for (int j = 0; j < m; j++) a[i][j] += b[j] * s;\n}",
    )
    unit, [loop] = judged(shell, "a.c", counted(value("n")))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(shell.folder)
        overlay = write_overlay(
            unit, [Choice(loop, "parallel", (Threads("static"),))], shell.folder
        )
    code = shell.run("clang", "-O2", "-S", "-emit-llvm", "-o-", "a.c", *overlay).stdout
    assert "__kmpc" not in code
    outlined = code.split("define internal")[1].split("\n}")[0]
    assert "<2 x double>" in outlined
    assert "!alias.scope" not in outlined  # which run-time overlap checks would leave


@pytest.mark.parametrize(
    ("statement", "threading", "code"),
    [
        ("::g = i;", counted(9, Private(slot("g", is_global=True), True)), "no-private-copy"),
        ("alias = i;", counted(9, Private(slot("g", is_global=True), True)), "no-private-copy"),
        ("g = i; f();", counted(9, Private(slot("g", is_global=True), True)), "no-private-copy"),
        ("big[0] = i;", counted(9, Private(slot("big", is_global=True), True)), "no-private-copy"),
        ("g = i;", counted(value("_ZZ1hvE1s", is_global=True)), "unnamed-value"),
    ],
)
def test_variables_that_no_declaration_can_replace(shell, statement, threading, code):
    shell.write(
        "a.cpp",
        "int g, big[9999], &alias = g; void f(int = g);\n"
        f"int main() {{ for (int i = 0; i < 9; i++) {{ {statement} }} }} /*T*/",
    )
    _, [loop] = judged(shell, "a.cpp", threading)
    assert (loop.status, loop.obstacle.code) == ("proved", code)


@pytest.mark.parametrize(
    ("declaration", "statement"),
    [
        ('extern int h __attribute__((alias("g")));', "h = g;"),
        ("struct C { static constexpr int *p = &g; } c;", "*c.p = g;"),
        ("struct D { int *p = &g; };", "D d{}; *d.p = g;"),
        ("constexpr int *where() { return &g; }", "constexpr int *p = where(); *p = g;"),
        ("template <int &R> struct T { static constexpr int &r = R; }; T<g> t;", "t.r = g;"),
        ("", "using ::g; g = i;"),
        ("", "g = __alignof__(g);"),
    ],
)
def test_a_global_with_another_way_in_is_not_replaced(shell, declaration, statement):
    shell.write(
        "a.cpp",
        f"int g; {declaration}\nvoid f() {{ for (int i = 0; i < 9; i++) {{ {statement} }} }} /*T*/",
    )
    _, [loop] = judged(shell, "a.cpp", counted(9, Private(slot("g", is_global=True), True)))
    assert loop.obstacle.code == "no-private-copy"


def test_a_copy_keeps_the_variables_alignment(shell):
    source = """
    int main(void) {
      _Alignas(256) int t[2]; int out[9];
      for (int i = 0; i < 9; i++) { t[0] = i; out[i] = t[0] + (long)t % 256; } /*T*/
      printf("%d", out[8]);
    }"""
    check(shell, source, counted(9, Private(slot("t"), keep_last=False)), flags=["-O0"])


def test_no_macro_can_stand_for_an_array_in_preprocessed_source(shell):
    shell.write("a.i", "void f(void) { int t[2]; for (int i = 0; i < 9; i++) t[0] = i; } /*T*/")
    scratch = Buffer(Variable("t"), None, Constant(0), Constant(4), False, None)
    _, [loop] = judged(shell, "a.i", counted(9, buffers=(scratch,)))
    assert loop.obstacle.code == "no-private-copy"


def test_the_pragma_in_reports(shell):
    shell.write("a.c", "void f(int j, int s) { for (int i = 0; i < 9; i++) s += j = i; } /*T*/")
    threading = counted(9, Private(slot("j"), False), Reduction(slot("s"), "add"))
    _, [loop] = judged(shell, "a.c", threading)
    assert (
        pragma_text(loop, Threads("dynamic"))
        == "omp parallel for private(j) reduction(+: s) schedule(dynamic)"
    )
