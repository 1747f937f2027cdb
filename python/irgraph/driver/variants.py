"""The builds that `irgraph verify` compares. A variable turns the user's build into each."""

from __future__ import annotations

import os

from irgraph.driver.link_line import LinkLine
from irgraph.invocation.arguments import extended
from irgraph.invocation.options import VARIANT_VARIABLE, parse_options
from irgraph.support.errors import IrgraphError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

PLAIN, THREADED, SANITIZED = "clang", "pcc", "ThreadSanitizer"
# A file in the root that shows that the build has used pcc. It has a byte for each compile.
WITNESS = "compiles"
ORDERLY, REORDERS = b".", b"r"

_AFTER = {
    PLAIN: ("-fno-ml-parallelize", "-fno-ml-offload"),
    THREADED: (),
    # A short test run would otherwise take the serial path, where there is nothing to find.
    SANITIZED: ("-fml-policy=all", "-g", "-fsanitize=thread"),
}


def in_variant(arguments: Sequence[str], variant: str) -> list[str]:
    """A target that the build leaves without threads stays so."""
    more = ["--start-no-unused-arguments", *_AFTER[variant], "--end-no-unused-arguments"]
    return extended(["-fml-parallelize", *arguments], more)


def as_asked(arguments: Sequence[str], setting: str) -> list[str]:
    """The arguments under this value of the variable."""
    variant, _, root = setting.partition(":")
    if variant not in _AFTER:
        raise IrgraphError(f"{VARIANT_VARIABLE} is for irgraph verify alone; unset it")
    options = parse_options(arguments)
    line = LinkLine(options.words)
    if not (line.sources or line.output):  # a question, such as --version
        return list(arguments)
    output = os.path.realpath(line.output or ".")
    if not output.startswith((f"{root}/", "/dev/")):
        raise IrgraphError(
            f"irgraph verify builds in a copy of your folder, but this would write to {output};"
            " give the build only paths in that folder"
        )
    if line.sources:
        with open(f"{root}/{WITNESS}", "ab") as witness:
            witness.write(REORDERS if options.fp_reductions else ORDERLY)
    return in_variant(arguments, variant)
