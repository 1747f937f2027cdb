from typing import Any

ROWS: tuple[tuple[Any, ...], ...]  # of passes/Reasons.def, by passes/make_table.py
