#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Run every test: our suites on the host and in the guests, some of perf's own,
the C suites under sanitizers, and lint.

An argument is a regular expression that picks runs by the titles they are printed under.
The unit that is counted is the case: a subtest of a C suite, or a function of a shell suite.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

TOP = Path(__file__).resolve().parent.parent
BUILD = TOP / "build"
LOGS = BUILD / "test-logs"
SUITE_TIMEOUT_SECONDS = 1500
END_MARK = "=== end of suite, status"
# A suite that is about to time out shows what its processes are waiting for.
RUN_SUITE = f"""
run_suite() {{
    timeout {SUITE_TIMEOUT_SECONDS + 20} sh -c 'sleep {SUITE_TIMEOUT_SECONDS}
        ps -L -s $(ps -o sid= $$) -o pid,ppid,stat,time,wchan:24,args --cols 200' &
    timeout -k 10 {SUITE_TIMEOUT_SECONDS + 20} "$@" 2>&1
    status=$?
    kill $! 2>/dev/null
    printf '\\n{END_MARK} %d\\n' $status
}}
"""

GUEST = [str(TOP / "scripts/guest.sh"), "-t", "3000"]
# The command prefix of each environment. The host is first, to fail early, and then the slowest.
ENVIRONMENTS = {
    "host": [*(["sudo", "--preserve-env=CASES,KILL_ROUNDS"] if os.geteuid() else []), "env",
             f"PATH={BUILD}:{os.environ['PATH']}:/usr/sbin:/sbin",
             f"PROBE_WORKLOADS={BUILD}/workloads"],
    "6.12": [*GUEST, "6.12"],
    "6.1": [*GUEST, "6.1"],
    "newest": [*GUEST, "newest"],
    "lint": ["nice"],
    "sanitizers": ["nice"],
    "preempt": [*GUEST, "-a", "preempt=full", "6.12"],
    "lockdown": [*GUEST, "-a", "lockdown=confidentiality", "6.12"],
}

# The scripts that run again with preempt=full, and the setting that picks their cases.
PREEMPT_CASES = {"targets.sh": "", "filters.sh": "CASES=preempt"}

# Perf's own suites for the code that patches/ touches. They need no particular hardware.
PERF_SUITES = {
    "host": [
        "Simple expression parser", "Sample parsing", "Roundtrip evsel->name",
        "Synthesize stat config", "Synthesize stat", "Synthesize stat round",
        "Parse and process metrics", "Event expansion for cgroups", "Sysfs PMU tests",
        "perf stat CSV output linter", "perf stat csv summary test",
        "perf stat JSON output linter", "perf stat STD output linter", "perf stat tests",
    ],
    # These need tracefs, which a host may lack.
    "6.12": ["Parse event definition strings", "Parse sched tracepoints fields"],
}


@dataclass
class Run:
    """One suite in one environment."""

    environment: str
    suite: str
    command: str
    ours: bool = True
    cases: dict[str, str] = field(default_factory=dict)  # name: ok, FAILED or skipped
    log: str = ""

    @property
    def title(self) -> str:
        return f"{self.environment}: {self.suite}"

    def count_cases(self, result: str) -> int:
        return list(self.cases.values()).count(result)

    def parse_log(self, log: str, succeeded: bool) -> None:
        results = {"Ok": "ok", "Skip": "skipped", "FAILED!": "FAILED"}
        by_perf = {f"{number} {name}": results[result] for number, name, result in re.findall(
            r"^ *(\d+(?:\.\d+)?): (.*?) *: (Ok|Skip|FAILED!)", log, re.M)}
        by_script = {name: result for result, name in re.findall(
            r"^case (ok|FAILED|skipped): (\S+)", log, re.M)}
        self.log = log
        self.cases = by_script or by_perf
        failed = not succeeded or not self.cases or "FAILED" in by_perf.values()
        if failed and not self.count_cases("FAILED"):
            self.cases["the suite as a whole"] = "FAILED"


