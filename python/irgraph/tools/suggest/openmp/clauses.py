"""The clauses that say how a loop's variables are shared."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from irgraph.tools.suggest.lexing import lex

_PRIVATE = (b"private", b"firstprivate", b"lastprivate")


@dataclass(frozen=True, slots=True)
class Clauses:
    """None stands for no such clause. `reduced` has each variable with its operator."""

    private: tuple[bytes, ...] | None = None
    reduced: tuple[tuple[bytes, bytes], ...] | None = None

    def text(self) -> bytes:
        """Each clause has a space in front."""
        text = b"" if self.private is None else b" private(%b)" % b", ".join(self.private)
        for operator in dict.fromkeys(operator for _, operator in self.reduced or ()):
            names = b", ".join(name for name, its in self.reduced or () if its == operator)
            text += b" reduction(%b: %b)" % (operator, names)
        return text

    def among(self, names: Sequence[bytes]) -> "Clauses":
        """With only those variables, in that order. A clause that is left empty stays."""
        operators = dict(self.reduced or ())
        private = tuple(name for name in names if name in (self.private or ()))
        reduced = tuple((name, operators[name]) for name in names if name in operators)
        return Clauses(None if self.private is None else private, reduced or None)


def read_clauses(words: Sequence[bytes]) -> Clauses:
    """From a pragma's tokens. `firstprivate` and `lastprivate` count as `private`."""
    private = _lists(words, _PRIVATE)
    reduced = []
    for inside in _lists(words, [b"reduction"]):
        if b":" in inside[1:]:
            colon = inside.index(b":", 1)
            reduced += [(name, inside[colon - 1]) for name in _variables(inside[colon + 1 :])]
    names = dict.fromkeys(name for inside in private for name in _variables(inside))
    return Clauses(tuple(names) if private else None, tuple(dict(reduced).items()) or None)


def clauses_of(pragma: bytes) -> Clauses:
    return read_clauses([token.text for token in lex(pragma, cxx=False)])


def _lists(words: Sequence[bytes], clauses: Collection[bytes]) -> list[Sequence[bytes]]:
    starts = [at + 2 for at, word in enumerate(words[:-1]) if word in clauses]
    ended = [*words, b")"]
    return [words[at : ended.index(b")", at)] for at in starts if words[at - 1] == b"("]


def _variables(words: Sequence[bytes]) -> list[bytes]:
    pairs = zip([b",", *words], words, strict=False)
    return [word for before, word in pairs if before == b"," and word != b","]
