"""From a nest's tree to its statements, their domains and their accesses."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import NamedTuple

from irgraph.facts.library import LIBRARY
from irgraph.legality.nests.affine import AffineReader, bits
from irgraph.legality.nests.model import Access, Array, Input, Level, Nest, Place, Statement
from irgraph.legality.nests.polynomials import Polynomial, counter_name
from irgraph.legality.nests.scopes import group
from irgraph.legality.nests.subscripts import split_subscripts
from irgraph.legality.nests.syntax import (
    Assign,
    Declare,
    Element,
    Expression,
    For,
    If,
    Node,
    Operation,
    Tree,
    UnsupportedNestError,
    Variable,
    assigned,
    descendants,
    expressions,
    has_loop,
    may_raise_flags,
    parts,
)

MOST_STATEMENTS = 24
MOST_ACCESSES = 160
MOST_LEVELS = 5

# Library functions, with the value that each may give `errno`. A nest may reorder calls only if
# they all give the same one.
_ERRNO = {
    name: "" if row.errno == "Keeps" else row.errno
    for name, row in LIBRARY.items()
    if "InNests" in row.flags and row.errno != "Any"
}
_CYCLES = {"/": 6, "%": 6, "call": 12, "cast": 0, "rounded": 0}


class _Use(NamedTuple):
    location: Expression
    writes: bool
    when: str
    certain: bool


class _Draft(NamedTuple):
    levels: tuple[Level, ...]
    path: tuple[int, ...]
    domain: str
    nodes: tuple[Node, ...]
    uses: list[_Use]


def extract(tree: Tree, nodes: tuple[Node, ...]) -> Nest:
    """`nodes` are the tree's, with their scopes narrowed. Raises UnsupportedNestError."""
    _check_calls(nodes)
    return _Extractor(tree, nodes).nest()


def _check_calls(nodes: tuple[Node, ...]) -> None:
    errors = set()
    for part in expressions(nodes):
        if not isinstance(part, Operation):
            continue
        name = part.callee if part.callee in _ERRNO else part.callee.removesuffix("f")
        if part.operator == "call" and name not in _ERRNO:
            raise UnsupportedNestError(f"it calls {part.callee}")
        errors.add(_ERRNO.get(name, ""))
        # A function evaluates each argument once; its expression may do so twice, or never.
        if part.operator == "rounded" and any(map(_may_set_errno, parts(part))):
            raise UnsupportedNestError("a library call is hidden in another call")
    if len(errors - {""}) > 1:
        raise UnsupportedNestError("its calls set errno to different values")


def _may_set_errno(part: Expression) -> bool:
    return isinstance(part, Operation) and bool(_ERRNO.get(part.callee.removesuffix("f")))


