"""Which ranks set and which read each variable, in the order of a function's statements."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from irgraph.tools.suggest.document import Document
from irgraph.tools.suggest.mpi.blocks import Block, Statement, Who, body
from irgraph.tools.suggest.mpi.variables import (
    Access,
    Use,
    Variable,
    Variables,
    arguments,
    is_zero,
    spelled,
)
from irgraph.tools.suggest.outline import Function

NAME = re.compile(rb"(?<![\w.])[A-Za-z_]\w*")
_RANK_NAME = re.compile(
    rb"(?!n(um)?_?ranks|.*ranks$).*rank.*|(my|proc\w*|task|node|mpi|world|[pt])?_?id|me|iam|myproc|mype"
    rb"|mynode|my_?(num|pe)|iproc|node|self",
    re.I,
)
_SIZE_NAME = re.compile(
    rb".*(size|sz|procs|processes|processors|tasks|ranks|nodes|pes)|n(um)?_?(p|proc)|p|world|\w*proc_?(count|num)",
    re.I,
)
_RANK_PARAMETER = re.compile(rb"(my_?)?rank")
# Each matches the two tokens before a variable, an @ for it, and the two after.
_RANK_USE = re.compile(rb"@ [=!]= (0|[A-Z_]+|root|master)$| 0 [=!]= @|^0 [=!]= @|\( ! @|@ > 0")
_SIZE_USE = re.compile(rb"(/|%|\+=) @|\w <=? @ ;")
_QUERIES = {b"MPI_Comm_rank": (_RANK_NAME, _RANK_USE), b"MPI_Comm_size": (_SIZE_NAME, _SIZE_USE)}
RANK, SIZE = _QUERIES
_PLAIN_WORDS = {b"world", b"comm", b"my"}
_OTHERS = {Who.ROOT: Who.WORKERS, Who.WORKERS: Who.ROOT, Who.ALL: None}


class Flow:
    """One function. Its uses include what the functions that it calls do on its behalf."""

    def __init__(self, program: "Program", function: Function) -> None:
        self.program, self.function, self.outline = program, function, program.outline
        self.body = body(self.outline, function.body)
        self.statements = list(self.body.walk())
        self.own = {each: program.variables.uses(each) for each in self.statements}
        self.uses: dict[Variable, list[Use]] = defaultdict(list)
        self.shares: set[Variable] = set()  # computed from the number of ranks
        self.lengths: dict[tuple[Variable, Who], bytes] = {}
        self.estimates: dict[bytes, float] = {}
        self.root = b"0"
        self.is_traced = False
        for uses in self.own.values():
            for use in uses:
                use.variable.uses.append(use)

    def text(self, tokens: range) -> bytes:
        return spelled(self.outline, tokens.start, tokens.stop)

    def named(self, expression: bytes, at: int) -> list[Variable]:
        found = (self.program.variables.named(name, at) for name in NAME.findall(expression))
        return [each for each in found if each]

    def visible(self, at: int) -> list[Variable]:
        variables = self.program.variables.at.values()
        alive = (each for each in variables if each.declaration.at < at < each.declaration.end)
        return list({each.name: each for each in alive}.values())

    def holder(self, query: bytes, at: int) -> bytes:
        """The name of the variable with the rank or the size."""
        roles = self.program.roles
        held = (each for each in roles if roles[each] == query)
        return next((each.name for each in held if each in self.named(each.name, at)), b"")

    def select(self, variable: Variable, who: Who, *accesses: Access) -> list[Use]:
        uses = self.uses.get(variable, ())
        barred = _OTHERS[who]
        return [use for use in uses if use.access in accesses and use.who is not barred]

    def reads(self, variable: Variable, who: Who = Who.ALL) -> list[Use]:
        return self.select(variable, who, Access.READ)

    def writes(self, variable: Variable, who: Who = Who.ALL) -> list[Use]:
        return self.select(variable, who, Access.WRITE)

    def is_given(self, variable: Variable) -> bool:
        """Whether it may have a value when the function starts."""
        if variable.is_global and self.function.name == b"main":
            return bool(variable.initial) and not is_zero(variable.initial)
        return variable.is_parameter or variable.is_global

    def block_at(self, at: int) -> Block:
        blocks = (block for each in reversed(self.statements) for block in each.blocks)
        inner = (
            each for each in blocks if each.holds(at) and (each.is_braced or not each.statements)
        )
        return max(inner, key=lambda each: each.start, default=self.body)

    def parameters(self) -> list[Variable]:
        variables, head = self.program.variables.at, range(self.function.start, self.function.body)
        return [variables[at] for at in head if at in variables]

    def trace(self) -> None:
        if self.is_traced:
            return
        self.is_traced = True
        roles = self.program.roles
        varying = {each for each in self.parameters() if each.depth or each.sounds_local}
        for statement in self.statements:
            is_guard, owner = self._divide(statement), statement.block.owner
            statement.varies = bool(owner and owner.varies)
            uses = [*self._through_calls(statement), *self._resolved(statement)]
            self.own[statement] = uses
            read: set[Variable] = set()
            for use in uses:
                variable, use.who = use.variable, use.who & statement.block.who or use.who
                if use.access is Access.READ:
                    read.add(variable)
                    if variable not in roles and self._is_unset(variable):
                        varying.add(variable)
                    statement.varies |= variable in varying or (
                        roles.get(variable) == RANK and not is_guard
                    )
                elif not variable.depth and variable not in read:
                    varying.discard(variable)
                self.uses[variable].append(use)
            written = {use.variable for use in uses if use.access is Access.WRITE}
            varying |= written if statement.varies else set()
            if not statement.keyword and (read & self.shares or SIZE in map(roles.get, read)):
                self.shares |= {each for each in written if not each.depth}

    def _is_unset(self, variable: Variable) -> bool:
        """A missing call will then set it, most likely to each rank's own value."""
        sets = (Access.WRITE,) if variable.depth else (Access.WRITE, Access.BLANK)
        is_set = any(use.access in sets for use in self.uses.get(variable, ()))
        return not is_set and not self.is_given(variable)

    def _divide(self, statement: Statement) -> bool:
        """Tells the statement's blocks who runs them. True if it sets the root apart."""
        sides = [Who.ALL, Who.ALL]
        condition = self.text(statement.head) if statement.keyword == b"if" else b""
        if condition and b"||" not in condition and (rank := self.holder(RANK, statement.start)):
            parts = re.sub(rb"[()\s]", b"", condition).split(b"&&")
            for part in parts:
                part = re.sub(rb"^(\w+)([=!]=)%b$" % rank, rb"%b\2\1" % rank, part)
                part = {b"!" + rank: rank + b"==0", rank: rank + b"!=0"}.get(part, part)
                found = re.fullmatch(rank + rb"(==|!=|>|>=)(\w+)", part)
                if found and self._is_root(found[2], statement.start):
                    self.root, side = found[2], Who.ROOT if found[1] == b"==" else Who.WORKERS
                    sides = [side, ~side if len(parts) == 1 else Who.ALL]
                elif found and found[1] != b"!=" and found[2].isdigit():
                    sides[0] = Who.WORKERS
        for block, side in zip(statement.blocks, sides, strict=False):
            block.who = statement.block.who & side or statement.block.who
        return sides[0] is not Who.ALL

    def _is_root(self, name: bytes, at: int) -> bool:
        is_zero_macro = re.search(rb"define\s+%b\s+0\s" % name, self.program.document.text)
        named = self.named(name, at)
        fixed = (it for it in named if all(use.access is not Access.WRITE for use in it.uses))
        is_named = re.fullmatch(rb"(?i)0|\w*(root|master)\w*", name)
        return bool(is_named or is_zero_macro or any(each.initial == b"0" for each in fixed))

    def _through_calls(self, statement: Statement) -> Iterator[Use]:
        """What the functions that it calls do to global variables."""
        for at in statement.head:
            callee = self.program.flows.get(self.outline.words[at])
            if callee and callee is not self and self.outline.word(at + 1) == b"(":
                callee.trace()
                for variable in [each for each in callee.uses if each.is_global]:
                    for access, who in callee.effects(variable):
                        yield Use(variable, access, at, statement, who=who)

    def _resolved(self, statement: Statement) -> Iterator[Use]:
        """Its own uses, with reads and writes in the place of addresses passed."""
        for use in self.own[statement]:
            variable, (name, opener, _) = use.variable, use.call
            callee, parameter = self.program.flows.get(name), self.program.parameter_for(use)
            is_reference = parameter and self.outline.word(parameter.declaration.at - 1) == b"&"
            if use.access is not Access.PASS and not is_reference:
                may_choose = use.access is Access.BLANK and statement.varies and not variable.depth
                is_choice = may_choose and use.value != variable.initial
                yield replace(use, access=Access.WRITE) if is_choice else use
                continue
            effects = callee.effects(parameter) if callee and parameter else []
            if not effects and callee is not self:
                is_read = bool(self.writes(variable)) or b"sort" in name
                if name.startswith(b"MPI_"):
                    is_read = b"MPI_IN_PLACE" in self.text(statement.head)
                    statement.varies |= b"catter" in name
                effects = [(Access.READ, Who.ALL), (Access.WRITE, Who.ALL)][not is_read :]
            end = max(self.outline.past(opener) - 1, use.at)
            for access, who in effects:
                at = use.at if access is Access.READ else end
                yield replace(use, access=access, who=who, at=at)

    def effects(self, variable: Variable) -> list[tuple[Access, Who]]:
        """What a call does to a global variable, or through a parameter."""
        found: dict[Access, Who] = {}
        for use in self.select(variable, Who.ALL, Access.READ, Access.WRITE, Access.BLANK):
            if use.access is not Access.READ or not found.keys() - {Access.READ}:
                found[use.access] = found.get(use.access, use.who) | use.who
        if self.is_result(variable) and Access.WRITE in found:
            found[Access.WRITE] = Who.ALL  # the broadcast belongs in this function
        return list(found.items())

    def is_result(self, variable: Variable) -> bool:
        """Whether it is a parameter that points to one value."""
        uses = self.uses.get(variable, ())
        is_single = not any(use.subscript or use.call[0] in self.program.flows for use in uses)
        return (
            variable.is_parameter and variable.depth == 1 and is_single and variable.type != b"char"
        )


