"""ConTraPh's clause-guided prompt, with a word on how far its clauses can be trusted."""

import re
from collections.abc import Sequence

from irgraph.facts.loops import Loop
from irgraph.facts.sites import Unit
from irgraph.facts.verdicts import Cursor, Extremum, Reduction
from irgraph.plan.plans import Choice
from irgraph.report.choices import record_choices
from irgraph.report.clauses import is_independent, proved_clauses
from irgraph.report.records import RankedClauses

_BEYOND_OPENACC = ("lastprivate", "linear")


def is_parallel(loop: Loop, likely: Sequence[RankedClauses]) -> bool:
    """Whether its prompt calls the loop parallel."""
    return is_independent(loop) or (bool(likely) and likely[0].clauses != "none")


def prompt_text(unit: Unit, loop: Loop, likely: Sequence[RankedClauses], framework: str) -> str:
    """`likely` is the model's ranking, which counts only where the analysis has not decided."""
    request, clauses = f"Parallelize the following loop with {framework}", ""
    if is_independent(loop):
        clauses, basis = " ".join(proved_clauses(unit, loop)), _proof(loop)
    elif is_parallel(loop, likely):
        clauses = likely[0].clauses.removeprefix("parallel")
        basis = [_doubt(unit, loop), "A model predicted this; check it before you rely on it."]
    else:
        request += ", if it can be rewritten so that its iterations are independent"
        basis = [_doubt(unit, loop)]
        if likely:
            basis.append("A model predicted that no clauses make it parallel as it stands.")
    if clauses:
        request += f" using clauses\n{clauses}"
    elif is_parallel(loop, likely):
        request += " using no data-sharing clause"
    if framework == "OpenACC":
        lacking = [each for each in _BEYOND_OPENACC if re.search(rf"\b{each}\b", clauses)]
        basis += [f"OpenACC has no {each} clause: get its effect in code." for each in lacking]
    site = loop.site
    place = f"The loop is at {site.file}:{site.line}, in {site.function}."
    return "\n".join([request, _fenced(unit, loop), place, *basis])


def _fenced(unit: Unit, loop: Loop) -> str:
    """No text of the user's can end the fence early."""
    site = loop.site
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", site.text))])
    indent = re.compile(rf"(?<=\n)[ \t]{{,{site.column - 1}}}")
    text = site.text if 'R"' in site.text or "\\\n" in site.text else indent.sub("", site.text)
    return f"{fence}{'cpp' if unit.cxx else 'c'}\n{text}\n{fence}"


def _proof(loop: Loop) -> list[str]:
    lines = ["Dependence analysis proved that its iterations are then independent."]
    if loop.status == "guarded":
        lines.append(
            "The proof needs a test at run time, such as that its arrays do not overlap; keep the"
            " serial loop for when that fails."
        )
    threading = loop.verdicts[0].threading
    if threading:
        sums = [(x.slot.kind, x.combiner) for x in threading.scalars if isinstance(x, Reduction)]
        sums += [(x.reduction.kind, x.reduction.combiner) for x in threading.buffers if x.reduction]
        if {("float", "add"), ("float", "mul")} & set(sums):
            lines.append("The floating-point reduction will round differently on threads.")
        if any(isinstance(x, Extremum) and x.companions for x in threading.scalars):
            lines.append("What is set with a minimum or maximum needs a user-defined reduction.")
        if loop.site.form in ("while", "do") or Cursor in map(type, threading.scalars):
            lines.append("It must first become a counted for loop.")
        if threading.buffers:
            lines.append("Of an array or pointer in a clause, each thread needs the cells copied.")
    return lines


def _doubt(unit: Unit, loop: Loop) -> str:
    reason = record_choices(unit, [Choice(loop, "serial")])[0].reason
    found = "found a dependence" if loop.status == "dependent" else "could not prove it parallel"
    return f"Dependence analysis {found}{f': {reason.message}' if reason else ''}."
