"""Finds the tuning file of a compile, and tells `irgraph tune` which plans there are to try."""

import json
import os
import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from irgraph.facts.sites import Unit
from irgraph.invocation.options import TUNING_FILE
from irgraph.plan.plans import Choice
from irgraph.plan.tuning import loop_keys, pins, read_tuning
from irgraph.support.errors import IrgraphError
from irgraph.support.immutable import immutable

# The folder of a trial build. Its tuning file stands in for every other, and with a file of the
# name below in it, no loop is threaded.
TRIAL_VARIABLE = "PCC_TUNING_TRIAL"
SERIAL_TRIAL = "serial"


@immutable
class Offer:
    """A loop with plans to choose from, the one in use first. The `sources` compile it."""

    key: str
    file: str
    function: str
    line: int
    plans: Sequence[str]
    sources: Sequence[str]


def _trial() -> Path | None:
    folder = os.environ.get(TRIAL_VARIABLE)
    return Path(folder) if folder else None


def is_serial_trial() -> bool:
    trial = _trial()
    return trial is not None and (trial / SERIAL_TRIAL).exists()


def tuning_file(source: str) -> Path:
    return Path(source).with_name(TUNING_FILE)


def pinned_plans(unit: Unit, source: str) -> tuple[dict[int, str], tuple[str, ...]]:
    """The tuned plans by site id, and a note if the file cannot be used."""
    trial = _trial()
    path = trial / TUNING_FILE if trial else tuning_file(source)
    if not path.exists():
        return {}, ()
    try:
        return pins(unit.sites, read_tuning(path)), ()
    except IrgraphError as error:
        return {}, (f"building without tuned plans: {error}",)


def offer_plans(unit: Unit, choices: Sequence[Choice], source: str) -> None:
    if not (trial := _trial()):
        return
    keys, own = loop_keys(unit.sites), [str(Path(source).absolute())]
    offers = [
        Offer(keys[site.id], Path(site.file).name, site.function, site.line, plans, own)
        for site, choice in zip(unit.sites, choices, strict=True)
        if (plans := [ranked.plan for ranked in choice.ranking])
    ]
    with tempfile.NamedTemporaryFile("w", dir=trial, suffix=".offers", delete=False) as file:
        json.dump(list(map(asdict, offers)), file)


def take_offers(trial: Path) -> dict[str, Offer]:
    """What the compiles of the last trial build offered, by key."""
    offers: dict[str, Offer] = {}
    for path in trial.glob("*.offers"):
        for entry in json.loads(path.read_bytes()):
            others = offers[entry["key"]].sources if entry["key"] in offers else ()
            offers[entry["key"]] = Offer(**entry | {"sources": [*others, *entry["sources"]]})
        path.unlink()
    return offers
