"""Gives a planned loop of the file its directives, or refuses it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

from irgraph.facts.library import with_flag
from irgraph.facts.loops import Loop
from irgraph.facts.sites import Site, plain_symbol
from irgraph.legality.judging import Analysis
from irgraph.plan.plans import Schedule, Threads
from irgraph.tools.annotate import Refusal
from irgraph.tools.annotate.code import Program, check_bindings
from irgraph.tools.annotate.compiler import Compiler
from irgraph.tools.annotate.counting import checked_counter, falls_unsigned, may_overflow_count
from irgraph.tools.annotate.directive import Directive, joined
from irgraph.tools.annotate.guard import guard_tests
from irgraph.tools.annotate.sharing import FIRST, LAST, LINEAR, PRIVATE, Clause, clauses
from irgraph.tools.annotate.source import Counted, Source
from irgraph.tools.annotate.subject import Subject
from irgraph.tools.annotate.tokens import decoded, scan, tokens

Dialect = Literal["openmp", "openacc"]

_SOURCE_SUFFIXES = (".c", ".C", ".cc", ".cp", ".cpp", ".CPP", ".cxx", ".c++", ".i", ".ii")
_PARALLEL = {"omp", "acc"}
_INERT = {"scop", "endscop"}  # they only mark code for polyhedral tools
_PRAGMA = re.compile(r"#\s*pragma\b\s*(\w*)")
_FLOAT_STATE = with_flag("FloatState") | {"llvm.x86.sse.ldmxcsr", "llvm.x86.sse.stmxcsr"}


class Annotator:
    def __init__(self, analysis: Analysis, compiler: Compiler, text: str, dialect: Dialect) -> None:
        self._analysis, self._text, self._dialect = analysis, text, dialect
        self._is_header = compiler.source.suffix not in _SOURCE_SUFFIXES
        aliasing = [flag for flag in compiler.flags if flag.endswith("strict-aliasing")]
        self._strict_aliasing = "-fno-strict-aliasing" not in aliasing[-1:]
        self._source, self._program = Source(analysis.unit.annotate), Program(analysis.module)
        self._written = _pragmas_before(text)

    def has_pragma(self, site: Site) -> bool:
        return bool(self._source.pragmas(site) & _PARALLEL)

    def directives(self, loop: Loop, plan: Threads) -> list[Directive]:
        """The loop's own comes first."""
        if loop.site.is_template and self._is_header:
            raise Refusal("other files may instantiate its template with other types")
        site, subjects = loop.site, self._subjects(loop)
        assert site.layout
        shared = [self._clauses(subject) for subject in subjects]
        if any(each != shared[0] for each in shared):
            raise Refusal("its instantiations need different clauses")
        if plan.collapsed and not self._may_collapse(subjects[0], plan.collapsed, shared[0]):
            plan = replace(plan, collapsed=None)
        if self._dialect == "openmp":
            words = openmp_words(subjects[0], plan, shared[0])
            tests, more = guard_tests(subjects, forced=plan.forced), []
        else:
            # isl is slow to load.
            from irgraph.tools.annotate.openacc import is_routine, openacc_words, routines

            if is_routine(self._text, site.function):
                raise Refusal("its function is called on the device")
            if len(subjects) > 1:
                raise Refusal("its instantiations may need different data clauses")
            words, tests = openacc_words(subjects[0], plan, shared[0])
            more = list(routines(subjects[0], self._text))
        used = tokens(" ".join([*words, *(["if"] if tests else []), *tests]))
        if macros := subjects[0].source.macros.intersection(used):
            raise Refusal(f"`{min(macros)}` is a macro here, and would be expanded in the pragma")
        return [Directive(site.layout.begin, tuple(words), tuple(tests)), *more]

    def callees(self, loop: Loop) -> set[str]:
        """As plain symbols."""
        return {plain_symbol(it) for each in self._subjects(loop) for it in each.callees}

    def _subjects(self, loop: Loop) -> list[Subject]:
        site, unit, parent = loop.site, self._analysis.unit, loop.site.parent
        assert site.layout
        if self._source.pragmas(site).union(self._written.get(site.layout.begin, ())) - _INERT:
            raise Refusal("it has a pragma or an attribute already")
        if self._source.pragmas(site, inside=True) & _PARALLEL:
            raise Refusal("a loop inside it has a pragma already")
        while parent is not None:
            if self.has_pragma(outer := unit.sites[parent]):
                raise Refusal("a loop around it has a pragma already")
            parent = outer.parent
        found = []
        for verdict in loop.verdicts:
            source = self._source.loop(site, plain_symbol(decoded(verdict.function)))
            found.append(Subject(unit, site, verdict, source, self._program, self._strict_aliasing))
        return found

    def _clauses(self, subject: Subject) -> list[Clause]:
        # pcc's run-time library carries such state between threads, and a plain pragma does not.
        declared = self._program.declared
        if subject.threading.sets_errno and declared & with_flag("ReadsErrno"):
            raise Refusal("it may set `errno`, which each thread has for itself")
        if name := min(declared & _FLOAT_STATE, default=None):
            raise Refusal(f"the file calls `{name}`, which acts on one thread only")
        if name := min(declared & with_flag("Forks"), default=None):
            raise Refusal(f"the file calls `{name}`, and GCC's threads would hang the child")
        counter = checked_counter(subject)
        found = clauses(subject, counter, fp_reductions=self._analysis.fp_reductions)
        sizes = {name: subject.source.variables[name].type.size for _, name in found}
        self._program.check_stack(subject.body, subject.callees, sum(sizes.values()))
        check_bindings(subject.callees)
        if subject.body.fuses_fixed_product:
            raise Refusal(
                "it adds a product of fixed values, which threads could round differently; "
                "compute the product before the loop"
            )
        return found

    def _may_collapse(self, outer: Subject, inner: Loop, shared: Sequence[Clause]) -> bool:
        """The clause wants a rectangle, counted once, and has no place for the inner guard."""
        try:
            (subject,) = self._subjects(inner)
            checked_counter(subject)
        except Refusal:
            return False
        rows, columns = outer.header, subject.header
        if not (isinstance(rows, Counted) and isinstance(columns, Counted)):
            return False
        return (
            inner.status == "proved"
            and all(form == PRIVATE or form.startswith("reduction") for form, _ in shared)
            and {rows.counter, "/", "%"}.isdisjoint([*columns.start, *columns.bound, *columns.step])
            and "!=" not in (rows.comparison, columns.comparison)
            and columns.counter not in (*rows.start, *rows.bound, rows.counter)
        )


