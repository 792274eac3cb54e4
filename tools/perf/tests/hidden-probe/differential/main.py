#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""Compare perf's counts and values with those that the probed programs report themselves.

The exit status is 1 if a row is wrong and unmarked, a value is wrong, or a cell fails to run.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from cell import Cell, Settings
from commands import CommandError
from matrix import list_cells
from report import format_findings, format_summary, format_tables
from results import Outcome, Results


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cells", nargs="?", default="", help="a regular expression for cell names")
    parser.add_argument("--slice", action="store_true", help="only the cells of slice.txt")
    parser.add_argument("--perf", type=Path, default="build/perf", help="the perf under test")
    parser.add_argument("--cache", type=Path, required=True, help="the directory for programs")
    parser.add_argument("--sources", type=Path, default=".", help="Debian's unpacked sources")
    parser.add_argument("--seed", type=int, default=1, help="of the generated programs")
    parser.add_argument("--jobs", type=int, default=1, help="the number of cells run at once")
    parser.add_argument("--verbose", action="store_true", help="list marked and rejected rows too")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--list", action="store_true", help="print the cell names")
    mode.add_argument("--build-only", action="store_true", help="build the programs")
    mode.add_argument("--no-build", action="store_true", help="use the programs in the cache")
    return parser.parse_args()


def run_cell(options: argparse.Namespace, cell: Cell) -> Results | None:
    """Print one line for `cell`. Return None if it fails to run."""
    try:
        if not options.no_build:
            if reason := cell.get_skip_reason():
                print(f"skipped {cell.name}: {reason}\n", end="", flush=True)
                return Results()
            cell.build_program()
        if options.build_only:
            return Results()
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
            results = cell.compare_program(Path(directory))
        if not results.totals.total():
            raise ValueError("The cell compared nothing.")
    except (CommandError, subprocess.TimeoutExpired, OSError, KeyError, ValueError) as error:
        print(f"FAILED {cell.name}: {type(error).__name__}: {error}\n", end="", flush=True)
        return None
    print(f"{format_summary(results)}  {cell.name}\n", end="", flush=True)
    return results


def main() -> int:
    options = parse_options()
    settings = Settings(options.perf.absolute(), options.cache.absolute(),
                        options.sources.absolute(), options.seed)
    cells = [cell for cell in list_cells(settings) if re.search(options.cells, cell.name)]
    if options.slice:
        slice_pattern = "|".join(Path(__file__).with_name("slice.txt").read_text().split())
        cells = [cell for cell in cells if re.match(slice_pattern, cell.name)]
    if not cells:
        sys.exit(f"No cell matches '{options.cells}'. --list prints the names.")
    if options.list:
        print(*(cell.name for cell in cells), sep="\n")
        return 0
    with ThreadPoolExecutor(options.jobs) as pool:
        cell_results = list(pool.map(partial(run_cell, options), cells))

    total, lines = Results(), []
    for cell, results in zip(cells, cell_results):
        if results is None:
            lines.append(f"FAILED {cell.name}")
            continue
        total.totals.update(results.totals)
        lines += format_findings(cell.name, results,
                                 set(Outcome) if options.verbose else {Outcome.WRONG})
    for line in lines + format_tables(total):
        print(line)
    return 1 if None in cell_results or total.count_outcome(Outcome.WRONG) else 0


if __name__ == "__main__":
    sys.exit(main())