class Program:
    """`roles` has the variables that hold the rank or the size, by the call that gives it."""

    def __init__(self, document: Document) -> None:
        self.document, self.outline = document, document.outline
        self.lines = document.text.splitlines()
        self.variables = Variables(document)
        self.flows = {each.name: Flow(self, each) for each in self.outline.functions}
        self.roles: dict[Variable, bytes] = {}
        self.unasked: dict[Variable, float] = {}  # those that no call sets yet, with a score
        self._find_roles()
        for flow in self.flows.values():
            flow.trace()

    def flow_at(self, at: int) -> Flow | None:
        return next((each for each in self.flows.values() if each.body.holds(at)), None)

    def parameter_for(self, use: Use) -> Variable | None:
        """The one that the use is passed to, if the file defines the callee."""
        name, _, position = use.call
        parameters = self.flows[name].parameters() if name in self.flows else []
        return parameters[position] if position < len(parameters) else None

    def home_of(self, variable: Variable) -> Flow | None:
        """The function that declares it, or `main` for a global."""
        at = variable.declaration.at
        return self.flows.get(b"main") if variable.is_global else self.flow_at(at)

    def calls(self, block: Block, *names: bytes) -> dict[int, list[bytes]]:
        """The arguments of those that are written already, by the token of their name."""
        words = self.outline.words
        span = range(block.start, block.end) if self.document.names.intersection(names) else ()
        return {at: arguments(self.outline, at + 1) for at in span if words[at] in names}

    def _find_roles(self) -> None:
        scopes: dict[Flow | None, list[Variable]] = defaultdict(list)
        for variable in self.variables.at.values():
            for use in variable.uses:
                if use.call[0] in _QUERIES and use.call[2]:
                    self.roles[variable] = use.call[0]
            flow = self.home_of(variable)
            if variable.is_int and not variable.is_parameter and (flow or variable.uses):
                scopes[flow].append(variable)
        for flow, variables in scopes.items():
            least = 1 if flow is None or flow.function.name == b"main" else 3
            ranked = [(self._evidence(*pair), *pair) for pair in product(variables, _QUERIES)]
            for evidence, variable, query in sorted(ranked, key=lambda each: -each[0]):
                is_open = variable not in self.roles and query not in map(self.roles.get, variables)
                if evidence >= least and is_open:
                    self.roles[variable] = query
                    self.unasked[variable] = min(0.5 + evidence / 10, 0.97)
        self._pass_roles(list(self.roles))

    def _evidence(self, variable: Variable, query: bytes) -> float:
        if any(use.access not in (Access.READ, Access.BLANK) for use in variable.uses):
            return 0
        name, usage = _QUERIES[query]
        words = self.outline.words
        reads = [use.at for use in variable.uses if use.access is Access.READ]
        around = [b" ".join([*words[at - 2 : at], b"@", *words[at + 1 : at + 3]]) for at in reads]
        is_named, is_used = bool(name.fullmatch(variable.name)), any(map(usage.search, around))
        if variable.initial or len(reads) < len(variable.uses):
            return (1 + is_used) * (is_named and variable.initial in (b"", b"0", b"1", b"-1"))
        is_plain = variable.name.lower() in (b"rank", b"size") or variable.words & _PLAIN_WORDS
        is_early = bool(reads) and reads[0] < self._first_loop_end(reads[0])
        return (
            is_named * (2 + bool(is_plain) / 2) + is_used * 1.5 + bool(reads) * 0.5 + is_early * 0.5
        )

    def _first_loop_end(self, at: int) -> int:
        """A result is read after the work, and the rank and the size before its end."""
        flow = self.flow_at(at)
        return next((it.end for it in flow.statements if it.keyword == b"for"), 0) if flow else 0

    def _pass_roles(self, waiting: list[Variable]) -> None:
        for variable in waiting:
            for use in variable.uses:
                (_, opener, position), parameter = use.call, self.parameter_for(use)
                given = arguments(self.outline, opener)[position:][:1] if parameter else []
                if parameter and parameter not in self.roles and given == [variable.name]:
                    self.roles[parameter] = self.roles[variable]
                    waiting.append(parameter)
        for each in self.variables.at.values():
            if each.is_parameter and each.type == b"int" and _RANK_PARAMETER.fullmatch(each.name):
                self.roles.setdefault(each, RANK)
