"""Describes the loops of an offloaded nest, in OpenMP's words and without its guard."""

from dataclasses import replace

from irgraph.facts.sites import Unit
from irgraph.plan.plans import Offloaded
from irgraph.report.records import LoopRecord, Offload, made_parallel, plain_reason


def describe(unit: Unit, plan: Offloaded, records: dict[int, LoopRecord]) -> None:
    # If the first loop stays serial, the arrays stay on the device for all its iterations.
    data = " ".join(["omp target data", *plan.maps]) if plan.kernels[0].depth else None
    kernels = {each.loops[0]: each for each in plan.kernels}
    on_device: set[int | None] = set(kernels)
    for site in plan.sites:
        record = records[site]
        own_data = data if site == plan.sites[0] and not plan.obstacle else None
        offload = Offload(
            plan.changes_code, own_data, record.decision, record.pragma, plan.obstacle
        )
        record = replace(record, offload=offload)
        if plan.obstacle:
            records[site] = record
        elif kernel := kernels.get(site):
            words = ["omp target teams distribute parallel for"]
            words += [f"collapse({len(kernel.loops)})"] if len(kernel.loops) > 1 else []
            words += [f"private({', '.join(kernel.private)})"] if kernel.private else []
            words += [] if data else plan.maps
            records[site] = made_parallel(record, "target", " ".join(words))
        elif unit.sites[site].parent in on_device:
            on_device.add(site)
            records[site] = replace(record, decision="nested", pragma=None, reason=None)
        else:
            reason = record.reason or plain_reason("inner-loop-chosen")
            records[site] = replace(record, decision="serial", pragma=None, reason=reason)
