"""Builds that must keep clang's code: those that pcc cannot repeat, or whose bits could differ."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from irgraph.compiler.source import Source, finish, header_text, without_side_files
from irgraph.invocation.jobs import Job
from irgraph.invocation.response_files import named_descriptor

# With these, the compiler adds calls or counters that the analysis does not see, or there is no
# hosted environment for the threads.
_UNSUPPORTED_OPTIONS = {
    "-finstrument-function": "-finstrument-functions",
    "-coverage-": "--coverage",
    "-fprofile-instrument=": "profile instrumentation",
    "-fsanitize-coverage": "-fsanitize-coverage",
    "-ffreestanding": "-ffreestanding",
    "--offload-targets": "OpenMP offloading",
    "-mcmodel=kernel": "-mcmodel=kernel",
}
# These need every library instrumented, OpenMP's included.
_UNSUPPORTED_SANITIZERS = frozenset({"memory", "dataflow"})
_VECTOR_HINT = b"llvm.loop.vectorize."
_REFUSED_REORDERING = re.compile(
    rb"^(.*): remark: .*safe to reorder floating-point operations", re.MULTILINE
)
_LINK_TIME = ("-flto", "-ffat-lto-objects", "-funified-lto", "-fwhole-program-vtables")


def unsupported_build(source: Source) -> str | None:
    """What about this compile rules threads out, if anything does."""
    job = source.job
    triple = job.value("-triple") or ""
    if not (triple.startswith("x86_64-") and triple.endswith("-linux-gnu")):
        return f"the target {triple} is not supported"
    if job.value("-mfpmath") == "387" or not {"-sse", "-sse2"}.isdisjoint(job.words):
        return "x87 arithmetic, which rounds wherever a register is spilled, is not supported"
    if job.source == "-":
        return "source on standard input is not supported"
    names = (job.source, job.output or "")
    if job.value("-working-directory") and not all(Path(name).is_absolute() for name in names):
        return "-working-directory with relative file names is not supported"
    for prefix, name in _UNSUPPORTED_OPTIONS.items():
        if any(word.startswith(prefix) for word in job.words):
            return f"{name} is not supported"
    lists = (word.partition("=")[2] for word in job.words if word.startswith("-fsanitize="))
    if sanitizers := _UNSUPPORTED_SANITIZERS.intersection(",".join(lists).split(",")):
        return f"-fsanitize={min(sanitizers)} is not supported"
    outputs = {each.output for each in source.jobs}
    for word in source.options.words:
        if (stream := named_descriptor(word)) and stream not in outputs:
            return f"{stream} can be read only once"
    return None


def allows_ordered_loops(job: Job) -> bool:
    """passes/Ordered needs final IR with no instrumentation, and adds several copies of a loop."""
    return not any(it.startswith((*_LINK_TIME, "-fsanitize=", "-Os", "-Oz")) for it in job.words)


def risk_to_results(source: Source, bitcode: bytes, overlay: Sequence[str]) -> str | None:
    """Why the source, whose IR is `bitcode`, must keep clang's code, if it must.

    With no `overlay`, the optimiser sees what it does in clang's build.
    """
    if header := _misleading_precompiled_header(source):
        return f"{header} gives other code than its header's text does under these options"
    if not overlay or _VECTOR_HINT not in bitcode or source.options.fp_reductions:
        return None
    for more in ((), overlay):
        if place := _reordering_hint(source, source.compile_job(more)):
            return (
                f"the vector hint on the sum at {place} lets clang choose its rounding;"
                " if different rounding is acceptable, pass -fml-fp-reductions"
            )
    return None


def _misleading_precompiled_header(source: Source) -> str | None:
    """Our compiles read the text, but the precompiled form keeps the macros it was built with.

    Text is emitted in another order, so the comparison is with a precompiled header of our own.
    """
    plain, textual = without_side_files(source.job), source.compile_job(())
    if not (theirs := plain.value("-include-pch")) or textual.value("-include-pch"):
        return None
    ours, output = str(source.folder / "own.pch"), source.folder / "precompiled.ll"

    def code(precompiled: str) -> bytes:
        job = plain.with_value("-include-pch", precompiled).writing(str(output), "-emit-llvm")
        words = job.without(prefixes=("-debug-info-kind=",)).words[:-1]
        source.run(Job((*words, "-disable-llvm-passes", job.source)), f"the check of {theirs}")
        return output.read_bytes()

    expected, words = code(theirs), textual.writing(ours, "-emit-pch").words[:-1]
    end = words.index(header_text(theirs)) + 1
    words = (*words[:end], *Job(words[end:]).without(pairs=["-include"]).words)
    for manner in (["-fpch-instantiate-templates"], []):
        source.run(Job((*words, *manner, os.devnull)), f"the check of {theirs}")
        if code(ours) == expected:
            return None
    return theirs


def _reordering_hint(source: Source, job: Job) -> str | None:
    """The place of a sum that clang reorders on a hint's word.

    The order follows from all that the optimiser knows of the loop, which threads would change.
    """
    job = job.without(prefixes=(*_LINK_TIME, "-R")).writing_bitcode(os.devnull)

    def refused(*more: str) -> Counter[bytes]:
        words = (*job.words[:-1], "-w", "-Rpass-analysis=loop-vectorize", *more, job.source)
        said = finish(source.start(Job(words)), "the check of vector hints")
        return Counter(_REFUSED_REORDERING.findall(said))

    ordered = refused("-mllvm", "-hints-allow-reordering=false")
    reordered = ordered and ordered - refused()
    return os.fsdecode(min(reordered)) if reordered else None
