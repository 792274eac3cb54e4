# SPDX-License-Identifier: GPL-2.0
"""A gdb script that counts the calls that never return, in a single-threaded program.

It reads request.json and writes unreturned.json. A call has returned when the thread reaches its
return address with the stack pointer of its caller.
"""

import json
import mmap
import shlex
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import gdb

ELF_TYPE_OFFSET, ET_EXEC = 16, 2
# How glibc stores the stack pointer in a jmp_buf on x86-64.
JMP_BUF_RSP_OFFSET, POINTER_GUARD_OFFSET, POINTER_ROTATION = 48, 0x30, 17


class Frame(NamedTuple):
    function: str
    stack_pointer: int
    return_address: int


active_frames: set[Frame] = set()
unreturned_counts: Counter[str] = Counter()
return_addresses: set[int] = set()
# Gdb does not allow stop() to create a breakpoint, so main() creates these.
new_return_addresses: list[int] = []


def read_register(name: str) -> int:
    return int(gdb.newest_frame().read_register(name))


def read_word(address: int) -> int:
    return int.from_bytes(gdb.selected_inferior().read_memory(address, 8), "little")


class LongjmpBreakpoint(gdb.Breakpoint):
    def stop(self) -> bool:
        """Discard the frames that longjmp skips: a caller may still reach their return address."""
        word = read_word(read_register("rdi") + JMP_BUF_RSP_OFFSET)
        rotated = (word >> POINTER_ROTATION | word << 64 - POINTER_ROTATION) % 2**64
        stack_pointer = rotated ^ read_word(read_register("fs_base") + POINTER_GUARD_OFFSET)
        active_frames.difference_update(
            [frame for frame in active_frames if frame.stack_pointer < stack_pointer])
        return False


class ReturnBreakpoint(gdb.Breakpoint):
    def stop(self) -> bool:
        """All functions of a chain of tail calls return here."""
        key = (read_register("rsp") - 8, read_register("rip"))
        returned = {frame for frame in active_frames if frame[1:] == key}
        active_frames.difference_update(returned)
        unreturned_counts.subtract(frame.function for frame in returned)
        return False


class EntryBreakpoint(gdb.Breakpoint):
    def __init__(self, function: str, load_bias: int) -> None:
        super().__init__(f"*{int(function, 16) + load_bias}", internal=True)
        self.function = function

    def stop(self) -> bool:
        stack_pointer = read_register("rsp")
        return_address = read_word(stack_pointer)
        active_frames.add(Frame(self.function, stack_pointer, return_address))
        unreturned_counts[self.function] += 1
        # _start finds argc in place of a return address.
        if return_address in return_addresses or return_address < mmap.PAGESIZE:
            return False
        return_addresses.add(return_address)
        new_return_addresses.append(return_address)
        return True


def find_load_bias(binary: Path) -> int | None:
    """Return None while `binary` is not mapped."""
    for line in Path(f"/proc/{gdb.selected_inferior().pid}/maps").read_text().splitlines():
        if line.endswith(str(binary.resolve())):
            is_position_dependent = binary.read_bytes()[ELF_TYPE_OFFSET] == ET_EXEC
            return 0 if is_position_dependent else int(line.split("-")[0], 16)
    return None


def main() -> None:
    request = json.loads(Path("request.json").read_text())
    gdb.execute(f"set exec-wrapper {shlex.join(request['wrapper'])}")
    gdb.execute("set breakpoint always-inserted on")
    gdb.execute("starti")
    gdb.execute("set stop-on-solib-events 1")
    while (load_bias := find_load_bias(Path(request["binary"]))) is None:
        gdb.execute("continue")
    gdb.execute("set stop-on-solib-events 0")
    gdb.execute("set breakpoint pending on")
    for name in ("siglongjmp", "__longjmp_chk"):
        LongjmpBreakpoint(name)
    for function in request["addresses"]:
        EntryBreakpoint(function, load_bias)
    while gdb.selected_inferior().pid:
        while new_return_addresses:
            ReturnBreakpoint(f"*{new_return_addresses.pop()}", internal=True)
        gdb.execute("continue")
    if str(gdb.convenience_variable("_exitcode")) == "0":
        Path("unreturned.json").write_text(json.dumps(unreturned_counts))


main()
