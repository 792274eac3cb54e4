# SPDX-License-Identifier: GPL-2.0
"""Find a program's functions and inline instances with LLVM's tools and binutils, not with perf."""

import re
import shlex
from functools import cache
from pathlib import Path

from commands import run_command
from toolchains import C_COMPILERS, LLVM_VERSION

INLINE_NAMES_FILE = "inline-names.txt"
INLINE_INSTANCE = re.compile(
    r'DW_TAG_inlined_subroutine\n\s+DW_AT_abstract_origin\t\(0x\w+ "(.*)"\)')


def write_inline_names(directory: Path) -> None:
    """Store the linkage name, or else the name, of each function with an inline instance."""
    files = ["program", *sorted(path.name for path in directory.glob("*.dwo"))]
    # The status is 1 for a version 4 .dwo file, whose range lists are in the program.
    dump = run_command([f"llvm-dwarfdump-{LLVM_VERSION}", "--debug-info", *files], directory,
                       max_status=1 if len(files) > 1 else 0)
    names = sorted(set(INLINE_INSTANCE.findall(dump)))
    (directory / INLINE_NAMES_FILE).write_text("".join(f"{name}\n" for name in names))


def read_inline_names(directory: Path) -> set[str]:
    return set((directory / INLINE_NAMES_FILE).read_text().splitlines())


def read_symbol_names(binary: Path) -> set[str]:
    listing = run_command(["nm", "--defined-only", str(binary)])
    return set(re.findall(r"^\w+ [tTwW] (.*)$", listing, re.M))


@cache
def read_archive_names(compiler: str, archive_name: str) -> set[str]:
    """Return the C functions of the static library `archive_name` that `compiler` links."""
    archive = run_command([*shlex.split(C_COMPILERS[compiler][0]),
                           f"-print-file-name={archive_name}"]).strip()
    return {name.split(".")[0] for name in read_symbol_names(Path(archive))}
