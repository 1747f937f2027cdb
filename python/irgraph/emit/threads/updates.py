"""Makes a loop's update statements atomic, or puts them under a lock."""

from irgraph.emit.c.storage import c_type, load
from irgraph.emit.c.text import Replacement
from irgraph.emit.threads.copies import Copies
from irgraph.facts.sites import Site, Update
from irgraph.facts.verdicts import OPERATORS, Threading
from irgraph.legality.threads.updates import shared_updates
from irgraph.plan.plans import ReductionStyle

# Nothing but other updates reads a cell until the threads are joined.
_RELAXED = 0


class Updates:
    """The code for one `Threading` whose reductions have this style. A `clause` needs none."""

    def __init__(self, style: ReductionStyle, site: Site, threading: Threading) -> None:
        self._style = style
        self._statements = {} if style == "clause" else shared_updates(site, threading)
        assert self._statements or style == "clause", "it is offered only if these are known"
        self.variables = frozenset(self._statements)

    def before_region(self) -> list[str]:
        return ["__pcc_lock __pcc_updating = {0};"] if self._style == "critical" else []

    def block_start(self) -> list[str]:
        """No update stands inside another, so all can use the same two variables."""
        return ["__pcc_u64 __pcc_operand; __pcc_byte *__pcc_cell;"] if self._statements else []

    def replacements(self, copies: Copies) -> list[Replacement]:
        return [
            self._replacement(update, copies.shared_cell(variable, "__pcc_cell"))
            for variable, statements in self._statements.items()
            for update in statements
        ]

    def _replacement(self, update: Update, cell: str) -> Replacement:
        """The user's expressions run outside the lock, and the operand first, as in clang."""
        change = _atomic(update, cell) if self._style == "atomic" else _locked(update, cell)
        pieces = (
            f"(void)(__pcc_operand = {'-' if update.negated else ''}(__pcc_u64)(",
            update.operand or "1",
            "), __pcc_cell = (__pcc_byte *)&(",
            update.target,
            f"), {change})",
            update.after,
        )
        return Replacement(update.begin, update.after.end, pieces)


def _atomic(update: Update, address: str) -> str:
    bits = c_type("unsigned", update.size)
    cell = f"({bits} *)({address})"
    if update.combiner != "mul":
        return f"__atomic_fetch_{update.combiner}({cell}, ({bits})__pcc_operand, {_RELAXED})"
    product = f"({bits})(__pcc_seen * __pcc_operand)"
    return (
        f"__extension__({{ {bits} __pcc_seen = __atomic_load_n({cell}, {_RELAXED});"
        f" while (!__atomic_compare_exchange_n({cell}, &__pcc_seen, {product},"
        f" 1, {_RELAXED}, {_RELAXED})) {{}} }})"
    )


def _locked(update: Update, address: str) -> str:
    cell = load(c_type("unsigned", update.size), address)
    change = f"{cell} {OPERATORS[update.combiner]}= __pcc_operand"
    return f"__pcc_acquire(&__pcc_updating), {change}, __pcc_release(&__pcc_updating)"
