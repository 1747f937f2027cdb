"""Ways in which a whole file's threaded compile could compute other results than clang's."""

import os
import re
from collections import Counter
from collections.abc import Sequence

from irgraph.compiler.session import Session, finish, header_text, without_side_files
from irgraph.invocation.jobs import Job

_VECTOR_HINT = b"llvm.loop.vectorize."
_REFUSED_REORDERING = re.compile(
    rb"^(.*): remark: .*safe to reorder floating-point operations", re.MULTILINE
)
_LINK_TIME = ("-flto", "-ffat-lto-objects", "-funified-lto", "-fwhole-program-vtables")


def risk_to_results(
    session: Session, index: int, bitcode: bytes, overlay: Sequence[str]
) -> str | None:
    """Why source number `index`, whose IR is `bitcode`, must keep clang's code, if it must."""
    if header := _misleading_precompiled_header(session, index):
        return f"{header} gives other code than its header's text does under these options"
    if _VECTOR_HINT not in bitcode or session.options.fp_reductions:
        return None
    for more in ((), overlay):
        if place := _reordering_hint(session, session.compile_job(index, more)):
            return (
                f"the vector hint on the sum at {place} lets clang choose its rounding;"
                " if different rounding is acceptable, pass -fml-fp-reductions"
            )
    return None


def _misleading_precompiled_header(session: Session, index: int) -> str | None:
    """Our compiles read the text, but the precompiled form keeps the macros it was built with.

    Text is emitted in another order, so the comparison is with a precompiled header of our own.
    """
    plain, textual = without_side_files(session.compiles[index]), session.compile_job(index, ())
    if not (theirs := plain.value("-include-pch")) or textual.value("-include-pch"):
        return None
    ours, output = str(session.scratch / "own.pch"), session.scratch / "precompiled.ll"

    def code(precompiled: str) -> bytes:
        job = plain.with_value("-include-pch", precompiled).writing(str(output), "-emit-llvm")
        words = job.without(prefixes=("-debug-info-kind=",)).words[:-1]
        session.run(Job((*words, "-disable-llvm-passes", job.source)), f"the check of {theirs}")
        return output.read_bytes()

    expected, words = code(theirs), textual.writing(ours, "-emit-pch").words[:-1]
    end = words.index(header_text(theirs)) + 1
    words = (*words[:end], *Job(words[end:]).without(pairs=["-include"]).words)
    for manner in (["-fpch-instantiate-templates"], []):
        session.run(Job((*words, *manner, os.devnull)), f"the check of {theirs}")
        if code(ours) == expected:
            return None
    return theirs


def _reordering_hint(session: Session, job: Job) -> str | None:
    """The place of a sum that clang reorders on a hint's word.

    The order follows from all that the optimiser knows of the loop, which threads would change.
    """
    job = job.without(prefixes=(*_LINK_TIME, "-R")).writing_bitcode(os.devnull)

    def refused(*more: str) -> Counter[bytes]:
        words = (*job.words[:-1], "-w", "-Rpass-analysis=loop-vectorize", *more, job.source)
        said = finish(session.start(Job(words)), "the check of vector hints")
        return Counter(_REFUSED_REORDERING.findall(said))

    ordered = refused("-mllvm", "-hints-allow-reordering=false")
    reordered = ordered and ordered - refused()
    return os.fsdecode(min(reordered)) if reordered else None
