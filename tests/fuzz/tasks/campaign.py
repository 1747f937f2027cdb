"""How recursions are built and run."""

from dataclasses import dataclass
from pathlib import Path
from random import Random

from tests.fuzz.campaign import Campaign
from tests.fuzz.comparison import COUNTING, DIGEST_FILES, Harness, Setting, on_threads
from tests.fuzz.programs import Case, Program, finish_text
from tests.fuzz.tasks.recursions import KINDS, Dice

HERE = Path(__file__).parent
HARNESS = Harness((*DIGEST_FILES, HERE / "support.c", HERE / "support.h"))
_CXX_PERIOD = 3


@dataclass(frozen=True, slots=True)
class TasksSetting(Setting):
    @property
    def runs(self) -> tuple[dict[str, str], ...]:
        return COUNTING, on_threads(5) | {"OMP_WAIT_POLICY": "passive"}, {"OMP_NUM_THREADS": "2"}


SETTINGS = {
    "O2": TasksSetting(("-O2",), ()),
    "O3-native": TasksSetting(("-O3", "-march=native")),
    "O1": TasksSetting(("-O1",)),
    "O2-native-pic": TasksSetting(("-O2", "-march=native", "-fPIC", "-g"), ()),
}


def generate_case(seed: int, number: int, kinds: tuple[str, ...], *, cxx: bool) -> Case:
    dice = Dice(Random(f"{seed}:{number}"), cxx)
    kind = dice.pick(*kinds)
    text = finish_text(number, [kind], KINDS[kind](dice))
    # Only the recursive function's own line ends so.
    return Case(number, (kind,), text, traits="", mark="// recursion")


class TasksCampaign(Campaign):
    harness = HARNESS
    settings = SETTINGS
    usual_rotation = tuple(SETTINGS)
    loops_per_program = 50
    known_features = tuple(KINDS)

    def generate(self, numbers: range, turn: int, setting: Setting) -> Program:
        cxx, kinds = turn % _CXX_PERIOD == 1, tuple(self.features or KINDS)
        return Program([generate_case(self.seed, it, kinds, cxx=cxx) for it in numbers], cxx)
