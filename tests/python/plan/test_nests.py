"""Restructured nests: the order that each kind gets, what stays as it is, and the same bits."""

import sys

import pytest
from irgraph.legality.judging import analyse
from irgraph.legality.nests.dependences import find_dependences
from irgraph.legality.nests.extraction import extract
from irgraph.legality.nests.polynomials import Polynomial
from irgraph.legality.nests.proof import prove
from irgraph.legality.nests.schedules import Phase, Tile, Walk
from irgraph.legality.nests.scopes import narrow_scopes
from irgraph.legality.nests.sets import Sets
from irgraph.legality.nests.subscripts import split_subscripts
from irgraph.legality.nests.syntax import UnsupportedNestError, read_trees

from tests.fuzz.affine import broken_pcc
from tests.fuzz.affine.comparison import SETTINGS, compare
from tests.pcc_stats import in_new_order

MAIN = """
int main(int count, char **words) {
  int i, round, n = atoi(words[1]), size = n * n + 64, shift = count > 2 ? atoi(words[2]) : size;
  double *data = (double *)malloc(3 * size * sizeof *data);
  for (i = 0; i < 3 * size; i++) data[i] = (i * 7919L % 1009) / 1009.0 / n;
  double result = 0;
  // A small nest waits until its work has added up.
  for (round = 0; round < (n < 320 ? 40 : 4); round++)
    result += f(n, data, data + shift, data + 2 * size);
  unsigned long hash = 0, bits;
  for (i = 0; i < 3 * size; i++)
    hash = (hash ^ (memcpy(&bits, data + i, 8), bits) ^ hash >> 29) * 31;
  printf("%lx %a %d\\n", hash, result, errno);
}
"""
HEADERS = "".join(
    f"#include <{name}.h>\n" for name in ("errno", "math", "stdio", "stdlib", "string")
)
SQUARE = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++)"
COLUMNS = "for (int j = 0; j < n; j++) for (int i = 1; i < n; i++)"
INSIDE = "for (int i = 1; i < n - 1; i++) for (int j = 1; j < n - 1; j++)"
SWEEP = "c[i*n+j] += 0.3 * c[(i-1)*n+j]"
PRODUCT = f"{SQUARE} for (int k = 0; k < n; k++) c[i*n+j] += a[i*n+k] * b[k*n+j];"


class Program:
    def __init__(self, shell, body, *flags, before="", name="f.c"):
        self.shell = shell
        function = f"double f(int n, double *a, double *b, double *c) {{\n{body}\nreturn 0; }}"
        shell.write(name, f"{HEADERS}{before}\n__attribute__((noinline)) {function}\n{MAIN}")
        common = ["-O2", "-march=native", *flags, name, "-lm", *["-lstdc++"] * (name != "f.c")]
        shell.run("clang", *common, "-o", "plain")
        ours = ["-fml-parallelize", "-fml-policy=heuristic", "-fml-report=report.json"]
        assert shell.run("pcc", *ours, *common).stderr == ""
        self.loops = [loop for loop in shell.loops() if loop["function"] == "f"]
        self.transformations = {name for loop in self.loops for name in loop["transformations"]}

    def check(self, *arguments):
        expected = self.shell.run("./plain", *arguments).stdout
        for threads in ("1", "3"):
            assert self.shell.run("./a.out", *arguments, OMP_NUM_THREADS=threads).stdout == expected

    def takes_new_order(self, *arguments):
        statistics = self.shell.run("./a.out", *arguments, PCC_STATS="1").stderr
        return bool(in_new_order(statistics))


