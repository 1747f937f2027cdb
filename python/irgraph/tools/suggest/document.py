"""One text, with what the source-level models need to know of it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property

from irgraph.tools.suggest import library
from irgraph.tools.suggest.declarations import Declaration, declarations
from irgraph.tools.suggest.lexing import Kind, Token, lex
from irgraph.tools.suggest.outline import Outline

_ACCESS = (b".", b"->")
_DIRECTIVE_WORDS = (b"defined", b"once")


class Document:
    def __init__(self, text: bytes, *, cxx: bool = True) -> None:
        self.text, self.cxx = text, cxx
        self.tokens = lex(text, cxx=cxx)
        self.outline = Outline(self.tokens)

    @cached_property
    def declared(self) -> Mapping[bytes, Sequence[Declaration]]:
        found = defaultdict(list)
        for each in declarations(self.outline):
            found[each.name].append(each)
        return dict(found)

    @cached_property
    def names(self) -> frozenset[bytes]:
        return frozenset(token.text for token in self.tokens if token.kind is Kind.NAME)

    def declaration(self, name: bytes, at: int) -> Declaration | None:
        """The innermost that is in scope just before token `at`."""
        visible = [each for each in self.declared.get(name, ()) if each.at < at < each.end]
        return max(visible, key=lambda each: each.at, default=None)

    @cached_property
    def own(self) -> list[bool]:
        """For each token, whether it is one of the user's names, numbers or strings."""
        tokens = self.tokens
        users = {name: self._is_users(name) for name in self.names}
        own: list[bool] = []
        line = depth = 0
        for at, token in enumerate(tokens):
            if token.first:
                line, depth = at, 0
            is_own = token.kind in (Kind.NUMBER, Kind.STRING)
            if token.kind is Kind.NAME:
                is_own = users[token.text] and not (at >= 2 and self._is_library_member(at, own))
            if token.directive:
                depth += (token.text == b"(") - (token.text == b")")
                is_own = is_own and not self._is_directive_word(tokens[line + 1 : at + 1], depth)
            own.append(is_own)
        return own

    def _is_users(self, name: bytes) -> bool:
        if name == b"main" or (name.startswith(b"__") and name not in self.declared):
            return False
        return name in self.declared or not library.is_known(name)

    def _is_library_member(self, at: int, own: Sequence[bool]) -> bool:
        owner, link, name = self.tokens[at - 2 : at + 1]
        if link.text != b"::" and link.text not in _ACCESS:
            return False
        if owner.kind is Kind.NAME and not own[at - 2]:
            return True
        is_call = self.outline.word(at + 1) in (b"(", b"<")
        is_defined = any(each.role == "func" for each in self.declared.get(name.text, ()))
        return link.text != b"::" and is_call and name.text in library.METHODS and not is_defined

    def _is_directive_word(self, line: Sequence[Token], depth: int) -> bool:
        """`line` runs from after the `#` to the token in question."""
        word = line[-1]
        if word.kind is not Kind.NAME:
            return False
        if len(line) == 1 or word.text in _DIRECTIVE_WORDS:
            return True
        if line[0].text != b"pragma":
            return False
        is_clause_word = word.text in library.CLAUSE_WORDS
        return depth == 0 or (is_clause_word and not self._is_variable(word.text))

    def _is_variable(self, name: bytes) -> bool:
        return any(each.role in ("var", "arr") for each in self.declared.get(name, ()))
