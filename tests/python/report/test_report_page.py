"""The page of `irgraph explain --html`, in Chromium."""

import json
import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from irgraph.report.page import html_page
from irgraph.report.records import Note, Reason
from playwright.sync_api import expect, sync_playwright

from tests.conftest import Shell
from tests.made_up_reports import loop, project_of

MARKUP = '</script><img src=x onerror="window.ran=1"><!--'
ODD_NAME = os.fsdecode(b"src/<img src=x onerror=window.ran=1> \xe9 #1.c")
HEADER = """\
static inline void clear(double *p, int n) {
  for (int i = 0; i < n; i++)
    p[i] = 0;
}
"""
SOLVER = """\
#include "shared.h"
void log_value(double);
double grid[4000000];
void fill(void) {
  for (int i = 0; i < 4000000; i++)
    grid[i] = i * 0.5;
}
double sum(void) {
  double total = 0;
  for (int i = 0; i < 2000000; i++)
    total += grid[i];
  return total;
}
void shift(double *restrict out) {
  for (int i = 1; i < 1000; i++) {
    double before = grid[i - 1];
    out[i] = before;
    grid[i] = before * 2;
  }
}
void again(void) {
  for (int pass = 0; pass < 100; pass++) {
    fill();
    log_value(pass);
  }
}
"""
# A byte-order mark, CRLF, Latin-1, a tab, and characters of two, three and four bytes.
UNTIDY = b"\r\n".join(
    [
        b'\xef\xbb\xbf#include "shared.h"',
        f"// {MARKUP} {{{{ 7 * 7 }}}} &amp;".encode() + b" caf\xe9",
        b"void scan(double *a, int n) {",
        b"\tclear(a, n);",
        "\t/* é日本😀 */ for (int i = 1; i < n; i++) a[i] = a[i - 1] /* 😀 */ + a[i];".encode(),
        f"\tfor (int i = 1; i < n; i++) a[i + sizeof {json.dumps(MARKUP)}] = a[i];".encode(),
        b"}",
    ]
)
PROFILED = """\
static int cells[4096];
static void hot(int n, const int *at) {
  for (int i = 0; i < n; i++)
    cells[at[i]] = cells[at[i]] * 3 + i;
}
int main(int argc, char **argv) {
  static int at[200000];
  if (argc > 5)
    for (long i = 0; i < 900000000; i++)
      cells[i % 4096] += cells[0];
  hot(200000, at);
}
"""
KINDS = """\
#include <math.h>
void wavefront(int n, double (*a)[4096]) {
  for (int i = 1; i < n; i++)
    for (int j = 1; j < n; j++)
      a[i][j] = (a[i - 1][j] + a[i][j - 1]) / 2;
}
static double mix(double x, double y) { return x > y ? sin(x) : cos(y); }
void pipeline(int n, double (*a)[4096]) {
  for (int i = 1; i < n; i++)
    for (int j = 1; j < 4096; j++)
      a[i][j] = mix(a[i - 1][j], a[i][j - 1]);
}
double ordered(int n) {
  double total = 0;
  for (int i = 0; i < n; i++)
    total += sin(i) * cos(i * 0.5) * exp(1.0 / (i + 1));
  return total;
}
long tasks(int n) { return n < 2 ? n : tasks(n - 1) + tasks(n - 2); }
void restructured(int n, double (*restrict c)[999], double (*a)[999], double (*b)[999]) {
  for (int k = 0; k < n; k++)
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++)
        c[i][j] += a[i][k] * b[k][j];
}
"""
LONG_NAME = "Apply" + "AccelerationBoundaryConditions" * 4
CODES = ("unknown-call", "early-exit", "not-counted", "may-throw", "inline-asm")


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "install Chromium, as ./dev test does"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    shell = Shell(tmp_path_factory.mktemp("project"))
    shell.write("include/shared.h", HEADER)
    sources = {"src/solver.c": SOLVER, ODD_NAME: UNTIDY, "src/broken.c": f"#error {MARKUP}\n"}
    entries = []
    for name, text in sources.items():
        shell.write(name, text)
        command = ["cc", "-I../include", "-c", f"../{name}"]
        entries.append({"directory": ".", "file": f"../{name}", "arguments": command})
    shell.write("build/compile_commands.json", json.dumps(entries))
    shell.run("irgraph", "explain", "-p", "build", "--html", "report.html")
    return shell.folder / "report.html"


