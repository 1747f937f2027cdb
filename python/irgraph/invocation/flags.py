"""The clang options under which the analyses see a program."""

from irgraph.support import installation

# Unoptimised IR still has every source variable, and debug information names them.
# cpp/frontend/ForkedAnalysis.cpp sets the same options.
UNOPTIMISED_IR = (
    *("-g", "-gcolumn-info", "-fno-discard-value-names", "-w"),
    *("-Xclang", "-disable-llvm-passes"),
    *("-Xclang", "-disable-O0-optnone"),
    *("-Xclang", "-disable-lifetime-markers"),
)

# Asking for remarks makes clang keep source positions without emitting debug information.
KEEP_POSITIONS = ("-Rpass=pcc-no-such-pass", "-gcolumn-info")

# A host's calling convention would pass a float2 as a double, and forget address spaces.
OPENCL = ("--target=spir64",)


# Has the site plugin describe single loops as nests too, which only a device has a use for.
LONE_NESTS = "lone-nests"


def load_arguments(*arguments: str) -> list[str]:
    """Return the clang arguments that load the site plugin and hand it `arguments`."""
    words = ["-load", installation.library(installation.SITE_PLUGIN)]
    for argument in arguments:
        words += ["-plugin-arg-pcc-sites", argument]
    return [part for word in words for part in ("-Xclang", word)]


def pass_plugin_argument() -> str:
    return f"-fpass-plugin={installation.library(installation.PASS_PLUGIN)}"
