"""pcc that gives each threaded loop one plan, wherever that plan is offered.

    python tests/fuzz/pinned_pcc.py 'static atomic' CLANG_ARGUMENT...

Unlike a tuning file, this works under -fml-policy=all, and so with the fuzzer's --pcc.
"""

import sys
from dataclasses import replace
from typing import Any
from unittest import mock

from irgraph.driver.main import pcc
from irgraph.plan.plans import Choice, Threads
from irgraph.plan.threads import choose
from irgraph.plan.threads.schedules import offers


def main() -> int:
    text, usual = sys.argv.pop(1), choose.settle

    def pinned(*arguments: Any, **keywords: Any) -> tuple[Choice, ...]:
        choices = usual(*arguments, **keywords)
        offered = offers([choice.loop for choice in choices])
        return tuple(
            choice.with_plan(replace(plan, forced=own.forced))
            if (own := choice.find(Threads)) and (plan := offered[choice.loop.site.id].get(text))
            else choice
            for choice in choices
        )

    with mock.patch.object(choose, "settle", pinned):
        return pcc()


if __name__ == "__main__":
    sys.exit(main())
