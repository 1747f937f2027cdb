"""Makes each of the builds that are compared, away from the user's files."""

import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from irgraph.driver.variants import PLAIN, REORDERS, WITNESS, in_variant
from irgraph.invocation.options import VARIANT_VARIABLE, parse_options
from irgraph.report.records import read_report
from irgraph.support.errors import IrgraphError
from irgraph.support.journal import UNLISTED_VARIABLE
from irgraph.tools.project.compilation import SOURCE_SUFFIXES
from irgraph.tools.project.folder_copy import FolderCopy, copy_of_tree, plan_copy
from irgraph.tools.project.launching import Launch, launch_of
from irgraph.tools.project.programs import SHELL, Files, Subject, run_build
from irgraph.tools.project.replaying import Replay

_BUILD_SCALE = 16  # a build cannot do with a part of its folder, so more is copied for it


class Built(NamedTuple):
    launch: Launch
    reorders: bool  # whether floating-point reductions may be reordered
    summary: str = "done"


def plan_place(subject: Subject, run_in: Path | None) -> FolderCopy | Path:
    if run_in and subject.run:
        raise IrgraphError("--run-in does not go with --run, which always gets a copy")
    if not isinstance(subject.maker, str):
        return run_in or plan_copy(subject.named)
    copy = plan_copy(subject.named, _BUILD_SCALE)
    if not copy.is_whole or Path.cwd() == Path("/"):
        raise IrgraphError("this folder is too large to build in a copy; build it, and use -p")
    fixed = [path.parent for path in copy.origins if _names_fixed_folder(path)]
    if Path.cwd() in fixed:
        raise IrgraphError("this folder's build cannot be moved to a copy; use -p . instead")
    kept = {it: it for it in copy.origins if not any(map(it.is_relative_to, fixed))}
    return replace(copy, origins=kept, moved=[Path.cwd()])


def build_variant(subject: Subject, variant: str, place: FolderCopy | Path, root: Path) -> Built:
    """`root` is where copies of the folder are made. The build is kept beside it."""
    kept = root.with_name(variant)
    if not isinstance(subject.maker, str):
        return _build_again(subject, subject.maker, variant, place, kept)
    assert isinstance(place, FolderCopy) and subject.run
    commands = (
        os.fsdecode(place.relocated(os.fsencode(it), root)) for it in (subject.maker, subject.run)
    )
    build, run = commands
    folder = place.make(root)
    for source in folder.rglob("*"):
        if source.suffix in SOURCE_SUFFIXES and source.is_file():
            os.utime(source)  # so that the build takes no object for up to date
    with tempfile.TemporaryDirectory(dir=root) as temporary:
        run_build(build, {**_variables(variant, root, folder), "TMPDIR": temporary}, folder)
    if not (root / WITNESS).exists():
        raise IrgraphError(
            "the build compiled nothing with pcc. If it ignores $CC and $CXX, name pcc in the"
            " command, as in `make CC=pcc`. A CMake folder keeps its first compiler: use a new one"
        )
    reorders = REORDERS in (root / WITNESS).read_bytes()
    (root / WITNESS).unlink()
    root.rename(kept)
    return Built(Launch([*SHELL, run], copy_of_tree(kept)), reorders)


def _names_fixed_folder(path: Path) -> bool:
    """Whether it shows a configured build whose copy would write into another folder.

    Meson keeps paths in files that cannot be edited, and CMake may know the folder by a link.
    """
    if path.name != "CMakeCache.txt":
        return path.name == "meson-private"
    return b"\nCMAKE_CACHEFILE_DIR:INTERNAL=%s\n" % bytes(path.parent) not in path.read_bytes()


def _build_again(
    subject: Subject, maker: Files | Replay, variant: str, place: FolderCopy | Path, kept: Path
) -> Built:
    # A report would slow a whole build down.
    report = kept.with_suffix(".json") if isinstance(maker, Files) and variant != PLAIN else None
    more = [f"-fml-report={report}"] if report else []
    made = maker.build(kept, lambda words: in_variant([*words, *more], variant), {})
    reorders = any(parse_options(flags).fp_reductions for flags in maker.flags)
    built = Built(launch_of(subject, made, place), reorders)
    if isinstance(maker, Replay):
        return built
    records = read_report(report) if report and report.exists() else ()
    threaded = sum(record.decision == "parallel" for record in records)
    return built._replace(summary=f"{threaded} of {len(records)} loops threaded" * bool(report))


def _variables(variant: str, root: Path, folder: Path) -> dict[str, str]:
    commands = Path(sys.argv[0]).absolute().parent
    path = f"{os.environ.get('PATH', os.defpath)}:{commands}"
    own = {VARIANT_VARIABLE: f"{variant}:{root}", UNLISTED_VARIABLE: "1", "CCACHE_DISABLE": "1"}
    return {**own, "CC": "pcc", "CXX": "pcc++", "PATH": path, "PWD": str(folder)}
