# SPDX-License-Identifier: GPL-2.0
"""Check the definition of a hit where the optimizer removes calls: only those that remain count."""

import re
from collections import Counter
from pathlib import Path

from build_cache import Recipe, build_program
from cell import Cell, Settings, read_input
from commands import run_command
from perf_runner import Perf, format_event
from results import Category, Results
from toolchains import Configuration

SOURCE_NAME = "removed_calls.c.in"


class RemovedCallCell(Cell):
    def __init__(self, settings: Settings, configuration: Configuration) -> None:
        super().__init__(settings, f"removed-calls/{configuration.name}", "counts")
        self.configuration = configuration

    def build_program(self) -> None:
        compiler = self.configuration.get_c_command(is_cxx=False)
        commands = [[*compiler, "-pg", "-mfentry", "-c", "program.c"],
                    [*compiler, "program.o", "-o", "program"]]
        build_program(Recipe(self.configuration.compiler, commands,
                             {"program.c": read_input(SOURCE_NAME)}), self.directory)

    def compare_program(self, temporary_directory: Path) -> Results:
        results = Results()
        perf = Perf(self.settings.perf_executable, [str(self.binary)], temporary_directory)
        names = set(re.findall(r"^NOINLINE static long (\w+)", read_input(SOURCE_NAME), re.M))
        events = {name: format_event("uprobe", self.binary, name) for name in sorted(names)}
        counts = perf.count_events(list(events.values()))

        listing = run_command(["nm", "--defined-only", str(self.binary)])
        symbols = {int(address, 16): name
                   for address, name in re.findall(r"^(\w+) [tT] (\w+)", listing, re.M)}
        main_address = next(address for address, name in symbols.items() if name == "main")
        entry_counts = Counter(
            symbols[max(address for address in symbols if address < main_address + int(offset))]
            for offset in perf.output_path.read_text().split())
        for name, event in events.items():
            results.compare_count(Category.ENTRIES, perf, event, counts.get(event),
                                  entry_counts[name])
        return results
