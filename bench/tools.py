# SPDX-License-Identifier: GPL-2.0
"""How each tool does a row's job, as its manual recommends, and where its count is read.

A tool is a function from a row, its command and its server's pid to a plan, or to
None if it cannot do the job. All run in the directory of the programs.
"""

import os
import re
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from fnmatch import filter as matching
from functools import cache
from pathlib import Path

from rows import SYNTHETIC, Row

OURS = "../perf"
STOCK = "../obj-stock/perf"
PEERS = os.environ["PROBE_PEERS"]
# Debian 13's programs run on their own libraries, with no chroot to hide our files.
LIBRARIES = f"{PEERS}/usr/lib/x86_64-linux-gnu"
DEBIAN_13 = [f"{LIBRARIES}/ld-linux-x86-64.so.2", "--library-path", LIBRARIES]


@dataclass
class Plan:
    steps: list[list[str]]
    count: Callable[[str], int] | None  # from all that the steps printed
    undo: list[str] = field(default_factory=list)  # a last step, run whatever happened
    ready: str = ""  # the tool cannot start a command: run it once this is printed, then Ctrl-C
    env: dict[str, str] = field(default_factory=dict)


def sum_matches(pattern: str) -> Callable[[str], int]:
    """A match that is not a number counts as one."""
    return lambda output: sum(int(match) if match.isdigit() else 1
                              for match in re.findall(pattern, output, re.M))


def count_lines(pattern: str) -> Callable[[str], int]:
    return lambda output: len(re.findall(f"^.*{pattern}", output, re.M))


def count_names(row: Row) -> Callable[[str], int]:
    """How many of the row's functions are named, be it mangled."""
    pattern = rf"(?<![a-z_]){row.called}(?![a-z])" if row.called else r"fn_\d+"
    return lambda output: len(set(re.findall(pattern, output)))


def get_symbol(row: Row) -> str:
    if "*" not in row.symbol:
        return row.symbol or row.function
    return matching(subprocess.getoutput(f"nm -Dj {row.binary}").split(), row.symbol)[0]


def get_data_path() -> str:
    return os.path.expanduser("~/perf.data")


def count_samples(_output: str) -> int:
    listing = subprocess.run([STOCK, "script", "-G", "-F", "event", "-i", get_data_path()],
                             text=True, capture_output=True, check=False)
    return listing.stdout.count("\n")


def plan_perf(perf: str, row: Row, event: str, name: str, command: list[str], pid: int) -> Plan:
    """The part that is the same however the event was defined. Its output calls it name."""
    tail = ["-e", event, *(["--filter", "i == 0"] if row.filtered else []),
            *(["-p", str(pid)] if row.attach else []), "--", *command]
    if row.job == "record":
        options = ["-o", get_data_path(), *(["-g"] if row.detail else [])]
        return Plan([[perf, "record", *options, *tail]], count_samples)
    if row.job == "trace":
        # Into a file, or the command's own output would land in the middle of a line.
        trace = Path.home() / "trace"
        return Plan([[perf, "trace", "-o", str(trace), *tail]],
                    lambda _output: trace.read_text().count(f"{name}("))
    if row.job == "latency":
        return Plan([[perf, "probe-stat", "--latency", "-j", *tail]],
                    sum_matches(r'"calls" *: *(\d+)'))
    verb = "probe-stat" if row.job == "probe-stat" and perf == OURS else "stat"
    return Plan([[perf, verb, "-x,", *tail]], sum_matches(rf'^(\d+),,"?[^,]*{re.escape(name)}"?,'))


def plan_plain(perf: str, command: list[str]) -> Plan:
    return Plan([[perf, "stat", "-e", "task-clock", "--", *command]],
                sum_matches(r"^made (\d+) calls"))


def format_event(row: Row, function: str) -> str:
    return f"{row.kind}:{function}" if row.is_kernel else f"{row.kind}:./{row.binary}:{function}"


def plan_ours(row: Row, command: list[str], pid: int) -> Plan:
    event = format_event(row, row.function)
    if row.query:
        return Plan([[OURS, *row.query.options, "--", *command]], sum_matches(row.query.pattern))
    if row.job == "plain":
        return plan_plain(OURS, command)
    if row.job == "list":
        return Plan([[OURS, "list", event]], count_names(row))
    if row.job == "system-probes":
        return Plan([[OURS, "probe-stat"]], count_lines(f"hits:{row.function}"))
    event += " text=$arg2:string" if row.detail else " i=$arg1:s64" if row.filtered else ""
    return plan_perf(OURS, row, event, row.checked_function, command, pid)


def plan_perf_probe(row: Row, command: list[str], pid: int) -> Plan | None:
    add = [STOCK, "probe", *([] if row.is_kernel else ["-x", f"./{row.binary}"])]
    if row.job == "plain":
        return plan_plain(STOCK, command)
    if row.job == "list":
        return Plan([[*add, "-F", "--filter", row.function]], count_names(row))
    if row.job in ("latency", "system-probes"):
        return None
    where = get_symbol(row).replace(".", r"\.")
    where += "%return" if row.is_return else ""
    where += " text=+0(%si):string" if row.detail else " i=%di:s64" if row.filtered else ""
    before = []
    suffix = "__return" if row.is_return else ""
    if row.kind == "usdt":
        name, event = row.checked_function, f"sdt_bench:{row.function}"
        where = f"%{event}"
        before = [[STOCK, "buildid-cache", "--add", f"./{row.binary}"]]
    elif row.probes > 1:
        name = row.checked_function + suffix
        event = f"probe:{row.function}" if row.is_kernel else f"probe_{row.binary}:{row.function}"
    else:
        where = f"perf_bench:site={where}"
        name = event = f"perf_bench:site{suffix}"
    plan = plan_perf(STOCK, row, event, name, command, pid)
    return Plan([*before, [*add, "--no-demangle", "--max-probes=1000", "-a", where], *plan.steps],
                plan.count, undo=[STOCK, "probe", "-d", event])


