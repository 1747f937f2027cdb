"""The code that replaces one loop: its tests, its threaded copy, and the loop itself."""

from collections.abc import Callable

from irgraph.analysis.loops import Loop
from irgraph.analysis.naming import Variant, variants
from irgraph.analysis.sites import Outsider, RangeAccess, Site, Unit
from irgraph.plan.plans import MIN_WORK_CYCLES, Plan
from irgraph.rewrite.copies import Copies
from irgraph.rewrite.guards import GuardPrinter
from irgraph.rewrite.storage import Storage, Symbols
from irgraph.rewrite.text import LoopText

# Inspectors run on one thread, so they may take only a small share of the time.
MIN_WORK_PER_OVERHEAD = 4

# Without `monotonic`, libomp would steal work under locks, which costs more than one counter.
_SCHEDULES = {"static": "static", "dynamic": "monotonic: dynamic"}
_RANGE, _BEGIN, _END = "__pcc_hidden_range", "__pcc_hidden_begin", "__pcc_hidden_end"


def site_state(site: Site) -> str:
    """The name of the variable in which the run-time library remembers this loop."""
    return f"__pcc_site_{site.id}"


def string_literal(text: bytes) -> str:
    plain = set(range(ord(" "), ord("~") + 1)) - set(b'"\\?')
    return '"' + "".join(chr(byte) if byte in plain else f"\\{byte:03o}" for byte in text) + '"'


def threaded_loop(unit: Unit, loop: Loop, plan: Plan, symbols: Symbols) -> bytes:
    site = loop.site
    assert site.layout, "a site without a layout has an obstacle"
    text = LoopText(unit.files[site.file].text, site.layout)
    # `do` takes the hints that stand in front of the loop, and makes one statement of all this.
    text.code("do {")
    # First use decides the layout of a closure, and that must be the same in every file.
    for name in site.instances[0].captures:
        text.code("(void)this;" if name == "this" else f"(void)__builtin_addressof({name});")
    text.copy("initialiser", after=";")
    if site.layout.range:
        text.copy("range", f"auto &&{_RANGE} =", ";")
        text.code(_range_ends(site.layout.range))

    text.code("{ __pcc_i32 __pcc_done = 0;")
    for variant in variants(site, loop.verdicts):
        _attempt(text, variant, plan, Storage(site, variant, symbols, unit.cxx))
    text.code("if (__pcc_done) {")
    _condition(text, "(void)(", ");")
    text.code("} else {", *_hints(text))
    text.code("for (;", column=site.column)
    _condition(text)
    text.code(";")
    _increment(text)
    text.code(")")
    _body(text)
    text.code("} } } while (0);")
    text.copy("after")
    return bytes(text)


def _range_ends(access: RangeAccess) -> str:
    begin, end = {
        "array": (_RANGE, f"{_RANGE} + sizeof({_RANGE}) / sizeof(*{_RANGE})"),
        "member": (f"{_RANGE}.begin()", f"{_RANGE}.end()"),
        "free": (f"begin({_RANGE})", f"end({_RANGE})"),
    }[access]
    return f"auto {_BEGIN} = {begin}; auto {_END} = {end};"


def _hints(text: LoopText) -> list[str]:
    return [f"#pragma clang loop {hint}" for hint in text.layout.hints]


def _condition(text: LoopText, before: str = "", after: str = "") -> None:
    if text.layout.range:
        text.code(f"{before}{_BEGIN} != {_END}{after}")
    else:
        text.copy("condition", before, after)


def _increment(text: LoopText, before: str = "", after: str = "") -> None:
    if text.layout.range:
        text.code(f"{before}++{_BEGIN}{after}")
    else:
        text.copy("increment", before, after)


def _body(text: LoopText, local_labels: tuple[str, ...] = ()) -> None:
    text.code("{", *(f"__label__ {label};" for label in local_labels))
    if text.layout.range:
        text.copy("element", after=f"= *{_BEGIN};")
    text.copy("body", after="}")