ORDERS = {
    "column sweep": (f"{COLUMNS} {SWEEP} + a[i*n+j];", {"interchange", "simd"}, 190),
    "product with a running sum": (
        f"{SQUARE} {{ double s = 0; for (int k = 0; k < n; k++) s += a[i*n+k] * b[j*n+k];"
        " c[i*n+j] = s; }",
        {"register blocking", "packing", "tiling", "distribution", "scalar expansion"},
        211,
    ),
    "row recurrences": (
        "for (int i = 0; i < n; i++) { double s = 1; for (int j = 0; j < n; j++)"
        " { s = a[i*n+j] / (2 + s); c[i*n+j] = s; } }",
        {"unroll-and-jam", "scalar expansion"},
        103,
    ),
    "row pointers and skipped cells": (
        "for (int j = 0; j < n; j++) for (int i = 1; i < n; i++) { double *row = c + i * n;"
        " const double *cell = &a[i*n+j]; if (*cell < 0.001) continue;"
        " row[j] += 0.3 * *(row + j - n) + *cell; }",
        {"interchange"},
        250,
    ),
    "relaxation in place": (
        f"for (int t = 0; t < 40; t++) {INSIDE}"
        " c[i*n+j] = (c[i*n+j-1] + c[(i-1)*n+j] + c[(i+1)*n+j+1] + a[i*n+j]) / 3;",
        {"wavefront", "skewing", "tiling"},
        130,
    ),
    "elimination": (
        "for (int k = 0; k < n; k++) for (int i = k + 1; i < n; i++) { c[i*n+k] /= 2 + c[k*n+k];"
        " for (int j = k + 1; j < n; j++) c[i*n+j] -= c[i*n+k] * c[k*n+j]; }",
        {"wavefront", "register blocking"},
        333,
    ),
    "squares and roots": (
        "for (int j = 0; j < n; j++) { double s = 0; for (int i = 0; i < n; i++)"
        " s += pow(a[i*n+j] - b[j], 2); c[j] = sqrt(s / n); }",
        {"interchange", "simd"},
        250,
    ),
    "all pairs but the diagonal": (
        "for (int i = 0; i < n; i++) { double s = 0; for (int j = 0; j < n; j++) { if (j == i)"
        " continue; double d = a[i] - a[j]; s += b[j] / sqrt(d * d + 1); } c[i] = s; }",
        {"interchange", "simd"},
        150,
    ),
    "a short window of unknown size": (
        f"int k = n % 8; {SQUARE} {{ double s = 0; for (int y = 0; y < k; y++)"
        " for (int x = 0; x < k; x++) s += a[(i+y)*n+j+x] * a[y*k+x]; c[i*n+j] = s; }",
        {"interchange"},
        101,
    ),
    "neighbours": (
        f"{SQUARE} b[i*n+j] = 2 * a[i*n+j] + 1; {SQUARE} c[i*n+j] = a[i*n+j] * b[i*n+j];",
        {"fusion"},
        400,
    ),
}  # fmt: skip


@pytest.mark.parametrize(("body", "wanted", "size"), ORDERS.values(), ids=ORDERS)
def test_each_kind_of_nest_gets_its_order_and_keeps_its_bits(shell, body, wanted, size):
    program = Program(shell, body)
    assert wanted <= program.transformations
    assert program.takes_new_order(str(size))
    program.check(str(size))


def test_small_or_overlapping_arrays_take_the_loops_as_written(shell):
    program = Program(shell, PRODUCT.replace("c[", "b[").replace("* b[", "* c["))
    assert program.takes_new_order("100")
    for arguments in (["5"], ["100", "0"], ["100", "9999"]):
        assert not program.takes_new_order(*arguments)
        program.check(*arguments)
    assert program.takes_new_order("100", "10000")
    (buffer,) = program.loops[0]["copies"]
    assert (buffer["variable"], buffer["kind"], buffer["per"]) == ("c", "packing", "thread")


def test_rows_that_run_into_one_another_take_the_loops_as_written(shell):
    sweep = f"int pitch = n % 2 ? n - 1 : n; {COLUMNS} c[i*pitch+j] += 0.3 * c[(i-1)*pitch+j];"
    program = Program(shell, sweep)
    assert program.takes_new_order("300")
    assert not program.takes_new_order("301")
    program.check("301")


def test_loops_in_a_wavefront_are_reported_as_serial(shell):
    loops = Program(shell, ORDERS["relaxation in place"][0]).loops
    assert [(loop["decision"], loop["reason"]["code"]) for loop in loops] == [
        ("serial", "wavefront")
    ] * 3


@pytest.mark.parametrize("name", ["f.c", "f.cpp"])
def test_a_nest_inside_a_threaded_loop_works_on_each_threads_scratch_array(shell, name):
    body = """for (int i = 0; i < n; i++) {
      for (int j = 0; j < n; j++) { row[j] = 0; for (int k = 0; k < n; k++)
        row[j] += c[i*n+k] * a[k*n+j]; }
      for (int j = 0; j < n; j++) c[i*n+j] = row[j]; }
    b[0] = row[n / 2];"""
    program = Program(shell, body, before="static double row[400];", name=name)
    outer, inner, *_ = program.loops
    assert (outer["decision"], outer["transformations"]) == ("parallel", [])
    assert (inner["decision"], "interchange" in inner["transformations"]) == ("nested", True)
    program.check("330")
    statistics = shell.run("./a.out", "330", PCC_STATS="1").stderr
    assert in_new_order(statistics)


