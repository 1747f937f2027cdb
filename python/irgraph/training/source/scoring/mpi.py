"""MPI-RICAL's F1, and how many restored programs print what their originals print."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from pathlib import Path

from irgraph.models.transformer.shape import Task
from irgraph.support.errors import IrgraphError
from irgraph.tools.suggest.answering import answers, as_suggestion
from irgraph.tools.suggest.document import Document
from irgraph.tools.suggest.frameworks import call_in, without, written_directives
from irgraph.tools.suggest.libclang import is_cxx
from irgraph.tools.suggest.mpi import rules
from irgraph.tools.suggest.mpi.filling import fill
from irgraph.tools.suggest.mpi.needs import Call
from irgraph.tools.suggest.mpi.trial import trial
from irgraph.tools.suggest.suggestion import Framework, inserted
from irgraph.tools.suggest.windows import windows
from irgraph.training.source import tables
from irgraph.training.source.scoring.measures import Scores, f1, share
from irgraph.training.source.trees import files_under

_OPENING = (b"MPI_Init", b"MPI_Comm_rank", b"MPI_Comm_size")
_ROUTINE = frozenset({*_OPENING, b"MPI_Finalize"})
_CALL = re.compile(rb"\b(MPI_[A-Z][a-z]\w*)\s*\(")
_TOLERANCE = 1  # lines that hold code
_LIMIT_S = 30


@dataclass(frozen=True, slots=True)
class Case:
    """`document` lacks the calls of `truth`, which `full` has."""

    path: Path
    full: bytes
    document: Document
    truth: Sequence[Call]


def score(data: Path, weights: Path | None, run: bool) -> list[Scores]:
    found = [case for path in files_under(data) for case in _cases(path) if case.truth]
    if not found:
        raise IrgraphError(f"{data} has no program with an MPI call")
    methods: dict[str, Callable[[Document], list[Call]]] = {
        "majority class": _routine_calls,
        "rules": rules.predict,
        "model": partial(_by_model, weights=weights),
    }
    guesses = {name: [method(case.document) for case in found] for name, method in methods.items()}
    rows = {
        name: figures(found, calls) | {"F1 of the rest": figures(found, calls, _ROUTINE)["F1"]}
        for name, calls in guesses.items()
    }
    names = [call.name for case in found for call in case.truth]
    title = (
        f"{len(found)} programs with {len(names)} calls. The rest are the"
        f" {sum(name not in _ROUTINE for name in names)} besides Init, Finalize, rank and size"
    )
    return [Scores(title, rows), *([_outputs(found, guesses)] if run else [])]


def figures(
    cases: Sequence[Case],
    guesses: Sequence[Sequence[Call]],
    ignored: frozenset[bytes] = frozenset(),
) -> dict[str, float]:
    """A guess hits one true call of its function, at most a line away."""
    hits = predicted = true = 0
    for case, guessed in zip(cases, guesses, strict=True):
        truth, guess = (
            _placed(case.document, [call for call in calls if call.name not in ignored])
            for calls in (case.truth, guessed)
        )
        true, predicted = true + len(truth), predicted + len(guess)
        for name, line in truth:
            near = [it for it in guess if it[0] == name and abs(it[1] - line) <= _TOLERANCE]
            if near:
                guess.remove(near[0])
                hits += 1
    precision, recall = share(hits, predicted), share(hits, true)
    return {"precision": precision, "recall": recall, "F1": f1(hits, predicted, true)}


def _placed(document: Document, calls: Sequence[Call]) -> list[tuple[bytes, int]]:
    """Empty lines and comments do not count: the paper's programs have none."""
    lines = {token.line for token in document.tokens}
    last = max([0, *(call.line for call in calls)])
    before = [0, *accumulate(line in lines for line in range(last))]
    return sorted((call.name, before[call.line]) for call in calls)


def _cases(path: Path) -> Iterator[Case]:
    if path.suffix in tables.SUFFIXES:
        for row in tables.read_table(path):
            if isinstance(row, tables.Program):
                document = Document(row.code, cxx=False)
                yield Case(path.with_suffix(".c"), row.full, document, list(removed_calls(row)))
        return
    original = Document(path.read_bytes(), cxx=is_cxx(path))
    removed = [each for each in written_directives(original) if each.framework is Framework.MPI]
    text, lines = without(original, removed)
    truth = [Call(line, each.name) for line, each in zip(lines, removed, strict=True)]
    yield Case(path, original.text, Document(text, cxx=original.cxx), truth)


def removed_calls(program: tables.Program) -> Iterator[Call]:
    """Those of the lines that the full program has and the code lacks."""
    lines = enumerate(program.code.splitlines(), 1)
    kept = [(number, line.strip()) for number, line in lines if line.strip()]
    present = Counter(text for _, text in kept)
    at = 0
    for text in filter(None, map(bytes.strip, program.full.splitlines())):
        if at < len(kept) and text == kept[at][1]:
            at += 1
        elif (call := _CALL.search(text)) and not present[text] and kept:
            yield Call(kept[min(at, len(kept) - 1)][0], call[1])


def _routine_calls(document: Document) -> list[Call]:
    """Init, rank and size at the start of `main`, and Finalize at its end."""
    outline = document.outline
    for function in outline.functions:
        if function.name == b"main" and (places := outline.places(function)):
            returns = [at for at in places if outline.words[at] == b"return"]
            first, last = (document.tokens[at].line for at in (places[0], (returns or places)[-1]))
            return [*(Call(first, name) for name in _OPENING), Call(last, b"MPI_Finalize")]
    return []


def _outputs(cases: Sequence[Case], guesses: dict[str, list[list[Call]]]) -> Scores:
    originals = [trial(case.path, case.full, (), _LIMIT_S) for case in cases]
    rows: dict[str, dict[str, float]] = {}
    for name in ("originals again", "rules", "model"):
        row = rows[name] = {"build": 0, "print the same": 0}
        for at, (case, original) in enumerate(zip(cases, originals, strict=True)):
            text = case.document.text
            if name in guesses:
                text = inserted(text, fill(case.path, text, (), guesses[name][at]))
            result = trial(case.path, text if name in guesses else case.full, (), _LIMIT_S)
            row["build"] += bool(result.runs)
            row["print the same"] += result.prints_like(original)
    return Scores("With their arguments filled in, on 1, 2 and 4 ranks", rows)


def _by_model(document: Document, weights: Path | None = None) -> list[Call]:
    """Where MPI-RICAL says that MPI calls belong."""
    calls = []
    for window in windows(document):
        for answer in answers(Task.MPI, document, window, weights):
            if called := call_in(answer.words, [Framework.MPI]):
                draft = as_suggestion(document, window, answer)
                calls.append(Call(draft.line, called[1], draft.score, draft.directive))
    return calls
