#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""Time each row with each tool, check the counts, and print a Markdown table."""

import argparse
import ctypes
import os
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from placement import print_placement
from rows import ROWS, Row
from tools import DEBIAN_13, TOOLS, Plan, get_emulated_location, plan_floor

TOP = Path(__file__).resolve().parent.parent
IN_GUEST = "PROBE_GUEST" in os.environ
TIMEOUT_SECONDS = 40 if IN_GUEST else 15
# A tool repeats a row until it has this many runs, or has spent this long.
MAX_RUNS = 5
ENOUGH_SECONDS = 1.0
PAUSE_SECONDS = 0.05
PR_SET_CHILD_SUBREAPER = 36
# A row is good enough with this lead over the fastest peer, or this near to its floor.
MIN_LEAD = 2
MAX_OVER_FLOOR = 1.15
# Peers count a Go call twice if it is preempted on entry. They are still compared.
MAX_COUNT_ERROR = 0.001


@dataclass
class Result:
    seconds: float = 0
    megabytes: float = 0
    ns_per_hit: float = 0  # CPU time in the probed program, if it tells
    error: str = ""
    miscount: str = ""  # a count within MAX_COUNT_ERROR

    def __str__(self) -> str:
        text = f"{self.seconds * 1000:,.0f} ms, {self.megabytes:.0f} MB"
        return self.error or text + (f", {self.miscount}" if self.miscount else "")


def parse_ns_per_hit(output: str) -> float:
    found = re.search(r"^made (\d+) calls in (\d+) ns", output, re.M)
    return int(found[2]) / int(found[1]) if found and int(found[1]) >= 50_000 else 0


