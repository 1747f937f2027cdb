"""Compare pcc with clang on generated ordered loops. From the repository's root:

    .venv/bin/python -m tests.fuzz.ordered --nests 50000

Fails on any mismatch, crash, hang or broken build, or if a setting runs under a third of its
loops on threads.
"""

import sys

from tests.fuzz.command import main
from tests.fuzz.ordered.campaign import OrderedCampaign

sys.exit(main(OrderedCampaign, __package__, __doc__, kinds=True))