def test_vectors_of_vectors_and_members(shell):
    before = """#include <vector>
    struct Grid { std::vector<std::vector<double>> rows; std::vector<double> sums;
      void f() { for (size_t j = 0; j < sums.size(); ++j)
        for (size_t i = 0; i < rows.size(); ++i) { const auto &row = rows[i]; double &sum = sums[j];
          sum += std::max(row[j], 0.001) * 0.3; } } };"""
    body = """Grid g; g.sums.resize(n);
    for (int i = 0; i != n; ++i) g.rows.emplace_back(a + i, a + i + n);
    g.f(); memcpy(c, g.sums.data(), n * sizeof *c);"""
    program = Program(shell, body, before=before, name="f.cpp")
    assert program.takes_new_order("250")
    program.check("250")


MATRICES = {
    "class over a vector": (
        """#include <vector>
        class M { size_t r, c; std::vector<double> v;
          size_t at(size_t i, size_t j) const { return i * c + j; }
        public: M(size_t n, double *from) : r(n), c(n), v(from, from + n * n) {}
          size_t rows() const { return r; }
          double &operator()(size_t i, size_t j) { return v[at(i, j)]; }
          double operator()(size_t i, size_t j) const { return v[at(i, j)]; } };""",
        "M x(n, a), y(n, b), z(n, c); const M &w = y;",
        "z(i, j) += x(i, k) * w(k, j);",
        "x.rows()",
        "c[0] = z(n - 1, n - 2) + z(3, 5);",
    ),
    "template that gives rows": (
        """#include <vector>
        template <class T> struct M { std::vector<T> v; int c;
          T *operator[](int i) { return v.data() + i * c; }
          const T *row(int i) const { return &v[i * c]; } };""",
        "M<double> x{{a, a + n * n}, n}, y{{b, b + n * n}, n}, z{{c, c + n * n}, n}, *p = &y;",
        "z[i][j] += x[i][k] * p->row(k)[j];",
        "n",
        "c[0] = z[n - 1][n - 2] + z[3][5];",
    ),
    "class over rows": (
        """#include <vector>
        class M { std::vector<std::vector<double>> v;
        public: M(int n, double *a) { for (int i = 0; i != n; i++) v.emplace_back(a, a + n), a++; }
          int size() const { return v.size(); }
          std::vector<double> &operator[](int i) { return v[i]; } };""",
        "M x(n, a), y(n, b), z(n, c);",
        "z[i][j] += x[i][k] * y[k][j];",
        "z.size()",
        "c[0] = z[n - 1][n - 2] + z[3][5];",
    ),
    "getters and setters": (
        """typedef struct { int n; double *v; } M; static double grid[40000];
        static double get(M m, int i, int j) { return m.v[i * m.n + j]; }
        static double *at(const M *m, int i, int j) { return &m->v[i * m->n + j]; }
        static double cell(int i, int j) { return grid[i * 200 + j]; }
        static void set(M *m, int i, int j, double x) { *at(m, i, j) = x; }""",
        "M x = {n, a}, z = {n, c}; memcpy(grid, b, n * n * sizeof *b);",
        "set(&z, i, j, *at(&z, i, j) + get(x, i, k) * cell(k, j));",
        "n",
        "",
    ),
}


@pytest.mark.parametrize(
    ("before", "start", "update", "size", "end"), MATRICES.values(), ids=MATRICES
)
def test_a_product_is_found_through_accessors(shell, before, start, update, size, end):
    loops = "".join(f"for (int {name} = 0; {name} < (int){size}; {name}++) " for name in "ijk")
    name = "f.cpp" if "<vector>" in before else "f.c"
    program = Program(shell, f"{start}\n{loops}{update}\n{end}", before=before, name=name)
    assert "register blocking" in program.transformations
    assert program.takes_new_order("101")
    program.check("101")


def test_accessors_whose_names_or_copies_would_mislead_are_left_alone(shell):
    before = """static double grid[300][300]; typedef struct { double v[300]; } Row; int calls;
    static double cell(int i, int j) { return grid[i][j]; }
    static void lose(Row r, int j, double x) { r.v[j] = x; }
    static double first(double x, double *unused) { return x; }
    static double *counted(void) { calls++; return 0; }"""
    body = f"""static Row r; grid[3][4] = 7;
    {{ double (*grid)[300] = (double (*)[300])a; {COLUMNS} {SWEEP} + cell(i, j) + grid[0][0]; }}
    {COLUMNS} {{ {SWEEP} + r.v[j]; lose(r, j, 1); }}
    {COLUMNS} {SWEEP} * first(0.5, counted());
    b[0] = calls;"""
    program = Program(shell, body, before=before)
    assert program.transformations == set()
    program.check("100")


