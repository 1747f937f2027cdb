"""Compare pcc with clang on generated loops. From the repository's root:

    .venv/bin/python -m tests.fuzz --loops 20000

Fails on any mismatch, race, crash or broken build, on a guard that refuses independent
iterations, or if a setting runs under a third of its loops on threads.
"""

import sys

from tests.fuzz.campaign import Campaign
from tests.fuzz.command import main

sys.exit(main(Campaign, __package__, __doc__))
