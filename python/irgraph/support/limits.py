"""How long a process of the analysis may run, and how much memory it may take."""

import os
import resource
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from irgraph.support.errors import IrgraphError

_TIME_VARIABLE, _DEFAULT_SECONDS = "PCC_TIME_LIMIT", 120.0
_MEMORY_VARIABLE, _DEFAULT_MEBIBYTES = "PCC_MEMORY_LIMIT", 4096.0
_ENDLESS = 1e9  # of either unit. The kernel refuses much larger limits


class Limits(NamedTuple):
    """0 is no limit. If `are_settable`, messages name the variables that set them."""

    seconds: float = 0
    mebibytes: float = 0
    are_settable: bool = False

    @property
    def bytes(self) -> int:
        return int(self.mebibytes * 2**20)

    def impose(self) -> None:
        """On the calling process, and on any program that it becomes."""
        # The default action ends it even inside native code, and even if it is orphaned.
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
        signal.setitimer(signal.ITIMER_REAL, self.seconds)
        # Unlike RLIMIT_AS, this leaves out the libraries' code and what is only reserved.
        present, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if self.bytes and (present == resource.RLIM_INFINITY or self.bytes < present):
            resource.setrlimit(resource.RLIMIT_DATA, (self.bytes, hard))
        # Running out of memory aborts LLVM, which must not leave a core file in the user's folder.
        if not os.environ.get("PCC_DEBUG"):
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    @contextmanager
    def imposed(self) -> Iterator[None]:
        """On a worker process, for the length of the block."""
        memory = resource.getrlimit(resource.RLIMIT_DATA)
        # A handler of Python's would wait for native code to return.
        handler = signal.signal(signal.SIGTERM, signal.SIG_DFL)
        self.impose()
        try:
            yield
            # A failure of isl's only costs a nest its plan, so a result near the limit is doubted.
            if 0 < self.bytes * 0.9 < resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024:
                raise MemoryError
        except MemoryError as error:
            raise IrgraphError(self.out_of_memory()) if self.bytes else error from None
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            resource.setrlimit(resource.RLIMIT_DATA, memory)
            signal.signal(signal.SIGTERM, handler)

    def out_of_time(self) -> str:
        return f"the analysis took more than {self.seconds:g} s{self._hint(_TIME_VARIABLE)}"

    def out_of_memory(self) -> str:
        limit = f"{self.mebibytes:g} MiB{self._hint(_MEMORY_VARIABLE)}"
        return f"the analysis needed more than {limit}"

    def _hint(self, variable: str) -> str:
        return f" ({variable})" if self.are_settable else ""


def compile_limits() -> Limits:
    """Those for the analysis of one source in a build."""
    seconds = _number(_TIME_VARIABLE, _DEFAULT_SECONDS, "seconds")
    return Limits(seconds, _number(_MEMORY_VARIABLE, _DEFAULT_MEBIBYTES, "MiB"), are_settable=True)


def _number(variable: str, default: float, unit: str) -> float:
    text = os.environ.get(variable)
    try:
        if (number := float(text) if text else default) >= 0:
            return min(number, _ENDLESS)
    except ValueError:
        pass
    raise IrgraphError(f"{variable} must be a number of {unit}, not '{text}'")