class _Extractor:
    def __init__(self, tree: Tree, nodes: tuple[Node, ...]) -> None:
        self._tree = tree
        self._declared = {node.variable for node in descendants(nodes) if isinstance(node, Declare)}
        self._changing = {*assigned(nodes), *self._declared}
        self._affine = AffineReader(self._changing, signed_wraps=tree.signed_wraps)
        self._drafts: list[_Draft] = []
        self._scopes: dict[Expression, int] = {}
        self._subscripts: dict[Element, list[Polynomial]] = {}
        self._inputs: dict[str, Input] = {}
        self._positions = count()
        self._certain = True
        self._uses: list[_Use] = []
        self._body(nodes, (), ())

    def nest(self) -> Nest:
        uses = [use for draft in self._drafts for use in draft.uses]
        if not uses or len(self._drafts) > MOST_STATEMENTS or len(set(uses)) > MOST_ACCESSES:
            raise UnsupportedNestError("it is empty or too large")
        arrays, places = self._arrays(uses)
        statements = tuple(
            Statement(
                number,
                draft.levels,
                draft.path,
                draft.domain,
                draft.nodes,
                tuple(
                    Access(places[use.location], use.writes, use.when, use.certain)
                    for use in dict.fromkeys(draft.uses)
                ),
                _cycles(draft),
            )
            for number, draft in enumerate(self._drafts)
        )
        nodes = descendants(node for each in statements for node in each.nodes)
        starts = (node.position for node in nodes if isinstance(node, Assign | If))
        return Nest(
            statements,
            tuple(arrays),
            places,
            {name: expression for expression, name in self._affine.parameters.items()},
            self._inputs,
            tuple(self._affine.obligations),
            self._tree.lines | {(each.file, each.line) for each in starts},
            self._tree.vector_bytes,
        )

    @contextmanager
    def _within(self, formula: str | None, deeper: int = 0) -> Iterator[None]:
        """With no formula, what is read meanwhile may or may not happen."""
        affine = self._affine
        saved = affine.depth, affine.where, self._certain
        affine.depth += deeper
        if formula:
            affine.where = f"{affine.where} and ({formula})"
        self._certain &= formula is not None
        yield
        affine.depth, affine.where, self._certain = saved

    def _body(
        self, nodes: tuple[Node, ...], levels: tuple[Level, ...], path: tuple[int, ...]
    ) -> None:
        groups = group(nodes)
        for together in groups:
            here = (*path, next(self._positions))
            match together:
                case (For() as loop,):
                    self._loop(loop, levels, here)
                case (If(condition, then, otherwise),) if has_loop(together) or self._skips(nodes):
                    self._read(condition)
                    for branch, holds in ((then, True), (otherwise, False)):
                        with self._within(self._affine.formula(condition, holds=holds)):
                            self._body(branch, levels, path)
                case _:
                    others = (node for each in groups if each is not together for node in each)
                    self._statement(self._without_lasting(together, others, levels), levels, here)

    def _skips(self, body: tuple[Node, ...]) -> bool:
        """Whether it only leaves some iterations out, such as the diagonal. So can loop bounds."""
        match body:
            case (If(condition, then, otherwise),) if not (then and otherwise):
                return self._affine.implied(condition, holds=True) is not None
        return False

    def _loop(self, loop: For, levels: tuple[Level, ...], path: tuple[int, ...]) -> None:
        if len(levels) == MOST_LEVELS:
            raise UnsupportedNestError("it is too deep")
        self._read(loop.start)
        level, tested, inside = count_loop(loop, self._affine)
        with self._within(tested, deeper=1):
            self._read(loop.condition)
        with self._within(inside, deeper=1):
            self._body(loop.body, (*levels, level), path)

    def _without_lasting(
        self, together: tuple[Node, ...], others: Iterable[Node], levels: tuple[Level, ...]
    ) -> tuple[Node, ...]:
        """Takes out the declarations of variables that other statements use too."""
        declared = {node.variable for node in together if isinstance(node, Declare)}
        lasting = declared.intersection(expressions(others)) if declared else set()
        self._scopes |= dict.fromkeys(lasting, len(levels))
        return tuple(
            node
            for node in together
            if not (isinstance(node, Declare) and node.variable in lasting)
        )

    def _statement(
        self, nodes: tuple[Node, ...], levels: tuple[Level, ...], path: tuple[int, ...]
    ) -> None:
        self._uses = []
        self._run(nodes)
        own = {node.variable for node in descendants(nodes) if isinstance(node, Declare)}
        uses = [use for use in self._uses if use.location not in own]
        if any(use.writes for use in uses):
            self._drafts.append(_Draft(levels, path, self._affine.where, nodes, uses))
        elif any(map(may_raise_flags, expressions(nodes))):
            raise UnsupportedNestError("a statement does nothing but set errno or raise flags")

    def _run(self, nodes: tuple[Node, ...]) -> None:
        for node in nodes:
            if isinstance(node, Assign):
                self._read(node.value)
                if node.operator != "=":
                    self._read(node.target)
                self._touch(node.target, writes=True)
            elif isinstance(node, If):
                self._read(node.condition)
                for branch, holds in ((node.then, True), (node.otherwise, False)):
                    with self._within(self._affine.implied(node.condition, holds=holds)):
                        self._run(branch)

    def _read(self, expression: Expression) -> None:
        match expression:
            case Operation(_, "?:" | "&&" | "||" as operator, (condition, *arms)):
                self._read(condition)
                for arm, holds in zip(arms, (operator != "||", False), strict=False):
                    with self._within(self._affine.implied(condition, holds=holds)):
                        self._read(arm)
            case Operation(_, _, operands):
                for operand in operands:
                    self._read(operand)
            case Variable() | Element():
                self._touch(expression, writes=False)

    def _touch(self, location: Expression, *, writes: bool) -> None:
        if isinstance(location, Element):
            self._need(location.array)
            for part in (*location.indices, *location.strides):
                self._read(part)
            # An address wraps as a subscript of 64 bits does.
            affine = self._affine
            self._subscripts[location] = [
                affine.congruent(index) if bits(index.type) == 64 else affine.value(index)
                for index in location.indices
            ]
        elif isinstance(location, Variable) and location not in self._declared:
            self._need(location.key)
        if isinstance(location, Element) or location in self._changing:
            self._uses.append(_Use(location, writes, self._affine.where, self._certain))

    def _need(self, key: str) -> None:
        if key in self._inputs:
            return
        source = self._tree.sources[key]
        found = Input(source, self._affine.depth, self._affine.where)
        if source.followed and not self._certain:
            pointers = set(source.followed)
            same = [each for each in self._inputs.values() if pointers <= {*each.source.followed}]
            if not same:
                raise UnsupportedNestError("a pointer is followed only under a condition")
            found = same[0]._replace(source=source)
        self._inputs[key] = found

    def _arrays(self, uses: Sequence[_Use]) -> tuple[list[Array], dict[Expression, Place]]:
        sharing: dict[str, dict[Expression, None]] = {}
        for use in uses:
            sharing.setdefault(_key(use.location), {})[use.location] = None
        written = {_key(use.location) for use in uses if use.writes}
        arrays: list[Array] = []
        places: dict[Expression, Place] = {}
        for key, locations in sharing.items():
            elements = [each for each in locations if isinstance(each, Element)]
            strides, indices = self._dimensions(elements) if elements else ([], [[]])
            for location, each in zip(locations, indices, strict=True):
                places[location] = Place(len(arrays), tuple(each))
            widest = max((each.type for each in locations), key=bits)
            table = any(each.table for each in elements)
            scope = self._scopes.get(next(iter(locations)))
            arrays.append(Array(key, widest, tuple(strides), table, key in written, scope))
        return arrays, places

    def _dimensions(
        self, elements: Sequence[Element]
    ) -> tuple[list[Polynomial], list[list[Polynomial]]]:
        if len({(each.strides, each.table) for each in elements}) > 1:
            raise UnsupportedNestError("an array is used with two shapes")
        strides: list[Polynomial] = []
        indices: list[list[Polynomial]] = [[] for _ in elements]
        for dimension, stride in enumerate(elements[0].strides):
            lengths, found = split_subscripts([self._subscripts[e][dimension] for e in elements])
            if elements[0].table and dimension == 0 and len(lengths) > 1:
                raise UnsupportedNestError("a table's rows are picked with gaps")
            strides += [length * self._affine.value(stride) for length in lengths]
            for own, more in zip(indices, found, strict=True):
                own += more
        return strides, indices


