"""Prints the way into a nest's new code: the call that reads its inputs and tests their sizes."""

import os
import re
from collections.abc import Iterable

from irgraph.emit.affine.ranges import c_condition
from irgraph.emit.affine.statements import Names, StatementPrinter, outer_name
from irgraph.emit.c.storage import address_of
from irgraph.emit.c.text import string_literal
from irgraph.facts.sites import Site
from irgraph.legality.nests.conditions import holders, inputs_of, where_readable
from irgraph.legality.nests.extraction import MOST_LEVELS
from irgraph.legality.nests.model import Nest
from irgraph.legality.nests.sets import Sets

_PARAMETER = r"__p\d+"
_INLINE = "static __inline__ __attribute__((__always_inline__, __nodebug__)) __pcc_i32"


class Entry:
    """The function `prefix` runs the nest, whose first loop is `site`. May raise isl.Error."""

    def __init__(self, nest: Nest, site: Site, prefix: str, *, cxx: bool) -> None:
        self._nest, self._cxx = nest, cxx
        self.sets, self.names = Sets(nest), Names(nest, prefix)
        self.admissible = self.sets.admissible()
        self.known = self.admissible.simple_hull().remove_divs().to_set()
        self.position = site.instances[0].position
        self.tests: list[str] = []  # the functions that `call` needs

    def line_directive(self) -> str:
        return f"#line {self.position.line} {string_literal(os.fsencode(self.position.file))}"

    def head(self) -> list[str]:
        """Of the function, up to its opening brace."""
        start = f"static __attribute__((__noinline__)) __pcc_i32 {self.names.prefix}"
        return [start, f"({self.names.structure} *__in) {{"]

    def fits(self, profit_tests: Iterable[str] = ()) -> str:
        """The condition that the sizes are admissible, and pass those tests."""
        in_range = self.sets.in_range()
        tests = [c_condition(in_range, self.sets.condition()), *profit_tests]
        return " && ".join(dict.fromkeys([*tests, c_condition(self.admissible, in_range)]))

    def structure(self) -> list[str]:
        names = self.names
        integers = [*self._nest.parameters, *map(outer_name, range(MOST_LEVELS))]
        return [
            "typedef struct {",
            *(f"{names.field_type(key)} {field};" for key, field in names.fields.items()),
            *(f"__pcc_pointer __h{n}; __pcc_i64 __s{n};" for n in range(len(holders(self._nest)))),
            f"__pcc_i64 {', '.join(integers)}; }} {names.structure};",
        ]

    def _test(self, condition: str, *, keep: bool = False) -> str:
        """Define a function of the inputs read so far, and return its call."""
        names, printer = self.names, StatementPrinter(self.names)
        wanted = self._nest.parameters if keep else dict.fromkeys(re.findall(_PARAMETER, condition))
        values = [(name, printer.value(self._nest.parameters[name])) for name in wanted]
        fields = dict.fromkeys(re.findall(r"__v\d+", " ".join(value for _, value in values)))
        function = f"{names.prefix}_test{len(self.tests)}"
        self.tests += [
            f"{_INLINE} {function}({names.structure} *__in) {{",
            *(f"__typeof__(__in->{field}) {field} = __in->{field};" for field in fields),
            *(f"__pcc_i64 {name} = (__pcc_i64){value};" for name, value in values),
            f"if (!({condition})) return 0;",
            *(f"__in->{name} = {name};" for name in wanted if keep),
            "return 1; }",
        ]
        return f"{function}(&__pcc_in)"

    def _read(self, key: str, earlier: set[str]) -> list[str]:
        names, given = self.names, self._nest.inputs[key]
        kind, value = names.field_type(key), given.source.text
        if kind == "__pcc_pointer" and given.source.type != "pointer":
            value = address_of(value, self._cxx)
        stores = [f"__pcc_in.{names.fields[key]} = ({kind})({value})"]
        for number, (owner, holder) in enumerate(holders(self._nest)):
            if owner == key:
                stores.append(f"__pcc_in.__h{number} = {address_of(holder, self._cxx)}")
                stores.append(f"__pcc_in.__s{number} = sizeof({holder})")
        read = f"({', '.join(stores)}, 1)"
        if not given.source.followed:
            return [read]
        reached = where_readable(self.sets, given, earlier)
        return [self._test(c_condition(reached, self.sets.condition())), read]

    def call(self, worthwhile: str) -> str:
        """The `if` statement. `worthwhile` is a condition on the parameters, from `fits`."""
        names, inputs = self.names, self._nest.inputs
        sizes = {key for name in self._nest.parameters for key in inputs_of(self._nest, name)}
        first = [key for key in inputs if key in sizes and not inputs[key].source.followed]
        first += [key for key in inputs if inputs[key].source.followed]
        tests = [test for at, key in enumerate(first) for test in self._read(key, {*first[:at]})]
        tests.append(f"__builtin_expect({self._test(worthwhile, keep=True)}, 0)")
        tests += [test for key in inputs if key not in first for test in self._read(key, {*first})]
        results = (
            f"{inputs[array.key].source.text} = __pcc_in.{names.fields[array.key]};"
            for array in self._nest.arrays
            if array.key in inputs and names.is_held(array)
        )
        run = " && ".join([*tests, f"{names.prefix}(&__pcc_in)"])
        return f"{names.structure} __pcc_in; if ({run}) {{ {' '.join(results)} }}"
