"""Each kind of recursion, with calls that are independent and calls that only look so.

A generator returns the text of `case$` and its functions. `$` stands for the case's number.
"""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import TypeVar

_Item = TypeVar("_Item")


@dataclass(frozen=True, slots=True)
class Dice:
    random: Random
    cxx: bool

    def pick(self, *items: _Item) -> _Item:
        return self.random.choice(items)

    def maybe(self, chance: float, *texts: str) -> str:
        return self.pick(*texts) if self.random.random() < chance else ""

    def linkage(self) -> str:
        return self.pick("static ", "static ", "", *["inline "] * self.cxx)

    def counting(self) -> str:
        """An update of one variable by all calls. Only additions are independent."""
        orders = ("counter = counter * 3 + 1;", "if (counter++ % 7 == 0) counter += 2;")
        return self.maybe(0.25, "counter++;", "counter -= 3;", "board[9]++;", self.pick(*orders))


def _case(functions: str, calls: str) -> str:
    return f"{functions}\nstatic void case$(void) {{\n{calls}\n}}"


def pure(dice: Dice) -> str:
    kind = dice.pick("double", "double", "float", "long double", "unsigned long", "unsigned char")
    is_real = "unsigned" not in kind
    leaves = ["reals[key % CELLS]", "log(x - 1)", "exp(x * (key % 300))", "step(x)", "x / 3"]
    leaf = dice.pick(*leaves) if is_real else dice.pick("key", "words[key % CELLS]", "key / 7")
    joins = ["a + b", "a * 0.3 + b", "a - b", "b > a ? b : a", "a * b + x", "fmax(a, b) + 1"]
    join = (
        dice.pick(*joins) if is_real else dice.pick("a + b", "a * 3u + b", "a ^ b", "a / (b | 1)")
    )

    def call(number: str, extra: str = "") -> str:
        return f"f$(key * 5 + {number}{extra}, depth - {dice.pick('1', '1', '2')}, x * 0.9, step)"

    needs = dice.maybe(0.1, " + (a > 2)")
    body = dice.pick(
        f"{kind} a = {call('1')};\n{kind} b = {call('2', needs)};\nreturn {join};",
        f"return {call('1')} {dice.pick('+', '-')} {call('2')};",
        f"{kind} a = {leaf};\n"
        f"for (unsigned i = 0; i < (depth == 8 ? key % 200 : key % 4); i++) {{\n"
        f"{dice.maybe(0.4, 'if ((key + i) % 3 == 0) continue;')}\n"
        f"{kind} b = {call('i', needs)};\na = {join};\n"
        f"{dice.maybe(0.15, 'if (a > 200) break;')}\n}}\nreturn a;",
    )
    return _case(
        f"""static double first$(double x) {{ return sqrt(x - 1); }}
static double second$(double x) {{ return x * x + 0.1; }}
{dice.linkage()}{kind}
f$(unsigned key, int depth, double x, double (*step)(double)) {{ // recursion
{dice.counting()}
if (depth <= 0 || key % {dice.pick(5, 11, 1000)} == 3)
return {leaf};
{body}
}}""",
        "unsigned key = below(1000);\n"
        "show_real(f$(key, 4 + key % 5, key % 7, key % 2 ? first$ : second$));",
    )


def aggregates(dice: Dice) -> str:
    size = dice.pick(1, 2, 5)
    by_value = dice.pick(True, False)
    given, use, lend = ("struct s$ p", "p.", "") if by_value else ("const struct s$ *p", "p->", "&")
    body = dice.pick(
        f"struct s$ a = f$({lend}next, depth - 1);\nnext.v[0] += 1.5;\n"
        f"struct s$ b = f$({lend}next, depth - 1);\na.v[0] = a.v[0] * 0.7 + b.v[{size - 1}];",
        f"struct s$ a = next;\nfor (int i = 0; i < 1 + depth % 3; i++) {{\n"
        f"next.v[i % {size}] *= 1.1;\n"
        f"a.v[0] += f$({lend}next, depth - 1).v[0];\n}}",
    )
    return _case(
        f"""struct s$ {{ double v[{size}]; }};
{dice.linkage()}struct s$ f$({given}, int depth) {{ // recursion
struct s$ next = {"p" if by_value else "*p"};
next.v[{size - 1}] = {use}v[0] * 0.9 + depth;
if (depth <= 0)
return next;
{body}
return a;
}}""",
        f"struct s$ start = {{{{1.25}}}};\nshow_real(f$({lend}start, below(10)).v[0]);",
    )


