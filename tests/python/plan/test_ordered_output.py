"""Output of ordered loops, where it matters what else is in the link."""

import pytest

WORK = """\
#include <stdio.h>
int calls;
static inline double work(double x) {
  for (int k = 0; k < 300; k++)
    x = x / (x * x + 1.5) + 0.25 * calls;
  return x;
}
"""
PRINTS = f"""{WORK}\
int main(void) {{
  for (int i = 0; i < 2000; i++)
    printf("%x %a\\n", i, work(i) + i);
}}
"""
STREAMS = f"""{WORK}\
#include <iostream>
int main() {{
  std::ios::sync_with_stdio(false);
  for (int i = 0; i < 2000; i++)
    std::cout << work(i) + i << std::endl;
}}
"""
OWN_PRINTF = """\
#include <stdarg.h>
#include <stdio.h>
extern int calls;
int printf(const char *format, ...) {
  va_list values;
  va_start(values, format);
  return ++calls, vprintf(format, values);
}
"""
OWN_CONVERSION = """\
#include <printf.h>
extern int calls;
static int print(FILE *file, const struct printf_info *info, const void *const *values) {
  return ++calls, 0;
}
static int describe(const struct printf_info *info, size_t count, int *types, int *sizes) {
  return *types = PA_INT, 1;
}
__attribute__((constructor)) static void start(void) {
  register_printf_specifier('x', print, describe);
}
"""
REFUSED = "failed: output runs none of the program's code"


def statistics(shell, suffix, *arguments):
    """Of a run with forced threads, which must print what clang's build does."""
    shell.run(f"pcc{suffix}", "-O2", "-fml-parallelize", *arguments, "-o", "threaded")
    shell.run(f"clang{suffix}", "-O2", *arguments, "-o", "plain")
    run = shell.run("./threaded", OMP_NUM_THREADS="3", PCC_FORCE_THREADS="1", PCC_STATS="1")
    assert run.stdout == shell.run("./plain").stdout
    return run.stderr


@pytest.mark.parametrize("other", [OWN_PRINTF, OWN_CONVERSION], ids=["printf", "conversion"])
def test_output_that_runs_another_files_code_is_refused(shell, other):
    shell.write("f.c", PRINTS)
    shell.write("other.c", other)
    assert REFUSED in statistics(shell, "", "f.c", "other.c")


def test_a_static_link_is_refused(shell):
    shell.write("f.c", PRINTS)
    assert REFUSED in statistics(shell, "", "f.c", "-static")


def test_a_static_cxx_library_keeps_the_threads(shell):
    shell.write("f.cpp", STREAMS)
    assert "1 entries, 1 threaded" in statistics(shell, "++", "f.cpp", "-static-libstdc++")
