# SPDX-License-Identifier: GPL-2.0
"""Check entries = returns + calls that never returned, on a private copy of a Debian binary."""

import hashlib
import json
import re
import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path

from build_cache import Recipe, build_program
from cell import Cell, Settings
from commands import Command, run_command
from perf_runner import Perf, format_event
from results import Category, Results

ENVIRONMENT = ["env", "-i", "PYTHONHASHSEED=0", "PERL_HASH_SEED=0"]
# The start of each function that is exported or called directly, without PLT stubs.
LIST_FUNCTIONS = r"""
    { nm -D --defined-only program | awk '$2 ~ /^[TW]$/ { print $1 }'
      objdump -d --no-show-raw-insn -j .text program |
          awk '$2 == "call" && $3 ~ /^[0-9a-f]+$/ && $4 !~ /@plt>/ { print $3 }'
    } | sed 's/^0*/0x/' | sort -u >functions.txt"""


@dataclass(frozen=True)
class DebianBinary:
    """The program of `command`, or its library whose name starts with `library`."""

    command: Command
    library: str | None = None
    files: dict[str, str] = field(default_factory=dict)  # contents by name, for `command`

    def find_file(self) -> Path:
        if not self.library:
            return Path(self.command[0])
        match = re.search(rf"=> (\S*/{re.escape(self.library)}\S*)",
                          run_command(["ldd", self.command[0]]))
        if not match:
            raise ValueError(f"{self.command[0]} does not load {self.library}.")
        return Path(match[1])


DEBIAN_BINARIES = {
    "bash": DebianBinary(["/bin/bash", "script"], files={"script": """
        f() { local -A a=([k]=v); printf '%s\\n' "${a[k]^}$(($1 * 2))" {1..3} /et?; return 1; }
        for i in 1 2; do f $i || [[ $i =~ ^[0-9] ]]; done; eval 'case a in a) let 1/0;; esac'
        declare -f f; test 1 -lt 2; exit 0"""}),
    "perl": DebianBinary(["/usr/bin/perl", "script"], files={"script": r"""
        my %h = map { $_ => sprintf "%03d", $_ } 1 .. 9; eval { die "error\n" }; eval "1 +";
        print join(",", sort { $b cmp $a } grep /(\d)$/, values %h) =~ s/0+/x/gr; exit 0"""}),
    "python3": DebianBinary(["/usr/bin/python3", "-BSs", "-c",
                             "print(sorted({str(i): i / 3 for i in range(9)}.items()))"]),
    "git": DebianBinary(["/usr/bin/git", "--no-pager", "diff", "--no-index", "-w", "--stat", "-p",
                         "old", "new"], files={"old": "a\nb c\n", "new": "a\nb  c\n"}),
    "libc": DebianBinary(["/bin/ls", "-l", "/usr/share/doc/bash"], "libc.so"),
    "libapt-pkg": DebianBinary(["/usr/bin/apt-config", "-o", "APT::Architectures=amd64", "dump"],
                               "libapt-pkg.so"),
    "libstdcxx": DebianBinary(["/usr/bin/apt-config", "-o", "APT::Architectures=amd64", "dump"],
                              "libstdc++.so"),
}


class BalanceCell(Cell):
    def __init__(self, settings: Settings, name: str) -> None:
        super().__init__(settings, f"debian/{name}", "balance")
        self.debian_binary = DEBIAN_BINARIES[name]

    def build_program(self) -> None:
        original = self.debian_binary.find_file()
        commands = [["cp", str(original), "program"], ["sh", "-ec", LIST_FUNCTIONS],
                    ["ln", "-s", "program", original.name], ["mkdir", "-p", "run"]]
        # The digest makes a new version of the binary a new recipe.
        files = {"original.sha256": hashlib.sha256(original.read_bytes()).hexdigest(),
                 **{f"run/{name}": text for name, text in self.debian_binary.files.items()}}
        build_program(Recipe("gccdebian", commands, files), self.directory)

    def get_workload(self) -> tuple[Command, Command]:
        """Return the command that sets the environment, and the command that it runs."""
        program, *arguments = self.debian_binary.command
        if self.debian_binary.library:
            return [*ENVIRONMENT, f"LD_LIBRARY_PATH={self.directory}"], [program, *arguments]
        return ENVIRONMENT, [str(self.directory / Path(program).name), *arguments]

    def count_unreturned_calls(self, addresses: list[str], directory: Path) -> dict[str, int]:
        """Run the workload under gdb. Return the calls that never returned, by function address."""
        wrapper, command = self.get_workload()
        request = {"binary": str(self.binary), "addresses": addresses, "wrapper": wrapper}
        (directory / "request.json").write_text(json.dumps(request))
        run_command(["gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off",
                     "-iex", "set auto-load off", "-readnever",
                     "-x", str(Path(__file__).with_name("gdb_unreturned.py")), "--args", *command],
                    directory, output_path=directory / "stdout")
        return dict(json.loads((directory / "unreturned.json").read_text()))

    def compare_program(self, temporary_directory: Path) -> Results:
        wrapper, command = self.get_workload()
        results = Results()
        # Without address randomization, as under gdb, the program makes the same calls.
        perf = Perf(self.settings.perf_executable, ["setarch", "-R", *wrapper, *command],
                    temporary_directory / "probed", self.directory / "run")
        entry_events = {address: format_event("uprobe", self.binary, address)
                        for address in (self.directory / "functions.txt").read_text().split()}
        counts = perf.count_events(list(entry_events.values()))
        event_pairs = {address: (event, format_event("uretprobe", self.binary, address))
                       for address, event in entry_events.items()
                       if event in counts and counts[event].hits}
        counts = perf.count_events([event for pair in event_pairs.values() for event in pair])

        # Gdb is too slow for all functions. It gets those whose entries and returns differ.
        unreturned_counts = self.count_unreturned_calls(
            [address for address, (entry_event, return_event) in event_pairs.items()
             if return_event in counts and counts[entry_event].hits != counts[return_event].hits],
            shutil.copytree(self.directory / "run", temporary_directory / "debugged"))
        for address, (entry_event, return_event) in event_pairs.items():
            entries, returns = counts[entry_event], counts.get(return_event)
            if returns and entries.mark:
                returns = replace(returns, mark=entries.mark)
            expected = entries.hits + entries.missed - unreturned_counts.get(address, 0)
            results.compare_count(Category.BALANCE, perf, return_event, returns, expected,
                                  has_calls=True)
        return results
