"""The cores and caches that plans are chosen for."""

import json
import os
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from irgraph.support.errors import IrgraphError
from irgraph.support.immutable import immutable

VERSION = 1


@immutable
class Machine:
    """The defaults are fixed, so that builds repeat. Each core has its own first two caches."""

    cores: int = 4
    l1_bytes: int = 32 << 10
    l2_bytes: int = 1 << 20
    l3_bytes: int = 32 << 20

    def to_json(self) -> str:
        return json.dumps({"version": VERSION, **asdict(self)})


def read_machine(path: Path | None) -> Machine:
    """Fields that the file leaves out keep their defaults."""
    if path is None:
        return Machine()
    try:
        fields = json.loads(path.read_bytes())
        if not isinstance(fields, dict):
            raise ValueError("it must be a JSON object")
        if (version := fields.pop("version", VERSION)) != VERSION:
            raise IrgraphError(f"{path} has version {version!r}, and this pcc reads {VERSION}")
        return machine_from(fields)
    except OSError as error:
        raise IrgraphError(f"cannot read the machine file {path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise IrgraphError(f"{path} does not describe a machine: {error}") from error


def machine_from(fields: Mapping[str, Any]) -> Machine:
    """Raises ValueError."""
    known = asdict(Machine())
    for name, value in fields.items():
        if name not in known:
            raise ValueError(f"unknown field {name!r}; the fields are {', '.join(known)}")
        if type(value) is not int or not 0 < value < 1 << 62:
            raise ValueError(f"{name} must be a positive whole number, not {value!r}")
    return Machine(**fields)


def this_machine() -> Machine:
    """The cores that this process may use, with the caches that Linux lists for the first."""
    cores = os.sched_getaffinity(0)
    caches = {
        f"l{int((cache / 'level').read_text())}_bytes": int(size.read_text().strip("K\n")) << 10
        for size in Path(f"/sys/devices/system/cpu/cpu{min(cores)}/cache").glob("index*/size")
        if ((cache := size.parent) / "type").read_text().strip() != "Instruction"
    }
    caches.pop("l4_bytes", None)
    return Machine(len(cores), **caches)
