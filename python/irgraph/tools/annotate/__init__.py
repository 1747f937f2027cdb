"""`irgraph annotate`: writes pcc's plans into the source, as OpenMP or OpenACC pragmas."""


class Refusal(Exception):
    """A loop has no portable form. The message finishes the sentence "loop left alone: ..."."""
