# SPDX-License-Identifier: GPL-2.0
"""The share of real functions whose probe is not single-stepped, by the reasons that -v gives."""

import os
import re
import subprocess
from collections import Counter

from tools import OURS

FILES = {"bash": "bash13", "python3": "python13", "libcrypto": "libcrypto.so.3"}


def is_stepped(reason: str) -> bool:
    if reason.endswith("(perf runs it)"):
        return False
    return "emulated" not in reason or reason.startswith("no ")


def get_step_reasons(file: str) -> dict[str, str]:
    """For each function, why one of its sites is stepped. Empty if none is."""
    log = subprocess.run([OURS, "stat", "-v", "-e", f"uprobe:./{file}:*", "true"], text=True,
                         capture_output=True, check=True).stderr
    functions: dict[str, str] = {}
    for event, reason in re.findall(r"^(uprobe:\S+): entry at .*?\): (.*)$", log, re.M):
        functions[event] = functions.get(event) or (reason if is_stepped(reason) else "")
    return functions


def print_placement() -> None:
    print(f"\nOn Linux {os.uname().release}:")
    print("\n| Exported by Debian 13's | Functions | Not stepped | Stepped because |")
    print("|---|--:|--:|---|")
    for name, file in FILES.items():
        reasons = Counter(get_step_reasons(file).values())
        total = sum(reasons.values())
        emulated = reasons.pop("", 0)
        causes = "; ".join(f"{reason} ({count / total:.1%})"
                           for reason, count in reasons.most_common(3))
        print(f"| {name} | {total:,} | {emulated / total:.1%} | {causes or '-'} |", flush=True)
