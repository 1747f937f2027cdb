"""How any step says that a loop has no portable form."""


class Refusal(Exception):
    """The message finishes the sentence "loop left alone: ..."."""