@pytest.fixture
def visit(browser):
    """Opens a page, which must neither fail nor fetch anything."""
    page = browser.new_page(viewport={"width": 1400, "height": 900}, offline=True)
    page.set_default_timeout(20_000)
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda asked: asked.is_navigation_request() or faults.append(asked.url))

    def open_page(path, anchor=""):
        page.goto(path.as_uri() + anchor)
        return page

    yield open_page
    page.close()
    assert not faults


@pytest.fixture
def page(visit, report):
    return visit(report)


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    """A page with measured shares, whose estimates would give the opposite order."""
    folder = tmp_path_factory.mktemp("measured")
    (folder / "src").mkdir()
    file, header = str(folder / "src/a.c"), str(folder / "b.h")
    for name in (file, header):
        Path(name).write_text("".join(f"v{number} = 0;\n" for number in range(1, 901)))
    call = Note(file, 320, 1, f"step({MARKUP})")
    obstacles = (
        Reason("carried-scalar", "it is carried", "", (Note(file, 700, 1, "'v700' is read"),)),
        Reason("stateful-call", "it has state", "pass -fa", (Note(header, 9, 1, "here", (call,)),)),
        Reason("possible-alias", "they may overlap", "declare it restrict", suffices=False),
        Reason("ordered-reduction", "it is a sum", "pass -fb", suffices=True),
    )
    fields = {"reason": obstacles[0], "obstacles": obstacles, "last": 710, "share": 0.3}
    inner = [
        loop("kernel", 100, file=file, last=110, share=0.5, ran_on_threads=True),
        loop(LONG_NAME, 300, "carried-scalar", file=file, work=1, **fields),
        loop("refused", 800, file=file, share=0.1, ran_on_threads=False, refusal="arrays overlap"),
        *(loop(f"f{n}", 810 + n, it, file=file, share=0.01, work=9) for n, it in enumerate(CODES)),
    ]
    steps = loop("steps", 10, "unknown-call", file=file, inside=inner, share=0.96, work=50)
    cold = loop("cold", 1, "thread-local", file=header, share=0, work=99)
    twin = replace(cold, key=cold.key._replace(ordinal=1))
    twin = replace(twin, record=replace(cold.record, function="twin"))
    (folder / "page.html").write_text(html_page(project_of(steps, cold, twin, *inner)))
    return folder / "page.html"


def test_a_page_can_be_shared_without_the_source(shell, visit):
    scan = "void scan(int *a) {\n  for (int i = 1; i < 9; i++) a[i] = a[i - 1];\n}\n"
    shell.write("a.c", f'const char *key = "hunter2";\n{scan}')
    shell.run("irgraph", "explain", "a.c", "--html", "a.html", "--no-embed-source")
    assert b"hunter2" not in shell.read("a.html")
    assert functions(visit(shell.folder / "a.html")) == ["scan"]


def functions(page):
    return page.locator("#loops .function").all_inner_texts()


def selected(page):
    return page.locator("#details h2").inner_text()


def row(page, function):
    return page.locator("#loops [role=option]", has=page.get_by_text(function, exact=True)).first


def counts(page):
    return [" ".join(text.split()) for text in page.locator(".counts button").all_inner_texts()]


def test_loops_are_listed_once_by_estimated_work(page):
    listed = functions(page)
    assert listed[:3] == ["again", "fill", "sum"]
    assert sorted(listed[3:]) == ["clear", "scan", "scan", "shift"]
    expect(page.locator("#totals")).to_contain_text("7 loops from 3 files")
    expect(page.locator("#totals")).to_contain_text("work is estimated")
    # A callee's estimate includes the hundred rounds of the loop that calls it.
    again, fill, *_ = page.locator("#loops .amount").all_inner_texts()
    assert again == fill
    assert fill.startswith("~")
    row(page, "shift").click()
    page.select_option("#order", "place")
    assert functions(page) == ["clear", "scan", "scan", "fill", "sum", "shift", "again"]
    assert selected(page) == "shift"
    row(page, "clear").click()
    # Only one of the two files that include the header uses its function.
    expect(page.locator("#details header")).to_contain_text("proved")


def test_a_file_that_does_not_compile_is_named(page):
    page.get_by_text("1 file did not compile: src/broken.c").click()
    expect(page.locator("#failures pre")).to_be_visible()
    expect(page.locator("#failures pre")).to_contain_text(f"error: {MARKUP}")