def plan_bpftrace(row: Row, command: list[str], pid: int) -> Plan | None:
    tool = [*DEBIAN_13, f"{PEERS}/usr/bin/bpftrace"]
    function = get_symbol(row)
    probe = format_event(row, f'"{function}"' if "." in function else function)
    if row.query:
        pattern = row.query.script_pattern
        return Plan([[*tool, "-e", row.query.script, "-c", " ".join(command)]],
                    sum_matches(pattern) if pattern else None,
                    env={"BPFTRACE_MAX_MAP_KEYS": str(row.calls)} if "distinct" in row.name else {})
    if row.job == "list":
        return Plan([[*tool, "-l", probe]], count_names(row))
    if row.job in ("plain", "record", "system-probes"):
        return None
    when = "/pid == cpid/" if row.is_kernel else "/arg0 == 0/" if row.filtered else ""
    if row.job == "latency":
        script = (f"{probe} {when} {{ @start[tid] = nsecs; }} "
                  f"{probe.replace('probe', 'retprobe', 1)} "
                  "/@start[tid]/ { @ns = hist(nsecs - @start[tid]); delete(@start, tid); }")
        count = sum_matches(r"^[\[(].*[\])] +(\d+) \|")
    elif row.job == "trace":
        script = f'{probe} {{ printf("hit %llu %s %d\\n", elapsed, comm, tid); }}'
        count = count_lines(r"hit \d")
    elif row.probes > 1:
        script = f"{probe} {when} {{ @[{'probe' if row.kind == 'usdt' else 'func'}] = count(); }}"
        # It shows a bare address for a function of a command that has exited.
        count = sum_matches(rf"^@\[(?:(?:.*:)?{row.checked_function}|0x\w+)\]: (\d+)")
    else:
        script = f"{probe} {when} {{ @ = count(); }}"
        count = sum_matches(r"^@: (\d+)")
    limits = {"BPFTRACE_MAX_PROBES": "20000", "BPFTRACE_MAX_BPF_PROGS": "20000"}
    if row.attach or row.has_forks:  # With -c, uprobes see that one process alone.
        return Plan([[*tool, "-e", f'BEGIN {{ print("Tracing now"); }} {script}',
                      *(["-p", str(pid)] if row.attach else [])]], count, ready="Tracing ",
                    env=limits)
    return Plan([[*tool, "-e", script, "-c", " ".join(command)]], count, env=limits)


def plan_bcc(row: Row, _command: list[str], pid: int) -> Plan | None:
    if (row.job not in ("stat", "probe-stat", "latency") or row.kind not in ("uprobe", "kprobe")
            or row.filtered or (row.background and not row.attach)):
        return None
    function = get_symbol(row)
    pattern = function if row.is_kernel else f"{os.path.abspath(row.binary)}:{function}"
    if row.job == "latency":
        tool, count = "funclatency", sum_matches(r"-> \d+ +: (\d+)")
    else:
        tool, count = "funccount", sum_matches(rf"^{re.escape(row.called or function)} +(\d+)")
    return Plan([[*DEBIAN_13, f"{PEERS}/usr/bin/python3", "-u", f"{PEERS}/usr/sbin/{tool}-bpfcc",
                  *(["-p", str(pid)] if row.attach else []), pattern]], count, ready="Tracing ",
                env={"PYTHONHOME": f"{PEERS}/usr", "BCC_KERNEL_SOURCE": f"{PEERS}/opt/headers"})


@cache
def get_emulated_location() -> str:
    """Where the floor's probe goes: on a function of hits that starts with a push."""
    listing = subprocess.getoutput("objdump -F --disassemble=emulated hits")
    return "./hits:" + re.findall(r"<emulated> \(File Offset: (\w+)\)", listing)[0]


def plan_floor(row: Row, command: list[str], _pid: int) -> Plan:
    """What no tool can avoid: the command, and the fewest traps of the cheapest kind."""
    if row.job == "plain":
        return plan_plain(STOCK, command)
    if row.job in ("list", "system-probes"):
        return Plan([[STOCK, "version"]], None)
    if row.is_kernel:
        return Plan([["./floor", row.checked_function, *command]], None)
    traps = ["./hits", *row.load.split(), "emulated", str(row.calls * row.traps_per_call)]
    # The function of a real program may have no such instruction, so its traps come beforehand.
    return Plan([["./floor", get_emulated_location(), *traps,
                  *([] if row.command == SYNTHETIC else command)]], None)


TOOLS: dict[str, Callable[[Row, list[str], int], Plan | None]] = {
    "ours": plan_ours, "perf probe": plan_perf_probe, "bpftrace": plan_bpftrace, "BCC": plan_bcc,
}
