"""`irgraph complete`: the code that a language model expects next."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from irgraph.cli.options import Source
from irgraph.support.errors import IrgraphError


def complete(
    source: Source,
    line: Annotated[
        int | None, typer.Option(min=1, help="Go on after this line, and not after the last.")
    ] = None,
    tokens: Annotated[int, typer.Option(min=1, max=4096, help="Write at most this many.")] = 64,
    tokompiler: Annotated[
        bool, typer.Option("--tokompiler", help="Hide your names, numbers and strings from it.")
    ] = False,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="A Hugging Face causal model, or its folder.")
    ] = None,
    weights: Annotated[Path | None, typer.Option(help="Instead of the shipped weights.")] = None,
) -> None:
    """Print a continuation of the source. It is a guess, and nothing checks it."""
    from irgraph.models.hub import complete_with
    from irgraph.tools.suggest import completion
    from irgraph.tools.suggest.document import Document
    from irgraph.tools.suggest.libclang import is_cxx
    from irgraph.tools.suggest.tokompiler import anonymise, restore

    if model and weights:
        raise IrgraphError("--model and --weights each name a model; give only one")
    lines = source.read_bytes().splitlines(keepends=True)
    if line and line > len(lines):
        raise IrgraphError(f"{source} has only {len(lines)} lines")
    document = Document(b"".join(lines[:line]), cxx=is_cxx(source))
    if not model:
        text = completion.complete(document, tokens, weights, anonymous=tokompiler)
    elif tokompiler:
        hidden = anonymise(document)
        is_mid_line = not document.text.endswith((b"\n", b"\r"))
        prompt = hidden.text.removesuffix(b"\n" * is_mid_line)
        text = restore(complete_with(model, prompt, tokens), hidden.originals)
    else:
        text = complete_with(model, document.text, tokens)
    sys.stdout.buffer.write(text)
