"""The language model's perplexity, and the CodeBLEU of its completions."""

from collections.abc import Sequence
from pathlib import Path
from random import Random

import numpy as np

from irgraph.models.transformer.inference import Cache, Model, load
from irgraph.models.transformer.shape import Task
from irgraph.tools.suggest.completion import continuation
from irgraph.tools.suggest.document import Document
from irgraph.tools.suggest.writing import log_softmax
from irgraph.training.source.examples import as_targets, language_examples
from irgraph.training.source.scoring.measures import Scores, code_bleu
from irgraph.training.source.trees import units

_FILES, _FUNCTIONS = 120, 40
_PROMPTS, _COMPLETED = (100, 300, 600), 100  # tokens
_MODES = {"without Tokompiler": False, "with Tokompiler": True}


def score(data: Path, weights: Path | None) -> list[Scores]:
    documents = [unit.document() for unit in units([data])]
    Random(1).shuffle(documents)
    model, sample = load(Task.LANGUAGE, weights), documents[:_FILES]
    rows = {name: _perplexities(model, sample, anonymous) for name, anonymous in _MODES.items()}
    title = f"Perplexity per source token, on {len(sample)} files"
    return [Scores(title, rows), _completions(documents, weights)]


def _perplexities(model: Model, documents: Sequence[Document], anonymous: bool) -> dict[str, float]:
    """The unigram baseline is fitted to these very files."""
    loss, counts = 0.0, np.zeros(len(model.vocabulary))
    context = model.shape.context
    for document in documents:
        for example in language_examples(document, model.vocabulary, context, anonymous=anonymous):
            ids, targets = example.ids[:-1], as_targets(example.ids, model.vocabulary)[1:]
            cache, order = Cache(model.shape, len(ids)), np.arange(len(ids))
            logits = model.run(cache, cache.inputs(ids, order, wanted=len(ids))).logits
            loss -= float(log_softmax(logits)[order, targets].sum())
            np.add.at(counts, targets, 1)
    seen = counts[counts > 0]
    losses = {"model": loss, "unigram": -(seen * np.log(seen / seen.sum())).sum()}
    tokens = max(sum(len(document.tokens) for document in documents), 1)
    return {name: float(np.exp(total / tokens)) for name, total in losses.items()}


def _completions(documents: Sequence[Document], weights: Path | None) -> Scores:
    rows: dict[str, dict[str, float]] = {}
    for given in _PROMPTS:
        prompts, truths = list[Document](), []
        for document in documents:
            for function in document.outline.functions:
                cut, tokens = function.start + given, document.tokens
                if cut + _COMPLETED <= function.end and len(prompts) < _FUNCTIONS:
                    text = document.text[tokens[function.start].start : tokens[cut].start]
                    prompts.append(Document(text, cxx=document.cxx))
                    truths.append([token.text for token in tokens[cut : cut + _COMPLETED]])
                    break
        if not prompts:
            continue
        guesses = {
            name: [continuation(it, _COMPLETED, weights, anonymous=anonymous) for it in prompts]
            for name, anonymous in _MODES.items()
        }
        last = [[token.text for token in each.tokens[-_COMPLETED:]] for each in prompts]
        guesses["repeat the prompt's end"] = last
        for name, written in guesses.items():
            column = f"{given} given ({len(prompts)} functions)"
            rows.setdefault(name, {})[column] = code_bleu(truths, written)
    return Scores(f"CodeBLEU of a function's next {_COMPLETED} tokens", rows)
