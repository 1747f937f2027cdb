"""The one exception that commands print as a message, without a traceback."""

import os


class IrgraphError(Exception):
    """Bad input or a broken installation; the message names the cause."""


def describe_exception(error: BaseException) -> str:
    """The cause in one line. Under PCC_DEBUG the traceback is printed too."""
    if os.environ.get("PCC_DEBUG"):
        import traceback

        traceback.print_exception(error)
    text = str(error) if isinstance(error, IrgraphError) else f"{type(error).__name__}: {error}"
    return text.partition("\n")[0]
