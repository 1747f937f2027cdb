"""From a source file to the same file with pragmas."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain
from pathlib import Path

from irgraph.compiler.ranking import ranker_for
from irgraph.facts.loops import Loop
from irgraph.facts.sites import Site, Unit
from irgraph.facts.verdicts import Obstacle
from irgraph.invocation.flags import LONE_NESTS, load_arguments
from irgraph.invocation.options import Options
from irgraph.legality.judging import analyse, emit_bitcode
from irgraph.plan.plans import Choice, Threads
from irgraph.plan.threads.choose import choose, choose_all
from irgraph.tools.annotate import Refusal
from irgraph.tools.annotate.compiler import HOST_ONLY, Compiler
from irgraph.tools.annotate.directive import Directive
from irgraph.tools.annotate.loops import Annotator, Dialect
from irgraph.tools.annotate.tokens import decoded, encoded, tokens, with_insertions

_MACROS = {"openmp": "-D_OPENMP=201511", "openacc": "-D_OPENACC=201711"}
_PREFIXES = {"openmp": "omp", "openacc": "acc"}
# Directives other than those that leave the meaning of the serial code as it is.
_OTHERS = {
    "openmp": re.compile(r"^\s*#pragma omp (?!parallel for\b|simd\b|declare simd\b)", re.M),
    "openacc": re.compile(r"^\s*#pragma acc (?!parallel loop\b|routine seq\b)", re.M),
}
_LINE_NUMBERS = re.compile(r"\b(__LINE__|__builtin_LINE|source_location)\b")


@dataclass(frozen=True, slots=True)
class Annotation:
    """`left_alone` says why for each loop that pcc would thread, and that got no pragma.

    `choices` are pcc's own for the unit, which no such refusal has changed.
    """

    original: bytes
    annotated: bytes
    unit: Unit
    choices: tuple[Choice, ...] = ()
    directives: Mapping[int, Sequence[Directive]] = field(default_factory=dict)  # by site id
    left_alone: tuple[tuple[Site, str], ...] = ()
    wakes: bool = False  # turning the dialect on changes code that was there already
    needs_its_lines: bool = False  # a new line could change what the program prints
    bitcode: bytes = b""  # what the choices were made on

    @property
    def count(self) -> int:
        return len(self.directives)


def annotate_source(
    source: Path, flags: Sequence[str], dialect: Dialect, options: Options
) -> Annotation:
    """Reads the file as a compiler with that dialect turned on would."""
    original = source.read_bytes()
    text = decoded(original)
    switch = f"-f{dialect}"
    others = [flag for flag in flags if flag.partition("=")[0] != switch]
    given = (*others, HOST_ONLY)
    # With earlier pragmas left dormant, a second run sees what the first one saw.
    compiler = Compiler(source, (*given, _MACROS[dialect]))
    expanded = compiler.run(text, "-E", "-P")
    if expanded is None:
        emit_bitcode(source, compiler.flags)  # raises, with clang's message
    has_others = bool(_OTHERS[dialect].search(expanded or ""))
    if has_others and dialect == "openmp":
        compiler = Compiler(source, (*given, switch))

    asked = load_arguments("annotate", *[LONE_NESTS] * (dialect == "openacc"))
    analysis = analyse(source, [*compiler.flags, *asked], fp_reductions=options.fp_reductions)
    files = analysis.unit.files
    own = {name for name, file in files.items() if file.text == original}
    sites = [site for site in analysis.unit.sites if site.file in own]
    if not sites:
        return Annotation(original, original, analysis.unit)
    annotator = Annotator(analysis, compiler, text, dialect)
    keep_lines = _needs_its_lines(analysis.unit, text, expanded or "", sites)

    def written(some: Iterable[Sequence[Directive]]) -> str:
        unique = dict.fromkeys(chain.from_iterable(some))
        return with_insertions(text, [it.insertion(text, keep_lines=keep_lines) for it in unique])

    directives = cache(annotator.directives)

    def attempt(choices: Sequence[Choice]) -> tuple[dict[int, list[Directive]], dict[int, str]]:
        planned = {it.loop.site.id: it for it in choices if it.find(Threads)}
        found, refused = {}, {}
        for number, choice in planned.items():
            plan = choice.find(Threads)
            assert plan
            try:
                if choice.loop.site.file not in own:
                    raise Refusal("it is in another file")
                if annotator.has_pragma(choice.loop.site):
                    continue
                if has_others and dialect == "openacc":
                    raise Refusal("the file's own OpenACC directives decide where its data is")
                found[number] = directives(choice.loop, plan)
            except Refusal as refusal:
                refused[number] = os.fsdecode(encoded(str(refusal)))
        if dialect == "openacc" and not refused:
            called = {it for number in found for it in annotator.callees(planned[number].loop)}
            inside = (n for n in found if not called.isdisjoint(planned[n].loop.site.symbols))
            refused = dict.fromkeys(inside, "its function is called on the device")
        if found and not refused:
            refused = _rejected(replace(compiler, flags=given), switch, found, written)
        return found, refused

    is_ranked = options.policy == "model"
    ranker = ranker_for(analysis.loops, analysis.module, options) if is_ranked else None
    # A loop that is refused leaves the threads to those inside it.
    reasons: dict[int, str] = {}
    first: tuple[Choice, ...] = ()
    while True:
        loops = [_without(loop) if loop.site.id in reasons else loop for loop in analysis.loops]
        choices = choose_all(loops) if options.policy == "all" else choose(loops, ranker)
        first = first or choices
        found, refused = attempt(choices)
        if not refused:
            break
        reasons |= refused
    notes = tuple((analysis.unit.sites[number], reasons[number]) for number in sorted(reasons))
    mentions = re.search(rf"\b_{dialect.upper()}\b|pragma\s+{_PREFIXES[dialect]}\b", text)
    wakes = bool(found and mentions) and len(others) == len(flags)
    annotated = encoded(written(found.values()))
    return Annotation(
        original, annotated, analysis.unit, first, found, notes, wakes, keep_lines, analysis.bitcode
    )


def _needs_its_lines(unit: Unit, text: str, expanded: str, sites: Sequence[Site]) -> bool:
    """Whether it or a header uses their numbers, other than in the message of an `assert`."""
    if _LINE_NUMBERS.search(" ".join([*tokens(text.replace("#", " ")), expanded])):
        return True
    last: int = unit.annotate["last_line_number"]
    return any(site.layout.begin < last for site in sites if site.layout)


def _without(loop: Loop) -> Loop:
    return replace(loop, obstacle=Obstacle("loop-form"))


def _rejected(
    compiler: Compiler,
    switch: str,
    found: Mapping[int, Sequence[Directive]],
    written: Callable[[Iterable[Sequence[Directive]]], str],
) -> dict[int, str]:
    """The loops whose directives break a build that works without them."""
    for name, builds in compiler.checks(switch).items():

        def passes(some: Sequence[int], builds: Callable[[str], bool] = builds) -> bool:
            return builds(written(found[number] for number in some))

        if not passes(list(found)) and passes([]):
            culprits = _culprits([], list(found), passes)
            return dict.fromkeys(culprits, f"{name} rejects the pragma here")
    return {}


def _culprits(
    kept: list[int], doubted: list[int], passes: Callable[[list[int]], bool]
) -> list[int]:
    """The `doubted` loops to leave out, so that the others pass together with those `kept`."""
    if not doubted or passes([*kept, *doubted]):
        return []
    if len(doubted) == 1:
        return doubted
    first, second = doubted[: len(doubted) // 2], doubted[len(doubted) // 2 :]
    found = _culprits(kept, first, passes)
    return found + _culprits([*kept, *(it for it in first if it not in found)], second, passes)
