"""The tuning file: for some loops, the name of the plan that ran fastest.

It can only pick among the plans that analysis offers now, so a stale or edited file may cost
speed, but cannot change a result.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from irgraph.facts.sites import Site
from irgraph.support.errors import IrgraphError
from irgraph.support.files import write_whole
from irgraph.support.immutable import immutable

VERSION = 1


@immutable
class Tuned:
    """`file`, `function` and `line` are for people; a loop is found by its key."""

    plan: str
    file: str
    function: str
    line: int


def loop_keys(sites: Sequence[Site]) -> dict[int, str]:
    """By site id, a key that lasts until the text of the loop's nest changes, white space aside."""
    keys: dict[int, str] = {}
    seen: Counter[tuple[str, ...]] = Counter()
    for site in sites:
        around = "" if site.parent is None else keys[site.parent]
        identity = (Path(site.file).name, site.function, around, "".join(site.text.split()))
        seen[identity] += 1
        keys[site.id] = hashlib.sha256(ascii((identity, seen[identity])).encode()).hexdigest()[:24]
    return keys


def pins(sites: Sequence[Site], tuned: Mapping[str, Tuned]) -> dict[int, str]:
    return {site: tuned[key].plan for site, key in loop_keys(sites).items() if key in tuned}


def read_tuning(path: Path) -> dict[str, Tuned]:
    try:
        document = json.loads(path.read_bytes())
        if (version := document["version"]) != VERSION:
            raise IrgraphError(f"{path} has version {version!r}, and this pcc reads {VERSION}")
        tuned = {key: Tuned(**entry) for key, entry in document["loops"].items()}
        if not all(isinstance(text, str) for it in tuned.values() for text in (it.plan, it.file)):
            raise TypeError
    except OSError as error:
        raise IrgraphError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise IrgraphError(f"{path} is damaged, or was not written by irgraph tune") from error
    return tuned


def write_tuning(path: Path, tuned: Mapping[str, Tuned]) -> None:
    """Replace `path` in one step, so that a build never reads half a file."""
    loops = {key: asdict(each) for key, each in tuned.items()}
    try:
        text = json.dumps({"version": VERSION, "loops": loops}, indent=1)
        write_whole(path, f"{text}\n".encode())
    except OSError as error:
        raise IrgraphError(f"cannot write {path}: {error.strerror}") from error
