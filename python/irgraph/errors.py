"""The one exception that commands print as a message, without a traceback."""


class IrgraphError(Exception):
    """Bad input or a broken installation; the message names the cause."""
