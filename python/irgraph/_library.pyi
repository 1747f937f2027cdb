from typing import Any

ROWS: tuple[tuple[Any, ...], ...]  # of passes/Effects/Library.def, by passes/make_table.py
