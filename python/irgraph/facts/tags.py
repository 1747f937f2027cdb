"""Refuses a tag from C++ that Python does not know: to read it as another could misjudge a loop."""

from typing import Any, TypeVar

from irgraph.support.errors import IrgraphError

_Tag = TypeVar("_Tag")


class UnknownTagError(IrgraphError):
    def __init__(self, what: str, tag: object) -> None:
        super().__init__(what, tag)  # both, so that pickle can rebuild it

    def __str__(self) -> str:
        return "the analysis gave the unknown {} {!r}; reinstall irgraph".format(*self.args)


def known(what: str, tag: _Tag, choices: Any) -> _Tag:
    """The tag, if the `Literal` type `choices` lists it."""
    if tag not in choices.__args__:
        raise UnknownTagError(what, tag)
    return tag