def test_blockers_rank_the_work_that_is_still_serial(page):
    cards = page.locator("[data-blocker]")
    expect(cards.first).to_contain_text("pass -fml-fp-reductions")
    # `again` is the heaviest loop, but only through the threaded one that it calls.
    expect(page.locator("#blockers")).not_to_contain_text("log_value")
    cards.first.click()
    assert functions(page) == ["sum"]
    cards.first.click()
    assert len(functions(page)) == 7


def test_an_arrow_joins_the_accesses_of_a_dependence(page):
    row(page, "shift").click()
    marks = page.locator("#source mark")
    assert marks.all_inner_texts() == ["grid[i - 1]", "grid[i]"]
    tips = sorted(
        (head.bounding_box() for head in page.locator("#source .arrow polygon").all()),
        key=lambda box: box["y"],
    )
    for mark, tip in zip((each.bounding_box() for each in marks.all()), tips, strict=True):
        assert mark["x"] < tip["x"] < mark["x"] + mark["width"]
        assert tip["y"] + tip["height"] == pytest.approx(mark["y"], abs=3)
    expect(page.locator("#details .node").first).to_contain_text("for (int i = 1; i < 1000")
    expect(page.locator("#details .graph .blocking")).to_contain_text("grid (distance 1)")


def test_a_carried_scalar_is_marked_by_name_at_both_ends(shell, visit):
    body = "if (a[i] > last)\n      a[i] = 0;\n    last = a[i];"
    shell.write("a.c", f"void f(int *a, int last) {{ for (int i = 0; i < 9; i++) {{ {body} }} }}")
    shell.run("irgraph", "explain", "a.c", "--html", "a.html")
    page = visit(shell.folder / "a.html")
    assert page.locator("#source mark").all_inner_texts() == ["last", "last"]
    expect(page.locator("#source .arrow polygon")).to_have_count(1)


def test_the_margin_leads_to_a_loop_and_its_plans(page):
    page.select_option("#verdict", "dependent")
    expect(page.locator("[data-line='10'] .margin")).to_have_text("dependent")
    page.locator("[data-line='5'] .margin").get_by_text("proved").click()
    expect(row(page, "fill")).to_have_attribute("aria-selected", "true")
    expect(page.locator("#details")).to_contain_text("omp parallel for")
    expect(page.locator(".plans li").first).to_contain_text("in use")
    assert "serial" in page.locator(".plans code").all_text_contents()
    page.reload()
    assert selected(page) == "fill"


def test_source_and_names_stay_text(page):
    page.select_option("#order", "place")
    page.fill("#search", "onerror")
    expect(page.locator("#file-name")).to_have_text("src/<img src=x onerror=window.ran=1> � #1.c")
    lines = page.locator("#source code").all_text_contents()
    assert lines == UNTIDY.decode("utf-8-sig", errors="replace").split("\r\n")
    assert page.locator("#source mark").all_inner_texts() == ["a[i]", "a[i - 1]"]
    page.keyboard.press("Escape")
    page.keyboard.press("j")
    expect(page.locator("#details .accesses")).to_contain_text("</script><img src=x")
    assert page.evaluate("[window.ran, document.images.length]") == [None, 0]


def test_it_works_by_keyboard(page):
    page.keyboard.press("Home")
    for key, function in [("ArrowDown", "fill"), ("j", "sum"), ("k", "fill"), ("Home", "again")]:
        page.keyboard.press(key)
        assert selected(page) == function
    page.keyboard.press("End")
    assert selected(page) == functions(page)[-1]
    page.keyboard.press("/")
    page.keyboard.type("SOLVER.c total")
    assert functions(page) == ["sum"]
    page.keyboard.type("jk")
    expect(page.locator("#details")).to_have_text("No loop matches.")
    page.keyboard.press("Escape")
    assert len(functions(page)) == 7
    page.keyboard.press("Enter")
    expect(page.locator("#source")).to_be_focused()


def test_filters_combine(page):
    page.select_option("#verdict", "proved")
    assert functions(page) == ["fill", "clear"]
    page.locator("[data-state=blocked]").press("Enter")
    assert functions(page) == []
    page.click("#clear")
    page.select_option("#reason", "unknown-call")
    assert functions(page) == ["again"]
    expect(page.locator("#count")).to_have_text("1 of 7")


