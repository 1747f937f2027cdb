"""Ordered plans, from the screening of a file to its report."""

import json

import pytest
from irgraph.legality.judging import analyse
from irgraph.plan.tuning import Tuned, loop_keys, write_tuning

from tests.objects import assert_same_but_for_record

WORK = """\
static inline double work(double x) {
  for (int k = 0; k < 200; k++)
    x = x / (x * x + 1.5) + 0.25;
  return x;
}
"""
LINE = WORK.count("\n") + 3  # of the first loop in each source below
SUM = f"""{WORK}\
double sum(const double *a, int n) {{
  double total = 0;
  for (int i = 0; i < n; i++)
    total += work(a[i]);
  return total;
}}
"""
MAIN = """\
#include <stdio.h>
double sum(const double *a, int n);
static double a[20000];
int main(void) {
  for (int i = 0; i < 20000; i++) a[i] = i;
  printf("%a\\n", sum(a, 20000));
}
"""
SCALE = """\
void scale(double *b, int n) {
  for (int i = 0; i < n; i++)
    b[i] = b[i] * i + 1;
}
"""


def is_ordered(shell, name="f.o"):
    return b"__pcc_run_ahead" in shell.read(name)


def built(shell, source, *flags, name="f.c"):
    """The records by line. The build without a report must give the same object."""
    shell.write(name, source)
    command = ("pcc", "-O2", "-fml-parallelize", *flags, "-c", name)
    assert not shell.run(*command, "-o", "f.o").stderr
    shell.run(*command, "-o", "reported.o", "-fml-report=report.json")
    assert shell.read("f.o") == shell.read("reported.o")
    return {loop["line"]: loop for loop in shell.loops()}


def assert_is_clangs(shell, *flags):
    shell.run("clang", "-O2", *flags, "-c", "f.c", "-o", "clang.o")
    assert_same_but_for_record(shell, "f.o", "clang.o")


def test_a_costly_sum_is_threaded_linked_and_described(shell):
    loop = built(shell, SUM)[LINE]
    assert (loop["verdict"], loop["decision"]) == ("dependent", "parallel")
    assert loop["reason"] is loop["pragma"] is loop["not_ordered"] is None
    assert "sum" in loop["ordered"]["effects"]
    assert loop["ordered"]["serial_share"] < 0.1
    shell.write("main.c", MAIN)
    shell.run("pcc", "main.c", "f.o", "-o", "threaded")
    shell.run("clang", "-O2", "main.c", "f.c", "-o", "plain")
    run = shell.run("./threaded", OMP_NUM_THREADS="3", PCC_FORCE_THREADS="1", PCC_STATS="1")
    assert run.stdout == shell.run("./plain").stdout
    assert f"f.c:{LINE}: 1 entries, 1 threaded" in run.stderr


def test_it_needs_no_overlay_and_no_probe(shell):
    shell.write("f.c", SUM)
    command = ("pcc", "-O2", "-fml-parallelize", "-c", "f.c")
    said = shell.run(*command, PCC_DEBUG="1", TMPDIR=str(shell.folder)).stderr
    assert said.count(": compile ") == 1
    assert ": emit " not in said
    assert ": probe " not in said


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("./f.c", ["-O0"]),
        ("{}/deep/f.c", ["-g", "-gno-column-info"]),
        ("{}/../beside/f.c", []),
        ("{}/deep/f.c", ["-g", "-ffile-prefix-map={}=/src"]),
        ("{}/deep/f.c", ["-ffile-prefix-map={}=."]),
        ("deep/f.c", ["-g", "-fdebug-prefix-map=deep=other", "-fdebug-compilation-dir=."]),
    ],
)
def test_the_pass_finds_the_loop_under_any_name(shell, name, flags):
    name, *flags = (each.format(shell.folder) for each in (name, *flags))
    shell.write(name, SUM)
    shell.run("pcc", "-O2", "-fml-parallelize", *flags, "-c", name)
    assert is_ordered(shell)


@pytest.mark.parametrize("flag", ["-flto", "-flto=thin", "-fsanitize=address", "-Os"])
def test_some_builds_have_none(shell, flag):
    loop = built(shell, SUM, flag)[LINE]
    assert (loop["decision"], loop["reason"]["code"]) == ("serial", "ordered-reduction")
    assert_is_clangs(shell, flag)


def test_a_marked_loop_stays_serial(shell):
    source = SUM.replace("  for (int i", '  _Pragma("pcc serial") for (int i')
    assert built(shell, source, "-fml-policy=all")[LINE]["reason"]["code"] == "opted-out"
    assert not is_ordered(shell)


def test_a_loop_whose_text_cannot_be_copied_gains(shell):
    source = SUM.replace("for (int i = 0; i < n; i++)", "EACH(i)").replace("total +=", "a[i] =")
    flag = "-DEACH(i)=for (int i = 0; i < n; i++)"
    assert built(shell, source.replace("const ", ""), flag)[LINE]["ordered"]


def test_reordered_sums_keep_their_threads(shell):
    loop = built(shell, SUM, "-fml-fp-reductions")[LINE]
    assert "reduction(+: total)" in loop["pragma"]
    assert not is_ordered(shell)


