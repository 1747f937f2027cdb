"""The examples of docs/guide/reasons.md."""

import re
from pathlib import Path
from typing import NamedTuple

_PAGE = (Path(__file__).parents[1] / "docs" / "guide" / "reasons.md").read_text()
SECTIONS = dict(re.findall(r"^### `(.+)`\n((?s:.*?))(?=^##+ |\Z)", _PAGE, re.MULTILINE))


class Example(NamedTuple):
    code: str
    language: str
    source: str
    command: str
    said: str
    is_profiled: bool
    is_second: bool  # it is told after the loop's own obstacles

    @property
    def remedy(self) -> str:
        return self.said.partition("next: ")[2].strip()


def _is_under(heading: str, section: str) -> bool:
    return section in _PAGE.partition(f"\n## {heading}")[2].partition("\n## ")[0] + "\n"


def _example(code: str, section: str) -> Example | None:
    blocks = dict(re.findall(r"^```(\w+)\n(.*?)^```", section, re.MULTILINE | re.DOTALL))
    said = blocks.pop("text")
    if not blocks:
        return None
    ((language, source),) = blocks.items()
    command = re.match(r"// \$ (.*)", source)
    return Example(
        code,
        language,
        source,
        command[1] if command else "pcc -fml-parallelize",
        said,
        _is_under("The evidence does not suffice", section),
        _is_under("Not with its effects in order", section),
    )


# Two sections have none, as they need an edit or a model's answer. test_observed.py supplies those.
EXAMPLES = [it for code, section in SECTIONS.items() if (it := _example(code, section))]
