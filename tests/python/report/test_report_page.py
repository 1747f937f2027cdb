"""The page of `irgraph explain --html`, in Chromium."""

import json
import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import Shell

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

    def open_page(path):
        page.goto(path.as_uri())
        return page

    yield open_page
    page.close()
    assert not faults


@pytest.fixture
def page(visit, report):
    return visit(report)


def test_a_page_can_be_shared_without_the_source(shell, visit):
    loop = "void scan(int *a) {\n  for (int i = 1; i < 9; i++) a[i] = a[i - 1];\n}\n"
    shell.write("a.c", f'const char *key = "hunter2";\n{loop}')
    shell.run("irgraph", "explain", "a.c", "--html", "a.html", "--no-embed-source")
    assert b"hunter2" not in shell.read("a.html")
    assert functions(visit(shell.folder / "a.html")) == ["scan"]


def functions(page):
    return page.locator("#loops .function").all_inner_texts()


def selected(page):
    return page.locator("#details h2").inner_text()


def test_loops_are_listed_once_by_estimated_work(page):
    listed = functions(page)
    assert listed[:3] == ["again", "fill", "sum"]
    assert sorted(listed[3:]) == ["clear", "scan", "scan", "shift"]
    expect(page.locator("#totals")).to_contain_text("7 loops from 3 files")
    page.select_option("#order", "place")
    assert functions(page) == ["clear", "scan", "scan", "fill", "sum", "shift", "again"]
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
    page.fill("#search", "shift")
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
    expect(page.locator("[data-line='10'] .margin")).to_have_text("dependent")
    page.locator("[data-line='5'] .margin").get_by_text("proved").click()
    assert selected(page) == "fill"
    expect(page.locator("#details")).to_contain_text("omp parallel for")
    expect(page.locator(".plans li").first).to_contain_text("in use")
    assert "serial" in page.locator(".plans code").all_text_contents()
    page.reload()
    assert selected(page) == "fill"


def test_source_and_names_stay_text(page):
    page.fill("#search", "onerror")
    page.select_option("#order", "place")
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
    expect(page.locator("#details")).to_contain_text("for 200,000 iterations")
    expect(page.locator("#source .arrow.directed")).to_have_count(1)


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