def test_it_follows_the_colour_scheme(page):
    def brightness():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").split(",")[0])

    assert brightness() > 200
    page.emulate_media(color_scheme="dark")
    assert brightness() < 50


def test_a_profile_orders_the_loops_and_draws_what_it_saw(shell, visit):
    shell.write("hot.c", PROFILED)
    shell.run("pcc", "-fml-profile-generate=runs", "hot.c", "-o", "hot")
    shell.run("./hot")
    shell.run("irgraph", "explain", "hot.c", "--profile", "runs", "--html", "hot.html")
    page = visit(shell.folder / "hot.html")
    assert functions(page) == ["hot", "main"]
    expect(page.locator("#loops .amount").first).to_contain_text("%")
    expect(page.locator("#totals")).to_contain_text("counted instructions")
    expect(page.locator("#details")).to_contain_text("for 200,000 iterations")
    expect(page.locator("#source .arrow.directed")).to_have_count(1)


def test_measured_shares_set_the_order_the_cards_and_the_opening_loop(visit, measured):
    page = visit(measured)
    assert functions(page)[:4] == ["steps", "kernel", LONG_NAME, "refused"]
    assert page.locator("#loops .amount").all_inner_texts()[:3] == ["96.0%", "50.0%", "30.0%"]
    assert selected(page) == LONG_NAME
    expect(page.locator("#totals")).to_contain_text("50.0% of the measured time")
    expect(page.locator("[data-blocker]").first).to_contain_text("30.0% of the time")
    expect(page.locator("#blockers")).not_to_contain_text(re.compile("steps|cold"))
    expect(row(page, "refused")).to_contain_text("threads unused")
    row(page, "refused").click()
    expect(page.locator("#details")).to_contain_text("not run on threads: arrays overlap")


def test_every_obstacle_is_shown_with_links_and_what_its_remedy_achieves(visit, measured):
    page = visit(measured)
    parts = page.locator("#details section")
    expect(parts.first).to_contain_text("Obstacle 1 of 4: carried-scalar")
    assert page.locator(".remedy").all_inner_texts() == [
        "Pass -fa",
        "Declare it restrict\nThat alone is not enough.",
        "Pass -fb\nThat is enough to get threads.",
    ]
    expect(parts.nth(1)).to_contain_text(f"step({MARKUP})")
    for link, file, line in [("b.h:9", "b.h", 9), ("line 320", "src/a.c", 320)]:
        parts.get_by_role("button", name=link).click()
        expect(page.locator("#file-name")).to_have_text(file)
        expect(page.locator(f".visited[data-line='{line}']")).to_be_in_viewport()
    page.select_option("#reason", "possible-alias")
    assert functions(page) == [LONG_NAME]


def test_no_kind_of_threaded_nest_counts_as_serial(shell, visit):
    shell.write("kinds.c", KINDS)
    shell.run("irgraph", "explain", "kinds.c", "--html", "kinds.html", "--", "-O2")
    page = visit(shell.folder / "kinds.html")
    assert "0 blocked" in counts(page)
    expect(page.locator("[data-state=serial], #blockers")).to_have_count(0)
    page.click("[data-state=parallel]")
    assert set(functions(page)) == {"wavefront", "pipeline", "ordered", "tasks", "restructured"}
    for kind in ("wavefront", "ordered", "tasks"):
        expect(row(page, kind).locator(".state")).to_have_text(kind)


def test_an_offloaded_nest_is_shown_as_such(shell, visit):
    source = Path(__file__).parents[3] / "examples/offload_heat.c"
    shell.run("irgraph", "explain", source, "--html", "heat.html", "--", "-O2", "-fml-offload")
    page = visit(shell.folder / "heat.html")
    assert counts(page)[0] == "2 offloaded"
    expect(page.locator("#details")).to_contain_text("omp target teams")
    page.click("[data-state=outer]")
    expect(page.locator("#details")).to_contain_text("Data stays on the device")


def test_back_and_forward_move_between_loops(visit, measured):
    page = visit(measured)
    row(page, "kernel").click()
    page.keyboard.press("k")
    page.keyboard.press("/")
    page.keyboard.type("f3")  # each letter selects another loop
    for name in ("steps", "kernel", LONG_NAME):
        page.go_back()
        expect(page.locator("#details h2")).to_have_text(name)
    expect(row(page, LONG_NAME)).to_have_attribute("aria-selected", "true")
    page.go_forward()
    expect(page.locator("#details h2")).to_have_text("kernel")


