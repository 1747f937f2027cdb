"""A record changes nothing else about an object, and gives nothing away."""

import pytest

from tests.objects import assert_same_but_for_record, has_record

OURS = "-fml-parallelize"
# No loop here gets threads at the compile, and one waits for the link.
LIBRARY = """\
#include <math.h>
#include <string.h>
double other(double x);
__thread int calls;
static const char *const names[] = {"one", "two", "three"};
char big[100000];
int common;
__attribute__((constructor)) static void start(void) { calls = 1; }
const char *name(int k) { return names[k]; }
void short_waves(float *restrict a) {
  for (int i = 0; i < 16; i++)
    a[i] = sinf(a[i]) * a[i] + 1;
}
double waits(double *a, int n) {
  double private_sum = 0; /* a private remark */
  for (int i = 0; i < n; i++)
    private_sum += other(a[i]) * a[i];
  switch (n) {
  case 1: memset(big, 1, n); break;
  case 2: calls++; break;
  case 3: common++; break;
  case 4: return pow(a[0], a[1]);
  case 5: return other(2);
  }
  return private_sum;
}
"""
TEMPLATES = """\
double other(double);
template <class F> [[gnu::noinline]] double each(int n, F f) {
  double s = 0;
  for (int i = 0; i < n; i++)
    s += f(i);
  return s;
}
struct Guard { virtual ~Guard(); };
double waits(int n) {
  Guard guard;
  return each(n, [](int i) { return other(i); });
}
"""
FLAGS = [
    "-O0",
    "-O1 -fno-pic -mcmodel=medium -fcommon",
    "-O2 -g -fPIC -ffunction-sections -fdata-sections -fno-unique-section-names",
    "-O3 -mavx2 -mfma -fveclib=libmvec -fno-math-errno -ffp-contract=fast",
    "-O2 -gdwarf-4 -gz -fno-plt -fstack-protector-all -fcf-protection -fno-addrsig",
    "-O2 -mcmodel=large -femulated-tls -fno-use-init-array -falign-loops=64 -fstack-size-section",
    "-O2 -fno-builtin -ffast-math -fno-asynchronous-unwind-tables -Wa,--noexecstack",
    "-O2 -gline-tables-only -gno-column-info -fno-zero-initialized-in-bss -mtls-dialect=gnu2",
]


@pytest.fixture(autouse=True)
def sources(shell):
    shell.write("lib.c", LIBRARY)
    shell.write("lib.cpp", TEMPLATES)


def compile_both(shell, *words):
    plain = shell.run("clang", *words, "-c", "-o", "plain.o")
    ours = shell.run("pcc", OURS, *words, "-c", "-o", "ours.o")
    assert ours.stderr == plain.stderr
    assert_same_but_for_record(shell, "ours.o", "plain.o")
    return plain.stderr


@pytest.mark.parametrize("flags", FLAGS)
def test_the_code_is_clangs(shell, flags):
    for source in ("lib.c", "lib.cpp"):
        compile_both(shell, *flags.split(), source)
        assert has_record(shell, "ours.o")


@pytest.mark.parametrize(
    "flag",
    [
        "-fsanitize=address",
        "-gsplit-dwarf -g",
        "-fstack-usage",
        "-Os",
        "-MJ e.json",
        "-fno-integrated-as",
    ],
)
def test_other_builds_are_whole(shell, flag):
    for compiler, output in (["clang"], "plain"), (["pcc", OURS], "ours"):
        shell.run(*compiler, "-O2", *flag.split(), "-fPIC", "-c", "lib.c")
        shell.run(*compiler, "-shared", "lib.o", "-o", output)
    assert shell.read("ours") == shell.read("plain")


def test_a_precompiled_header_is_no_obstacle(shell):
    shell.write("all.h", "#include <math.h>\n")
    shell.run("pcc", OURS, "-O2", "all.h", "-o", "all.h.pch")
    compile_both(shell, "-O2", "-include-pch", "all.h.pch", "lib.c")


@pytest.mark.parametrize(
    "text",
    [
        "void use(char *); void f(void) { char a[999]; use(a); }",
        '__attribute__((warning("no"))) void g(void); void f(void) { g(); }',
        'void f(void) { __asm__(".warning \\"here\\""); }',
        "void g(int); void f(int n) {\n#pragma clang loop vectorize(enable)\nwhile (n--) g(n); }",
    ],
)
def test_the_code_generators_warnings_are_clangs(shell, text):
    shell.write("warns.c", text)
    assert "warning" in compile_both(shell, "-O2", "-Wframe-larger-than=500", "warns.c")


@pytest.mark.parametrize("name", ["lib.c", "lib.cpp"])
def test_an_object_depends_on_no_folder_comment_local_name_or_remark(shell, name):
    objects = set()
    asking = ([], ["-fml-report=r.json"], ["-Rpass=ml-parallelize"], ["-Rpass-missed=.*"])
    for number, more in enumerate(asking):
        source = shell.write(
            f"secret{number}/{name}", shell.read(name).replace(b"private", b"hidden%d" % number)
        )
        shell.run("pcc", OURS, "-O2", *more, "-c", source, "-o", "lib.o")
        objects.add(shell.read("lib.o"))
    assert len(objects) == 1
    assert has_record(shell, "lib.o")
