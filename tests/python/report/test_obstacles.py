"""All of a loop's obstacles, in the user's words, and remedies that were tried first."""

import pytest
from irgraph.facts.names import short_name
from irgraph.report.blockers import is_blocked
from irgraph.report.records import read_report

from tests.conftest import Shell

LOOPS = """\
#include <stdio.h>
#include <stdlib.h>
struct Grid { double *cells; double total; void sum(int); };
double cheap(double), draw(long *), nowhere(int);
void step(double *, const double *, int);
static void bump(Grid *grid, int i) { grid->cells[i + 1] += grid->cells[i]; } // bump
static void touch(Grid *grid, int i) { bump(grid, i); } // touch
double everything(Grid *grid, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) { // everything
    if (grid->cells[i] < 0) break;
    putchar('.');
    delete[] new double[i];
    sum += i;
    touch(grid, i);
  }
  return sum;
}
void Grid::sum(int n) {
  for (int i = 0; i < n; i++) total += cells[i]; // member
}
double dot(const double *a, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += a[i]; // dot
  for (int i = 0; i < 8; i++) sum += a[i]; // tiny
  for (int i = 0; i < n; i++) { if (a[i] < 0) break; sum += a[i]; } // exit
  return sum;
}
void gather(double *out, const double *in, const int *at, int n) {
  for (int i = 0; i < n; i++) out[i] = in[(int)in[at[i]]]; // gather
}
void scatter(double *__restrict out, const int *__restrict at, int n) {
  for (int i = 0; i < n; i++) out[at[i]] = i; // scatter
  for (int i = 0; i < n; i++) out[at[i]] += i; // histogram
}
void evolve(double *a, double *b, int n, int steps) {
  for (int t = 0; t < steps; t++) { // time
    for (int i = 1; i < n; i++) b[i] = a[i - 1] / a[i];
    double *old = a; a = b; b = old;
  }
  for (int t = 0; t < steps; t++) { step(a, b, n); step(b, a, n); } // far-time
  for (int t = 0; t < steps; t++) { step(a, b, n); a[t] = cheap(nowhere(t)); } // few-threads
}
void calls(double *a, int n, long seed) {
  for (int i = 0; i < n; i++) a[i] = cheap(a[i]); // cheap
  for (int i = 0; i < n; i++) a[i] = draw(&seed); // draw
  for (int i = 0; i < n; i++) a[i] = cheap(a[i]) + nowhere(i); // nowhere
}
"""
OTHER = """\
double cheap(double x) { return 2 * x; }
double draw(long *seed) { return *seed = *seed * 48271 % 2147483647; }
void step(double *to, const double *from, int n) {
  for (int i = 1; i < n; i++) to[i] = from[i - 1] / from[i];
}
"""
LINES = {line.partition("// ")[2]: number for number, line in enumerate(LOOPS.splitlines(), 1)}
FLAGS = "-O2", "-fml-parallelize", "-fPIC", "-fvisibility=hidden"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The shell, the remarks, and the records by their comments, before and after the link."""
    shell = Shell(tmp_path_factory.mktemp("obstacles"))
    shell.write("loops.cpp", LOOPS)
    shell.write("other.cpp", OTHER)

    def records():
        found = read_report(shell.folder / "report.json")
        by_line = {each.line: each for each in found if each.file == "loops.cpp"}
        return {name: by_line.get(line) for name, line in LINES.items()}

    asked = "-fml-report=report.json", "-Rpass-missed=ml-parallelize"
    remarks = shell.run("pcc++", *FLAGS, *asked, "-c", "loops.cpp", "other.cpp").stderr
    compiled = records()
    shell.run("pcc++", *FLAGS, asked[0], "-shared", "loops.o", "other.o")
    return shell, remarks, compiled, records()


@pytest.fixture
def compiled(built):
    return built[2]


@pytest.fixture
def linked(built):
    return built[3]


def codes(record):
    return [each.code for each in record.obstacles]


def test_every_obstacle_is_listed_with_the_dependence_first(compiled):
    record = compiled["everything"]
    assert (record.verdict, record.reason) == ("dependent", record.obstacles[0])
    assert codes(record)[:2] == ["carried-dependence", "ordered-reduction"]
    assert {"early-exit", "stateful-call", "allocation"} <= set(codes(record))
    assert {each.subject for each in record.obstacles} == {"grid->cells", "sum", "putchar", ""}
    assert not any("pragma" in each.remedy or "define" in each.remedy for each in record.obstacles)


def test_an_obstacle_in_a_callee_has_its_own_line_and_the_calls_that_lead_there(built, compiled):
    note = compiled["everything"].reason.notes[0]
    assert (note.line, note.message) == (LINES["bump"], "'grid->cells[i + 1]' in one iteration")
    assert [call.message for call in note.calls] == ["touch(grid, i)", "bump(grid, i)"]
    assert f"loops.cpp:{LINES['touch']}:40: note: reached through 'bump(grid, i)'" in built[1]
    assert "note: also, the loop can stop before its last iteration [early-exit]" in built[1]


def test_a_member_has_its_own_name(compiled):
    assert compiled["member"].reason.subject == "total"


def test_the_flag_is_tried(compiled):
    assert [compiled[name].reason.suffices for name in ("dot", "exit")] == [True, False]


def test_restrict_is_advised_only_where_it_is_missing_and_enough(compiled):
    gather, scatter = compiled["gather"].reason, compiled["scatter"].reason
    assert gather.remedy.startswith("declare 'out', 'in' and 'at' __restrict")
    assert "#pragma pcc independent" in scatter.remedy
    assert gather.suffices is scatter.suffices is True


def test_the_pragma_is_not_advised_for_a_histogram(compiled):
    assert not any("pragma" in each.remedy for each in compiled["histogram"].obstacles)


def test_a_tiny_loop_and_a_time_step_are_no_blockers(compiled, linked):
    assert codes(compiled["tiny"]) == ["small-bound", "ordered-reduction"]
    assert codes(compiled["time"])[:2] == ["carried-scalar", "inner-loop-chosen"]
    for record in (compiled["tiny"], compiled["time"], linked["far-time"]):
        assert not is_blocked(record)
        remedies = {each.remedy.partition(" if ")[0] for each in record.obstacles}
        assert remedies <= {"", "nothing needs to change"}
    assert "if that inner loop holds the time" in compiled["time"].obstacles[1].remedy


def test_threads_in_one_of_its_callees_do_not_make_a_loop_a_time_step(linked):
    assert is_blocked(linked["few-threads"])


def test_a_callee_that_the_link_saw_is_no_obstacle(compiled, linked):
    assert codes(compiled["draw"]) == ["unknown-call", "lent-variable"]
    assert codes(linked["draw"]) == ["lent-variable", "mostly-ordered"]
    assert codes(linked["cheap"]) == ["cheap-iterations"]
    assert [each.subject for each in linked["nowhere"].obstacles] == ["nowhere"]


def test_no_remedy_speaks_of_the_librarys_code(shell):
    source = """#include <algorithm>