def test_a_card_opens_the_loop_that_it_names_and_stops_filtering_when_hidden(visit, measured):
    page = visit(measured)
    page.click("#more-blockers")
    for card in page.locator("[data-blocker]").all():
        page.fill("#search", "kernel")
        card.click()
        assert card.locator(".where").first.inner_text().startswith(f"{selected(page)}, a.c:")
    assert functions(page) == ["f4"]
    page.click("#more-blockers")
    expect(page.locator("#count")).to_have_text("11 of 11")
    assert selected(page) == "f4"


def test_a_link_opens_its_own_loop_or_says_that_there_is_none(visit, measured):
    for anchor, name in [
        ("#src/a.c:100", "kernel"),
        ("#a.c:800:9", "refused"),
        ("#b.h:1:3:1", "twin"),
    ]:
        page = visit(measured, anchor)
        expect(page.locator("#details h2")).to_have_text(name)
    for anchor, words in [("#c%.c:100", "no file c%.c"), ("#a.c:101", "No loop starts at a.c:101")]:
        page = visit(measured, anchor)
        expect(page.get_by_role("alert")).to_contain_text(words)
        expect(page.locator("[aria-selected=true]")).to_have_count(0)
    page.reload()
    expect(page.locator(".visited[data-line='101']")).to_be_in_viewport()
    page.get_by_text("src/a.c:100 in kernel").click()
    assert selected(page) == "kernel"


def test_a_long_loop_has_a_way_back_to_its_line_and_a_long_name_a_tooltip(visit, measured):
    page = visit(measured)
    own = page.locator("[data-line='300']")
    expect(own).to_be_in_viewport()
    page.get_by_text("line 700").click()
    expect(own).not_to_be_in_viewport()
    page.get_by_text("Loop at line 300").click()
    expect(own).to_be_in_viewport()
    for place in ("#loops", "#details", "#blockers"):
        expect(page.locator(place).get_by_title(LONG_NAME)).to_have_count(1)


@pytest.mark.parametrize("width", [800, 400])
def test_a_click_shows_its_result_on_a_narrow_screen(visit, measured, width):
    page = visit(measured)
    page.set_viewport_size({"width": width, "height": 600})
    for target in (row(page, "kernel"), page.locator("[data-blocker]").first):
        page.evaluate("scrollTo(0, 0)")
        target.click()
        expect(page.locator("#details h2")).to_be_in_viewport(ratio=1)
    page.get_by_text("line 700").click()
    expect(page.locator(".visited")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_search_finds_every_word_on_the_screen(visit, report, measured):
    for path, name in [(report, "shift"), (report, "fill"), (measured, LONG_NAME)]:
        page = visit(path)
        row(page, name).click()
        shown = " ".join(page.locator("#details, [aria-selected=true]").all_inner_texts())
        page.fill("#search", " ".join(re.findall(r"[A-Za-z][\w-]+", shown)))
        assert functions(page) == [name]
    for line in (1, 500, 750, 900):  # before, in, between and after the loops
        page.fill("#search", f"a.c v{line}")
        expect(page.locator(f".visited[data-line='{line}']")).to_be_in_viewport()


def test_long_lists_and_files_are_shown_in_parts(shell, visit):
    unused = (f"static inline void f{n}(int *p) {{ while (*p) p++; }}\n\n\n" for n in range(200))
    shell.write("many.c", "".join(unused))
    shell.run("irgraph", "explain", "many.c", "--html", "many.html")
    page = visit(shell.folder / "many.html")
    assert len(functions(page)) < 200
    page.keyboard.press("End")
    assert selected(page) == "f199"
    expect(page.locator("[aria-selected=true]")).to_be_in_viewport()
    page.locator("#loops").evaluate("list => list.scrollTo(0, list.scrollHeight / 2)")
    expect(page.locator("#loops").get_by_text("f101")).to_be_in_viewport()
    expect(page.locator("[data-line='1']")).to_have_count(0)
    page.get_by_text("Earlier lines").click()
    expect(page.locator("[data-line='1']")).to_contain_text("f0")


def test_a_file_without_loops_has_a_page(shell, visit):
    shell.write("flat.c", "int x;\n")
    shell.run("irgraph", "explain", "flat.c", "--html", "flat.html")
    page = visit(shell.folder / "flat.html")
    page.keyboard.press("End")
    expect(page.locator("#details")).to_have_text("There are no loops.")
