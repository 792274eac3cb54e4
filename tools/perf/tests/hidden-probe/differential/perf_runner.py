# SPDX-License-Identifier: GPL-2.0
"""Run the perf under test, and parse its output."""

import json
import os
import re
import shlex
import shutil
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from commands import Command, CommandError, run_command

Sample = dict[str, str]  # the text of each field, by name


@dataclass(frozen=True)
class Count:
    hits: int
    missed: int
    mark: str | None  # the reason why the row is inexact


def format_event(kind: str, binary: Path, function_name: str) -> str:
    if not re.fullmatch(r"[\w.]+", function_name):
        function_name = f'"{function_name}"'
    return f'{kind}:"{binary}":{function_name}'


class Perf:
    """Runs `workload` in `directory`, and leaves its standard output in `output_path`."""

    def __init__(self, executable: Path, workload: Command, directory: Path,
                 input_directory: Path | None = None) -> None:
        """`directory` is created as a copy of `input_directory`, if that is given."""
        self.setup_command = ""
        if input_directory:
            shutil.copytree(input_directory, directory)
            self.setup_command = (f'cd "$(mktemp -d)" && '
                                  f"cp -r {shlex.quote(str(input_directory))}/. . && ")
        self.command = [*(["sudo"] if os.geteuid() else []), str(executable)]
        self.workload = workload
        self.directory = directory
        self.output_path = directory / "stdout"
        self.rejections: dict[str, str] = {}  # perf's message, by event without arguments

    def format_command(self, *arguments: str) -> str:
        command = shlex.join([*self.command, *arguments, "--", *self.workload])
        return f"{self.setup_command}{command} >/dev/null"

    def format_record_command(self, event: str) -> str:
        return f"{self.format_command('record', '-e', event)} && {shlex.join(self.command)} script"

    def run_workload(self) -> None:
        run_command(self.workload, self.directory, output_path=self.output_path)

    def run_events(self, arguments: Command, events: dict[str, str]) -> list[str]:
        """Run perf with each of `events` plus its suffix. Return the events that perf accepted."""
        remaining = dict(events)
        while remaining:
            options = [f"--event={event}{suffix}" for event, suffix in remaining.items()]
            try:
                run_command([*self.command, *arguments, *options, "--", *self.workload],
                            self.directory, output_path=self.output_path)
                return list(remaining)
            except CommandError as error:
                # Perf stops at the first event that it rejects, and names it last.
                offset, event = max((error.error_output.rfind(f"{event}{separator}"), event)
                                    for event in remaining for separator in (": ", "/"))
                if offset < 0 or self.output_path.stat().st_size:
                    raise
                message = error.error_output[offset + len(event):].splitlines()[0]
                self.rejections[event] = message.removeprefix(": ")
                # The events after it come first, so that the next rejection is reached sooner.
                items = list(remaining.items())
                index = list(remaining).index(event)
                remaining = dict(items[index + 1:] + items[:index])
        raise ValueError(f"Perf rejected all {len(events)} events.")

    def count_events(self, events: list[str]) -> dict[str, Count]:
        """Return the row of each accepted event."""
        path = self.directory / "counts.json"
        accepted = self.run_events(["probe-stat", "-j", "-o", str(path)], dict.fromkeys(events, ""))
        rows = [json.loads(line) for line in path.read_text().splitlines() if line.startswith("{")]
        if [row["event"] for row in rows] != accepted:
            raise ValueError(f"Perf's {len(rows)} rows do not match the {len(accepted)} events.")
        return {row["event"]: Count(row["hits"], row["missed"] or 0,
                                    None if row["exact"] else row["note"])
                for row in rows}

    def record_events(self, events: dict[str, str]) -> dict[str, list[Sample]]:
        """`events` maps each event to its arguments. Return the accepted events' samples."""
        names = {event: f"event{index}" for index, event in enumerate(events)}
        accepted = self.run_events(
            ["record", "--no-buildid", "--no-buildid-cache", "-o", "perf.data"],
            {event: f"/name={names[event]}/ {arguments}".strip()
             for event, arguments in events.items()})
        script = run_command(
            [*self.command, "script", "-i", "perf.data", "-F", "trace:event,trace"], self.directory)
        samples = defaultdict(list)
        for name, fields in re.findall(r"^ *(event\d+):(.*)$", script, re.M):
            samples[name].append(dict(re.findall(r'(\w+)=("[^"]*"\S*|\S+)', fields)))
        if not samples:
            raise ValueError(f"Perf recorded no sample for {len(accepted)} events.")
        return {event: samples[names[event]] for event in accepted}
