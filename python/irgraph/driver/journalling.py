"""Enters a command in the journal. tools/project/steps.py reads it back."""

from __future__ import annotations

import os

from irgraph.driver.link_line import LinkLine
from irgraph.invocation.options import Options
from irgraph.support import journal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence


def enter(clang: str, options: Options, line: LinkLine, decisions: Sequence[object] = ()) -> None:
    """`line` has the files. `decisions` are a link's, as passes/Linking/Linking.h has them."""
    words, output = options.words, line.output or "a.out" * line.is_final
    is_compile = bool(line.sources) and "-c" in line.driver
    is_link = line.is_final and any(map(os.path.isfile, line.driver))
    if not (is_compile or is_link) or "-###" in words:
        return
    if output == "-" or output.startswith("/dev/"):
        return
    text = "[]"
    if decisions:
        import json

        text = json.dumps(decisions)
    fields = [output, text, clang, *options.own_flags, *words]
    journal.write(output or line.sources[0], fields, prunes=line.is_final)
