"""Compares pcc's build with clang's on each number of threads, and then looks for races."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from irgraph.driver.variants import PLAIN, SANITIZED, THREADED
from irgraph.report.sources import readable
from irgraph.support import toolchain
from irgraph.support.errors import IrgraphError
from irgraph.tools.project.folder_copy import FolderCopy
from irgraph.tools.project.launching import Launch
from irgraph.tools.project.programs import Subject
from irgraph.tools.verify.building import Built, build_variant
from irgraph.tools.verify.observing import STATUS, STDOUT, Invocation, Outcome

_SANITIZER_REPORT = b": ThreadSanitizer"
_NOT_STARTED = (126, 127)  # as a shell says it
_NO_THREADS = (
    "no loop ran on threads, so nothing was tested. Give the program more work, let it end by "
    "`exit` or `return`, and see `irgraph explain`"
)


class _Result(NamedTuple):
    """`threaded` counts the loops that ran on threads."""

    holds: bool
    threaded: int


@dataclass(frozen=True, slots=True)
class _Reference:
    """`unsteady` is what differs between any two runs, such as a log with times in it."""

    name: str
    outcome: Outcome
    unsteady: Collection[str]


def is_verified(
    subject: Subject,
    place: FolderCopy | Path,
    invocation: Invocation,
    counts: Sequence[int],
    *,
    races: bool,
) -> bool:
    """Prints what each run shows. `counts` are the numbers of threads to try."""
    sanitizer_variables = _sanitizer_variables(subject) if races else {}
    if isinstance(place, FolderCopy) and not place.is_whole:
        print("note: this folder is too large to copy, so the program finds only the files that")
        print(
            "      its arguments name"
            + "; to run it in the folder itself, pass --run-in ." * (not subject.run)
        )

    def build(variant: str) -> Built:
        built = build_variant(subject, variant, place, invocation.root)
        if built.summary:
            policy = ", with -fml-policy=all" * (variant == SANITIZED)
            print(f"{variant} build{policy}: {built.summary}", flush=True)
        return built

    reference = _clangs_outcome(invocation, build(PLAIN).launch)
    threaded = build(THREADED)
    if threaded.reorders:
        print("note: floating-point reductions may be reordered, so clang's output is not required")
        alone = invocation.run(threaded.launch, 1)
        reference = _Reference("pcc's build on one thread", alone, reference.unsteady)
    results = [_compare(invocation, reference, threaded.launch, count) for count in counts]
    if races:
        try:
            program, most = build(SANITIZED).launch, max(2, *counts)
        except IrgraphError as error:
            raise IrgraphError(f"{error}\nto verify without {SANITIZED}, pass --no-races") from None
        results.append(_detect_races(invocation, reference, program, most, sanitizer_variables))
    is_tested = any(each.threaded for each in results)
    if not is_tested:
        print(_NO_THREADS)
    return is_tested and all(each.holds for each in results)


def _sanitizer_variables(subject: Subject) -> dict[str, str]:
    """Only the program's own OpenMP needs Archer."""
    try:
        return toolchain.archer_environment()
    except IrgraphError:
        commands = () if isinstance(subject.maker, str) else subject.maker.flags
        if any(flag.partition("=")[0] == "-fopenmp" for flags in commands for flag in flags):
            raise
        return {}


def _clangs_outcome(invocation: Invocation, plain: Launch) -> _Reference:
    expected = invocation.run(plain, 1)
    if expected.has_stats:
        raise IrgraphError(
            "the run uses threaded code that was not built anew, so clang's build was not tested;"
            " run the programs that the build links, by their relative paths"
        )
    unsteady = invocation.differences(expected, invocation.run(plain, 1))
    if difference := unsteady.get(STATUS) or unsteady.get(STDOUT):
        raise IrgraphError(f"two runs of clang's build already differ: {difference}; see --ignore")
    for what in unsteady:
        print(readable(f"note: {what} differs between two runs of clang's build, and is ignored"))
    said = expected.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    ending = readable(f"clang's build ends with status {expected.status}: {said}".strip(": "))
    if expected.status in _NOT_STARTED and not plain.executable:
        raise IrgraphError(f"the run of {ending}")
    if expected.status:
        print(f"note: {ending}")
    return _Reference("clang's build", expected, unsteady)


def _compare(
    invocation: Invocation, reference: _Reference, program: Launch, threads: int
) -> _Result:
    seen = invocation.run(program, threads)
    differences = invocation.differences(reference.outcome, seen, reference.unsteady)
    found = f"same as {reference.name}"
    if differences:
        found = f"DIFFERS from {reference.name}: {next(iter(differences.values()))}"
    _print_run(threads, found, seen)
    return _Result(not differences, seen.threaded)


def _detect_races(
    invocation: Invocation,
    reference: _Reference,
    program: Launch,
    threads: int,
    variables: Mapping[str, str],
) -> _Result:
    seen = invocation.run(program, threads, variables)
    if reports := [text for text in (seen.stderr, seen.stdout) if _SANITIZER_REPORT in text]:
        print(reports[0].decode(errors="replace"))
        return _Result(False, seen.threaded)
    if seen.status < 0:
        _print_run(threads, f"KILLED by signal {-seen.status}", seen)
        return _Result(False, seen.threaded)
    if invocation.differences(reference.outcome, seen, reference.unsteady):
        # The sanitizer, or a reduction that only this build threads, may be the cause.
        alone = invocation.run(program, 1, variables)
        for difference in invocation.differences(alone, seen, reference.unsteady).values():
            _print_run(threads, f"DIFFERS from this build on one thread: {difference}", seen)
            return _Result(False, seen.threaded)
    _print_run(threads, "no race found", seen)
    return _Result(True, seen.threaded)


def _print_run(threads: int, found: str, seen: Outcome) -> None:
    loops = f"; {seen.threaded} loop{'s' * (seen.threaded != 1)} ran on threads"
    print(
        readable(f"{threads} threads: {found}{loops}" if threads > 1 else f"1 thread: {found}"),
        flush=True,
    )
