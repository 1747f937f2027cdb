"""Collects the examples of all four models from source trees."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from random import Random

from rich.progress import track

from irgraph.models.transformer.inference import load
from irgraph.models.transformer.shape import Task
from irgraph.models.transformer.vocabulary import BYTES, SLOTS, Vocabulary, parts_of
from irgraph.support.errors import IrgraphError
from irgraph.tools.suggest.document import Document
from irgraph.tools.suggest.frameworks import Written, written_directives
from irgraph.tools.suggest.lexing import Kind
from irgraph.tools.suggest.suggestion import Framework
from irgraph.training.source.dataset import Example, write_examples
from irgraph.training.source.examples import clause_examples, gap_examples, language_examples
from irgraph.training.source.mpi_programs.programs import generate
from irgraph.training.source.presets import PRESETS
from irgraph.training.source.stripping import Stripped
from irgraph.training.source.trees import Originals, Unit, units

_ANONYMOUS_SHARE = 0.3
_PARTIAL_SHARE = 0.25  # of files, which appear again with only some directives removed
_MINOR_SHARE = 0.15  # of generated programs, for the models that have real code enough
_EMPTY_SHARES = {Task.DIRECTIVES: 0.08, Task.MPI: 0.3}
_VOCABULARY_SAMPLE = 4000  # files


def learn(documents: Iterable[Document], size: int) -> Vocabulary:
    """Takes the words and pieces that most files have, `size` entries at most."""
    words: Counter[bytes] = Counter()
    parts: Counter[bytes] = Counter()
    for document in documents:
        pairs = list(zip(document.tokens, document.own, strict=True))
        common = {token.text for token, own in pairs if not own or token.kind is Kind.NUMBER}
        others = {token.text for token, _ in pairs if token.kind >= Kind.NAME}
        words.update(sorted(common))
        parts.update(sorted({part for text in others for part in parts_of(text)}))
    room = size - SLOTS.stop - len(BYTES)
    kept = [word for word, _ in words.most_common(room * 2 // 5)]
    longer = [part for part, _ in parts.most_common() if len(part) > 1]
    return Vocabulary([*BYTES, *longer[: room - len(kept)]], kept)


class Corpus:
    def __init__(
        self, vocabulary: Vocabulary, originals: Originals, seed: int, context: int
    ) -> None:
        self.context = context
        self.vocabulary, self.originals, self.random = vocabulary, originals, Random(seed)
        self.examples: dict[Task, list[Example]] = {task: [] for task in Task}
        self.dropped: Counter[str] = Counter()
        self._seen: set[tuple[Task, int]] = set()

    def add(self, unit: Unit, *, generated: bool = False) -> None:
        document = self._without_copies(unit.document())
        directives = written_directives(document)
        if not generated or self.random.random() < _MINOR_SHARE:
            anonymous = self.random.random() < _ANONYMOUS_SHARE
            chunks = language_examples(document, self.vocabulary, self.context, anonymous=anonymous)
            self._keep(Task.LANGUAGE, chunks)
            pragmas = [each for each in directives if each.framework is Framework.OPENMP]
            self._keep(Task.CLAUSES, clause_examples(document, pragmas, self.vocabulary))
            if directives or unit.is_loop:
                self._add_gaps(Task.DIRECTIVES, document, directives)
        if calls := [each for each in directives if each.framework is Framework.MPI]:
            self._add_gaps(Task.MPI, document, calls)

    def _add_gaps(self, task: Task, document: Document, directives: Sequence[Written]) -> None:
        removals = [directives]
        if directives and self.random.random() < _PARTIAL_SHARE:
            share = self.random.random()
            removals.append([each for each in directives if self.random.random() < share])
        for removed in removals:
            share = _EMPTY_SHARES[task] if removed else 0.5
            made = gap_examples(
                Stripped(document, removed),
                self.vocabulary,
                self.random,
                tree=task is Task.MPI,
                empty_share=share,
            )
            self._keep(task, made)

    def _without_copies(self, document: Document) -> Document:
        copies, text = self.originals.copies_in(document), document.text
        self.dropped["functions that copy --unlike"] += len(copies)
        for each in reversed(copies):
            start, end = document.tokens[each.start].start, document.tokens[each.end - 1].end
            text = text[:start] + text[end:]
        return Document(text, cxx=document.cxx) if copies else document

    def _keep(self, task: Task, examples: Iterable[Example]) -> None:
        for each in examples:
            key = (task, hash((*each.ids.tolist(), *each.answer.tolist())))
            if key in self._seen:
                self.dropped["repeated examples"] += 1
            else:
                self._seen.add(key)
                self.examples[task].append(each)


def make_corpus(
    output: Path,
    seed: int,
    programs: int,
    preset: str | None,
    sources: list[Path],
    unlike: list[Path],
) -> None:
    """Without a preset, the examples are for the shipped weights' vocabulary."""
    real = units(sources)
    made = [Unit(Path(each.family), each.text, cxx=False) for each in generate(seed, programs)]
    if not real and not made:
        raise IrgraphError("there is nothing to learn from; give --sources or --programs")
    originals = Originals(unit.document() for unit in units(unlike))
    if preset:
        everything = [*real, *made[: len(real) // 10 + 100]]
        sample = Random(seed).sample(everything, min(len(everything), _VOCABULARY_SAMPLE))
        vocabulary = learn((unit.document() for unit in sample), PRESETS[preset].entries)
    else:
        vocabulary = load(Task.LANGUAGE).vocabulary
    corpus = Corpus(vocabulary, originals, seed, PRESETS[preset or "small"].shape.context)
    for at, unit in enumerate(track([*real, *made], "Reading")):
        corpus.add(unit, generated=at >= len(real))
    names = {"sources": [each.name for each in sources], "unlike": [each.name for each in unlike]}
    write_examples(
        output, vocabulary, corpus.examples, {"seed": seed, "programs": programs} | names
    )
    for cause, count in corpus.dropped.items():
        print(f"left out {cause}: {count}")
    for task, examples in corpus.examples.items():
        print(f"{task}: {len(examples)} examples, {sum(len(each.ids) for each in examples)} ids")
    print(f"wrote {output}")
