"""What a program with threaded loops links against."""

from irgraph.support import toolchain


def link_arguments() -> list[str]:
    """The clang arguments that go at the end of a link line."""
    return [str(toolchain.library("libpcc-runtime.a")), "-lpthread"]


def link_arguments_without_libc(needs_every_symbol: bool) -> list[str]:
    """Likewise for a link that has no C library. Its loops then run as they were written."""
    names = ["libpcc-serial.a", *["libpcc-bytes.a"] * needs_every_symbol]
    return [str(toolchain.library(name)) for name in names]
