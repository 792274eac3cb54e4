# SPDX-License-Identifier: GPL-2.0
"""Compare perf's counts with the compiler's coverage counters, in one run of one binary."""

import re
from collections import Counter
from pathlib import Path

from build_cache import build_program
from cell import Cell, Settings
from counter_sites import (count_executions, find_gcc_counters, find_llvm_counters, find_references,
                           select_outside_instances)
from coverage import read_gcc_counts, read_go_counts, read_llvm_counts, read_llvm_functions
from debug_info import read_archive_names, read_inline_names, read_symbol_names
from perf_runner import Perf, format_event
from probe_names import get_probe_names
from real_programs import RealProgram
from results import Category, Results
from toolchains import Configuration, get_rustc_coverage_problem

# A deleting destructor calls the destructor of the same name. The C++ library's own copies of its
# inline functions have no counters.
EXCLUDED_LINKAGE_NAMES = re.compile(
    r"D0Ev$|^_ZN?K?(S[a-z]|9__gnu_cxx)|^_Z[nd][wla]|^_GLOBAL_|^__cxx")


class CoverageCell(Cell):
    def __init__(self, settings: Settings, name: str, program: RealProgram,
                 configuration: Configuration) -> None:
        super().__init__(settings, f"{name}/{configuration.name}", "counts")
        self.program = program
        self.configuration = configuration

    def get_skip_reason(self) -> str | None:
        return get_rustc_coverage_problem() if self.program.language == "rust" else None

    def build_program(self) -> None:
        build_program(self.program.get_recipe(self.configuration, self.settings.source_directory),
                      self.directory)

    def create_perf(self, run_directory: Path) -> Perf:
        """The variables make GCC's runtime write to the current directory."""
        workload = ["env", "GCOV_PREFIX=.", "GCOV_PREFIX_STRIP=99", str(self.binary),
                    *self.program.arguments]
        return Perf(self.settings.perf_executable, workload, run_directory, self.directory / "run")

    def find_uncounted_names(self, counted_linkage_names: set[str]) -> set[str]:
        """Return the probe names that also match a function without a counter."""
        if self.program.language == "rust":
            # Rustc does not instrument some closures of one expression.
            linkage_names = read_symbol_names(self.binary) | read_inline_names(self.directory)
            uncounted = {name.split(".")[0] for name in linkage_names} - counted_linkage_names
            return {name for name in get_probe_names("rust", uncounted).values()
                    if name.endswith("{{closure}}")}
        if self.program.language == "go":
            return set()
        archives = ["libgcov.a" if self.configuration.is_gcc else "libclang_rt.profile-x86_64.a"]
        if "static" in self.configuration.options:
            archives.append("libc.a")
        return {name for archive in archives
                for name in read_archive_names(self.configuration.compiler, archive)}

    def read_call_counts(self, run_directory: Path) -> Counter[str]:
        """Return the counts by probe name."""
        if self.program.language == "go":
            counts = read_go_counts(self.directory, run_directory / "coverage.txt")
        elif self.configuration.is_gcc:
            counts = read_gcc_counts(self.configuration.compiler, self.directory, run_directory)
        else:
            counts = read_llvm_counts(self.binary, run_directory)
        excluded_names = self.find_uncounted_names(set(counts)).union(self.program.excluded_names)
        totals: Counter[str] = Counter()
        for linkage_name, name in get_probe_names(self.program.language, counts).items():
            if not EXCLUDED_LINKAGE_NAMES.search(linkage_name) and name not in excluded_names:
                totals[name] += counts[linkage_name]
        return totals

    def count_calls_without_instance(self, names: set[str], probed_directory: Path) -> Counter[str]:
        """Return how often the counter of each of `names` is incremented outside its instances."""
        language = self.program.language
        if not names or language == "go":
            return Counter()
        if self.configuration.is_gcc:
            counters = find_gcc_counters(self.binary)
        else:
            functions = read_llvm_functions(self.binary, probed_directory)
            counters = find_llvm_counters(self.binary, {name for name, _ in functions})
        probe_names = get_probe_names(language, set(counters.values()))
        references = find_references(self.binary, {address: probe_names[name]
                                                   for address, name in counters.items()
                                                   if probe_names[name] in names})
        run = self.create_perf(probed_directory.with_name("debugged"))
        return count_executions(self.binary, run.workload, run.directory,
                                select_outside_instances(self.binary, language, references))

    def compare_program(self, temporary_directory: Path) -> Results:
        language = self.program.language
        inline_names = set(get_probe_names(language, read_inline_names(self.directory)).values())
        symbol_names = set(get_probe_names(language, read_symbol_names(self.binary)).values())

        def is_inlined(name: str) -> bool:
            """GCC's DWARF has no linkage name for a C++ function with internal linkage."""
            return not inline_names.isdisjoint([name, name.split("(")[0].split("::")[-1]]
                                               if language == "cxx" else [name])

        # A run without perf lists the functions that have counters.
        listing_run = self.create_perf(temporary_directory / "listing")
        listing_run.run_workload()
        events = {name: format_event("uprobe", self.binary, name)
                  for name, count in self.read_call_counts(listing_run.directory).items()
                  if count or name in symbol_names or is_inlined(name)}

        results, perf = Results(), self.create_perf(temporary_directory / "probed")
        counts = perf.count_events(list(events.values()))
        expected_counts = self.read_call_counts(perf.directory)
        low_names = {name for name, event in events.items()
                     if (count := counts.get(event)) and count.mark is None
                     and count.hits + count.missed < expected_counts[name]}
        without_instance = self.count_calls_without_instance(low_names, perf.directory)
        for name, event in events.items():
            is_out_of_line = name in symbol_names and not is_inlined(name)
            results.compare_count(Category.ENTRIES if is_out_of_line else Category.INLINE_ENTRIES,
                                  perf, event, counts.get(event), expected_counts[name],
                                  calls_without_instance=without_instance[name])
        return results
