"""`irgraph cmake-dir`."""

from irgraph.support import toolchain


def cmake_dir() -> None:
    """Print the folder of pcc-toolchain.cmake and irgraphConfig.cmake."""
    print(toolchain.library("cmake"))
