"""Lists the loops for passes/Ordered and the functions for passes/Tasks. No source is printed."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from irgraph.invocation.flags import KEEP_POSITIONS
from irgraph.plan.plans import Choice, Ordered
from irgraph.plan.tasks import Tasks


def write_plans(
    choices: Sequence[Choice],
    tasks: Sequence[Tasks],
    math_functions: Iterable[str],
    record_terms: Mapping[str, object],
    plans: Path,
    log: Path,
) -> list[str]:
    """Fill `plans`, and return the clang arguments that apply them and write `log`, if any do.

    The same pass starts the object's record, if there are terms for one.
    """
    entries = [
        {
            "id": choice.loop.site.id,
            "file": os.fsencode(Path(at.file).name).hex(),
            "line": at.line,
            "column": at.column,
            "forced": plan.forced,
        }
        for choice in choices
        if (plan := choice.find(Ordered))
        for at in dict.fromkeys(each.position for each in choice.loop.site.instances)
    ]
    recursions = [
        {
            **it.recursion.place,
            **it.recursion.key,
            "function": it.recursion.function,
            "forced": it.forced,
        }
        for it in tasks
        if it.changes_code
    ]
    if not entries and not recursions and not record_terms:
        return []
    terms = {**record_terms, "plans": entries, "math_functions": sorted(math_functions)}
    plans.write_text(json.dumps(terms | {"recursions": recursions} if recursions else terms))
    options = [f"-pcc-ordered-plans={plans}", f"-pcc-ordered-log={log}"]
    return [*KEEP_POSITIONS, *(part for option in options for part in ("-mllvm", option))]
