"""The clang options under which the analyses see a program."""

# Unoptimised IR still has every source variable, and debug information names them.
UNOPTIMISED_IR = (
    *("-g", "-gcolumn-info", "-fno-discard-value-names", "-w"),
    *("-Xclang", "-disable-llvm-passes"),
    *("-Xclang", "-disable-O0-optnone"),
    *("-Xclang", "-disable-lifetime-markers"),
)
