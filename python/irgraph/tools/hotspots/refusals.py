"""Why the run time withheld a loop's threads, in words. docs/guide/tuning.md lists the causes."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from irgraph.tools.project.loop_stats import LoopStats


class Refusal(NamedTuple):
    """One that `is_machines` would not happen on an idle machine with more cores."""

    message: str
    remedy: str = ""
    is_machines: bool = False


_MORE_WORK = "give it a larger input, or get threads for a loop around it"
_FEW_CORES = Refusal("the process may use only one core", "give it more", True)
_BUSY = Refusal("threads lost time, as on a busy machine", "run it on an idle one", True)
_TOO_SHORT = Refusal("each time, it has too little work for threads", _MORE_WORK)
_BY_NAME = {
    "one-thread": Refusal("OMP_NUM_THREADS or OMP_THREAD_LIMIT is 1", "unset it", True),
    **dict.fromkeys(("affinity", "cpu-quota", "mpi-ranks"), _FEW_CORES),
    **dict.fromkeys(("busy-machine", "lost-time"), _BUSY),
    **dict.fromkeys(("start-up", "sample"), _TOO_SHORT),
    "no-gain": Refusal("it was timed, and was no faster on threads", _MORE_WORK),
    "costly-checks": Refusal("its run-time checks would cost more than threads gain"),
    "few-trips": Refusal("it has too few iterations, so the loops inside were offered the threads"),
    "slower-copy": Refusal("clang vectorised it but not its threaded copy", "use more cores"),
    "threads-in-use": Refusal("another loop had the threads, or the process was forked"),
    "no-workers": Refusal("no thread could start", "raise the limits on memory and processes"),
    "mapped-twice": Refusal("a file may be mapped at two addresses"),
    "fault-handler": Refusal("a signal handler might jump out of it"),
    "watched-assert": Refusal("a failed assert in it could be observed", "build with -DNDEBUG"),
    "fp-traps": Refusal("floating-point traps are on", "turn them off"),
    "private-copies": Refusal("each thread's copies of its arrays would cost too much"),
    "guard": Refusal("its run-time check failed"),
}


def chief_refusal(stats: Sequence[LoopStats]) -> Refusal | None:
    """Of a loop's lines from all processes. None unless a tenth of its entries were refused."""
    entries = sum(it.entries for it in stats)
    if stats and not entries:
        return _TOO_SHORT
    causes = sum((Counter(it.refusals()) for it in stats), Counter[str]())
    if not causes or causes.total() * 10 < entries:
        return None
    name = causes.most_common(1)[0][0]
    refusal = _BY_NAME.get(name, Refusal(name))
    failures = sum((Counter(it.failures()) for it in stats), Counter[str]())
    if name == "guard" and failures:
        return refusal._replace(message=f"{refusal.message} at '{failures.most_common(1)[0][0]}'")
    return refusal
