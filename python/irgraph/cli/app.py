"""The `irgraph` command. Each subcommand imports heavy things only when it runs."""

import sys
from typing import Annotated

import typer

from irgraph import VERSION
from irgraph.cli.annotate import annotate
from irgraph.cli.doctor import cmake_dir, doctor
from irgraph.cli.explain import explain
from irgraph.cli.graph import graph
from irgraph.cli.hotspots import hotspots
from irgraph.cli.prompt import prompt
from irgraph.cli.running import tune, verify
from irgraph.cli.suggest import lsp, suggest
from irgraph.cli.tokens import complete, tokenize
from irgraph.cli.training import corpus, evaluate, train
from irgraph.support import toolchain
from irgraph.support.errors import IrgraphError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
_ON_SOURCE = (graph, explain, annotate, lsp, prompt, suggest, complete, tokenize, verify, tune)
for command in (*_ON_SOURCE, doctor, cmake_dir, corpus, train):
    app.command()(command)
app.command(context_settings={"allow_interspersed_args": False})(hotspots)
app.command("eval")(evaluate)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"irgraph {VERSION}")
        raise typer.Exit


@app.callback()
def describe(
    _version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Program graphs, loop analysis and the models behind pcc."""


def _run() -> None:
    try:
        app()
    except ImportError:
        toolchain.clang()  # without LLVM our native module cannot load, and this names the cure
        raise


def main() -> None:
    try:
        _run()
    except (IrgraphError, OSError) as error:
        sys.exit(f"irgraph: error: {error}")
