"""The `-fml-*` flags, and the few clang flags that bear on them."""

from __future__ import annotations

from types import SimpleNamespace

from irgraph.invocation.arguments import is_ours
from irgraph.support.errors import IrgraphError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from pathlib import Path
    from typing import Any, Literal

REMARK_NAME = "ml-parallelize"
TUNING_FILE = "pcc-tuning.json"  # beside a source, it acts as further options
# For driver/variants.py: a variant's name, a colon, and the root of the project's copy.
VARIANT_VARIABLE = "PCC_VARIANT"

_OBSERVED = "-fml-parallelize=observed"
# For each flag that takes a path: its setting, what it needs, and an example.
_PATHS = {
    "-fml-report": ("report", "a file name", "report.json"),
    "-fml-machine": ("machine", "a file name", "machine.json"),
    "-fml-weights": ("weights", "a file name", "ranker.onnx"),
    "-fml-profile-generate": ("profile_generate", "a folder", "profiles"),
    "-fml-profile-use": ("profile_use", "a folder", "profiles"),
}
_SETTINGS: dict[str, tuple[str, object]] = {
    "-fml-parallelize": ("parallelize", True),
    _OBSERVED: ("parallelize", True),
    "-fno-ml-parallelize": ("parallelize", False),
    "-fml-fp-reductions": ("fp_reductions", True),
    "-fno-ml-fp-reductions": ("fp_reductions", False),
    "-fml-offload": ("offload", True),
    "-fno-ml-offload": ("offload", False),
    "-fml-policy=model": ("policy", "model"),
    "-fml-policy=heuristic": ("policy", "heuristic"),
    "-fml-policy=all": ("policy", "all"),
    "-fml-inference=onnx": ("inference", "onnx"),
    "-fml-inference=torch": ("inference", "torch"),
}
_REASSOCIATES = {
    "-ffast-math": True,
    "-fassociative-math": True,
    "-funsafe-math-optimizations": True,
    "-ffp-model=fast": True,
    "-ffp-model=aggressive": True,
    "-fno-fast-math": False,
    "-fno-associative-math": False,
    "-fno-unsafe-math-optimizations": False,
    "-ffp-model=precise": False,
    "-ffp-model=strict": False,
}


class Options(SimpleNamespace):
    """`clang_arguments` is the command line without our flags, and `words` its expansion."""

    clang_arguments: tuple[str, ...]
    words: tuple[str, ...]
    own_flags: tuple[str, ...]
    parallelize: bool = False
    observed: bool = False
    fp_reductions: bool = False
    policy: Literal["model", "heuristic", "all"] = "model"
    inference: Literal["onnx", "torch"] = "onnx"
    offload: bool = False
    machine: Path | None = None
    weights: Path | None = None
    report: Path | None = None
    profile_generate: Path | None = None
    profile_use: Path | None = None
    remark_threaded: bool = False
    remark_serial: bool = False
    only_describes: bool = False  # a tool wants the report of a compile, and no code
    is_brief: bool = False  # and of the models, only their view of the loops that are in doubt

    def changed(self, **settings: object) -> Options:
        return Options(**vars(self) | settings)

    def anchored(self) -> Options:
        """With absolute paths, for use in another working folder."""
        paths = {name: getattr(self, name) for name, _, _ in _PATHS.values()}
        return self.changed(**{name: path.absolute() for name, path in paths.items() if path})

    def settings(self) -> set[str]:
        """The names of those that are not as they would be with no flag."""
        return {
            name for name, value in vars(self).items() if value != getattr(Options, name, value)
        }


def parse_options(arguments: Sequence[str]) -> Options:
    """Split a command line into our settings and clang's arguments. The last flag wins."""
    arguments, _ = both = expanded(arguments)
    for_clang, words = (tuple(word for word in each if not is_ours(word)) for each in both)
    settings: dict[str, Any] = {
        "fp_reductions": _allows_reassociation(words),
        "remark_threaded": _wants_remarks(words, "pass"),
        "remark_serial": _wants_remarks(words, "pass-missed"),
    }
    own_flags = tuple(filter(is_ours, arguments))
    settings.update(map(_setting, own_flags))
    modes = [word for word in arguments if _SETTINGS.get(word, ("",))[0] == "parallelize"]
    settings["observed"] = modes[-1:] == [_OBSERVED]
    return Options(clang_arguments=for_clang, words=words, own_flags=own_flags, **settings)


def expanded(arguments: Sequence[str]) -> tuple[Sequence[str], Sequence[str]]:
    """As `response_files.read_arguments`, which few commands need."""
    if not any(argument.startswith("@") for argument in arguments):
        return arguments, arguments
    from irgraph.invocation.response_files import read_arguments

    return read_arguments(arguments)


def _setting(flag: str) -> tuple[str, object]:
    name, _, value = flag.partition("=")
    if flag in _SETTINGS:
        return _SETTINGS[flag]
    if name in _PATHS:
        setting, needed, example = _PATHS[name]
        if not value:
            raise IrgraphError(f"'{flag}' needs {needed}, as in '{name}={example}'")
        from pathlib import Path

        return setting, Path(value)
    if values := [known.partition("=")[2] for known in _SETTINGS if known.startswith(f"{name}=")]:
        raise IrgraphError(f"invalid value '{value}' in '{flag}'; use one of: {', '.join(values)}")

    from difflib import get_close_matches

    with_values = [f"{known}={value}" for known in _PATHS]
    (nearest,) = get_close_matches(flag, [*_SETTINGS, *with_values], n=1, cutoff=0)
    raise IrgraphError(f"unknown argument '{flag}'; did you mean '{nearest}'?")


def _allows_reassociation(words: Sequence[str]) -> bool:
    last_level = next((word for word in reversed(words) if word.startswith("-O")), None)
    meanings = _REASSOCIATES | ({"-Ofast": True} if last_level == "-Ofast" else {})
    return next((meanings[word] for word in reversed(words) if word in meanings), False)


def _wants_remarks(words: Sequence[str], group: str) -> bool:
    for word in reversed(words):
        if word in (f"-R{group}", "-Reverything"):
            return True
        if word in (f"-Rno-{group}", "-Rno-everything"):
            return False
        if word.startswith(f"-R{group}="):
            import re

            try:
                return re.search(word.partition("=")[2], REMARK_NAME) is not None
            except re.error:  # clang reports it
                return False
    return False
