# SPDX-License-Identifier: GPL-2.0
"""Read each function's call count from the coverage data of GCC, LLVM or Go."""

import json
import re
from collections import Counter, defaultdict
from pathlib import Path

from commands import run_command
from toolchains import LLVM_VERSION, find_gcov

GO_FUNCTION = re.compile(r"func (?:\((?:\w+ )?(\*?\w+)\) )?(\w+)\(")


def read_gcc_counts(compiler: str, build_directory: Path, run_directory: Path) -> Counter[str]:
    """Return counts by linkage name, summed over translation units."""
    counts: Counter[str] = Counter()
    for data_path in run_directory.glob("*.gcda"):
        notes_path = data_path.with_suffix(".gcno")
        notes_path.symlink_to(build_directory / notes_path.name)
        report = run_command([find_gcov(compiler), "--json-format", "--stdout", str(data_path)])
        for source in json.loads(report)["files"]:
            for function in source["functions"]:
                counts[function["name"]] += function["execution_count"]
    return counts


def get_llvm_linkage_name(profile_name: str) -> str:
    """LLVM prefixes the name of a static function with its file."""
    return re.split("[:;]", profile_name)[-1]


def read_llvm_functions(binary: Path, run_directory: Path) -> list[tuple[str, int]]:
    """Return the profile name and the count of each function."""
    run_command([f"llvm-profdata-{LLVM_VERSION}", "merge", "-o", "merged.profdata",
                 *map(str, run_directory.glob("*.profraw"))], run_directory)
    report = run_command([f"llvm-cov-{LLVM_VERSION}", "export", "--skip-expansions",
                          "--instr-profile=merged.profdata", str(binary)], run_directory)
    return [(function["name"], function["count"])
            for function in json.loads(report)["data"][0]["functions"]]


def read_llvm_counts(binary: Path, run_directory: Path) -> Counter[str]:
    """Return counts by linkage name."""
    counts: Counter[str] = Counter()
    for profile_name, count in read_llvm_functions(binary, run_directory):
        counts[get_llvm_linkage_name(profile_name)] += count
    return counts


def read_go_counts(module_directory: Path, profile_path: Path) -> Counter[str]:
    """Return counts by symbol name. A function's count is that of its first block."""
    module = (module_directory / "go.mod").read_text().split()[1]
    blocks = defaultdict(list)
    for file_name, *numbers in re.findall(r"^(.*):(\d+)\.(\d+),\S+ \d+ (\d+)$",
                                          profile_path.read_text(), re.M):
        blocks[file_name].append(tuple(map(int, numbers)))
    counts: Counter[str] = Counter()
    for file_name, file_blocks in blocks.items():
        source = (module_directory / Path(file_name).relative_to(module)).read_text()
        for line_number, line in enumerate(source.split("\n"), 1):
            if (match := GO_FUNCTION.match(line)) and match[2] != "init":
                receiver = re.sub(r"\*\w+", r"(\g<0>)", match[1] or "")
                name = ".".join(filter(None, [str(Path(file_name).parent), receiver, match[2]]))
                counts[name] = min(block for block in file_blocks if block[0] >= line_number)[2]
    return counts
