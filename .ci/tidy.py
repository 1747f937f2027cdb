"""Runs clang-tidy on each C or C++ file that has been rebuilt since it last passed."""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from irgraph.support.toolchain import llvm_tool

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"


def passes(entry: dict[str, str]) -> bool:
    words = shlex.split(entry["command"])
    # The object is as new as the source, every header that it includes, and its flags.
    built = Path(entry["directory"], words[words.index("-o") + 1])
    stamp = built.with_suffix(".tidy")
    newest = max(path.stat().st_mtime for path in (built, ROOT / ".clang-tidy"))
    if stamp.exists() and stamp.stat().st_mtime > newest:
        return True
    command = [llvm_tool("clang-tidy"), "--quiet", "-p", BUILD, entry["file"]]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        print(done.stdout + done.stderr)
    else:
        stamp.touch()
    return done.returncode == 0


def main() -> int:
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    ours = [entry for entry in entries if not Path(entry["file"]).is_relative_to(BUILD)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(passes, ours))
    print(f"{sum(results)} of {len(results)} files pass")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