def _pragmas_before(text: str) -> Mapping[int, Sequence[str]]:
    """Their first words, by a token's offset. They include those that clang skips."""
    found: dict[int, list[str]] = {}
    run: list[str] = []
    for word in scan(text):
        if pragma := _PRAGMA.match(word[0]):
            run.append(pragma[1])
        elif run and not word[0].startswith("#"):
            found[word.start()], run = run, []
    return found


_CHUNK_CYCLES = 8000  # enough to outweigh taking the chunk
_ON_DEMAND: Mapping[Schedule, Schedule] = {"static": "guided", "cyclic": "dynamic"}


def openmp_words(subject: Subject, plan: Threads, clauses: Sequence[Clause]) -> list[str]:
    # Clang would load a shared variable again after each store.
    unchanged = [
        {each.name for each in instance.captured if each.by_value and each.scalar}
        for instance in subject.site.instances
    ]
    copied = sorted(decoded(name) for name in set.intersection(*unchanged) if name[:2] != "__")
    taken = {name.partition("[")[0] for _, name in clauses}
    return [
        "omp parallel for",
        *(["collapse(2)"] if plan.collapsed else []),
        *_schedule(subject, plan, clauses),
        *joined([*clauses, *((FIRST, name) for name in copied if name not in taken)]),
    ]


def _schedule(subject: Subject, plan: Threads, clauses: Sequence[Clause]) -> list[str]:
    if plan.schedule in _ON_DEMAND and may_overflow_count(subject, plan.collapsed):
        plan = replace(plan, schedule=_ON_DEMAND[plan.schedule])
    elif plan.schedule not in _ON_DEMAND and falls_unsigned(subject):
        plan = replace(plan, schedule="cyclic")
    if plan.schedule == "static":
        return []
    cycles = max(subject.verdict.shape.iteration_cycles, 1)
    chunk = plan.chunk or 1 << max(int(_CHUNK_CYCLES / cycles).bit_length() - 1, 0)
    if trips := subject.verdict.shape.trips:
        chunk = min(chunk, max(trips // 64, 1))
    if plan.schedule == "cyclic":
        return [f"schedule(static, {chunk})"]
    # Where the guard fails, the one thread has to keep the order. And in LLVM's library, a thread
    # that steals work after the last iteration loses the last values.
    keeps_last = any(form in (LAST, LINEAR) for form, _ in clauses)
    order = "monotonic: " if keeps_last or subject.verdict.status != "proved" else ""
    return [f"schedule({order}{plan.schedule}{f', {chunk}' if chunk > 1 else ''})"]
