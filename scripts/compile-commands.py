#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Write compile_commands.json, for clangd and clang-tidy, from the last build's commands."""

import json
import shlex
from pathlib import Path

TOP = Path(__file__).resolve().parent.parent
OURS = TOP / "tools/perf"
TREE = TOP / "build/linux/tools/perf"
OBJECTS = TOP / "build/obj"


def get_build_flags(source: Path) -> list[str] | None:
    """The flags that perf's build gave a source, named relative to tools/perf."""
    record = OBJECTS / source.parent / f".{source.stem}.o.cmd"
    if not record.exists():
        return None
    line = next(line for line in record.read_text().splitlines() if line.startswith("cmd_"))
    words = shlex.split(line.split(" := ", 1)[1])
    flags = [word for word in words[1 : words.index("-c")] if not word.startswith("-Wp,-M")]
    return flags + ["-Wno-unknown-warning-option"]


def get_bpf_flags() -> list[str]:
    """Perf's build keeps no record of these."""
    return ["--target=bpf", "-mcpu=v3", "-std=gnu23", "-O2", "-Wall", f"-I{OBJECTS}/util/bpf_skel",
            f"-I{OBJECTS}/libbpf/include", f"-I{TREE.parent}/include/uapi",
            "-D__TARGET_ARCH_x86", "-idirafter", "/usr/include/x86_64-linux-gnu"]


def make_entry(file: Path, flags: list[str]) -> dict[str, object]:
    return {"directory": str(TREE), "file": str(file),
            "arguments": ["clang", *flags, "-c", str(file)]}


def main() -> None:
    entries = []
    for file in sorted(OURS.rglob("*.c")):
        source = file.relative_to(OURS)
        flags = get_bpf_flags() if file.name.endswith(".bpf.c") else get_build_flags(source)
        if flags:
            # Its neighbours from perf are in the tree, not beside it.
            entries.append(make_entry(file, [*flags, "-iquote", str(TREE / source.parent)]))
    (TOP / "compile_commands.json").write_text(json.dumps(entries, indent=1) + "\n")


main()
