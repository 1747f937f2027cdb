"""Which legal pipelines are worth proposing."""

PAIRS = """
struct Pair {
  double x, y;
  Pair &operator+=(Pair other) { return *this = {x + other.x, y + other.y}; }
};
struct Body { Pair place, force; };

void interact(Body *bodies, int n) {
  for (int i = 0; i < n; i++)
    for (int j = i + 1; j < n; j++) {
      Pair apart = {bodies[j].place.x - bodies[i].place.x, bodies[j].place.y - bodies[i].place.y};
      bodies[i].force += apart;
      bodies[j].force += {-apart.x, -apart.y};
    }
}
"""


def test_rows_that_rewrite_light_cells_get_none(shell):
    def is_pipelined(*flags):
        shell.run("pcc++", "-O2", "-fml-parallelize", "-fml-report=report.json", "-c", *flags)
        return "ordered(2)" in (shell.loops()[0]["pragma"] or "")

    source = shell.write("pairs.cpp", PAIRS)
    assert is_pipelined(source, "-fml-policy=all")
    assert not is_pipelined(source)
