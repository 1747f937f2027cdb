"""The code that replaces one loop: its tests, its threaded copy, and the loop itself."""

from collections.abc import Callable, Sequence

from irgraph.emit.c import parts
from irgraph.emit.c.guards import GuardPrinter
from irgraph.emit.c.storage import Storage, Symbols, c_type, load, store
from irgraph.emit.c.text import (
    Edit,
    LoopText,
    Printed,
    site_declaration,
    string_literal,
)
from irgraph.emit.threads.conditions import Pacing, conditions, is_guessed, site_variable
from irgraph.emit.threads.copies import Copies
from irgraph.emit.threads.objects import isolated_pointers, object_markers
from irgraph.emit.threads.quick_test import quick_test
from irgraph.emit.threads.updates import Updates
from irgraph.facts.loops import Loop
from irgraph.facts.sites import CapturedVariable, Site, Unit
from irgraph.facts.verdicts import Isolated
from irgraph.legality.naming import Variant, variants
from irgraph.legality.threads.simd_and_collapse import inner_counter, isolated_objects
from irgraph.plan.plans import Threads

# One instantiation's variant need not compile in another, where a variable may be const or a class.
_CONSTEXPR = ("#if defined __cpp_constexpr && !defined constexpr", "constexpr", "#endif")


def threaded_loop(
    unit: Unit,
    loop: Loop,
    plan: Threads,
    symbols: Symbols,
    inside: Sequence[Edit],
    spares: Sequence[Edit],
    pacing: Pacing | None = None,
) -> Printed:
    """`inside` has the edits for every copy of the body, and `spares` those of its spare loops."""
    site = loop.site
    assert site.layout, "a site without a layout has an obstacle"
    text = LoopText(unit.files[site.file].text, site.layout, inside)
    # `do` takes the hints that stand in front of the loop, and makes one statement of all this.
    text.code("do {", "__pcc_i32 __pcc_inward = 0;" if spares else "")
    # First use decides the layout of a closure, and that must be the same in every file.
    for name in site.instances[0].captures:
        text.code("(void)this;" if name == "this" else f"(void)__builtin_addressof({name});")
    parts.start(text)
    for variant in variants(site, loop.verdicts):
        _attempt(text, loop, variant, plan, symbols, unit.cxx, bool(spares), pacing)
    if spares:
        # In the original itself, their calls would cost a small nest its registers.
        text.code("if (__builtin_expect(__pcc_inward, 0)) {")
        text.inside = [*inside, *spares]
        parts.original_loop(text, site.column, is_copy=True)
        text.inside = inside
        text.code("break; }")
    parts.original_loop(text, site.column)
    text.code("} while (0);")
    text.copy("after")
    edit = site.layout.begin, site.layout.parts["after"].begin, bytes(text)
    barrier = parts.LOOKUP_BARRIER if site.layout.range == "free" else ""
    return Printed("pcc_region.h", [edit], site_declaration(site, site_variable(site)) + barrier)


def _attempt(
    text: LoopText,
    loop: Loop,
    variant: Variant,
    plan: Threads,
    symbols: Symbols,
    cxx: bool,
    hands_inward: bool,
    pacing: Pacing | None,
) -> None:
    """Run the loop on threads and leave the `do` around it, if every test allows it."""
    site, threading = loop.site, variant.threading
    storage = Storage(site, variant, symbols, cxx)
    printer = GuardPrinter(storage)
    updates = Updates(plan.reduction, site, threading)
    copies = Copies(threading, storage, printer, updates.variables)
    tests = conditions(
        loop, threading, plan, printer, copies, hands_inward=hands_inward, pacing=pacing
    )
    before, after = copies.before_region(), copies.after_region()
    quick = None if plan.forced or is_guessed(loop, threading) else quick_test(threading, storage)

    if variant.signatures is not None:
        # Clang folds this, and emits only the variant of the instantiation at hand.
        matches = (
            f"!__builtin_strcmp(__PRETTY_FUNCTION__, {string_literal(signature)})"
            for signature in variant.signatures
        )
        text.code("if", *(_CONSTEXPR if site.is_template else ()), f"({' || '.join(matches)})")
    text.code(
        "{",
        *storage.declarations(),
        f"if ({quick})" if quick else "",
        "{ __pcc_region *__pcc_run = 0;",
        "__pcc_i64 __pcc_trips, __pcc_work, __pcc_parts;",
        *printer.declarations,
        *copies.declarations(),
        f"if ({tests[0]}",
        *(f"&& {test}" for test in tests[1:]),
        ") {",
        *updates.before_region(),
        *before,
    )
    shared = set(map(storage.name, updates.variables))
    if pacing:
        shared |= _in_every_instance(site, lambda each: each.by_value)
    _enter_blocks(text, plan, storage, copies, isolated_objects(loop, threading), shared)
    text.code(*updates.block_start(), pacing.block_start if pacing else "")
    if plan.collapsed:
        parts_of_rows(text, plan.collapsed, symbols, cxx)
    else:
        replacements = [pacing.columns] if pacing else updates.replacements(copies)
        parts.counted_loop(
            text, site.column, "__pcc_left", independent=plan.simd, replacements=replacements
        )
    text.code(
        *(f"#undef {name}" for name in copies.macros()),
        *copies.block_end(),
        "} }",
        *after,
        "__pcc_close(__pcc_run);",
    )
    parts.discarded_condition(text, after=";")
    text.code("break; }", "if (__pcc_run) __pcc_close(__pcc_run); } }")


def _in_every_instance(site: Site, holds: Callable[[CapturedVariable], bool]) -> set[str]:
    names = [{each.name for each in it.captured if holds(each)} for it in site.instances]
    return set.intersection(*names)


def _enter_blocks(
    text: LoopText,
    plan: Threads,
    storage: Storage,
    copies: Copies,
    objects: Sequence[Isolated],
    shared: set[str],
) -> None:
    """Open the region, and in it the loop over a thread's blocks."""
    site, separated = storage.site, isolated_pointers(objects, storage)
    # No store can change a copy, so the loop need not load it again.
    by_value = _in_every_instance(site, lambda each: each.by_value) - copies.replaced_names
    # Other threads change what a shared pointer reaches, which `restrict` would deny.
    unaliased = (by_value - shared) & _in_every_instance(
        site, lambda each: each.unaliased or (each.indexed and each.name in separated)
    )
    own = ["__pcc_parts"] if plan.collapsed else []
    copied = ", ".join([*own, *sorted(by_value)])
    text.code(
        "#pragma pcc_omp parallel" + (f" firstprivate({copied})" if copied else ""),
        "{ const __pcc_share *__pcc_own; __pcc_member *__pcc_self = __pcc_enter();",
        *(f"__pcc_unaliased({name});" for name in sorted(unaliased)),
        "while ((__pcc_own = __pcc_next_block(__pcc_self)) != 0) {",
        "__pcc_i64 __pcc_block = __pcc_own->__number, __pcc_left = __pcc_own->__trips;",
        f"__pcc_i64 __pcc_first = __pcc_own->__first{' / __pcc_parts' if plan.collapsed else ''};",
        "__pcc_byte *__pcc_results = __pcc_own->__results;",
        *copies.shadows(),
        *copies.block_start(),
        *object_markers(objects, storage, by_value | copies.replaced_names),
        *(f"#define {name} {meaning}" for name, meaning in copies.macros().items()),
    )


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
