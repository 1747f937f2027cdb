"""The inside of a block when two loops are collapsed: each of its trips is one part of a row."""

from irgraph.emit.c import parts
from irgraph.emit.c.guards import GuardPrinter
from irgraph.emit.c.storage import Storage, Symbols, c_type, load, store
from irgraph.emit.c.text import LoopText
from irgraph.facts.loops import Loop
from irgraph.legality.naming import variants
from irgraph.legality.threads.simd_and_collapse import inner_counter


def parts_of_rows(text: LoopText, inner: Loop, symbols: Symbols, cxx: bool) -> None:
    """Run `__pcc_left` parts. Where a row cannot be split, its last part runs all of it."""
    site = inner.site
    assert site.layout, "a legal loop has a layout"
    (variant,) = variants(site, inner.verdicts)
    threading, storage = variant.threading, Storage(site, variant, symbols, cxx)
    printer = GuardPrinter(storage)
    tests = [
        *printer.conditions(threading.setup),
        f"(__pcc_count = {printer.narrow(threading.trips)}) > __pcc_parts",
        "__pcc_count < __pcc_largest",
        *printer.conditions(threading.guard),
    ]
    counter = inner_counter(threading)
    cell, place = c_type("unsigned", counter.slot.size), storage.address(counter.slot.variable)
    skipped = f"(__pcc_u128)__pcc_from * (__pcc_u128){printer.value(counter.step)}"

    text.code(
        "__pcc_i64 __pcc_part = __pcc_own->__first % __pcc_parts;",
        "for (; __pcc_left > 0; --__pcc_left) { {",
    )
    outer_layout, text.layout = text.layout, site.layout
    parts.start(text)
    text.code(
        "{ __pcc_i64 __pcc_count, __pcc_from;",
        *printer.declarations,
        *storage.declarations(),
        f"if ({' && '.join(tests)}) {{",
        "__pcc_from = __pcc_part_start(__pcc_count, __pcc_parts, __pcc_part);",
        "__pcc_count = __pcc_part_start(__pcc_count, __pcc_parts, __pcc_part + 1) - __pcc_from;",
        store(cell, place, f"{load(cell, place)} + {skipped}"),
        storage.write_back(counter.slot.variable),
    )
    parts.counted_loop(text, site.column, "__pcc_count")
    text.code("} else if (__pcc_part == __pcc_parts - 1) {")
    parts.original_loop(text, site.column, is_copy=True)
    text.layout = outer_layout
    text.code("} } }", "if (++__pcc_part == __pcc_parts) { __pcc_part = 0;")
    parts.increment(text, "(void)(", ");")
    text.code("} }")
