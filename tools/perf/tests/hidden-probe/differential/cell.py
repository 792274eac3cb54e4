# SPDX-License-Identifier: GPL-2.0
"""A cell of the matrix: one program, one configuration and one kind of comparison."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from results import Results


@dataclass(frozen=True)
class Settings:
    perf_executable: Path
    cache_directory: Path
    source_directory: Path
    seed: int


def read_input(file_name: str) -> str:
    return (Path(__file__).with_name("inputs") / file_name).read_text()


class Cell(ABC):
    def __init__(self, settings: Settings, program_name: str, comparison: str) -> None:
        self.settings = settings
        self.name = f"{program_name}/{comparison}"
        self.directory = settings.cache_directory / program_name
        self.binary = self.directory / "program"

    def get_skip_reason(self) -> str | None:
        """Return why this machine's compiler cannot build the cell, or None."""
        return None

    @abstractmethod
    def build_program(self) -> None:
        """Create `self.binary`, unless the cache has it."""

    @abstractmethod
    def compare_program(self, temporary_directory: Path) -> Results:
        """Run the program under perf, and compare."""
