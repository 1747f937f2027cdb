"""What a clang command asks of the linker."""

import os

from irgraph.invocation.options import expanded

_COMPILED = (".c", ".cc", ".cpp", ".cxx", ".C")
# These may show the link, change its target or its kind, or make an input a header or a stream.
_UNUSUAL = ("-T", "-t", "-z", "-v", "-###", "--", "-m16", "-m32", "-mx32", "-cc1", "-x")
_NO_LINK = frozenset({"-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"})
_PARTIAL = frozenset({"-r", "-i", "-Ur", "--relocatable", "-relocatable"})
_STATIC = frozenset({"-static", "--static", "-static-pie"})
_NO_LIBRARIES = frozenset({"-nostdlib", "--no-standard-libraries", "-nodefaultlibs", "-nolibc"})


class LinkLine:
    """The words for clang's driver, and those that it passes to the linker unread."""

    def __init__(self, command: tuple[str, ...]) -> None:
        driver: list[str] = []
        linker: list[str] = []
        self.output = ""  # as `-o` names it
        words = iter(command)
        for word in words:
            if word in ("-Xlinker", "--for-linker"):
                linker.append(next(words, ""))
            elif word.startswith("--for-linker="):
                linker.append(word.partition("=")[2])
            elif word.startswith("-Wl,"):
                linker += word.split(",")[1:]
            elif word.startswith("-o") and not word.startswith("-obj"):
                self.output = word[2:] or next(words, "")
            elif word in ("-mllvm", "-Xclang", "-Xassembler", "-Xpreprocessor"):
                next(words, "")
            else:
                driver.append(word)
        self.driver, self.linker = driver, list(expanded(linker)[1])

    @property
    def is_final(self) -> bool:
        """Whether it makes a program or a shared library."""
        return _NO_LINK.isdisjoint(self.driver) and _PARTIAL.isdisjoint(self.driver + self.linker)

    @property
    def is_static(self) -> bool:
        return not _STATIC.isdisjoint(self.driver + self.linker)

    @property
    def names_its_libraries(self) -> bool:
        return not _NO_LIBRARIES.isdisjoint(self.driver)

    @property
    def is_ordinary_build(self) -> bool:
        """Whether it compiles and links sources, may run twice, and can take one more archive."""
        unusual = self.linker or any(word.startswith(_UNUSUAL) for word in self.driver)
        are_files = bool(self.sources) and all(map(os.path.isfile, self.sources))
        return self.is_final and not unusual and not self.names_its_libraries and are_files

    @property
    def sources(self) -> list[str]:
        return [word for word in self.driver if word.endswith(_COMPILED) and word[0] != "-"]

    @property
    def has_one_file(self) -> bool:
        """Whether a single source seems to be all that it links, besides the system's libraries."""
        files = list(filter(os.path.isfile, self.driver + self.linker))
        searches = any(word.startswith("-L") for word in self.driver + self.linker)
        return self.is_final and len(files) < 2 and not searches

    @property
    def needs_every_symbol(self) -> bool:
        strict = {"--no-undefined", "-no-undefined", "defs", "-zdefs"}
        return "-shared" not in self.driver or not strict.isdisjoint(self.driver + self.linker)
