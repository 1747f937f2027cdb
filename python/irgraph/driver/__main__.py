"""`python -m irgraph.driver` is pcc, wherever the scripts were installed."""

import sys

from irgraph.driver.main import pcc

sys.exit(pcc())
