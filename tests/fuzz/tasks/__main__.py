"""Compare pcc with clang on generated recursive functions. From the repository's root:

    .venv/bin/python -m tests.fuzz.tasks --nests 5000

Fails on any mismatch, crash, hang or broken build, or if a setting runs under a third of its
recursions on threads.
"""

import sys

from tests.fuzz.command import main
from tests.fuzz.tasks.campaign import TasksCampaign

sys.exit(main(TasksCampaign, __package__, __doc__, kinds=True))