def test_a_pointer_is_followed_only_if_the_loops_would(shell):
    before = "struct grid { int width; double *cells; }; struct grid *volatile none;"
    body = """struct grid own = {n, c}, *g = n > 9 ? &own : none; int passes = n > 9 ? n : 0;
    for (int j = 0; j < passes; j++) for (int i = 1; i < g->width; i++)
      g->cells[i*n+j] += 0.3 * g->cells[(i-1)*n+j];"""
    program = Program(shell, body, before=before)
    assert program.takes_new_order("250")
    program.check("3")


def test_a_pointer_is_not_followed_for_sizes_that_wrap(shell):
    before = "struct grid { double *cells; }; struct grid *volatile none; volatile size_t big = -1;"
    body = """struct grid own = {c}, *g = n > 9 ? &own : none; size_t first = n > 9 ? 0 : big;
    for (size_t j = first; j < n; j++) for (size_t i = 1; i < n; i++)
      g->cells[i*n+j] += 0.3 * g->cells[(i-1)*n+j];"""
    program = Program(shell, body, before=before)
    assert program.takes_new_order("250")
    program.check("3")


def test_a_condition_that_was_a_variable_does_not_let_a_product_fuse(shell):
    before = "static double pick(int on, double x, double y, double z) {return (on ? x*y : x) - z;}"
    body = f"""{COLUMNS} {{ int on = 1; b[i*n+j] = (on ? a[i*n+j] * 0.3 : 0.0) - c[i*n+j];
    c[i*n+j] = pick(1, a[i*n+j], 0.7, b[i*n+j]); }}"""
    program = Program(shell, body, before=before)
    assert program.takes_new_order("250")
    program.check("250")


def test_register_blocks_and_wavefronts_compile_as_c89(shell):
    loops = ORDERS["elimination"][0] + ORDERS["relaxation in place"][0] + PRODUCT
    program = Program(shell, "int i, j, k, t;" + loops.replace("(int ", "("), "-std=gnu89")
    assert {"register blocking", "skewing"} <= program.transformations
    program.check("100")


def test_what_only_looks_like_a_table_or_a_local_size_is_left_alone(shell):
    before = """#include <vector>
    static std::vector<double> v(7); static size_t count() { return v.size(); }"""
    body = f"""std::vector<double> v(9); {COLUMNS} {SWEEP} + count();
    std::vector<std::vector<double>> t(n, std::vector<double>(n, 1));
    {COLUMNS} t[i][j] += t[i-1][j];
    c[0] += t[n-1][n-1];"""
    program = Program(shell, body, "-D_GLIBCXX_DEBUG", before=before, name="f.cpp")
    assert program.transformations == set()
    program.check("70")


def test_errno_and_last_values_are_kept(shell):
    body = f"""double last = 0; for (int t = 0; t < 9; t++) {{ last += c[t];
    {COLUMNS} c[i*n+j] = a[i*n+j] + (sqrt(last * c[(i-1)*n+j] - (j == n - 1)) > 0); }}
    if (n) return last;"""
    program = Program(shell, body)
    assert program.takes_new_order("120")
    program.check("120")
    assert shell.run("./a.out", "120").stdout.split()[-1] != "0"


AS_WRITTEN = {
    "counter read afterwards": (
        f"int i = 0, j; for (j = 0; j < n; j++) for (i = 1; i < n; i++) {SWEEP}; c[0] = i;"
    ),
    "two kinds of errno": f"{COLUMNS} {SWEEP} + sqrt(a[j]) * exp(-b[j]);",
    "contraction turned off": f"{{\n#pragma STDC FP_CONTRACT OFF\n{COLUMNS} {SWEEP}; }}",
    "a row pointer whose index has changed": (
        "int k; for (int j = 0; j < n; j++) { k = 1; double *row = c + k * n;"
        " for (k = 0; k < n; k++) row[j] += a[k*n+j]; }"
    ),
    "a row pointer from outside the nest": (
        "int k = 0; for (int once = 0; once < 1; once++) { double *rows = c + k;"
        f" for (int t = 0; t < 3; t++) {{ {COLUMNS} rows[i*n+j] += rows[(i-1)*n+j]; k += t; }} }}"
    ),
    "a counter that sizes a type": (
        f"int i = 0, j; for (j = 0; j < n; j++) for (i = 1; i < n; i++) {SWEEP};"
        " { double (*rows)[j] = (double (*)[j])c; c[0] = sizeof *rows; }"
    ),
    "a pointer set before the first trip": (
        "for (int j = 0; j < n; j++) for (long i = 1, *first = (long *)a + i; i < n; i++)"
        f" {SWEEP} + *first % 2;"
    ),
    "a condition that clang hoists": f"{COLUMNS} if (b[j] > 0.001) {SWEEP};",
    "a long sum": f"{COLUMNS} {SWEEP}{' + a[j]' * 400};",
    "a chain of names": f"{COLUMNS} {{ unsigned t0 = j;"
    + "".join(f" unsigned t{k + 1} = t{k} ^ t{k} >> 3;" for k in range(60))
    + f" {SWEEP} + t60; }}",
    "a power that clang folds": f"double base = 0.7; {COLUMNS} {SWEEP} * pow(base, 2);",
    "another power": f"{COLUMNS} {SWEEP} + pow(a[i*n+j], 3);",
    "volatile": f"volatile double w = 0.5; {COLUMNS} {SWEEP} * w;",
    "a call that clang folds": f"double angle = 0.7; {COLUMNS} {SWEEP} * sinf(angle);",
    "a hint of the user's": f"\n#pragma clang loop unroll(disable)\n{COLUMNS} {SWEEP};",
    "short constant rows": f"for (int j = 0; j < n; j++) for (int i = 1; i < 4; i++) {SWEEP};",
}  # fmt: skip


