"""`--help` and `--version`. Clang's text comes first, since build tools know a compiler by it."""

from __future__ import annotations

from irgraph import VERSION
from irgraph.support import process

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_HELP = """
PCC OPTIONS:
  -fml-parallelize        Run loops on threads where that is legal and pays, with clang's results
  -fno-ml-parallelize     Build as clang does
  -fml-parallelize=observed
                          Also thread the loops that a profile and a model find independent
  -fml-fp-reductions      Allow floating-point sums and products to be reordered
  -fno-ml-fp-reductions   Keep their order, even under -ffast-math
  -Rpass=ml-parallelize   Print a remark on each threaded loop
  -Rpass-missed=ml-parallelize
                          Print why each serial loop is serial
  -fml-report=<file>      Write each loop's verdict and decision as JSON
  -fml-profile-generate=<dir>
                          Build a program that writes a profile into <dir>
  -fml-profile-use=<dir>  Choose plans with the profiles in <dir>
  -fml-offload            Let loop nests run on a GPU
  -fno-ml-offload         Keep them on the CPU
  -fml-policy=<value>     What picks among legal plans: model (default), heuristic or all
  -fml-machine=<file>     Choose plans for the cores and caches that <file> gives
  -fml-weights=<file>     Use a ranker that you trained
  -fml-inference=<value>  Run the models with onnx (default) or torch

See `irgraph --help` for the tools around pcc.
"""


def answer(command: Sequence[str], is_version: bool) -> int:
    if not (status := process.Child(command).wait()):
        process.write_output((f"pcc {VERSION}\n" if is_version else _HELP).encode())
    return status
