"""Tokompiler: hides the user's names, numbers and strings behind randomly numbered placeholders."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from random import Random

from irgraph.tools.suggest import library
from irgraph.tools.suggest.document import Document
from irgraph.tools.suggest.lexing import Kind, lex

ROLES = frozenset(b"var arr func type macro num str char".split())
_LEAST_RANGE = 1000
_WORD_BYTE = re.compile(rb"[\w$\\\x80-\xff'\".]")
_PRAGMA_FAMILIES = frozenset(b"omp acc clang GCC STDC OPENCL".split())
_INDENT = re.compile(rb"[ \t]*")


@dataclass(frozen=True, slots=True)
class Anonymised:
    """`originals` has what each placeholder stands for."""

    text: bytes
    originals: Mapping[bytes, bytes]


def anonymise(document: Document, seed: int = 1) -> Anonymised:
    """The same code, without comments or empty lines."""
    tokens, hidden = document.tokens, _hidden(document)
    roles = {}
    for at, token in enumerate(tokens):
        if hidden[at] and token.text not in roles:
            roles[token.text] = role_of(document, at)
    taken = {token.text.rpartition(b"_")[2] for token in tokens}
    numbers = (b"%d" % n for n in range(1, max(_LEAST_RANGE, 2 * len(roles) + len(taken)) + 1))
    drawn = Random(seed).sample([each for each in numbers if each not in taken], len(roles))
    placeholders = {text: b"%b_%b" % (roles[text], n) for text, n in zip(roles, drawn, strict=True)}
    words = [
        placeholders[token.text] if is_own else token.text
        for token, is_own in zip(tokens, hidden, strict=True)
    ]
    originals = {placeholder: text for text, placeholder in placeholders.items()}
    return Anonymised(_laid_out(document, words), originals)


def restore(text: bytes, originals: Mapping[bytes, bytes]) -> bytes:
    """Maps back any code written with the placeholders. Those that it made up stay."""
    pieces, done = [], 0
    for token in lex(text):
        if token.text in originals:
            pieces += [text[done : token.start], originals[token.text]]
            done = token.end
    return b"".join([*pieces, text[done:]])


def role_of(document: Document, at: int) -> bytes:
    token, outline = document.tokens[at], document.outline
    if token.kind is Kind.NUMBER:
        return b"num"
    if token.kind is Kind.STRING:
        return b"char" if token.text.endswith(b"'") else b"str"
    if declared := document.declared.get(token.text):
        return declared[0].role.encode()
    if outline.word(at + 1) and document.tokens[at + 1].kind is Kind.NAME:
        return b"type"
    return {b"(": b"func", b"[": b"arr"}.get(outline.word(at + 1), b"var")


def _hidden(document: Document) -> list[bool]:
    """Beyond what the models take for the user's: any member, and the words of a free pragma."""
    tokens, hidden = document.tokens, list(document.own)
    starts = [at for at, token in enumerate(tokens) if token.first]
    for start, end in pairwise([*starts, len(tokens)]):
        line = tokens[start:end]
        head = [token.text for token in line[:4]]
        is_pragma = head[:2] == [b"#", b"pragma"]
        free_from = len(line)
        if is_pragma and head[2:] == [b"GCC", b"poison"]:
            free_from = 4
        elif is_pragma and _PRAGMA_FAMILIES.isdisjoint(head[2:3]):
            free_from = 3
        for at, token in enumerate(line, start):
            # One letter is a component, as in `threadIdx.x`.
            is_member = at > 0 and tokens[at - 1].text in (b".", b"->") and len(token.text) > 1
            if token.kind is Kind.NAME and (is_member or at - start >= free_from):
                hidden[at] |= not (library.is_known(token.text) or token.text in library.METHODS)
    return hidden


def _laid_out(document: Document, words: Sequence[bytes]) -> bytes:
    """With the source's lines and indentation."""
    lines = document.text.splitlines()
    pieces: list[bytes] = []
    for at, (token, word) in enumerate(zip(document.tokens, words, strict=True)):
        if token.first:
            indent = _INDENT.match(lines[token.line - 1])
            # A backslash must not join the next line to its own.
            line_end = b"/**/\n" if words[at - 1] == b"\\" else b"\n"
            pieces += [line_end * bool(at), indent[0] if indent else b""]
        else:
            before = document.tokens[at - 1]
            is_changed = word != token.text or words[at - 1] != before.text
            would_join = _WORD_BYTE.match(words[at - 1][-1:]) and _WORD_BYTE.match(word)
            is_member = b"." in (word, before.text)
            needs_space = is_changed and would_join and not is_member
            pieces.append(b" " * bool(before.end < token.start or needs_space))
        pieces.append(word)
    is_ended = pieces and not document.tokens[-1].text.rstrip(b" \t").endswith(b"\\")
    return b"".join([*pieces, b"\n" * bool(is_ended)])
