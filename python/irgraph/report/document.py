"""The JSON report of `-fml-report`."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from irgraph.plan.plans import Ranked
from irgraph.report.records import (
    LoopRecord,
    Note,
    Offload,
    PrivateCopy,
    RankedClauses,
    Reason,
    Seen,
    SeenDependence,
)

VERSION = 1


def read_report(path: Path) -> tuple[LoopRecord, ...]:
    """Read a report that this version of pcc wrote."""
    return tuple(map(_record, json.loads(path.read_text())["loops"]))


def _record(entry: dict[str, Any]) -> LoopRecord:
    if reason := entry["reason"]:
        reason = Reason(**reason | {"notes": tuple(Note(**note) for note in reason["notes"])})
    ranking = tuple(Ranked(**ranked) for ranked in entry["ranking"])
    entry = entry | {"copies": tuple(PrivateCopy(**each) for each in entry["copies"])}
    entry |= {"transformations": tuple(entry["transformations"])}
    entry |= {"offload": entry["offload"] and Offload(**entry["offload"])}
    entry |= {"likely_clauses": tuple(RankedClauses(**each) for each in entry["likely_clauses"])}
    profile = entry["profile"] and _seen(entry["profile"])
    return replace(LoopRecord(**entry), reason=reason, ranking=ranking, profile=profile)


def _seen(entry: dict[str, Any]) -> Seen:
    dependences = tuple(
        SeenDependence(**each | {end: Note(**each[end]) for end in ("source", "sink")})
        for each in entry["dependences"]
    )
    return replace(Seen(**entry), dependences=dependences, unseen=tuple(entry["unseen"]))
