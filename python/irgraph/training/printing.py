"""Prints scores, as Markdown tables or as JSON."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

PAPER_CAVEAT = "The paper's figures come from other data, so they are not comparable."


def print_json(**fields: object) -> None:
    print(json.dumps({"version": 1, **fields}, indent=2, default=asdict))


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"


def print_table(rows: Iterable[Sequence[object]], width: int | None = None, **style: Any) -> None:
    """The first row has the headings. `style` is rich's, for every column but the first."""
    # As Text, since rich would read a name such as `a[i]` as markup.
    (first, *headings), *cells = ([Text(str(cell)) for cell in row] for row in rows)
    table = Table(Column(first), *(Column(each, **style) for each in headings), box=box.MARKDOWN)
    for row in cells:
        table.add_row(*row)
    Console(width=width).print(table)
