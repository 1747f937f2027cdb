"""Describes a loop that runs as a pipeline, in the words of OpenMP's `ordered` loops."""

from dataclasses import replace

from irgraph.facts.sites import Unit
from irgraph.plan.plans import Pipelined, Threads
from irgraph.report.kinds import threads
from irgraph.report.records import LoopRecord


def describe(unit: Unit, plan: Pipelined, record: LoopRecord) -> LoopRecord:
    """Its verdict stays `dependent`."""
    schedule = Threads("static") if plan.tiled else Threads("dynamic", chunk=1)
    record = threads.describe(unit, plan.rows, schedule, record)
    return replace(record, pragma=f"{record.pragma} ordered(2)")