def _attempt(text: LoopText, variant: Variant, plan: Plan, storage: Storage) -> None:
    """Run the loop on threads and set `__pcc_done`, if every test allows it."""
    printer = GuardPrinter(storage)
    copies = Copies(variant.threading, storage, printer)
    tests = _tests(variant, plan, storage.site, printer, copies)
    before, after = copies.before_region(), copies.after_region()

    if variant.signatures is not None:
        # Clang folds this, and emits only the variant of the instantiation at hand.
        matches = (
            f"!__builtin_strcmp(__PRETTY_FUNCTION__, {string_literal(signature)})"
            for signature in variant.signatures
        )
        text.code(f"if ({' || '.join(matches)})")
    text.code(
        "{ __pcc_region *__pcc_run = 0;",
        "__pcc_i64 __pcc_trips, __pcc_work, __pcc_blocks;",
        *printer.declarations,
        *storage.declarations(),
        f"if ({tests[0]}",
        *(f"&& {test}" for test in tests[1:]),
        ") {",
        *before,
    )
    _region(text, plan, storage.site, copies)
    text.code(*after, "__pcc_done = 1; }", "if (__pcc_run) __pcc_close(__pcc_run); }")


def _tests(
    variant: Variant, plan: Plan, site: Site, printer: GuardPrinter, copies: Copies
) -> list[str]:
    """The conditions for threads, cheapest first."""
    threading, state = variant.threading, f"&{site_state(site)}"
    setup = printer.conditions(threading.setup)
    overhead = printer.estimate(threading.overhead)
    pays = f"__pcc_work >= {MIN_WORK_CYCLES} && __pcc_work / {MIN_WORK_PER_OVERHEAD} >= {overhead}"
    if plan.forced:
        # Where rounding depends on the blocks, it must not depend on the number of entries.
        pays = "1" if copies.order_matters else f"__pcc_still_forced({state}) || ({pays})"
    flags = {
        "__pcc_dynamic": plan.schedule == "dynamic",
        "__pcc_forced": plan.forced,
        "__pcc_fixed": copies.order_matters,
    }
    chosen = " | ".join(flag for flag, is_set in flags.items() if is_set) or "0"
    return [
        *setup,
        f"(__pcc_work = {printer.estimate(threading.work)}, __builtin_expect({pays}, 0))",
        f"(__pcc_trips = {printer.narrow(threading.trips)}) >= 2",
        "__pcc_trips < __pcc_largest",
        f"(__pcc_run = __pcc_open({state}, __pcc_trips, __pcc_work, {chosen})) != 0",
        *printer.conditions(threading.guard),
        *copies.requests(),
        f"(__pcc_blocks = __pcc_launch(__pcc_run, {copies.record_size})) != 0",
    ]


def _in_every_instance(site: Site, holds: Callable[[Outsider], bool]) -> set[str]:
    names = [{each.name for each in it.outsiders if holds(each)} for it in site.instances]
    return set.intersection(*names)


def _region(text: LoopText, plan: Plan, site: Site, copies: Copies) -> None:
    # No store can change a copy, so the loop need not load it again.
    by_value = _in_every_instance(site, lambda each: each.by_value) - copies.replaced_names
    unaliased = _in_every_instance(site, lambda each: each.unaliased) & by_value
    passed = ", ".join(["__pcc_run", "__pcc_blocks", *sorted(by_value)])
    macros = copies.macros()
    text.code(
        f"#pragma pcc_omp parallel firstprivate({passed})",
        "{ __pcc_i64 __pcc_block; __pcc_enter(__pcc_run);",
        *(f"__pcc_unaliased({name});" for name in sorted(unaliased)),
        f"#pragma pcc_omp for schedule({_SCHEDULES[plan.schedule]}) nowait",
        "for (__pcc_block = 0; __pcc_block < __pcc_blocks; ++__pcc_block) {",
        "__pcc_i64 __pcc_first = __pcc_first_trip(__pcc_run, __pcc_block);",
        "__pcc_byte *__pcc_results = __pcc_record(__pcc_run, __pcc_block);",
        "__pcc_i64 __pcc_left = __pcc_begin_block(__pcc_run, __pcc_block);",
        *copies.shadows(),
        *copies.block_start(),
        *(f"#define {name} {meaning}" for name, meaning in macros.items()),
        *_hints(text),
    )
    text.code("for (; __pcc_left > 0", column=site.column)
    _condition(text, "&& ((void)(", "), 1)")
    text.code("; --__pcc_left")
    _increment(text, ", (void)(", ")")
    text.code(")")
    _body(text, text.layout.labels)
    text.code(
        *(f"#undef {name}" for name in macros),
        *copies.block_end(),
        "__pcc_end_block(__pcc_run, __pcc_block); }",
        "__pcc_leave(__pcc_run); }",
    )
