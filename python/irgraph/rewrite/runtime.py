"""What a program with threaded loops links against."""

from irgraph import toolchain


def link_arguments(*, static: bool = False) -> list[str]:
    """Return the clang arguments that go at the end of a link line.

    libomp has no static form, so a `static` program runs its loops on one thread.
    """
    runtime = str(toolchain.library("libpcc-runtime.a"))
    if static:
        return [runtime, str(toolchain.library("libpcc-serial.a")), "-lpthread"]
    libraries = toolchain.llvm_prefix() / "lib"
    return [
        runtime,
        *("-Wl,--push-state,--as-needed", str(libraries / "libomp.so"), "-Wl,--pop-state"),
        *("-Xlinker", "-rpath", "-Xlinker", str(libraries)),
        "-lpthread",
    ]
