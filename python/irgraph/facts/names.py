"""Symbols, and the names of debug information, as short as a programmer would write them."""

import re

from irgraph._native import Module

_INLINE_NAMESPACES = r"__cxx11::|__1::|\[abi:\w+]|\(anonymous namespace\)::"
_OPERATOR = re.compile(r"\boperator(\(\)|\[]| ?(new|delete)(\[])?|<=>|<<?=?|[^\w (<]+)")
# glibc's headers rename these for _FORTIFY_SOURCE, and for each edition of C.
_RENAMED = re.compile(r"__(\w+)_chk|__isoc\d\d_(\w+)")


def short_name(symbol: str) -> str:
    """With no result, template arguments, parameters or inline namespace."""
    if renamed := _RENAMED.fullmatch(symbol):
        return renamed[1] or renamed[2]
    text = re.sub(_INLINE_NAMESPACES, "", Module.demangled(symbol))
    if symbol.startswith("_ZZ"):  # a static local, which follows its function
        return text.rpartition("::")[2].partition("(")[0]
    if operator := _OPERATOR.search(text):
        return operator[0]
    while (shorter := re.sub(r"<[^<>]*>", "", text)) != text:
        text = shorter
    return text.partition("(")[0].rpartition(" ")[2]
