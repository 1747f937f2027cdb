"""`irgraph annotate` writes no pragma whose proof is of a body that another may replace."""

import pytest

LOOP = """
unsigned out[4096];
void f(void) {
  for (unsigned i = 0; i < 4096; i++) out[i] = weight(i);
}
"""
WEIGHT = "unsigned weight(unsigned x) { return x * 3; }"
OWN = "unsigned own(unsigned x) { return x * 3; }"
ALIAS = f'static {OWN} unsigned weight(unsigned) __attribute__((alias("own")));'
BEHIND_A_HELPER = f"{OWN} static unsigned weight(unsigned x) {{ return own(x); }}"


@pytest.mark.parametrize(
    ("name", "callee", "flags", "refusal"),
    [
        ("a.c", WEIGHT, "-fPIC", "`weight` is exported"),
        ("a.c", ALIAS, "-fPIC", "`weight` is exported"),
        ("a.c", BEHIND_A_HELPER, "-fPIC", "`own` is exported"),
        ("a.c", f"inline {WEIGHT}", "", "`weight` has another body"),
        ("a.c", WEIGHT, "", ""),
        ("a.c", f"static {WEIGHT}", "-fPIC", ""),
        ("a.c", WEIGHT, "-fPIC -fvisibility=hidden", ""),
        ("a.c", WEIGHT, "-fPIC -fno-semantic-interposition", ""),
        ("a.cpp", f"inline {WEIGHT}", "-fPIC", ""),
    ],
)
def test_only_settled_callees_get_a_pragma(shell, name, callee, flags, refusal):
    shell.write(name, callee + LOOP)
    done = shell.run("irgraph", "annotate", name, "--", "-O2", "-fml-policy=all", *flags.split())
    assert ("#pragma omp" in done.stdout) == (not refusal), done.stderr
    assert refusal in done.stderr