def fold(dice: Dice) -> str:
    update = dice.maybe(0.3, "t->key = t->key * 3 % 1001;", "t->key++;", "board[t->key % 8]++;")
    body = dice.pick(
        "return f$(t->child[0]) * 0.5 + t->weight + f$(t->child[1]) + f$(t->child[2]);",
        "double sum = t->weight;\nfor (int i = 0; i < 3; i++)\n"
        "sum += f$(t->child[i]);\nreturn sum;",
        "double a = f$(t->child[0]);\nlong key = t->key;\ndouble b = f$(t->child[2]);\n"
        "return (a > b ? a : b) + key;",
    )
    return _case(
        f"""{dice.linkage()}double f$(struct node *t) {{ // recursion
if (!t)
return 0;
{update}
{dice.maybe(0.2, "if (t->key == 77) fail(4);")}
{body}
}}""",
        "show_real(f$(nodes));",
    )


def halves(dice: Dice) -> str:
    kind, array = dice.pick(("double", "reals"), ("unsigned", "words"))
    mix = "a[i] = a[i] / 2 + b[i]"
    steps = [
        f"for (int i = low; i < high; i++)\n{mix};",
        "for (int i = high - 1; i > low; i--)\na[i] = a[i - 1] + 1;",
        "memcpy(b + low, a + low, (high - low) * sizeof *a);",
        "memmove(a + low + 1, a + low, (high - low - 1) * sizeof *a);",
        "for (int i = low; i < high; i += 3)\nif (a[i] > b[i]) b[i] = a[i];",
        f"{kind} *t = ({kind} *)malloc((high - low) * sizeof *t);\nif (!t) fail(2);\n"
        "for (int i = low; i < high; i++)\nt[high - 1 - i] = a[i] + 1;\n"
        "memcpy(a + low, t, (high - low) * sizeof *t);\nfree(t);",
        f"{kind} t[high - low];\nfor (int i = low; i < high; i++)\nt[high - 1 - i] = a[i];\n"
        "for (int i = low; i < high; i++)\na[i] = t[i - low] + 2;",
        *["std::vector<double> t(a + low, a + high);\nb[low] = t[t.size() / 2];"] * dice.cxx,
    ]
    strays = ("a[high] += 1;", "a[low] += a[high];", "a[low] += a[low - 1];", "b[0] = a[low];")
    arrays = dice.pick("a, b", "a, b", "b, a")

    def call(low: str, high: str) -> str:
        if is_based:
            first, second = arrays.split(", ")
            return f"f$({first} + {low}, {second} + {low}, 0, {high} - {low});"
        return f"f$({arrays}, {low}, {high});"

    is_based = dice.pick(True, False)
    parts = [call("low", "middle"), call("middle", "high")]
    dice.random.shuffle(parts)
    before, between, after = (f"{{\n{dice.maybe(it, *steps)}\n}}" for it in (0.3, 0.1, 0.8))
    return _case(
        f"""{dice.linkage()}void f$({kind} *a, {kind} *b, int low, int high) {{ // recursion
{dice.counting()}
if (high - low <= {dice.pick(1, 4, 50)}) {{
for (int i = low; i < high; i++)
{mix};
{dice.maybe(0.2, *strays)}
{dice.maybe(0.1, "if (a[low] == 3) fail(6);")}
return;
}}
int middle = low + 1 + (high - low - 2) / {dice.pick(2, 2, 5)};
{before}
{parts[0]}
{between}
{parts[1]}
{after}
}}""",
        f"int n = below(CELLS), apart = below(4) ? n + below(3) : below(n + 1);\n"
        f"f$({array} + 8, {array} + 8 + apart, 0, n);",
    )


def quicksort(dice: Dice) -> str:
    hoare = """unsigned pivot = a[low + (high - low) / 2];
long i = low, j = high;
while (i <= j) {
while (a[i] < pivot) i++;
while (a[j] > pivot) j--;
if (i <= j) {
unsigned t = a[i];
a[i++] = a[j];
a[j--] = t;
}
}"""
    lomuto = """long j = low - 1;
for (long k = low; k <= high; k++)
if (a[k] <= a[high]) {
unsigned t = a[++j];
a[j] = a[k];
a[k] = t;
}
long i = j-- + 1;"""
    calls = dice.pick(
        "f$(a, low, j);\nf$(a, i, high);",
        "f$(a + low, 0, j - low);\nf$(a + i, 0, high - i);",
        "f$(a, i, high);\nf$(a, low, j);",
    )
    return _case(
        f"""{dice.linkage()}void f$(unsigned *a, long low, long high) {{ // recursion
if (low >= high)
return;
{dice.counting()}
{dice.pick(hoare, lomuto)}
{calls}
}}""",
        "f$(words + 3, 0, below(CELLS / 4));",
    )


def sorts(dice: Dice) -> str:
    """Ties abound, and the order in which the library leaves them must stay."""
    if not dice.cxx:
        return quicksort(dice)
    keys = ("x", "x % 7", "x >> 9", "reals[x % CELLS]", "log(x % 50 - 1.0 * (x % 50 > 0))")
    key = dice.pick(*keys, "(x == 3 ? (fail(2), 0) : x % 100)")
    ends = dice.pick("a, a + n", "std::make_reverse_iterator(a + n), std::make_reverse_iterator(a)")
    return _case(
        f"static double key$(unsigned x) {{ return {key}; }}",
        f"""unsigned *a = words + 3, n = below(CELLS);
auto less = [](unsigned x, unsigned y) {{
{dice.counting()}
return key$(x) {dice.pick("<", ">")} key$(y);
}};
std::sort({ends}, less); // recursion""",
    )


