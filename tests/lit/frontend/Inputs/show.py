"""`show.py CLANG-ARGUMENTS` prints what the plugin found, for FileCheck."""

import subprocess
import sys
import tempfile
from pathlib import Path

from irgraph.facts.sites import plugin_arguments, read_unit
from irgraph.support import toolchain

FACTS = ("register", "by_value", "unaliased", "shadowable", "movable")

with tempfile.TemporaryDirectory() as folder:
    listing = Path(folder, "sites.json")
    command = [toolchain.clang(), "-w", "-fsyntax-only", *sys.argv[1:], *plugin_arguments(listing)]
    subprocess.run(command, check=True)
    unit = read_unit(listing)

for site in unit.sites:
    verdict = f"{site.obstacle.code} {site.obstacle.subject}".strip() if site.obstacle else "ok"
    inside = "" if site.parent is None else f" inside {unit.sites[site.parent].line}"
    print(f"{Path(site.file).name}:{site.line}: {verdict};", end=" ")
    print(f"{site.form}{inside} in {site.function} [{' '.join(site.symbols)}]")
    if site.layout:
        for name, part in site.layout.parts.items():
            text = unit.files[site.file].text[part.begin : part.end].decode()
            print(f"  {name} at {part.line}: <{' '.join(text.split())}>")
        print("  hints:", *site.layout.hints)
        for variable in site.instances[0].captured if site.instances else ():
            facts = [fact for fact in FACTS if getattr(variable, fact)]
            print(f"  variable {variable.symbol}: {' '.join(facts)};")
