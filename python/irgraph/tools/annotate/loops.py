"""Gives a planned loop of the file its directives, or refuses it."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Literal

from irgraph.facts.loops import Loop
from irgraph.facts.sites import Site, plain_symbol
from irgraph.invocation.flags import UNOPTIMISED_IR
from irgraph.legality.judging import Analysis
from irgraph.plan.plans import Threads
from irgraph.tools.annotate.callees import check_bindings, reached
from irgraph.tools.annotate.code import Code
from irgraph.tools.annotate.compiler import Compiler
from irgraph.tools.annotate.counting import checked_counter
from irgraph.tools.annotate.directive import Directive
from irgraph.tools.annotate.expansion import expand
from irgraph.tools.annotate.guard import guard_tests
from irgraph.tools.annotate.header import Counted, Header, read_header
from irgraph.tools.annotate.openmp import openmp_words
from irgraph.tools.annotate.probe import probe
from irgraph.tools.annotate.refusal import Refusal
from irgraph.tools.annotate.sharing import PRIVATE, Clause, clauses
from irgraph.tools.annotate.stack import check_stack
from irgraph.tools.annotate.subject import Subject, question
from irgraph.tools.annotate.tokens import decoded, scan, tokens

Dialect = Literal["openmp", "openacc"]

_SOURCE_SUFFIXES = (".c", ".C", ".cc", ".cp", ".cpp", ".CPP", ".cxx", ".c++", ".i", ".ii")
_PARALLEL = re.compile(r"#\s*pragma\s+(omp|acc)\b")
_HINT = re.compile(r"#\s*pragma\b(?!\s*(end)?scop\b)")
# pcc's run-time library carries these between threads, and a plain pragma does not.
_ERRNO = r"__errno_location|perror|v?(warn|err)"
_ENVIRONMENT = (
    r"fe(set|test|get|hold|enable|update)(round|env|except|exceptflag|mode)|llvm.x86.*csr"
)
_FORKS = r"fork|daemon|forkpty"


class Annotator:
    """`sites` are those in `text`."""

    def __init__(
        self,
        analysis: Analysis,
        compiler: Compiler,
        text: str,
        sites: Sequence[Site],
        dialect: Dialect,
    ) -> None:
        self._analysis, self._text, self._dialect = analysis, text, dialect
        self._is_header = compiler.source.suffix not in _SOURCE_SUFFIXES
        aliasing = [flag for flag in compiler.flags if flag.endswith("strict-aliasing")]
        self._strict_aliasing = "-fno-strict-aliasing" not in aliasing[-1:]
        self._expansions = expand(compiler, text, [site for site in sites if site.layout])
        self._directives = _directives_before(text)
        questions = []
        for loop in analysis.loops:
            if loop.obstacle is None and loop.site.id in self._expansions:
                with suppress(Refusal):
                    header = self._header(loop.site)
                    questions.append(question(analysis.unit, loop.site, loop.verdicts, header))
        self._answers = probe(compiler, text, questions) if questions else {}
        self._inlinable = cache(
            lambda: Code(compiler.run(text, *UNOPTIMISED_IR, "-S", "-emit-llvm") or "")
        )

    def has_pragma(self, site: Site) -> bool:
        expansion = self._expansions.get(site.id)
        return bool(expansion and _PARALLEL.match(expansion.before))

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
        if macros := self._expansions[site.id].macros.intersection(used):
            raise Refusal(f"`{min(macros)}` is a macro here, and would be expanded in the pragma")
        return [Directive(site.layout.begin, tuple(words), tuple(tests)), *more]

    def callees(self, loop: Loop) -> set[str]:
        """As plain symbols."""
        return {plain_symbol(it) for each in self._subjects(loop) for it in each.effects.callees}

    def _header(self, site: Site) -> Header:
        assert site.layout
        expansion, parent = self._expansions[site.id], site.parent
        before = [expansion.before, *self._directives.get(site.layout.begin, ())]
        if site.layout.hints or expansion.before == "]" or any(map(_HINT.match, before)):
            raise Refusal("it has a pragma or an attribute already")
        if any(map(_PARALLEL.match, expansion.body)):
            raise Refusal("a loop inside it has a pragma already")
        while parent is not None:
            if self.has_pragma(outer := self._analysis.unit.sites[parent]):
                raise Refusal("a loop around it has a pragma already")
            parent = outer.parent
        return read_header(site, expansion, self._text)

    def _subjects(self, loop: Loop) -> list[Subject]:
        site, header, found = loop.site, self._header(loop.site), []
        for verdict in loop.verdicts:
            answer = self._answers.get((site.id, plain_symbol(verdict.function)))
            if not answer:
                raise Refusal("its pragma would need a variable that has no name here")
            unit = self._analysis.unit
            found.append(Subject(unit, site, verdict, header, answer, self._strict_aliasing))
        return found

    def _clauses(self, subject: Subject) -> list[Clause]:
        answer, code = subject.answer, subject.answer.code
        if subject.threading.sets_errno and code.declares(_ERRNO):
            raise Refusal("it may set `errno`, which each thread has for itself")
        if name := code.declares(_ENVIRONMENT):
            raise Refusal(f"the file calls `{name}`, which acts on one thread only")
        if name := code.declares(_FORKS):
            raise Refusal(f"the file calls `{name}`, and GCC's threads would hang the child")
        counter = checked_counter(subject)
        found = clauses(subject, counter, fp_reductions=self._analysis.fp_reductions)
        copied = {name for _, name in found}
        callees = reached(code, answer.body_lines, self._inlinable)
        check_stack(answer, sum(answer.types[name].size for name in copied), callees)
        check_bindings(callees)
        changing = copied | {decoded(counter.slot.variable.name)}
        fixed = {place for name, place in answer.storage.items() if name not in changing}
        if code.fuses_fixed_product(answer.function, answer.body_lines, fixed):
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


def _directives_before(text: str) -> Mapping[int, Sequence[str]]:
    """By a token's offset. They include those for other compilers, which clang skips."""
    found: dict[int, list[str]] = {}
    run: list[str] = []
    for word in scan(text):
        if word[0].startswith("#"):
            run.append(word[0])
        elif run:
            found[word.start()], run = run, []
    return found
