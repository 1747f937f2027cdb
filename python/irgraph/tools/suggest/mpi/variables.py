"""A file's variables and each statement's uses of them, read from tokens."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

from irgraph.facts.library import LIBRARY
from irgraph.tools.suggest.declarations import Declaration
from irgraph.tools.suggest.document import Document
from irgraph.tools.suggest.mpi.blocks import Statement, Who
from irgraph.tools.suggest.outline import Outline

_UNTYPED = frozenset(b"const static extern register volatile std :: vector < > signed".split())
_UPDATES = frozenset(b"+= -= *= /= %= |= &= ^= <<= >>= ++ --".split())
_ZERO = re.compile(rb"\{?(0(\.0*)?[fFlLuU]*|\"\"|false|NULL|nullptr)?\}?")
_LITERAL = re.compile(rb"-?([\d.]+(e-?\d+)?[fFlLuU]*|[A-Z]+_M(AX|IN)|INFINITY|true)")
_ROLES = {name.encode(): row.roles for name, row in LIBRARY.items()} | {b"new": "s"}
# Those whose arguments, but for a block that is freed, multiply to the size.
_ALLOCATORS = {name for name, roles in _ROLES.items() if re.fullmatch("f?s+", roles)}
_NO_ACCESS = {b"sizeof", b"assert", *(name for name, roles in _ROLES.items() if "f" in roles)}
_READERS = re.compile(rb"f?printf|f?puts|fwrite|str(len|n?cmp|to.*)|ato.*|accumulate|m.._element")
_COPIERS = re.compile(rb"mem(cpy|move)|strn?(cpy|cat)|sn?printf")
_SCATTERS = (b"MPI_Scatter", b"MPI_Scatterv")
_TWO_BUFFERS = re.compile(rb"MPI_I?((all)?(reduce|gatherv?|toallv?)|scatterv?|(ex)?scan)", re.I)
_VALUE_ENDS = (b",", b";", b")", b"}")


class Access(Enum):
    READ = auto()
    WRITE = auto()
    BLANK = auto()  # given a constant that may be just a placeholder
    ALLOCATE = auto()
    PASS = auto()  # its address goes to a function
    MESSAGE = auto()  # the buffer of an MPI_Send or an MPI_Recv


@dataclass(eq=False, slots=True)
class Variable:
    """`type` is an element's. `extents` multiply to the number of elements, where that is known."""

    declaration: Declaration
    name: bytes
    type: bytes
    depth: int  # of stars and brackets
    extents: list[bytes]
    is_vector: bool
    is_parameter: bool
    is_global: bool
    is_jagged: bool
    initial: bytes = b""
    uses: "list[Use]" = field(default_factory=list)

    @property
    def words(self) -> set[bytes]:
        return {word.lower() for word in re.findall(rb"[A-Z]?[a-z]+|[A-Z]+|\d+", self.name)}

    @property
    def is_int(self) -> bool:
        return self.type == b"int" and not self.depth

    @property
    def sounds_local(self) -> bool:
        return not self.words.isdisjoint((b"local", b"loc", b"chunk"))

    def address(self, offset: bytes = b"") -> bytes:
        if offset:
            return b"&%b[%b]%b" % (self.name, offset, b"[0]" * (self.depth - 1))
        if self.is_vector:
            return self.name + b".data()"
        return self.name if self.depth else b"&" + self.name


@dataclass(eq=False, slots=True)
class Use:
    """A write is `at` the end of its value, and so after the reads in that."""

    variable: Variable
    access: Access
    at: int
    statement: Statement
    subscript: bytes = b""
    operator: bytes = b""
    value: bytes = b""
    call: tuple[bytes, int, int] = (b"", 0, 0)  # the function, its parenthesis, which argument
    who: Who = Who.ALL

    @property
    def differs(self) -> bool:
        """Whether the workers get another value from it than the root."""
        return self.statement.varies or self.who is Who.WORKERS

    @property
    def is_printed(self) -> bool:
        first = self.statement.first
        return b"print" in self.call[0].lower() or b"print" in first or first == b"cout"


def spelled(outline: Outline, start: int, end: int) -> bytes:
    """With one space wherever the source has any."""
    tokens = outline.tokens[start:end]
    ends = [each.end for each in tokens]
    pairs = zip(tokens, [-1, *ends], strict=False)
    return b"".join(b" " * (each.start != last) + each.text for each, last in pairs).strip()


