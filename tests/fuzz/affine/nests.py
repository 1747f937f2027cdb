"""Random affine nests over three matrices `A`, `B`, `C` and two vectors `X`, `Y`.

The sizes are `n` and `m`, with `m <= n`. Every subscript stays between -3 and `n + 6`.
"""

from random import Random

MATRICES, VECTORS = "ABC", "XY"
STACKS = ("AS", "CS")  # of three matrices each, which lie where `A` and `C` do


class Writer:
    def __init__(self, random: Random, *, real: bool):
        self.random, self.real = random, real
        self.counter_type = random.choice(["int", "int", "int", "long", "unsigned", "size_t"])
        self.declared_before = random.random() < 0.3
        self.temporaries = 0

    def chance(self, probability):
        return self.random.random() < probability

    def loop(self, name, outer, body, *, plain=0.7):
        low, high = self.random.choice(["0", "0", "1"]), self.random.choice("nnm")
        if outer and not self.chance(plain):
            other = self.random.choice(outer) + self.random.choice(["", " + 1"])
            low, high = self.random.choice([(other, "n"), ("0", other)])
        kind = "" if self.declared_before else f"{self.counter_type} "
        head = f"{kind}{name} = {low}; {name} < {high}; {name}++"
        if not self.chance(0.5 + plain / 2):
            forms = [
                f"{kind}{name} = {low}; {name} < {high}; {name} += 2",
                f"{kind}{name} = {low}; {high} > {name} && {name} < m; ++{name}",
                f"{kind}{name} = {high}; {name} > {low}; {name}--",
                f"{kind}{name} = {high}; {name} > {low} + 2; {name} = {name} - 3",
                f"{kind}{name} = 0; {name} != {high}; ++{name}",
            ]
            head = self.random.choice(forms)
        return [f"for ({head}) {{", *(f"  {line}" for line in body), "}"]

    def nest(self, names, body, outer=(), *, plain=0.7):
        for depth in reversed(range(len(names))):
            body = self.loop(names[depth], [*outer, *names[:depth]], body, plain=plain)
        return body

    def near(self, name, probability=0.6):
        shift = self.random.choice([" - 1", " - 1", " + 1", " + 1", " - 2", " + 2"])
        return name + shift if self.chance(probability) else name

    def cell(self, counters, arrays=MATRICES + VECTORS, shift=0.2):
        array = self.random.choice(arrays)
        count = 2 if array in MATRICES else 1
        names = self.random.sample([*counters, *["1"] * (count - len(counters))], count)
        return f"{array}({', '.join(self.near(name, shift) for name in names)})"

    def weight(self):
        return self.random.choice(["w", "K(0.37)", "K(-0.21)", "K(0.11)", "scale"])

    def mix(self, terms):
        value = f"{self.weight()} * {terms[0]}"
        for term in terms[1:]:
            forms = [
                f"{value} + {term} * {self.weight()}",
                f"{value} - {self.weight()} * {term}",
                f"({value} + {term}) / K(3.1)",
                f"({value}) * {term} + K(0.11)",
                f"larger({value}, {term})",
                f"({term} > K(0.1) ? {value} : {term})",
            ]
            if self.real:
                forms.append(f"{value} + K(0.11) * sqrt({term} * {term} + 1)")
                forms.append(f"{value} - K(0.11) * pow({term}, 2)")
            value = self.random.choices(forms, [6, 4, 2, 2, 1, 1, 1, 1][: len(forms)])[0]
        return value

    def temporary(self, value):
        """Its name, and the statement that starts it."""
        if self.declared_before:
            name = self.random.choice(["s", "s", "kept", "shared"])
            return name, f"{name} = {value};"
        self.temporaries += 1
        return f"s{self.temporaries}", f"T s{self.temporaries} = {value};"

    def product(self):
        def pick(usual):
            return usual if self.chance(0.8) else self.random.choice(MATRICES)

        def either(a, b):
            return self.random.choice([f"{a}, {b}", f"{a}, {b}", f"{b}, {a}"])

        total, left, right = (
            "C(i, j)",
            f"{pick('A')}({either(*'ik')})",
            f"{pick('B')}({either(*'kj')})",
        )
        term = self.random.choice(
            [
                f"{left} * {right}",
                f"{left} * {right}",
                f"w * {left} * {right}",
                f"-({left} * {right}) + X(k) * w",
                f"({left} - {right}) * ({left} - Y(j))",
                f"{left} * {right} + A(j, k) * B(i, j)",
                f"{right} * K(0.11) - {left} * w",
            ]
        )
        update = self.random.choice(["{0} += {1};", "{0} -= {1};", "{0} = {0} + {1};"])
        if self.chance(0.4):
            return self.nest(self.random.sample("ijk", 3), [update.format(total, term)])
        start, finish = (
            [f"{total} *= w;"] * self.chance(0.7),
            [f"C(j, i) = {total};"] * self.chance(0.2),
        )
        if self.chance(0.5):
            name, first = self.temporary(self.random.choice(["0", total]))
            start, finish = (
                [first],
                [f"{total} = {self.random.choice([name, f'{name} * w + {total}'])};"],
            )
            total = name
        return self.nest(
            "ij", [*start, *self.nest("k", [update.format(total, term)], "ij"), *finish]
        )

    def factorisation(self):
        kind = "" if self.declared_before else f"{self.counter_type} "

        def row(columns, terms, finish):
            right = self.random.choice(["A(k, j)", "A(k, j)", "A(j, k)", "B(k, j)"])
            name, start = self.temporary("A(i, j)") if self.chance(0.4) else ("A(i, j)", "")
            return [
                f"  for ({kind}{columns}; j++) {{ {start}",
                f"    for ({kind}k = 0; k < {terms}; k++) {name} -= A(i, k) * {right};",
                f"    A(i, j) = {name}{finish}; }}",
            ]

        upper = row("j = i; j < n", "i", "") * self.chance(0.6)
        lower = row(
            "j = 0; j < i", "j", " / (A(j, j) * A(j, j) + 2)" if self.real else " + A(j, j)"
        )
        return [f"for ({kind}i = 0; i < n; i++) {{", *lower, *upper, "}"]

    def stencil(self):
        names = self.random.choice(["i", "ij", "ij"])
        arrays = self.random.sample(MATRICES if len(names) == 2 else VECTORS, 2)
        sweeps = []
        for turn in range(self.random.randint(1, 2)):
            sources = arrays if self.chance(0.4) else [arrays[1 - turn]]
            terms = [
                f"{self.random.choice(sources)}({', '.join(map(self.near, names))})"
                for _ in range(self.random.randint(2, 4))
            ]
            update = f"{arrays[turn]}({', '.join(names)}) = {self.mix(terms)};"
            sweeps += self.nest(names, [update], plain=0.9)
        return self.loop("t", [], sweeps, plain=0.95) if self.chance(0.8) else sweeps

    def table(self):
        terms = [f"A({self.near('i')}, {self.near('j')})" for _ in range(2)]
        body = [f"A(i, j) = {self.mix([*terms, 'X(i)'])};"]
        if self.chance(0.3):
            body += self.nest(
                "k", ["A(i, j) = larger(A(i, j), A(i, k) * w + B(k, j));"], "ij", plain=0
            )
        return self.nest("ij", body, plain=0.8)

    def closure(self):
        through = self.random.choice(
            ["A(i, k) * w + A(k, j)", "A(i, k) * A(j, k)", "A(k, j) * X(i)"]
        )
        return self.nest("kij", [f"A(i, j) = larger(A(i, j), {through});"], plain=0.9)

    def columns(self):
        def at(array, shift=0.0):
            row = self.near("i", shift)
            return f"{array}({row}, j)" if down else f"{array}(j, {row})"

        down = self.chance(0.6)
        name, start = self.temporary(self.random.choice(["0", "X(j)"]))
        gather = [f"{name} = {self.mix([name, at('A', 0.6)])};"]
        gather += [f"{at('B')} = {self.mix([name, at('B', 0.6)])};"] * self.chance(0.5)
        body = [start, *self.nest("i", gather, "j"), f"Y(j) = {name};"]
        body += self.nest("i", [f"{at('A')} -= w * Y(j);"], "j") * self.chance(0.5)
        inner = self.loop("j", [], body)
        return self.loop("t", [], inner) if self.chance(0.15) else inner

    def pairs(self):
        name, start = self.temporary("0")
        gap = f"{self.cell('ij', 'AX')} - {self.cell('j', 'BX')}"
        body = [
            f"if ({self.condition('ij')}) continue;",
            f"{name} += {self.mix([f'({gap})'] * 2)};",
        ]
        return self.nest("i", [start, *self.nest("j", body, "i"), f"Y(i) = {name};"])

    def scratch(self):
        """The row `X` is reused, so only the nest inside can be reordered."""
        kind = "" if self.declared_before else f"{self.counter_type} "
        term = self.mix(["A(i, k)", self.random.choice(["B(k, j)", "B(j, k)"])])
        inner = ["X(j) = w;", *self.nest("k", [f"X(j) += {term};"], "j")]
        over_row = f"for ({kind}j = 0; j < n; j++)"
        return self.nest("i", [f"{over_row} {{", *inner, "}", f"{over_row} A(i, j) = X(j);"])

    def anything(self, outer=(), values=()):
        lines, values = [], list(values)
        for _ in range(self.random.randint(1, 3) if outer else self.random.randint(1, 2)):
            free = [name for name in "ijk" if name not in outer]
            if free and (not outer or self.chance(0.55 - 0.1 * len(outer))):
                name = self.random.choice(free)
                inner = self.loop(name, outer, self.anything([*outer, name], values))
                if outer and self.chance(0.15):
                    inner = [f"if ({self.condition(outer)}) {{", *inner, "}"]
                lines += inner
                continue
            terms = [
                self.cell(outer),
                self.random.choice([*values, self.cell(outer), f"(T){outer[-1]}"]),
            ]
            if self.chance(0.2):
                name, start = self.temporary(self.mix(terms))
                lines.append(start)
                values.append(name)
                continue
            target = self.random.choice([*values, *[self.cell(outer[-2:], shift=0.05)] * 3])
            line = f"{target} {self.random.choice(['=', '=', '+='])} {self.mix(terms)};"
            if self.chance(0.2):
                line = (
                    f"if ({self.random.choice([self.condition(outer), f'{terms[0]} > 0'])}) {line}"
                )
            lines.append(line)
        return lines

    def condition(self, outer):
        other = self.random.choice([*outer, "m", "3"])
        return f"{self.near(outer[-1], 0.3)} {self.random.choice(['<', '>=', '!=', '=='])} {other}"

    def neighbours(self):
        names = self.random.choice(["i", "ij"])
        arrays = MATRICES if len(names) == 2 else VECTORS
        lines = []
        for _ in range(self.random.randint(2, 3)):
            target, *sources = (self.random.choice(arrays) for _ in range(3))
            terms = [f"{each}({', '.join(self.near(c, 0.1) for c in names)})" for each in sources]
            lines += self.nest(names, [f"{target}({', '.join(names)}) = {self.mix(terms)};"])
        return lines

    def batch(self):
        """An outer loop with few trips, or one or none, over stacks of matrices."""
        kind = "" if self.declared_before else f"{self.counter_type} "
        trips = self.random.choice(["1", "2", "n % 4", "n % 4", "m % 3 + 1"])
        own, other = "t, i, j", self.random.choice(["t, i, j", "t, i - 1, j", "t, i, j + 1"])
        name, start = self.temporary("0")
        near = f"{self.random.choice(STACKS)}({other})"
        bodies = [
            (self.random.sample("ijk", 3), [f"CS({own}) += AS(t, i, k) * B(k, j);"]),
            ("ij", [start, *self.nest("k", [f"{name} += A(i, k) * AS(t, k, j);"], "ij"),
                    f"CS({own}) = {name};"]),
            ("ji", [f"CS({own}) = {self.mix([near, 'X(j)'])};"]),
            ("ij", [start, *self.nest("k", [f"{name} = {self.mix([name, 'AS(t, i, k)'])};"], "ij"),
                    f"CS({own}) = {name} + CS({other});"]),
        ]  # fmt: skip
        inner = self.nest(*self.random.choice(bodies))
        head = f"for ({kind}t = 0; t < {trips if trips.isdigit() else 'count'}; t++) {{"
        return [f"int count = {trips};", head, *inner, "}"]


FAMILIES = {
    Writer.batch: 4,
    Writer.product: 4,
    Writer.factorisation: 1,
    Writer.stencil: 3,
    Writer.table: 2,
    Writer.closure: 1,
    Writer.columns: 3,
    Writer.pairs: 2,
    Writer.scratch: 2,
    Writer.anything: 5,
    Writer.neighbours: 1,
}