def signal_group(leader: int, number: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(leader, number)


def run_step(step: list[str], plan: Plan, command: list[str], log: Path) -> Result:
    """Run one program of a plan. GNU time reads its memory, which ours would add to."""
    memory = log.with_name("memory")
    start = time.perf_counter()
    with log.open("a") as output, subprocess.Popen(
            ["/usr/bin/time", "-f", "%M", "-o", memory, *step], env=os.environ | plan.env,
            stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True) as tool:
        watchdog = threading.Timer(TIMEOUT_SECONDS, signal_group, (tool.pid, signal.SIGKILL))
        watchdog.start()
        try:
            if plan.ready:
                while tool.poll() is None and plan.ready not in log.read_text():
                    time.sleep(0.005)
                subprocess.run(command, stdout=output, check=True)
                # Ctrl-C kills a tool that is not yet in its sleep, after a short command.
                time.sleep(0.005)
                signal_group(tool.pid, signal.SIGINT)
            tool.wait()
        finally:
            seconds = time.perf_counter() - start
            watchdog.cancel()
            if tool.returncode is None:
                signal_group(tool.pid, signal.SIGKILL)
    if seconds >= TIMEOUT_SECONDS:
        return Result(seconds, error=f"over {TIMEOUT_SECONDS} s")
    return Result(seconds, int(memory.read_text().split()[-1]) / 1024,
                  error="failed" if tool.returncode else "")


def wait_for_release(row: Row, server: int) -> None:
    """Wait until probes that were released in the background are gone, and the kernel is done."""
    children = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
    leftovers = set(map(int, children)) - {server}
    for child in leftovers:
        os.waitpid(child, 0)
    time.sleep(row.pause if leftovers else PAUSE_SECONDS)


def run_once(row: Row, plan: Plan, command: list[str], verbose: bool) -> Result:
    log = Path.home() / "log"
    log.write_text("")
    steps = []
    try:
        for step in plan.steps:
            steps.append(run_step(step, plan, command, log))
        # Perf probe fails if one function of a glob does, but the rest still count.
        error = steps[-1].error
    finally:
        if plan.undo:
            steps.append(run_step(plan.undo, plan, command, log))
    output = log.read_text(errors="replace")
    miscount = ""
    if not error and plan.count and (count := plan.count(output)) != row.expected_count:
        miscount = f"counted {count:,}"
        if abs(count - row.expected_count) > row.expected_count * MAX_COUNT_ERROR:
            error = miscount
    if error and verbose:
        print(*plan.steps, output[-2000:], sep="\n", file=sys.stderr)
    return Result(sum(step.seconds for step in steps), max(step.megabytes for step in steps),
                  parse_ns_per_hit(output), error, miscount)


def measure_plan(row: Row, plan: Plan, command: list[str], server: int, exact: bool,
                 options: argparse.Namespace) -> Result:
    """The median time and the peak memory. One wrong count fails the row."""
    runs: list[Result] = []
    while not runs or (len(runs) < MAX_RUNS * row.burst and not options.quick
                       and sum(run.seconds for run in runs) < ENOUGH_SECONDS):
        burst = [run_once(row, plan, command, options.verbose) for _ in range(row.burst)]
        wait_for_release(row, server)
        for run in burst:
            if run.error or (run.miscount and exact):
                return replace(run, error=run.error or run.miscount)
        # The first of a burst follows a pause.
        runs += burst[1:] or burst
    return Result(statistics.median(run.seconds for run in runs),
                  max(run.megabytes for run in runs),
                  statistics.median(run.ns_per_hit for run in runs),
                  miscount=max(run.miscount for run in runs))


@contextmanager
def run_server(row: Row) -> Iterator[int]:
    if not row.background:
        yield 0
        return
    command = row.background.format(calls=row.calls, emulated=get_emulated_location()).split()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout and server.stdout.readline()
            yield server.pid
        finally:
            server.kill()


def build_command(row: Row, server: int) -> list[str]:
    source = Path.home() / "input"
    if row.source:
        source.write_text(row.source(row.calls))
    return row.command.format(binary=row.binary, load=row.load, called=row.checked_function,
                              pid=server, calls=row.calls, input=source,
                              debian_13=" ".join(DEBIAN_13)).split()


def measure_row(row: Row, options: argparse.Namespace, warm: set[str]) -> dict[str, Result]:
    results = {}
    with run_server(row) as server:
        command = build_command(row, server)
        # The floor is measured directly after ours, while the machine is in the same state.
        for name, tool in ({"ours": TOOLS["ours"], "floor": plan_floor} | TOOLS).items():
            if name not in row.slow and (plan := tool(row, command, server)):
                if name not in warm:  # An untimed run fills the page cache.
                    warm.add(name)
                    run_once(row, plan, command, False)
                    wait_for_release(row, server)
                results[name] = measure_plan(row, plan, command, server, name == "ours", options)
    return results


def format_comparison(row: Row, ours: Result, floor_result: Result,
                      peers: list[Result]) -> list[str]:
    """The cells after the tools' own."""
    if ours.error or floor_result.error:
        return [str(floor_result), "-", "-", "-", "-"]
    lead = min((peer.seconds / ours.seconds for peer in peers if not peer.error), default=0)
    over = ours.seconds / floor_result.seconds
    rules = [rule for rule, met in (("lead", lead >= MIN_LEAD), ("floor", over <= MAX_OVER_FLOOR))
             if met]
    per_call = floor_result.ns_per_hit * row.traps_per_call
    per_hit = "-"
    if ours.ns_per_hit and per_call and not row.is_kernel:
        per_hit = f"{ours.ns_per_hit:,.0f} / {per_call:,.0f} = {ours.ns_per_hit / per_call:.2f}"
    return [str(floor_result), f"**{lead:.1f}x**" if lead else "-", f"{over:.2f}",
            ", ".join(rules) or ("**neither**" if lead else "no peer"), per_hit]


def print_row(row: Row, options: argparse.Namespace, warm: set[str]) -> bool:
    """Measure and print a row, and tell whether our count was correct and the floor ran."""
    results = measure_row(row, options, warm)
    cells = [row.name, *(str(results.get(name, "-")) for name in TOOLS)]
    ours, floor_result = results.pop("ours"), results.pop("floor")
    cells += format_comparison(row, ours, floor_result, list(results.values()))
    print(f"| {' | '.join(cells)} |", flush=True)
    return not ours.error and not floor_result.error


def print_heading() -> None:
    cpu = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"""{len(cpu)} x {cpu[0]}, Linux {os.uname().release}. Guest rows: Linux 6.12, emulated.

Median time from command to prompt, and peak memory. The lead is over the fastest peer
whose count is within {MAX_COUNT_ERROR:.1%}.
A dash: the tool cannot do the job, or would need minutes.
The floor is the bare command and a trap for each hit, or two for each timed call, on an
emulated instruction with an empty BPF program. In the guest it is the command under one
empty kprobe, and for a job without hits it is perf's own start.
A row meets "lead" at {MIN_LEAD}x, and "floor" within {MAX_OVER_FLOOR}x of the floor.

| Job | {' | '.join(TOOLS)} | Floor | Lead | Over floor | Meets | ns per hit / floor |
|---|{'--:|' * (len(TOOLS) + 5)}""", flush=True)


def run_in_guest(kernel: str, arguments: list[str], environment: dict[str, str]) -> bool:
    guest = [TOP / "scripts/guest.sh", "-t", "1200", kernel, TOP / "bench/measure.py"]
    return not subprocess.call([*guest, *arguments], env=environment)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="?", default="", help="a regular expression for row names")
    parser.add_argument("--quick", action="store_true", help="small sizes, to check the rows")
    parser.add_argument("--verbose", action="store_true", help="show why a tool failed")
    options = parser.parse_args()
    rows = [row.shrink_sizes() if options.quick else row for row in ROWS
            if re.search(options.rows, row.name)]
    placement = os.environ.get("PROBE_GUEST") != "6.12" and re.search(options.rows, "placement")
    if not rows and not placement:
        sys.exit(f"No row matches '{options.rows}'.")

    # Become the parent of what a tool leaves behind, so as to wait for it.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    # A background job ignores Ctrl-C, and would pass that on to the tools.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.chdir(TOP / "build/bench")
    if rows and not IN_GUEST:
        print_heading()
    environment = dict(os.environ)
    warm: set[str] = set()
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(HOME=home, LC_ALL="C")
        succeeded = [print_row(row, options, warm) for row in rows if row.is_kernel == IN_GUEST]
    if not IN_GUEST and any(row.is_kernel for row in rows):
        succeeded.append(run_in_guest("6.12", sys.argv[1:], environment))
    if placement:
        print_placement()
    if placement and not IN_GUEST:
        succeeded.append(run_in_guest("newest", ["placement"], environment))
    return 0 if all(succeeded) else 1


sys.exit(main())
