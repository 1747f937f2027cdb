"""`irgraph lsp`: verdicts and suggestions for an editor."""

from functools import partial

from irgraph.cli.options import BuildFolder, Flags
from irgraph.invocation.options import parse_options
from irgraph.tools.project.compilation import nearest_flags


def lsp(flags: Flags = None, build_folder: BuildFolder = None) -> None:
    """Serve loop verdicts, pragmas and MPI calls to an editor, on standard input and output."""
    from irgraph.tools.editor.server import serve
    from irgraph.tools.suggest.suggesting import suggest

    parse_options(flags or ())  # a misspelt flag is an error now, and not in every file
    serve(partial(nearest_flags, flags=flags or (), build_folder=build_folder), suggest)
