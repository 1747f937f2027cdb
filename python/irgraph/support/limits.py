"""How long a process of the analysis may run, and how much memory it may take."""

import os

from irgraph.support.errors import IrgraphError

_TIME_VARIABLE, _DEFAULT_SECONDS = "PCC_TIME_LIMIT", 120.0
_MEMORY_VARIABLE, _DEFAULT_MEBIBYTES = "PCC_MEMORY_LIMIT", 4096.0
_ENDLESS = 1e9  # of either unit. The kernel refuses much larger limits


class Limits:
    """0 is no limit. If `are_settable`, messages name the variables that set them."""

    def __init__(self, seconds: float = 0, mebibytes: float = 0, are_settable: bool = False):
        self.seconds, self.mebibytes, self.are_settable = seconds, mebibytes, are_settable
        self.bytes = int(mebibytes * 2**20)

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
