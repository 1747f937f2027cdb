"""What `irgraph explain` prints. It is built as Text, since rich would read `a[i]` as markup."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rich.text import Text

from irgraph.report.explanation import (
    advice_lines,
    evidence_lines,
    obstacle_lines,
    outcome_lines,
    profile_lines,
    ranking_lines,
)
from irgraph.report.records import LoopRecord
from irgraph.report.remarks import told_obstacles
from irgraph.report.sources import readable
from irgraph.report.standings import own_state

_PLANS_SHOWN = 3
_DECISIONS = {"parallel": "green", "target": "magenta", "nested": "cyan", "serial": "yellow"}
_VERDICTS = {"dependent": "red", "unknown": "yellow", "observed": "blue"}


def listing(records: Sequence[LoopRecord], *, is_observed: bool) -> Iterator[Text]:
    for record in sorted(records, key=lambda each: -each.profile.share if each.profile else 1):
        yield _heading(record)
        yield from (Text("  ") + line for line in _body(record))
    for line in (*ranking_lines(records), *(() if is_observed else evidence_lines(records))):
        yield _text(line)


def totals(records: Sequence[LoopRecord]) -> Text:
    counts = Counter[str](it if it in _DECISIONS else "serial" for it in map(own_state, records))
    words = {"parallel": "threaded", "nested": "inside a threaded loop", "serial": "serial"}
    words = ({"target": "offloaded"} if counts["target"] else {}) | words
    parts = (
        Text(f"{counts[decision]} {name}", _DECISIONS[decision] if counts[decision] else "")
        for decision, name in words.items()
    )
    loops = f"{len(records)} loop{'s' * (len(records) != 1)}"
    return Text.assemble((loops, "bold"), ": ", Text(", ").join(parts))


def _text(words: str, style: str = "") -> Text:
    return Text.assemble((readable(words), style))


def _heading(record: LoopRecord) -> Text:
    return Text.assemble(
        _text(f"{record.file}:{record.line}:{record.column}", "bold"),
        _text(f" in {record.function}: "),
        (record.verdict, _VERDICTS.get(record.verdict, "green")),
        ", ",
        (record.decision, f"bold {_DECISIONS[record.decision]}"),
    )


def _body(record: LoopRecord) -> Iterator[Text]:
    for depth, label, words in obstacle_lines(told_obstacles(record), record.file):
        style = "bold cyan" if label == "next:" else "dim"
        yield Text("  " * depth) + _text(label and f"{label} ", style) + _text(words)
    yield from map(_text, outcome_lines(record))
    if record.profile:
        yield from map(_text, profile_lines(record, record.profile))
    yield from (_text(line, "dim") for line in advice_lines(record))
    if best := sorted(record.ranking, key=lambda ranked: -ranked.score)[:_PLANS_SHOWN]:
        yield _text("plans: " + ", ".join(f"{one.plan} ({one.score:.2f})" for one in best), "dim")