def list_suites(directory: Path) -> dict[str, str]:
    """The number of each suite that perf finds from a directory, by description."""
    listing = subprocess.run([BUILD / "perf", "test", "list"], cwd=directory, check=True,
                             text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout
    return {name: number for number, name in re.findall(r"^ *(\d+): (.*)$", listing, re.M)}


def list_our_runs() -> list[Run]:
    scripts = {script.read_text().splitlines()[1].lstrip("# ").removesuffix(" (exclusive)"): script
               for script in (TOP / "tools/perf/tests/shell/hidden-probe").glob("*.sh")}
    suites = {name: number for name, number in list_suites(TOP).items()
              if name.startswith("hidden probe")}
    for name in scripts.keys() - suites.keys():
        sys.exit(f"perf test does not list {scripts[name]}. Check its mode and its second line.")
    runs = []
    for name, number in suites.items():
        script = scripts.get(name)
        # Without -F, perf holds a script's output back, and drops it if the script hangs.
        command = f"perf test {'-F' if script else '-v'} {number}"
        suite = name.removeprefix("hidden probe: ") + (f" ({script.name})" if script else "")
        runs += [Run(environment, suite, command)
                 for environment in ("host", "6.12", "6.1", "newest")]
        if script and script.name in PREEMPT_CASES:
            runs.append(Run("preempt", suite, f"env {PREEMPT_CASES[script.name]} {command}"))
        if script and script.name == "kprobes.sh":
            runs.append(Run("lockdown", suite, f"env CASES=lockdown {command}"))
    return runs


def list_perf_runs(scratch: Path) -> list[Run]:
    """Perf's scripts write to the current directory, and are looked for under it."""
    (scratch / "tests").symlink_to(BUILD / "linux/tools/perf/tests")
    numbers = list_suites(scratch)
    return [Run(environment, f"perf's own: {name}",
                f"env -C {shlex.quote(str(scratch))} perf test -v {numbers[name]}", ours=False)
            for environment, names in PERF_SUITES.items() for name in names]


def execute_runs(environment: str, runs: list[Run]) -> None:
    """Run suites one after another in one shell, so that a guest boots once."""
    script = RUN_SUITE + "".join(f"run_suite {run.command}\n" for run in runs)
    with subprocess.Popen([*ENVIRONMENTS[environment], "sh", "-c", script], cwd=TOP, text=True,
                          errors="replace", stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT) as shell:
        assert shell.stdout
        for run in runs:
            start, lines, status = time.monotonic(), [], None
            for line in shell.stdout:
                if line.startswith(END_MARK):
                    status = int(line.split()[-1])
                    break
                lines.append(line)
            run.parse_log("".join(lines), status == 0)
            print(f"{'FAILED' if run.count_cases('FAILED') else 'ok':6} "
                  f"{run.count_cases('ok'):3} ok "
                  f"{run.count_cases('skipped'):3} skipped {time.monotonic() - start:4.0f} s  "
                  f"{run.title}\n", end="", flush=True)
        rest = shell.stdout.read()
    if shell.returncode:
        runs[-1].log += rest
        runs[-1].cases["the environment that it ran in"] = "FAILED"
    (LOGS / f"{environment}.log").write_text("".join(f"=== {run.title}\n{run.log}" for run in runs))


def find_skipped_everywhere(runs: list[Run]) -> list[str]:
    """Our cases that the host and the guests all skipped."""
    results = defaultdict(list)
    for run in runs:
        for name, result in run.cases.items():
            if run.ours:
                results[f"{run.suite}: {name}"].append(result)
    return [name for name, seen in results.items() if len(seen) >= 3 and set(seen) == {"skipped"}]


def print_report(runs: list[Run]) -> int:
    for run in runs:
        if run.count_cases("FAILED"):
            lines = [line for line in run.log.splitlines()
                     if not re.match("case (ok|skipped): ", line)]
            print(f"\n=== {run.title}", *lines[-200:], sep="\n")
    failures = [f"{run.title}: {name}" for run in runs
                for name, result in run.cases.items() if result == "FAILED"]
    failures += [f"skipped everywhere: {name}" for name in find_skipped_everywhere(runs)]
    failures += [f"no case ran: {run.title}" for run in runs
                 if run.environment == "preempt" and run.count_cases("skipped") == len(run.cases)]
    print(*(f"FAILED {failure}" for failure in failures), sep="\n")
    print(f"{sum(run.count_cases('ok') for run in runs)} passed, {len(failures)} failed")
    return 1 if failures else 0


def main() -> int:
    only = sys.argv[1] if len(sys.argv) > 1 else ""
    LOGS.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as scratch:
        runs = [*list_our_runs(), *list_perf_runs(Path(scratch)),
                Run("sanitizers", "C suites and fuzz seeds", "scripts/fuzz.sh --check"),
                Run("lint", "all files", "scripts/lint.sh")]
        runs = [run for run in runs if re.search(only, run.title)]
        if not runs:
            sys.exit(f"No test matches '{only}'.")
        environments = {environment: selected for environment in ENVIRONMENTS
                  if (selected := [run for run in runs if run.environment == environment])}
        # One more than the processors, since the host's tests mostly wait.
        with ThreadPoolExecutor(len(os.sched_getaffinity(0)) + 1) as pool:
            list(pool.map(execute_runs, environments.keys(), environments.values()))
    return print_report(runs)


sys.exit(main())
