# SPDX-License-Identifier: GPL-2.0
"""Format results as text and Markdown tables."""

from results import Category, Outcome, Results

VALUE_CATEGORIES = (Category.ARGUMENTS, Category.INLINE_ARGUMENTS, Category.RESULTS)
ROW_COLUMNS = {Outcome.EXACT: "Exact and unmarked", Outcome.MARKED: "Marked inexact",
               Outcome.REJECTED: "Rejected", Outcome.NO_INSTANCE: "Calls without an instance",
               Outcome.WRONG: "Wrong and unmarked"}
VALUE_COLUMNS = {Outcome.EXACT: "Right", Outcome.MARKED: "Unavailable",
                 Outcome.REJECTED: "Not paired", Outcome.WRONG: "Wrong"}


def format_summary(results: Results) -> str:
    return " ".join(f"{results.count_outcome(outcome):5} {outcome.value}" for outcome in Outcome)


def format_findings(cell_name: str, results: Results, outcomes: set[Outcome]) -> list[str]:
    return [f"{finding.outcome.name} {cell_name}: {finding.category.value}: {finding.description}"
            f"\n    {finding.command}"
            for finding in results.findings if finding.outcome in outcomes]


def format_table(headings: list[str], columns: dict[Outcome, str], categories: list[Category],
                 results: Results) -> list[str]:
    """`headings` are those of the category and of the total. The first of `columns` has a share."""
    headings = [*headings, *columns.values()]
    rows = []
    for category in categories:
        exact, *others = [results.totals[category, outcome] for outcome in columns]
        if total := exact + sum(others):
            # Rounded down, so that 100% means all.
            rows.append([category.value, f"{total:,}",
                         f"{exact:,} ({1000 * exact // total / 10}%)",
                         *(f"{count:,}" for count in others)])
    if not rows:
        return []
    widths = [max(map(len, column)) for column in zip(headings, *rows)]
    return ["", *(f"| {' | '.join(map(str.ljust, row, widths))} |"
                  for row in (headings, ["-" * width for width in widths], *rows))]


def format_tables(results: Results) -> list[str]:
    row_categories = [category for category in Category if category not in VALUE_CATEGORIES]
    return [*format_table(["Rows with hits", "Compared"], ROW_COLUMNS, row_categories, results),
            *format_table(["Values", "Logged"], VALUE_COLUMNS, list(VALUE_CATEGORIES), results)]
