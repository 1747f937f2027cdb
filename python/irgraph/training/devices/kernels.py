"""What the network sees of a table's rows."""

import math
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from irgraph.graphs.files import kernel_module
from irgraph.graphs.perfograph import PerfoGraph, module_graph
from irgraph.models.contraph import views
from irgraph.models.contraph.views import LoopView, PlanView
from irgraph.support.errors import IrgraphError
from irgraph.training.devices.table import DEVICES, Row

FEATURE_VERSION = f"{views.VERSION}.devices1"

_PLANS = tuple(PlanView(device) for device in DEVICES)
# The network reads only a graph's first nodes, which locals' loads and stores would use up.
_PASSES = ("function(sroa,early-cse,simplifycfg)",)
# Drivers accept what clang's warnings make errors, such as mismatched pointers.
_FLAGS = ("-Wno-everything", "-fno-caret-diagnostics")
_TRANSFER_BITS, _WGSIZE_BITS = 36, 13


def row_views(
    rows: Sequence[Row], folder: Path, note: Callable[[str], None]
) -> list[tuple[Row, LoopView]]:
    """The rows whose kernels compile; `note` is told of the others. `folder` has their headers."""
    sharing: dict[str, list[Row]] = {}
    for row in rows:
        sharing.setdefault(row.source, []).append(row)
    graphs = {}
    for source, users in sharing.items():
        try:
            graphs[source] = _graph(source, folder)
        except IrgraphError as error:
            names = ", ".join(dict.fromkeys(row.benchmark for row in users))
            numbers = ", ".join(str(row.number) for row in users)
            note(f"left out {names} (row{'s' * (len(users) > 1)} {numbers}): {error}")
    return [
        (row, LoopView(graphs[row.source], row.source, _PLANS, _facts(row)))
        for row in rows
        if row.source in graphs
    ]


def _graph(source: str, folder: Path) -> PerfoGraph:
    with tempfile.TemporaryDirectory(prefix="irgraph-") as scratch:
        path, flags = Path(scratch, "kernel.cl"), (*_FLAGS, f"-I{folder.absolute()}")
        path.write_text(source, encoding="utf-8")
        try:
            return module_graph(kernel_module(path, flags, _PASSES))
        except IrgraphError:
            pass  # A table has no build options, and neither version accepts all of the other.
        try:
            return module_graph(kernel_module(path, (*flags, "-cl-std=CL2.0"), _PASSES))
        except IrgraphError as error:
            lines = str(error).replace(str(path), "src").splitlines()
            first = next((line for line in lines if "error: " in line), lines[0])
            raise IrgraphError(first) from error


def _facts(row: Row) -> tuple[float, ...]:
    sizes = ((row.transfer, _TRANSFER_BITS), (row.wgsize, _WGSIZE_BITS))
    return tuple(min(math.log2(1 + size) / bits, 1.0) for size, bits in sizes)
