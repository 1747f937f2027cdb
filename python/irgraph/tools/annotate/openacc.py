"""A plan's words in OpenACC, with the data and the functions that a device would need."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations

import islpy as isl

from irgraph.emit.offload.sections import Transfer, condition, transfer
from irgraph.facts.sites import plain_symbol
from irgraph.legality.nests.extraction import extract
from irgraph.legality.nests.model import Nest
from irgraph.legality.nests.scopes import narrow_scopes
from irgraph.legality.nests.sets import Sets
from irgraph.legality.nests.syntax import UnsupportedNestError, Variable, read_trees
from irgraph.legality.offload.footprints import find_footprints
from irgraph.plan.plans import Threads
from irgraph.tools.annotate import Refusal
from irgraph.tools.annotate.code import may_alias
from irgraph.tools.annotate.counting import may_overflow_count
from irgraph.tools.annotate.directive import Directive, joined
from irgraph.tools.annotate.guard import guard_tests
from irgraph.tools.annotate.sharing import PRIVATE, Clause
from irgraph.tools.annotate.source import Counted
from irgraph.tools.annotate.subject import Subject
from irgraph.tools.annotate.tokens import decoded, encoded, is_name, scan

ROUTINE = "acc routine seq"

_DIRECTIONS = {"to": "copyin({})", "from": "copyout({})", "tofrom": "copy({})"}


def openacc_words(
    subject: Subject, plan: Threads, clauses: Sequence[Clause]
) -> tuple[list[str], list[str]]:
    """The words, and the tests of the guard."""
    types = {name: each.type for name, each in subject.source.variables.items()}
    if not isinstance(subject.header, Counted) or subject.header.comparison == "!=":
        raise Refusal("OpenACC needs a counter that is compared with `<`, `<=`, `>` or `>=`")
    if subject.source.in_object:
        raise Refusal("a device would need a copy of the object or closure that it belongs to")
    for form, name in clauses:
        is_scalar = name in types and types[name].is_scalar
        if form != PRIVATE and not (form.startswith("reduction") and is_scalar):
            raise Refusal(f"an OpenACC loop has nothing like `{form.format(name)}`")
    own = {subject.header.counter, *(name for _, name in clauses)}
    named = {decoded(each.name) for each in subject.site.instances[0].captured} - own
    if not named <= types.keys():
        raise Refusal(f"no data clause can name `{min(named - types.keys())}`")
    _check_implicit_copies(subject, named)
    data, tests = _data(subject, sorted(it for it in named if not types[it].is_number))
    collapses = plan.collapsed and not may_overflow_count(subject, plan.collapsed)
    collapse = ["collapse(2)"] if collapses else []
    words = ["acc parallel loop", *collapse, *joined([*clauses, *data])]
    apart = {section.partition("[")[0] for _, section in data}
    tests = [*guard_tests([subject], forced=plan.forced, apart=apart), *tests]
    return words, _without_weaker(tests)


def routines(subject: Subject, text: str) -> Iterator[Directive]:
    """One for each function that the loop calls and that lacks it."""
    header = subject.header
    assert isinstance(header, Counted)
    calls = [*header.start_reads.calls, *header.test_reads.calls]
    callees = {**subject.callees, **subject.program.reached_from_header(calls)}
    if any(each.asserts for each in (subject.body, *callees.values())):
        raise Refusal("a device cannot run `assert`")
    for symbol, code in callees.items():
        name = _spelled(subject, symbol)
        for other in code.globals:
            raise Refusal(f"a device would need `{_spelled(subject, other)}` in `{name}`")
        offset, before = _declaration(text, name)
        if "routine" not in before:
            yield Directive(offset, (ROUTINE,))


def is_routine(text: str, function: str) -> bool:
    try:
        return "routine" in _declaration(text, decoded(function))[1]
    except Refusal:
        return False


def _without_weaker(tests: Sequence[str]) -> list[str]:
    """Drop `n >= 1` after `n >= 500`, and `n <= 99` after `n <= 9`."""
    kept, limits = [], dict[tuple[str, str], int]()
    for test in dict.fromkeys(tests):
        if simple := re.fullmatch(r"(\w+) ([<>])= (-?\d+)", test):
            key, limit = (simple[1], simple[2]), int(simple[3]) * (1 if simple[2] == ">" else -1)
            if key in limits and limits[key] >= limit:
                continue
            limits[key] = limit
        kept.append(test)
    return kept


def _declaration(text: str, name: str) -> tuple[int, str]:
    """Where the first one at file scope starts, and the pragma in front of it."""
    blanked = re.sub("^\xef\xbb\xbf", "   ", text)
    words, depth, first = list(scan(blanked)), 0, 0
    for place, word in enumerate(words[:-1]):
        depth += (word[0] in ("(", "{")) - (word[0] in (")", "}"))
        if depth == 0 and word[0] == name and words[place + 1][0] == "(":
            head = [each[0] for each in words[first:place]]
            if "template" in head or not head:
                break
            before = words[first - 1][0] if first and words[first - 1][0][0] == "#" else ""
            return words[first].start(), head[2] if head[0] == "_Pragma" else before
        if depth == 0 and (word[0] in (";", "}") or word[0].startswith("#")):
            first = place + 1
    raise Refusal(f"it calls `{name}`, which is no plain function of this file")


def _check_implicit_copies(subject: Subject, names: Collection[str]) -> None:
    """Scalars are copied even where the guard fails, and nothing copies what a pointer reaches."""
    variables = subject.source.variables
    for name in sorted(names) if subject.verdict.status != "proved" else ():
        kind = variables[name].type
        if kind.is_scalar and variables[name].escapes and may_alias(kind.scalars(), subject.stored):
            raise Refusal(f"its body may change `{name}`; copy that to a local variable")
    captured = {each.symbol for each in subject.site.instances[0].captured if each.is_global}
    for symbol, is_constant in sorted(subject.body.globals.items()):
        if not (is_constant or plain_symbol(os.fsdecode(symbol)) in captured):
            raise Refusal(f"no data clause can name `{_spelled(subject, symbol)}`")


def _spelled(subject: Subject, symbol: str | bytes) -> str:
    return decoded(subject.unit.spelling(os.fsdecode(symbol)))


def _data(subject: Subject, names: Sequence[str]) -> tuple[list[Clause], list[str]]:
    variables = subject.source.variables
    transfers, tests = _transfers(subject)
    if transfers and {each.variable for each in transfers} == set(names):
        # A device holds one copy of each byte, so even sections that are only read must be apart.
        for a, b in combinations(transfers, 2):
            if "pointer" in (variables[a.variable].type.kind, variables[b.variable].type.kind):
                tests.append(f"({_precedes(a, b)} || {_precedes(b, a)})")
        return [(_DIRECTIONS[each.direction], each.section) for each in transfers], tests
    found = []
    for name in names:
        if not variables[name].type.size or "ptr" in variables[name].type.scalars():
            raise Refusal(f"no data clause can say which part of `{name}` a device would need")
        is_constant = subject.body.globals.get(encoded(variables[name].symbol))
        found.append((_DIRECTIONS["to" if is_constant else "tofrom"], name))
    return found, []


def _transfers(subject: Subject) -> tuple[list[Transfer], list[str]]:
    """Exact sections, if the nest is affine, and the tests under which they are."""
    site = subject.site
    assert site.layout
    records = (each.tree for each in subject.unit.sites if each.tree and each.file == site.file)
    trees = {begin: tree for record in records for begin, tree in read_trees(record).items()}
    if not (tree := trees.get(site.layout.begin)):
        return [], []
    try:
        sets = Sets(extract(tree, narrow_scopes(tree)))
        admissible = _touching_all(sets)
        found = [transfer(sets, admissible, each) for each in find_footprints(sets, admissible)]
        tests = [*_rising(sets.nest), condition(sets, admissible)]
    except (UnsupportedNestError, isl.Error):
        return [], []
    texts = " ".join([*tests, *(each.section for each in found)])
    if "__pcc_" in texts or not texts.isascii() or not all(is_name(it.variable) for it in found):
        return [], []
    last = tests.pop()
    tests += [f"({last})"] if "||" in last or "?" in last else last.split(" && ")
    return found, [test for test in tests if test != "1"]


def _touching_all(sets: Sets) -> isl.Set:
    """The sizes at which every array is used. At others, a section is of no memory at all."""
    sizes = sets.admissible()
    for each in find_footprints(sets, sizes):
        sizes &= each.touched.params()
    if sizes.is_empty():
        raise UnsupportedNestError("no sizes make it use every array")
    return sizes.coalesce()


def _rising(nest: Nest) -> Iterator[str]:
    """A section runs from the first row to the last, so no stride may be negative."""
    strides = [stride for array in nest.arrays for stride in array.strides]
    for name in sorted({name for stride in strides for name in stride.names}):
        value = nest.parameters[name]
        if not isinstance(value, Variable) or any(f < 0 for it in strides for _, f in it.terms):
            raise UnsupportedNestError("a stride may be negative")
        text = re.sub(r"^\((\w+)\)$", r"\1", nest.inputs[value.key].source.text)
        if not text.lstrip("(").startswith("sizeof"):
            yield f"{text} >= 1"


def _precedes(a: Transfer, b: Transfer) -> str:
    def address(each: Transfer, *offsets: str) -> str:
        terms = [each.variable, *(offset for offset in offsets if offset != "0")]
        return f"(long long)({' + '.join(terms)})" if terms[1:] else f"(long long){terms[0]}"

    return f"{address(a, a.start, a.length)} <= {address(b, b.start)}"
