"""Turns a .def file into a Python module of constants at build time, so no compile parses it.

Without its comments and directives, a row `MACRO(Name, "text", 3, A | B)` is a Python call.
It becomes `(("Name",), "text", 3, ("A", "B"))` in the module's `ROWS`.
"""

import ast
import sys
from pathlib import Path
from typing import Any


def cell(node: ast.expr) -> Any:
    match node:
        case ast.Name(name):
            return (name,)
        case ast.BinOp(left, ast.BitOr(), right):
            return cell(left) + cell(right)
    return ast.literal_eval(node)


def row(statement: ast.stmt) -> tuple[Any, ...]:
    match statement:
        case ast.Expr(ast.Call(args=cells)):
            return tuple(map(cell, cells))
    raise SyntaxError(f"line {statement.lineno} is not a row")


table, output = map(Path, sys.argv[1:])
lines = ["" if line.lstrip().startswith("//") else line for line in table.read_text().splitlines()]
rows = tuple(map(row, ast.parse("\n".join(lines), table).body))
output.write_text(f"# Generated from {table.name}.\nROWS = {rows!r}\n")
