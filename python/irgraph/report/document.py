"""The JSON report of `-fml-report`."""

import json
from pathlib import Path
from typing import Any

from irgraph.plan.plans import Ranked
from irgraph.report import records

VERSION = 1
# By a field's name, the class of its value or of each of its items.
_CLASSES: dict[str, Any] = {
    "loops": records.LoopRecord,
    "reason": records.Reason,
    "ranking": Ranked,
    "copies": records.PrivateCopy,
    "offload": records.Offload,
    "likely_clauses": records.RankedClauses,
    "profile": records.Seen,
    "dependences": records.SeenDependence,
    **dict.fromkeys(("notes", "source", "sink"), records.Note),
}


def read_report(path: Path) -> tuple[records.LoopRecord, ...]:
    """Read a report that this version of pcc wrote."""
    return tuple(_read("loops", json.loads(path.read_text())["loops"]))


def _read(field: str, value: Any) -> Any:
    if isinstance(value, dict):
        return _CLASSES[field](**{name: _read(name, each) for name, each in value.items()})
    return tuple(_read(field, each) for each in value) if isinstance(value, list) else value
