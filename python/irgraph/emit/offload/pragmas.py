"""An offloaded nest in OpenMP's words and the user's names, without its guard."""

import re

from irgraph.legality.offload.plans import Kernel, Offloading, Transfer


def data_pragma(plan: Offloading) -> str:
    """For the serial loop around the kernels."""
    return " ".join(["omp target data", *_maps(plan)])


def kernel_pragma(plan: Offloading, kernel: Kernel) -> str:
    """Inside a `target data`, the arrays are there already."""
    words = ["omp target teams distribute parallel for"]
    words += [f"collapse({len(kernel.loops)})"] if len(kernel.loops) > 1 else []
    words += [f"private({', '.join(kernel.private)})"] if kernel.private else []
    return " ".join(words if plan.is_resident else [*words, *_maps(plan)])


def _readable(transfer: Transfer) -> str:
    """What only an object's private fields could spell is left to the object's name."""
    section = re.sub(r"__pcc_(?=(?:min|max|floord)\()", "", transfer.section)
    if "__pcc_" not in section:
        return section
    owner = re.search(r"\b(?!__)[^\W\d][\w.:]*(?:->[\w.]+)*", transfer.variable)
    return f"{owner[0] if owner else ''}[...]"


def _maps(plan: Offloading) -> list[str]:
    sections: dict[str, list[str]] = {"to": [], "from": [], "tofrom": []}
    for each in plan.transfers:
        sections[each.direction].append(_readable(each))
    return [f"map({direction}: {', '.join(own)})" for direction, own in sections.items() if own]
