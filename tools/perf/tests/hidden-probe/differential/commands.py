# SPDX-License-Identifier: GPL-2.0
"""Run external commands."""

import shlex
import subprocess
from pathlib import Path

Command = list[str]
TIMEOUT_SECONDS = 1800


class CommandError(Exception):
    def __init__(self, command: Command, status: int, error_output: str) -> None:
        super().__init__(f"{shlex.join(command)[:300]} exited with status {status}:\n"
                         f"{error_output[-3000:]}")
        self.error_output = error_output


def run_command(command: Command, directory: Path | None = None, input_text: str = "",
                output_path: Path | None = None, max_status: int = 0) -> str:
    """Return the standard output of `command`, or write it to `output_path` if that is given."""
    with open(output_path or "/dev/null", "wb") as output_file:
        process = subprocess.run(
            command, cwd=directory, input=input_text, text=True, errors="replace", check=False,
            stdout=output_file if output_path else subprocess.PIPE, stderr=subprocess.PIPE,
            timeout=TIMEOUT_SECONDS)
    if not 0 <= process.returncode <= max_status:
        raise CommandError(command, process.returncode, process.stderr)
    return process.stdout or ""