@pytest.mark.parametrize("body", AS_WRITTEN.values(), ids=AS_WRITTEN)
def test_some_nests_keep_their_order(shell, body):
    program = Program(shell, body)
    assert program.transformations == set()
    program.check("250")


def dependences_of(shell, body):
    source = shell.write("f.c", f"void f(int n, double (*a)[99]) {{ {body} }}")
    (tree, *_) = sorted(read_trees(analyse(source, []).unit.sites[0].tree).items())
    sets = Sets(extract(tree[1], narrow_scopes(tree[1])))
    return find_dependences(sets, sets.admissible())


def test_legality_rejects_orders_that_break_a_dependence(shell):
    dependences = dependences_of(shell, f"{INSIDE} a[i][j] = a[i - 1][j + 1];")
    i, j = Polynomial.of("__c0"), Polynomial.of("__c1")

    def phase(*rows, sharing):
        tiles = tuple(Tile({0: row}, 4) for row in rows)
        return Phase((0,), (Walk({0: i}, (Walk({0: j}, (0,)),)),), tiles, sharing)

    skewed = phase(i, i + j, sharing="pipeline")
    (proved,) = prove([skewed], dependences)
    assert proved.body[0].body[0].independent
    assert prove([phase(i + j, sharing="even")], dependences)
    swapped = (Walk({0: j}, (Walk({0: i}, (0,)),)),)
    for wrong in (
        phase(i, j, sharing="pipeline"),
        phase(i, sharing="even"),
        skewed._replace(tiles=(Tile({0: i + j}, 4, 1), Tile({0: i}, 4, 1)), sharing="even"),
        skewed._replace(tiles=(Tile({0: i}, 4, 1), Tile({0: i + j}, 4, 1))),
        skewed._replace(body=swapped),
        skewed._replace(body=(Walk({0: j * 0}, (0,)),)),
    ):
        with pytest.raises(UnsupportedNestError):
            prove([wrong], dependences)


def test_flat_subscripts_split_into_rows_and_columns():
    i, j, k, n = map(Polynomial.of, ("__c0", "__c1", "__c2", "__p0"))
    pitch = n + 2
    lengths, indices = split_subscripts([(i + 1) * pitch + j - 1, k * pitch + k, i * pitch])
    assert lengths == [pitch, Polynomial.of(1)]
    assert indices == [[i + 1, j - 1], [k, k], [i, Polynomial()]]
    plane = Polynomial.of("__p1")
    assert split_subscripts([(plane * n + i) * n + j]) == (
        [n * n, n, Polynomial.of(1)],
        [[plane, i, j]],
    )


@pytest.mark.parametrize(
    ("seed", "setting"), list(enumerate(["native", "c++", "threads", "default"]))
)
def test_a_slice_of_the_fuzzer_finds_no_fault(shell, seed, setting):
    faults, counts = compare(seed, range(8), SETTINGS[setting], shell.folder)
    assert faults == []
    assert counts["seen restructured"] >= 3


@pytest.mark.parametrize(
    ("rule", "setting", "sign"),
    [("trust_every_array", "default", "differ"), ("share_every_loop", "threads", "data race")],
)
def test_the_fuzzer_catches_a_broken_rule(shell, rule, setting, sign):
    pcc = (sys.executable, broken_pcc.__file__, rule)
    faults, _ = compare(0, range(8), SETTINGS[setting], shell.folder, pcc)
    assert sign in faults[0]
