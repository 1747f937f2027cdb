"""Run with `.venv/bin/lit tests/lit`: the tests use the irgraph of that environment."""

import os
import sysconfig
from pathlib import Path

import lit.formats
from irgraph.invocation.flags import UNOPTIMISED_IR
from irgraph.support import installation, toolchain

config = globals()["config"]  # lit provides it
here = Path(__file__).parent
scripts = Path(sysconfig.get_path("scripts"))
llvm = toolchain.llvm_prefix() / "bin"
libraries = toolchain.pass_plugin().parent

config.name = "pcc"
config.test_format = lit.formats.ShTest()
config.suffixes = [".c", ".cpp", ".ll", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = str(here)
config.test_exec_root = str(here.parents[1] / "build" / "lit")
config.environment["PATH"] = os.pathsep.join([str(llvm), str(scripts), os.environ["PATH"]])

# A name comes before any name that is a prefix of it.
config.substitutions = [
    ("%pccxx", str(scripts / "pcc++")),
    ("%pcc", str(scripts / "pcc")),
    ("%clangxx", str(toolchain.clang(cxx=True))),
    ("%clang", str(toolchain.clang())),
    ("%passes", str(toolchain.pass_plugin())),
    ("%opt", f"{llvm / 'opt'} -load-pass-plugin={toolchain.pass_plugin()}"),
    ("%irgraph", str(scripts / "irgraph")),
    ("%sites", str(libraries / f"PccSites-{installation.LLVM_MAJOR}.so")),
    ("%emit_ir", f"{toolchain.clang()} -c -emit-llvm {' '.join(UNOPTIMISED_IR)} -o -"),
]
