"""How ordered loops are built and run."""

from dataclasses import dataclass
from pathlib import Path

from tests.fuzz.campaign import Campaign
from tests.fuzz.comparison import COUNTING, DIGEST_FILES, Harness, Setting, on_threads
from tests.fuzz.ordered.programs import FEATURES, generate_program, needs_cxx
from tests.fuzz.ordered.project import WRAPPED
from tests.fuzz.programs import Program

HERE = Path(__file__).parent
HARNESS = Harness(
    (
        *DIGEST_FILES,
        HERE / "support.c",
        HERE / "support.h",
        HERE / "streams.h",
        HERE / "heap.c",
        HERE / "heap.h",
    ),
    link=("heap.o", *WRAPPED),
)
_CXX_PERIOD = 8  # C++ takes several times as long to build
# Without its caches, glibc knows the live heap exactly. It also spoils new and freed blocks.
_CHECKED_HEAP = "glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0:glibc.malloc.perturb=165"


@dataclass(frozen=True, slots=True)
class OrderedSetting(Setting):
    threads: int = 3

    @property
    def runs(self) -> tuple[dict[str, str], ...]:
        # The threads may outnumber the cores, so idle ones sleep.
        return COUNTING, on_threads(self.threads) | {"OMP_WAIT_POLICY": "passive"}

    @property
    def environment(self) -> dict[str, str]:
        return {"GLIBC_TUNABLES": _CHECKED_HEAP, "FUZZ_LEAKS": "1"}


# Their number shares no factor with _CXX_PERIOD, so each setting meets both languages.
SETTINGS = {
    "O2": OrderedSetting(("-O2",), threads=3),
    "O1-native": OrderedSetting(("-O1", "-march=native"), threads=4),
    "O0": OrderedSetting(("-O0",), threads=5),
    "O3-native": OrderedSetting(("-O3", "-march=native"), threads=3),
    "O1": OrderedSetting(("-O1",), threads=5),
    "O2-native": OrderedSetting(("-O2", "-march=native"), threads=5),
    "O3": OrderedSetting(("-O3",), threads=4),
}


class OrderedCampaign(Campaign):
    harness = HARNESS
    settings = SETTINGS
    usual_rotation = tuple(SETTINGS)
    loops_per_program = 200
    known_features = tuple(FEATURES)

    def generate(self, numbers: range, turn: int, setting: Setting) -> Program:
        cxx = turn % _CXX_PERIOD == 1 or needs_cxx(self.features)
        return generate_program(self.seed, numbers, cxx=cxx, features=self.features)
