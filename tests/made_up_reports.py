"""Projects written down record by record, for tests of the page that need no compile."""

from pathlib import Path

from irgraph.report.project import Compiled, Details, Entry, Key, gather
from irgraph.report.records import LoopRecord, Reason


def loop(name, line, code=None, *, inside=(), last=0, work=0, file="/p/a.c", **fields):
    """A threaded loop, or with `code` a serial one. `inside` are the loops directly in it."""
    if code:
        fields = {"reason": Reason(code, f"{name} is held", f"mend {code}")} | fields
    defaults = {"verdict": "unknown"} if code else {"verdict": "proved", "decision": "parallel"}
    record = LoopRecord(file, line, 3, name, end_line=last or line, **(defaults | fields))
    keys = frozenset(key for each in inside for key in (each.key, *each.details.inside))
    return Entry(Key(file, line, 3, 0), record, Details(work, keys))


def project_of(*entries):
    return gather([Compiled(Path(entry.key.file), (entry,)) for entry in entries])
