"""What a program with threaded loops links against."""

from irgraph import toolchain


def link_arguments() -> list[str]:
    """Return the clang arguments that go at the end of a link line."""
    # The system's loader does not search LLVM's folder, and the unversioned name is only there.
    libraries = toolchain.llvm_prefix() / "lib"
    return [
        str(toolchain.library("libpcc-runtime.a")),
        "-Wl,--push-state,--as-needed",
        str(libraries / "libomp.so"),
        "-Wl,--pop-state",
        *("-Xlinker", "-rpath", "-Xlinker", str(libraries)),
        "-lpthread",
    ]