def test_a_reordered_sum_rounds_alike_in_a_caller_on_threads(shell):
    # A negative divisor makes the test of the sum's length call the run-time library.
    shell.write(
        "f.c",
        """#include <math.h>
#include <stdio.h>
__attribute__((noinline)) double sum(long n, long part, double f) {
  double total = 0;
  for (long i = 0; i < n / part; i++)
    total += sin(i * f);
  return total;
}
int main(int argc, char **argv) {
  for (int round = 0; round < 30; round++)
    printf("%a\\n", sum(-40000, -argc, round + 0.37));
}
""",
    )
    shell.run("pcc", "-O2", "-fml-parallelize", "-fml-fp-reductions", "f.c", "-lm")
    alone = shell.run("./a.out", OMP_NUM_THREADS="1").stdout
    assert shell.run("./a.out", OMP_NUM_THREADS="4", PCC_FORCE_THREADS="1").stdout == alone


def test_it_stands_beside_a_plan_that_edits_the_source(shell):
    loops = built(shell, SUM + SCALE, "-fml-policy=all")
    assert loops[LINE]["ordered"]
    assert loops[LINE + 5]["pragma"].startswith("omp parallel for")


def test_it_outlasts_a_plan_that_the_same_bits_check_takes_back(shell):
    source = SUM + "double sin(double);\n" + SCALE.replace("b[i] * i + 1", "sin(b[i])")
    loops = built(shell, source, "-fml-policy=all", "-fveclib=libmvec", "-fno-math-errno")
    assert loops[LINE + 6]["reason"]["code"] == "constant-folding"
    assert loops[LINE]["ordered"]
    assert is_ordered(shell)
    assert b"__pcc_fork" not in shell.read("f.o")


def test_a_plan_that_the_pass_does_not_take_leaves_clangs_code(shell):
    loop = built(shell, SUM.replace("return total", "return 0"))[LINE]
    assert (loop["decision"], loop["not_ordered"]["code"]) == ("serial", "optimised-away")
    assert_is_clangs(shell)


@pytest.mark.parametrize("policy", ["model", "all"])
def test_a_recurrence_stays_serial_and_says_why(shell, policy):
    source = SUM.replace("total += work(a[i])", "total = work(total + a[i])")
    loop = built(shell, source, f"-fml-policy={policy}")[LINE]
    assert loop["reason"]["code"] == "carried-scalar"
    assert loop["not_ordered"]["code"] == "mostly-ordered"


@pytest.mark.parametrize("policy", ["model", "all"])
def test_a_shown_dependence_between_elements_is_not_supposed_away(shell, policy):
    source = f"""{WORK}\
void f(double *a, int n) {{
  double kept[8] = {{0}};
  for (int i = 0; i < n; i++) {{
    for (int k = 0; k <= i % 7; k++) kept[k] = work(i + k);
    double total = 0;
    for (int k = 0; k < 8; k++) total += kept[k];
    a[i] = total;
  }}
}}
"""
    assert built(shell, source, f"-fml-policy={policy}")[LINE]["decision"] == "serial"


def test_a_running_sum_in_an_array_is_kept_in_order(shell):
    source = SUM.replace("const ", "").replace("total += work(a[i])", "a[i + 2] = a[i] + work(i)")
    assert built(shell, source)[LINE]["ordered"]


@pytest.mark.parametrize(("count", "decision"), [(2, "parallel"), (8, "serial")])
def test_a_step_around_many_threaded_loops_is_left_to_them(shell, count, decision):
    phases = (f"for (int k = 0; k < n; k++) s += (long)(x * k) >> {it};\n" for it in range(count))
    callee = f"long step(double x, int n) {{ long s = 0;\n{''.join(phases)} return s; }}\n"
    source = SUM.replace("work(a[i])", "step(a[i], n)") + callee
    source = source.replace("double sum", "long step(double, int); double sum")
    assert built(shell, source, "-fml-policy=heuristic")[LINE]["decision"] == decision


def test_a_file_with_nothing_to_gain_starts_no_worker(shell):
    shell.write("f.c", SUM.replace("work(a[i])", "a[i]"))
    assert not shell.run("pcc", "-O2", "-fml-parallelize", "-c", "f.c", PCC_DEBUG="1").stderr


def test_small_bounds_rule_it_out(shell):
    assert built(shell, SUM.replace("i < n", "i < 3"))[LINE]["reason"]["code"] == "small-bound"


def test_a_tuned_serial_plan_holds(shell):
    sites = analyse(shell.write("f.c", SUM), ["-O2"]).unit.sites
    key = loop_keys(sites)[next(site.id for site in sites if site.line == LINE)]
    write_tuning(shell.folder / "pcc-tuning.json", {key: Tuned("serial", "f.c", "sum", LINE)})
    assert built(shell, SUM)[LINE]["decision"] == "serial"


def test_the_tools_describe_it_and_print_no_directive(shell):
    shell.write("f.c", SUM)
    explain = ("irgraph", "explain", "f.c", "--html", "f.html", "--sarif", "f.sarif", "--", "-O2")
    first, from_cache = shell.run(*explain).stdout, shell.run(*explain).stdout
    assert first == from_cache
    assert "loop threaded with its sums" in first
    assert b"kept in order" in shell.read("f.html")
    results = json.loads(shell.read("f.sarif"))["runs"][0]["results"]
    assert (
        "kept in order"
        in next(it for it in results if it["ruleId"] == "parallel")["message"]["text"]
    )
    assert "pragma omp" not in shell.run("irgraph", "annotate", "f.c").stdout
