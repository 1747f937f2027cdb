"""Compare pcc with clang on generated sweeps over grids. From the repository's root:

    .venv/bin/python -m tests.fuzz.pipelines --nests 2000

Fails on any mismatch, race, crash, hang or broken build, or if a setting runs under a third of its
nests on threads.
"""

import sys

from tests.fuzz.command import main
from tests.fuzz.pipelines.sweeps import SweepCampaign

sys.exit(main(SweepCampaign, __package__, __doc__, kinds=True))