#include <string>
void order(std::string *a, int n) { std::sort(a, a + n); }
std::string word(int n) { return n < 2 ? "a" : word(n - 1) + word(n - 2); }
"""
    shell.write("a.cpp", source)
    shell.run("pcc++", *FLAGS, "-fml-report=report.json", "-c", "a.cpp")
    assert [it["reason"]["remedy"] for it in shell.loops()] == ["", ""]
    assert "_Z" not in str(shell.loops())


def test_an_error_exit_is_not_taken_for_a_search(shell):
    source = """int next(int);
int f(int *a, int n) {
  for (int i = 0; i < n; i++)
    if ((a[i] = next(a[i])) < 0) return 1;
  return 0;
}
"""
    shell.run("pcc", *FLAGS, "-fml-report=report.json", "-c", shell.write("a.c", source))
    remedies = {it["code"]: it["remedy"] for it in shell.loops()[0]["obstacles"]}
    assert remedies["early-exit"] == ""


def test_asking_changes_no_code(built):
    shell = built[0]
    shell.run("pcc++", *FLAGS, "-c", "loops.cpp", "-o", "quiet.o")
    assert shell.read("quiet.o") == shell.read("loops.o")


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("_Znam", "operator new[]"),
        ("_ZNSolsEi", "operator<<"),
        ("_ZNSt6vectorIdSaIdEE9push_backERKd", "std::vector::push_back"),
        ("_ZZ7settingvE5scale", "scale"),
        ("__printf_chk", "printf"),
        ("sort<std::pair<int, long> *>", "sort"),
    ],
)
def test_short_names(symbol, name):
    assert short_name(symbol) == name
