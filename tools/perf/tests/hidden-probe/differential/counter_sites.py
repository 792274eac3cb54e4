# SPDX-License-Identifier: GPL-2.0
"""Count the calls for which a binary's symbols and DWARF record no instance, without perf.

The optimizer can drop every record of a call and keep the increment of its coverage counter.
objdump finds the instructions that address the counter, llvm-symbolizer selects those that lie in
no instance of the function, and gdb counts their executions.
"""

import hashlib
import json
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from commands import Command, run_command
from coverage import get_llvm_linkage_name
from probe_names import get_probe_names
from toolchains import LLVM_VERSION

Frame = dict[str, str]  # as llvm-symbolizer prints it

# These functions address the first counter, as the start of its section.
LLVM_RUNTIME_PREFIX = "__llvm_profile_"
# A record of __llvm_prf_data starts with a name hash, a function hash and a relative pointer.
COUNTER_POINTER_OFFSET = 16
# An instruction's address, an operand that is an address, and the next instruction's address.
# objdump prints the address of a %rip-relative operand as a comment.
REFERENCE = re.compile(
    r"^ *(\w+):\t.*?(?:# |[$ ,]0x(?!\w+\(%rip))([0-9a-f]{5,})\b.*\n(?= *(\w+):)", re.M)


class Reference(NamedTuple):
    """An instruction that addresses the entry counter of the function `name`."""

    name: str
    address: int
    next_address: int


def find_gcc_counters(binary: Path) -> dict[int, str]:
    """Return the linkage name of each function, by the address of its first arc counter."""
    listing = run_command(["nm", "--defined-only", str(binary)])
    return {int(address, 16): name
            for address, name in re.findall(r"^(\w+) \w __gcov0\.(.*)$", listing, re.M)}


def find_llvm_counters(binary: Path, profile_names: set[str]) -> dict[int, str]:
    """Return the linkage name of each of `profile_names`, by the address of its entry counter."""
    headers = run_command(["objdump", "--section-headers", str(binary)])
    size, address, _, offset = (int(field, 16) for field in
                                headers.partition(" __llvm_prf_data ")[2].split()[:4])
    records = binary.read_bytes()[offset:offset + size]
    counters = {}
    for profile_name in profile_names:
        name_hash = hashlib.md5(profile_name.encode(), usedforsecurity=False).digest()[:8]
        for record in re.finditer(re.escape(name_hash), records):
            pointer = records[record.start() + COUNTER_POINTER_OFFSET:][:8]
            distance = int.from_bytes(pointer, "little", signed=True)
            counters[address + record.start() + distance] = get_llvm_linkage_name(profile_name)
    return counters


def find_references(binary: Path, counters: dict[int, str]) -> list[Reference]:
    """`counters` has the probe name of each function, by the address of its counter."""
    listing = run_command(["objdump", "--disassemble", "--no-show-raw-insn", str(binary)])
    return [Reference(counters[int(operand, 16)], int(address, 16), int(next_address, 16))
            for address, operand, next_address in REFERENCE.findall(listing)
            if int(operand, 16) in counters]


def read_frames(binary: Path, addresses: list[int]) -> list[list[Frame]]:
    """Return the inline instances and the function that contain each of `addresses`."""
    output = run_command([f"llvm-symbolizer-{LLVM_VERSION}", "--output-style=JSON", "--no-demangle",
                          f"--obj={binary}"], binary.parent, "\n".join(map(hex, addresses)))
    return [json.loads(line)["Symbol"] for line in output.splitlines()]


def find_instance(language: str, name: str, frames: list[Frame]) -> str | None:
    """Return an identifier of the instance of the function `name` in `frames`, if there is one."""
    probe_names = get_probe_names(language, {frame["FunctionName"] for frame in frames})
    # GCC's DWARF has no linkage name for a C++ function with internal linkage.
    spellings = (name, name.split("(")[0].split("::")[-1])
    for index, frame in enumerate(frames):
        if probe_names[frame["FunctionName"]] in spellings:
            return json.dumps([name, frame["StartAddress"], frames[index + 1:]])
    return None


def select_outside_instances(binary: Path, language: str,
                             references: list[Reference]) -> list[Reference]:
    """Return those of `references` that belong to no symbol or inline instance of their function.

    GCC can start an instance directly after its increment. So an instance that contains no
    increment has the one before it, even if that lies in the range of the previous instance.
    """
    frames = read_frames(binary, [reference.address for reference in references])
    next_frames = read_frames(binary, [reference.next_address for reference in references])
    instances = [find_instance(language, reference.name, chain)
                 for reference, chain in zip(references, frames, strict=True)]
    next_instances = [find_instance(language, reference.name, chain)
                      for reference, chain in zip(references, next_frames, strict=True)]
    taken = {instance for instance, next_instance in zip(instances, next_instances)
             if next_instance is None or next_instance in instances}
    return [reference for reference, chain, instance, next_instance
            in zip(references, frames, instances, next_instances)
            if instance is None and (next_instance is None or next_instance in taken)
            and not chain[-1]["FunctionName"].startswith(LLVM_RUNTIME_PREFIX)]


def count_executions(binary: Path, workload: Command, directory: Path,
                     references: list[Reference]) -> Counter[str]:
    """Run `workload` under gdb in `directory`. Return the executions of `references`, by name."""
    request = {"addresses": [reference.address for reference in references],
               "wrapper": workload[:workload.index(str(binary))]}
    (directory / "request.json").write_text(json.dumps(request))
    run_command(["gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off",
                 "-iex", "set auto-load off", "-readnever",
                 "-x", str(Path(__file__).with_name("gdb_executions.py")),
                 "--args", *workload[len(request["wrapper"]):]],
                directory, output_path=directory / "stdout")
    counts: Counter[str] = Counter()
    executions = json.loads((directory / "executions.json").read_text())
    for reference, count in zip(references, executions, strict=True):
        counts[reference.name] += count
    return counts
