"""Turns pcc_profile.h into cffi's tables at build time, so that no compile has to parse C."""

import sys
from pathlib import Path

import cffi

header, output = sys.argv[1:]
lines = Path(header).read_text().splitlines()
builder = cffi.FFI()
builder.cdef("\n".join(line for line in lines if not line.startswith("#")))
builder.set_source("irgraph._profile_ffi", None)
builder.emit_python_code(output)
