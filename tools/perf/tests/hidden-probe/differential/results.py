# SPDX-License-Identifier: GPL-2.0
"""The outcome of comparing perf's rows and values with the expected ones."""

from collections import Counter
from dataclasses import dataclass, field
from enum import Enum

from perf_runner import Count, Perf


class Category(Enum):
    ENTRIES = "Entries, out-of-line functions"
    INLINE_ENTRIES = "Entries, functions with inline instances"
    RETURNS = "Returns, out-of-line functions"
    INLINE_RETURNS = "Returns, functions with inline instances"
    BALANCE = "Entries against returns, Debian's binaries"
    ARGUMENTS = "Arguments, out-of-line functions"
    INLINE_ARGUMENTS = "Arguments, functions with inline instances"
    RESULTS = "Results"


class Outcome(Enum):
    EXACT = "exact"
    MARKED = "marked"  # an inexact row, or an unavailable value
    REJECTED = "rejected"
    NO_INSTANCE = "no-instance"  # too low by exactly the calls that have no instance
    WRONG = "wrong"


@dataclass(frozen=True)
class Finding:
    category: Category
    outcome: Outcome
    description: str
    command: str


@dataclass
class Results:
    totals: Counter[tuple[Category, Outcome]] = field(default_factory=Counter)
    findings: list[Finding] = field(default_factory=list)

    def count_outcome(self, outcome: Outcome) -> int:
        return sum(self.totals[category, outcome] for category in Category)

    def add_finding(self, finding: Finding, count: int = 1) -> None:
        self.totals[finding.category, finding.outcome] += count
        self.findings.append(finding)

    def compare_count(self, category: Category, perf: Perf, event: str, count: Count | None,
                      expected: int, has_calls: bool = False,
                      calls_without_instance: int = 0) -> None:
        """`count` is None for a rejected event. A row without calls counts only if it is wrong."""
        has_calls = has_calls or expected > 0
        if count is None:
            outcome, detail = Outcome.REJECTED, perf.rejections[event]
        elif count.mark is not None:
            outcome, detail = Outcome.MARKED, f"{count.hits} hits, {count.mark}"
        elif count.hits + count.missed != expected:
            is_explained = count.hits + count.missed + calls_without_instance == expected
            outcome = Outcome.NO_INSTANCE if is_explained else Outcome.WRONG
            detail = f"{count.hits} hits, {count.missed} missed"
            if calls_without_instance:
                detail += f", {calls_without_instance} calls without an instance"
        else:
            self.totals[category, Outcome.EXACT] += has_calls
            return
        if has_calls or outcome is Outcome.WRONG:
            self.add_finding(Finding(category, outcome, f"expected {expected}, got {detail}",
                                     perf.format_command("probe-stat", "-e", event)))
