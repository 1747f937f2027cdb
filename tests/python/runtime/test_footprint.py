"""Where the run-time library's variables lie among the program's."""

import re

PROGRAM = """\
static char cells[2200000000L];
int main(int count, char **words) {
  char *volatile hidden = cells, *first = hidden;
  for (long i = 0; i < 20000000; i++) first[i] = i * count;
  return first[77] != 77;
}
"""


def test_the_small_variables_fit_a_page_and_the_large_may_follow_any_array(shell):
    shell.write("big.c", PROGRAM)
    assert shell.run("pcc", "-O2", "-fml-parallelize", "-fml-policy=all", "big.c").stderr == ""
    done = shell.run("./a.out", PCC_STATS="1", OMP_NUM_THREADS="2")
    assert "1 entries, 1 threaded" in done.stderr
    (size,) = re.findall(r"^\.data +(\d+)", shell.run("size", "-A", "a.out").stdout, re.MULTILINE)
    assert int(size) < 4096
