# SPDX-License-Identifier: GPL-2.0
"""Build a program in a cache directory, unless that holds the result of the same recipe."""

import fcntl
import hashlib
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from commands import Command, run_command
from debug_info import write_inline_names
from toolchains import get_compiler_version


@dataclass
class Recipe:
    """`commands` run in a directory that holds `files`, and write `program` there."""

    compiler: str
    commands: list[Command]
    files: dict[str, str] = field(default_factory=dict)  # contents by relative path


def build_program(recipe: Recipe, directory: Path) -> None:
    digest = hashlib.sha256(f"{recipe}{get_compiler_version(recipe.compiler)}".encode()).hexdigest()
    digest_path = directory / "recipe.sha256"
    directory.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{directory}.lock", "wb") as lock_file:
        fcntl.flock(lock_file, fcntl.LOCK_EX)
        if digest_path.exists() and digest_path.read_text() == digest:
            return
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir()
        for name, contents in recipe.files.items():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_text(contents)
        for command in recipe.commands:
            run_command(command, directory)
        write_inline_names(directory)
        digest_path.write_text(digest)