def split(outline: Outline, start: int, end: int, mark: bytes = b",") -> list[range]:
    cuts = [at for at in outline.outermost(start, end) if outline.words[at] == mark]
    return [range(a + 1, b) for a, b in zip([start - 1, *cuts], [*cuts, end], strict=True)]


def arguments(outline: Outline, opener: int) -> list[bytes]:
    parts = split(outline, opener + 1, outline.past(opener) - 1)
    return [spelled(outline, part.start, part.stop) for part in parts]


def is_zero(value: bytes) -> bool:
    return bool(_ZERO.fullmatch(value.replace(b" ", b"")))


class Variables:
    def __init__(self, document: Document) -> None:
        self.document, self.outline = document, document.outline
        found = (each for same in document.declared.values() for each in same)
        self.at = {
            each.at: self._variable(each)
            for each in sorted(found, key=lambda each: each.at)
            if each.role in ("var", "arr")
        }

    def named(self, name: bytes, at: int) -> Variable | None:
        declaration = self.document.declaration(name, at)
        return self.at.get(declaration.at) if declaration else None

    def uses(self, statement: Statement) -> list[Use]:
        words, declared = self.outline.words, self.document.declared
        found: list[Use] = []
        for at in statement.head:
            if words[at] in declared and words[at - 1] not in (b".", b"->", b"::"):
                variable = self.at.get(at) or self.named(words[at], at)
                found += self._uses(variable, at, statement) if variable else ()
        return sorted(found, key=lambda use: use.at)

    def _variable(self, declaration: Declaration) -> Variable:
        outline, at = self.outline, declaration.at
        function = outline.function_at(at)
        is_parameter = bool(function and at < function.body)
        start = at - (outline.word(at - 2) == b"(" and outline.word(at + 1) == b")") * 2
        while (word := outline.word(start - 1)) not in (b"", b";", b"{", b"("):
            if word == b"," if is_parameter else word == b"}" and outline.word(start) != b",":
                break
            start = min(outline.partners.get(start - 1, start), start - 1)
        names = self.document.declared
        head: list[bytes] = []
        for each in range(start, at):
            word = outline.words[each]
            if word in (b"*", b"&", b"(") or any(d.at == each for d in names.get(word, ())):
                break
            head.append(word)
        stars = next(n for n in range(at + 1) if outline.word(at - 1 - n) != b"*")
        extents, after = [], at + 1 + (outline.words[at + 1 : at + 3] == [b")", b"["])
        while outline.word(after) == b"[":
            extents.append(spelled(outline, after + 1, outline.past(after) - 1))
            after = outline.past(after)
        vectors = head.count(b"vector")
        depth = stars + len(extents) + vectors
        if vectors and outline.word(after) == b"(":
            extents = arguments(outline, after)[:1]
        elif stars or vectors:
            extents.insert(0, b"")
        elif extents and not extents[0] and not is_parameter:
            extents[0] = b"sizeof(%b) / sizeof(%b[0])" % (declaration.name, declaration.name)
        kind = b" ".join(word for word in head if word not in _UNTYPED)
        has_pointer_cells = stars and depth > 1 and after > at + 1 and outline.word(at + 1) != b")"
        variable = Variable(
            declaration,
            declaration.name,
            kind,
            depth,
            extents,
            is_vector=bool(vectors),
            is_parameter=is_parameter,
            is_global=not function,
            is_jagged=stars + vectors > 1 or bool(has_pointer_cells),
        )
        if outline.word(after) == b"=":
            variable.initial = spelled(outline, after + 1, self._value_end(after + 1))
        return variable

    def _value_end(self, start: int) -> int:
        rest = self.outline.outermost(start, len(self.outline.words))
        return next((at for at in rest if self.outline.words[at] in _VALUE_ENDS), start)

    def _uses(self, variable: Variable, at: int, statement: Statement) -> Iterator[Use]:
        outline, is_declared = self.outline, at in self.at
        after, subscripts = at + 1 + (is_declared and outline.word(at + 1) == b")"), []
        while (
            outline.word(after) in (b"[", b".", b"->")
            and outline.word(after + 2 * (outline.word(after) != b"[")) != b"("
        ):
            if outline.words[after] == b"[":
                subscripts.append(spelled(outline, after + 1, outline.past(after) - 1))
            after = outline.past(after) + (outline.words[after] != b"[")
        before, following = outline.word(at - 1), outline.word(after)
        is_unary = (
            not re.search(rb"[\w)\]]$", outline.word(at - 2))
            or outline.words[at - 2] == b"return"
            or at - 1 == statement.start
        )
        taken = len(subscripts) + (before == b"*" and is_unary) + (outline.word(at + 1) == b"->")
        is_pointer = variable.depth > (0 if is_declared else taken)
        subscript = b"" if is_declared else b", ".join(subscripts)
        method = outline.word(after + 1) if following == b"." else b""
        earlier = outline.words[statement.start : at]
        is_tested = before == b"!" or following in (b"==", b"!=")

        def use(access: Access, where: int = at, value: bytes = b"") -> Use:
            operator = before if before in (b"++", b"--") else following
            return Use(variable, access, where, statement, subscript, operator, value)

        if following == b"=" or (is_declared and following in (b"(", b"{") and not is_pointer):
            end = self._value_end(after + 1)
            value = spelled(outline, after + 1, end)
            for access in self._assigned(variable, after + 1, end, is_pointer, is_declared):
                yield use(access, end, value)
        elif is_declared:
            if variable.is_vector and following == b"(":
                is_filled = not all(map(is_zero, arguments(outline, after)[1:]))
                yield use(Access.WRITE if is_filled else Access.BLANK, after)
        elif following in _UPDATES or before in (b"++", b"--"):
            end = after if following in (b"++", b"--") else self._value_end(after)
            yield from (use(Access.READ), use(Access.WRITE, end, spelled(outline, after + 1, end)))
        elif before == b">>" and b"cin" in earlier:
            yield use(Access.WRITE)
        elif method in (b"resize", b"assign"):
            variable.extents[:1] = arguments(outline, after + 2)[:1]
            yield use(Access.ALLOCATE)
        elif method.endswith(b"_back"):
            yield use(Access.WRITE)
        elif method != b"size" and not (is_pointer and (is_tested or b"delete" in earlier)):
            found = use(Access.READ)
            found.call = name, _, position = self._call_around(at, statement)
            has_address = before == b"&" and (is_unary or outline.word(at - 2) == b")")
            is_measured = b"sizeof" in (name, before, outline.word(at - 2))
            if is_measured or (name in _NO_ACCESS and is_pointer):
                return
            if name and (is_pointer or has_address):
                found.access = _through_pointer(name, position)
                found.who = Who.ROOT if name in _SCATTERS and not position else Who.ALL
            elif has_address:
                found.access = Access.PASS
            yield found

    def _assigned(
        self, variable: Variable, start: int, end: int, is_pointer: bool, is_declared: bool
    ) -> list[Access]:
        outline = self.outline
        value = spelled(outline, start, end)
        allocator = next((at for at in range(start, end) if outline.words[at] in _ALLOCATORS), 0)
        if is_pointer and allocator:
            opener = next((at for at in range(allocator, end) if outline.words[at] in b"(["), end)
            parts = split(outline, opener + 1, outline.past(opener) - 1)
            factors = [
                spelled(outline, each.start, each.stop)
                for part in parts[_ROLES[outline.words[allocator]].count("f") :]
                for each in split(outline, part.start, part.stop, b"*")
                if b"sizeof" not in (outline.word(each.start), outline.word(each.start - 2))
            ]
            if variable.extents[:1] == [b""] or len(variable.extents) == 1:
                variable.extents[0] = b" * ".join(factors) or b"1"
            return [Access.ALLOCATE, *[Access.BLANK] * (outline.words[allocator] == b"calloc")]
        if is_pointer and value in (b"NULL", b"nullptr", b"0"):
            return []
        last = value.rpartition(b"=")[2].strip() if b"==" not in value else value
        is_literal = is_declared and not variable.depth and _LITERAL.fullmatch(value)
        return [Access.BLANK if is_zero(last) or is_literal else Access.WRITE]

    def _call_around(self, at: int, statement: Statement) -> tuple[bytes, int, int]:
        outline, position = self.outline, 0
        while (at := at - 1) > statement.head.start:
            before, word = outline.words[at - 1], outline.words[at]
            if word == b"(" and re.match(rb"\w", before) and before != b"return":
                return before, at, position
            position += word == b","
            at = min(outline.partners.get(at, at), at)
        return b"", 0, 0


def _through_pointer(function: bytes, position: int) -> Access:
    if function in (b"MPI_Send", b"MPI_Recv"):
        return Access.MESSAGE
    if function == b"memset":
        return Access.BLANK
    is_sent = _TWO_BUFFERS.fullmatch(function) or re.match(rb"MPI_\w?send|MPI_Sendrecv$", function)
    copies = _COPIERS.fullmatch(function)
    if _READERS.fullmatch(function) or (not position if is_sent else position and copies):
        return Access.READ
    return Access.WRITE if copies or b"scanf" in function else Access.PASS