def _key(location: Expression) -> str:
    assert isinstance(location, Element | Variable)
    return location.array if isinstance(location, Element) else location.key


def _cycles(draft: _Draft) -> int:
    in_subscripts = {
        part
        for use in draft.uses
        if isinstance(use.location, Element)
        for part in parts(use.location)
    }
    operations = {each for each in expressions(draft.nodes) if isinstance(each, Operation)}
    return 1 + sum(_CYCLES.get(each.operator, 1) for each in operations - in_subscripts)


def count_loop(loop: For, affine: AffineReader) -> tuple[Level, str, str]:
    """The loop, and formulas for where its condition is tested and where its body runs."""
    name = counter_name(affine.depth)
    counter, start = Polynomial.of(name), affine.linear(loop.start)
    reached = f"{(counter - start) * loop.step} >= 0"
    if abs(loop.step) > 1:
        reached += f" and ({counter - start}) mod {abs(loop.step)} = 0"

    # The condition says where it is tested, and only there need its values fit their types.
    outside = affine.depth, affine.where
    earlier = dict(affine.obligations)
    margins = _margins(loop, loop.condition, affine, name)
    affine.obligations = earlier
    inside = " and ".join([reached, *(f"{each} >= 0" for each in margins)])
    before = (each - each.coefficient(name) * loop.step for each in margins)
    went_on = " and ".join(f"{each} >= 0" for each in before)
    tested = f"{reached} and ({counter} = {start} or ({went_on}))"
    affine.depth, affine.where = outside[0] + 1, f"{outside[1]} and {tested}"
    _margins(loop, loop.condition, affine, name)
    if affine.wraps(loop.counter.type):
        affine.where = f"{outside[1]} and {inside}"
        affine.must_fit(counter + loop.step, loop.counter.type)
    affine.depth, affine.where = outside

    ends = [each for each in margins if each.coefficient(name)]
    if not ends:
        raise UnsupportedNestError("a loop's condition does not bound its counter")
    rest = ends[0] - ends[0].coefficient(name) * counter
    low, high = (start, rest) if loop.step > 0 else (rest * -1, start)
    return Level(loop.begin, loop.step, low, high), tested, inside


def _margins(loop: For, condition: Expression, affine: AffineReader, name: str) -> list[Polynomial]:
    """The loop goes on while none of these is negative, and none of them grows."""
    match condition:
        case Operation(_, "&&", sides):
            return [each for side in sides for each in _margins(loop, side, affine, name)]
        case Operation(_, "<" | "<=" | ">" | ">=" | "!=" as operator, (left, right)):
            gap = affine.linear(right) - affine.linear(left)
        case _:
            raise UnsupportedNestError("a loop's condition is not a comparison")
    change = (gap.coefficient(name).constant or 0) * loop.step
    if operator[0] == ">" or (operator == "!=" and change > 0):
        gap, change = gap * -1, -change
    if operator == "!=":
        affine.forbid(f"{gap} < 0")
    if change > 0 or (operator == "!=" and change != -1):
        raise UnsupportedNestError("a loop may step past its bound")
    return [gap if operator in ("<=", ">=") else gap - 1]
