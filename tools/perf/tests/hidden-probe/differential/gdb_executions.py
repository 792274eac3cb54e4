# SPDX-License-Identifier: GPL-2.0
"""A gdb script that counts the executions of instructions.

It reads their addresses from request.json, and writes the counts to executions.json.
"""

import json
import shlex
from pathlib import Path

import gdb

ELF_ENTRY_OFFSET = 24
MAX_IGNORE_COUNT = 2**31 - 1


def get_load_bias() -> int:
    """Return the distance from the entry point in the ELF header to that of the process."""
    header = Path(gdb.current_progspace().filename).read_bytes()[ELF_ENTRY_OFFSET:][:8]
    vector = gdb.execute("info auxv", to_string=True)
    entry = vector.partition("AT_ENTRY")[2].splitlines()[0].split()[-1]
    return int(entry, 16) - int.from_bytes(header, "little")


def main() -> None:
    request = json.loads(Path("request.json").read_text())
    gdb.execute(f"set exec-wrapper {shlex.join(request['wrapper'])}")
    gdb.execute("starti")
    bias = get_load_bias()
    breakpoints = [gdb.Breakpoint(f"*{address + bias:#x}") for address in request["addresses"]]
    for entry in breakpoints:
        entry.ignore_count = MAX_IGNORE_COUNT
    gdb.execute("continue")
    Path("executions.json").write_text(json.dumps([entry.hit_count for entry in breakpoints]))


main()
