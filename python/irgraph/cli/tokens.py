"""`irgraph complete` and `tokenize`, which work on a source's tokens alone."""

import json
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from irgraph.cli.options import Source
from irgraph.support.errors import IrgraphError
from irgraph.support.files import write_whole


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


_FORMAT, _VERSION = "irgraph-placeholders", 1
_KEEP = "surrogateescape"  # bytes that are not UTF-8


def tokenize(
    source: Source,
    seed: Annotated[int, typer.Option(help="For the placeholders' numbers.")] = 1,
    map_file: Annotated[
        Path | None,
        typer.Option("--map", dir_okay=False, help="Write here what each placeholder stands for."),
    ] = None,
    restore_from: Annotated[
        Path | None,
        typer.Option(
            "--restore",
            metavar="MAP",
            exists=True,
            dir_okay=False,
            help="Instead, put the originals back into code that has placeholders.",
        ),
    ] = None,
) -> None:
    """Print the source without comments, with placeholders for its names, numbers and strings."""
    from irgraph.tools.suggest.document import Document
    from irgraph.tools.suggest.libclang import is_cxx
    from irgraph.tools.suggest.tokompiler import anonymise, restore

    if restore_from and map_file:
        raise IrgraphError("--map writes a map and --restore reads one; give only one")
    if restore_from:
        sys.stdout.buffer.write(restore(source.read_bytes(), _read_map(restore_from)))
        return
    result = anonymise(Document(source.read_bytes(), cxx=is_cxx(source)), seed)
    if map_file:
        if map_file.exists() and (not map_file.is_file() or map_file.samefile(source)):
            raise IrgraphError(f"{map_file} is not a map of irgraph tokenize")
        if map_file.exists() and map_file.stat().st_size:
            _read_map(map_file)  # any other file is left as it is
        originals = {
            name.decode(): text.decode(errors=_KEEP) for name, text in result.originals.items()
        }
        record = {"format": _FORMAT, "version": _VERSION, "originals": originals}
        write_whole(Path(os.path.realpath(map_file)), json.dumps(record, indent=2).encode() + b"\n")
    sys.stdout.buffer.write(result.text)


def _read_map(path: Path) -> dict[bytes, bytes]:
    try:
        record = json.loads(path.read_bytes())
        if (record["format"], record["version"]) != (_FORMAT, _VERSION):
            raise IrgraphError(f"{path} is not {_FORMAT} version {_VERSION}")
        return {
            name.encode(): text.encode(errors=_KEEP) for name, text in record["originals"].items()
        }
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise IrgraphError(f"{path} is not a map of irgraph tokenize") from error
