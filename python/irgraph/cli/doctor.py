"""`irgraph doctor` and `irgraph cmake-dir`, which are about the installation."""

from typing import Annotated

import typer

from irgraph.support import toolchain


def doctor(
    machine: Annotated[
        bool, typer.Option("--machine", help="Only print this machine, for -fml-machine=FILE.")
    ] = False,
) -> None:
    """Check the installation. Fails if pcc cannot work; optional parts only get a warning."""
    from irgraph.plan.machine import this_machine
    from irgraph.tools.doctor import is_healthy

    if machine:
        print(this_machine().to_json())
        return
    raise typer.Exit(0 if is_healthy() else 1)


def cmake_dir() -> None:
    """Print the folder of pcc-toolchain.cmake and irgraphConfig.cmake."""
    print(toolchain.library("cmake"))
