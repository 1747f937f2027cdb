"""The arguments and options that several commands take."""

from collections.abc import Collection
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

import typer

from irgraph.support.errors import IrgraphError

Source = Annotated[Path, typer.Argument(exists=True, dir_okay=False, metavar="FILE")]
Flags = Annotated[
    list[str] | None, typer.Argument(metavar="[-- FLAGS]", help="Compiler flags, after --.")
]
FilesAndFlags = Annotated[
    list[str] | None,
    typer.Argument(metavar="[FILE]... [-- FLAGS]", help="Without a file, every file of the build."),
]
BuildFolder = Annotated[
    Path | None,
    typer.Option(
        "-p",
        metavar="BUILD_DIR",
        help="A folder that pcc has built in, or with a compile_commands.json.",
    ),
]
ProfileFolder = Annotated[
    Path | None,
    typer.Option(
        "--profile",
        metavar="DIR",
        exists=True,
        file_okay=False,
        help="Use the profile there, as -fml-profile-use=DIR does.",
    ),
]
Dialect = Literal["openmp", "openacc"]


class Model(StrEnum):
    RANKER = "ranker"
    CLAUSES = "clauses"
    DEVICES = "devices"
    MV_GNN = "mv-gnn"
    MONOCODER = "monocoder"
    MONOCODER_OPENMP = "monocoder-openmp"
    MPI_RICAL = "mpi-rical"
    HPCL = "hpcl"


SOURCE_LEVEL = (Model.MONOCODER, Model.MONOCODER_OPENMP, Model.MPI_RICAL, Model.HPCL)
Preset = Literal["tiny", "small", "medium", "paper"]
ModelOption = Annotated[Model, typer.Option(help="Which model.")]


def refuse_options(model: Model, takers: Collection[Model], **given: object) -> None:
    """`given` has options that only the `takers` take."""
    for name, value in given.items():
        if model not in takers and value is not None and value is not False:
            raise IrgraphError(f"--{name.replace('_', '-')} does not apply to --model {model}")
