"""A program whose hot loop calls into a second file, and from there into a third."""

from tests.pcc_stats import read_sites

FILES = {
    "main.c": """\
#include <stdio.h>
double work(double x);
void set_gain(double value);
static double out[3000];
int main(void) {
  set_gain(0.75);
  for (int i = 0; i < 3000; i++)
    for (int k = 0; k < 2; k++)
      out[i] += work(i * 0.01 + k);
  for (int i = 0; i < 3000; i += 100)
    printf("%a\\n", out[i]);
}
""",
    "work.c": """\
double step(double x);
double work(double x) {
  for (int k = 0; k < 200; k++)
    x = step(x) + 0.125;
  return x;
}
""",
    "step.c": """\
static double gain;
void set_gain(double value) { gain = value; }
double step(double x) { return x * gain + 1 / (1 + x * x); }
""",
}
HOT_LOOP = "main.c", 7
# With this in step.c, the loop must stay serial.
NOISY_STEP = FILES["step.c"].replace("{ return", '{ __asm__ volatile(""); return 2 +')


def write_files(shell, **changed):
    for name, text in FILES.items():
        shell.write(name, changed.get(name.removesuffix(".c"), text))


def run(shell, program="./p"):
    """Its output, and the places of the loops that ran on threads."""
    variables = {"OMP_NUM_THREADS": "3", "PCC_STATS": "1", "PCC_FORCE_THREADS": "1"}
    done = shell.run(program, LD_LIBRARY_PATH=".", **variables)
    return done.stdout, {(it.file, it.line) for it in read_sites(done.stderr) if it.threaded}


def clangs_output(shell):
    shell.run("clang", "-O2", *FILES, "-o", "reference")
    return shell.run("./reference").stdout


def assert_threaded(shell, program="./p"):
    output, threaded = run(shell, program)
    assert output == clangs_output(shell)
    assert HOT_LOOP in threaded
