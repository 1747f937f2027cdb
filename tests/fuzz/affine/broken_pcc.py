"""pcc with one rule for nests broken from outside, to show that the fuzzer notices.

python tests/fuzz/affine/broken_pcc.py RULE CLANG_ARGUMENT...
"""

import sys
from unittest import mock

from irgraph.driver.main import pcc
from irgraph.emit.nests import kernel
from irgraph.legality.nests.dependences import Dependences

RULES = {
    "trust_every_array": mock.patch.object(kernel, "memory_guard", return_value=[]),
    "share_every_loop": mock.patch.object(Dependences, "stay_level", return_value=True),
}

if __name__ == "__main__":
    with RULES[sys.argv.pop(1)]:
        sys.exit(pcc())