def transform(dice: Dice) -> str:
    return _case(
        f"""{dice.linkage()}void
f$(double *out, const double *in, long stride, const int *plan) {{ // recursion
int p = plan[0], m = plan[1];
double *at = out, *end = out + p * m;
do {{
if (m == 1) *at = *in;
else f$(at, in, stride * p, plan + 2);
in += stride;
}} while ((at += m) != end);
for (int k = 0; k < m{dice.maybe(0.1, " + 1")}; k++)
for (int q = 1; q < p; q++) {{
double t = out[k + q * m] * {dice.pick("reals[3 * CELLS + k * stride]", "cos(k * 0.1)")};
out[k + q * m] = out[k] - t;
out[k] += t;
}}
}}""",
        "int plan[12], n = 1;\nfor (int level = 4; level >= 0; level--) {\n"
        "plan[2 * level + 1] = n;\nn *= plan[2 * level] = 2 + below(4);\n}\n"
        "f$(reals, reals + (below(4) ? n : n / 2), 1, plan);",
    )


def backtracking(dice: Dice) -> str:
    fits = "int fits = 1;\nfor (int r = 0; r < row; r++)\nfits &= b[r] != c && b[r] - c != row - r;"
    marks = "int fits = !b[c] && !b[16 + row + c];"
    put, take = "b[c] = b[16 + row + c] = 1;", "b[c] = b[16 + row + c] = 0;"
    test, before, passed, after = dice.pick(
        (fits, "b[row] = c;", "b", ""),
        (fits, "b[row] = c;", "b", "b[row] = -1;"),
        (marks, put, "b", take),
        (marks, "b[c]++, b[16 + row + c]++;", "b", "b[c]--, b[16 + row + c]--;"),
        (marks, put, "b", dice.pick("b[c] = 0;", f"if (row != 2 || c != 3) {take}")),
        (fits, "int next[8];\nmemcpy(next, b, sizeof next);\nnext[row] = c;", "next", ""),
    )
    stale = ("found += b[7];", "if (b[row + 1] == 2) continue;") if passed == "b" else ("",)
    best = "if (b[0] + b[1] * 9u > counter) counter = b[0] + b[1] * 9u;"
    return _case(
        f"""{dice.linkage()}unsigned long f$(int *b, int row, int n) {{ // recursion
if (row == n) {{
{dice.pick(dice.counting(), dice.maybe(0.3, best, "words[0] = b[1];"))}
return 1;
}}
unsigned long found = 0;
for (int c = 0; c < n; c++) {{
{test}
if (!fits)
continue;
{dice.maybe(0.15, *stale)}
{before}
found {dice.pick("+=", "= 3 * found +")} f$({passed}, row + 1, n);
{after}
}}
return found;
}}""",
        "int own[BOARD] = {0};\nint *b = below(2) ? own : board;\n"
        "show_integer(f$(b, 0, 3 + below(5)));\nshow_bytes(own, sizeof own);",
    )


def unreached(dice: Dice) -> str:
    """The later calls would fault or never end, but for what the first one does."""
    danger = dice.pick(
        "for (unsigned long i = key; i != 1; i += 2) sum = sum * 3 + i;",
        "sum = *(const unsigned *)(16ul * key);",
        "sum = 1000 / (key - depth * 2 - (key & ~1u));",
        "sum = f$(key, 0) * 3 ^ f$(key, 0);",
        "unsigned own[4] = {0};\nown[key * 64] = 1;\nsum = own[key / 999];",
    )
    first = "fail(8);"
    if dice.pick(True, False):
        first = "words[5] = 0;"
        danger = "for (unsigned i = 5; words[i]; i = words[i] % 2 + 5) sum++;"
    return _case(
        f"""{dice.linkage()}unsigned long f$(unsigned key, int depth) {{ // recursion
unsigned long sum = 0;
if (depth)
return f$(key * 2, depth - 1) * 7 + f$(key * 2 + 2, depth - 1);
if (!key) {{
for (int i = 0; i < 20000; i++)
sum = sum * 5 + words[9 + i % 99];
if (sum != 1) {first}
return sum;
}}
{danger}
return sum;
}}""",
        "words[5] = words[6] = 1;\nunsigned key = counter / 1000;\n"
        "show_integer(f$(key, 1 + below(5)));",
    )


KINDS: dict[str, Callable[[Dice], str]] = {
    each.__name__: each
    for each in (
        pure,
        aggregates,
        fold,
        halves,
        quicksort,
        sorts,
        transform,
        backtracking,
        unreached,
    )
}
