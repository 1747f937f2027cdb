"""All advice for one text."""

from collections.abc import Collection, Sequence
from pathlib import Path

from irgraph.models.transformer.shape import Task
from irgraph.tools.suggest import screening
from irgraph.tools.suggest.answering import directives
from irgraph.tools.suggest.document import Document
from irgraph.tools.suggest.findings import Findings
from irgraph.tools.suggest.frameworks import mentioned
from irgraph.tools.suggest.libclang import is_cxx
from irgraph.tools.suggest.mpi import rules
from irgraph.tools.suggest.mpi.filling import fill
from irgraph.tools.suggest.openmp.advice import pragmas
from irgraph.tools.suggest.suggestion import Framework, Suggestion


def suggest(
    path: Path,
    text: bytes,
    flags: Sequence[str],
    findings: Findings | None = None,
    frameworks: Collection[Framework] = (),
) -> list[Suggestion]:
    """In order of lines. Without `frameworks`, for OpenMP and those that the file uses."""
    document = Document(text, cxx=is_cxx(path))
    wanted = set(frameworks) or {Framework.OPENMP, *mentioned(text)}
    found: list[Suggestion] = []
    if Framework.MPI in wanted:
        found += fill(path, text, flags, rules.predict(document))
    if others := wanted - {Framework.MPI}:
        guesses = [
            each
            for each in directives(Task.DIRECTIVES, document)
            if each.framework in others and screening.fits(document, each)
        ]
        found += [each for each in guesses if each.framework is not Framework.OPENMP]
        if Framework.OPENMP in wanted:
            own = [each for each in guesses if each.framework is Framework.OPENMP]
            found += pragmas(document, own, findings or Findings())
    return sorted(found, key=lambda each: each.line)
