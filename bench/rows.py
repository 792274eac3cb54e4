# SPDX-License-Identifier: GPL-2.0
"""The jobs that are measured. Programs are named as programs/Makefile builds them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from queries import QUERIES, Query

MANY = 500_000
# It does nothing but call the function.
SYNTHETIC = "./{binary} {load} {called} {calls}"
# The copy replaces the library that has its soname.
PRELOADED = "/lib64/ld-linux-x86-64.so.2 --preload ./{binary}"
# An idle process that maps the probed file.
OTHER_USER = "./hits -s 0 leaf 0"


@dataclass(frozen=True)
class Row:
    name: str
    job: str = "stat"  # or probe-stat, latency, record, trace, list, system-probes, query, plain
    kind: str = "uprobe"
    binary: str = "hits"
    function: str = "leaf"  # or a glob
    probes: int = 1  # of a glob in a real program, roughly
    called: str = ""  # the function that the command calls, if it is not the one above
    symbol: str = ""  # its name or a glob for it, for tools that do not demangle
    calls: int = 10
    command: str = SYNTHETIC
    load: str = ""  # options of hits.c
    source: Callable[[int], str] | None = None  # the command's {input} for so many calls
    background: str = ""  # a server that runs throughout; {pid} in the command
    attach: bool = False  # the server is the target, not the command
    pause: float = 0.2  # after a release in the background, for its grace period
    burst: int = 1  # runs with no pause between them
    detail: bool = False  # record a string argument and a call chain
    filtered: bool = False  # keep one hit in a hundred
    query: Query | None = None  # for the job "query"
    slow: tuple[str, ...] = ()  # peers that would need minutes

    @property
    def is_kernel(self) -> bool:
        return self.kind.startswith("k")

    @property
    def is_return(self) -> bool:
        return "ret" in self.kind

    @property
    def has_forks(self) -> bool:
        """The calls are made in child processes."""
        return self.load == "-f"

    @property
    def checked_function(self) -> str:
        """The function whose count is checked."""
        return self.called or self.function

    @property
    def expected_count(self) -> int:
        if self.job in ("list", "system-probes"):
            return 1 if self.called else self.probes
        return self.calls // 100 if self.filtered else self.calls

    @property
    def traps_per_call(self) -> int:
        """The fewest that can do the job."""
        if self.query:
            return self.query.traps_per_call
        return 2 if self.job == "latency" else 1

    def shrink_sizes(self) -> "Row":
        return replace(self, calls=min(self.calls, 6400), burst=min(self.burst, 2))


def make_glob_row(probes: int, what: str, job: str = "probe-stat", kind: str = "uprobe") -> Row:
    zeros = 5 - len(str(probes))
    # Without a multi link, each probe takes a tenth of a second to close.
    slow = ("perf probe", "BCC", *(["bpftrace"] if kind == "usdt" else []))
    return Row(f"{job}: {probes:,} {what} by glob", job, kind,
               "marks" if kind == "usdt" else "hits", f"fn_{'0' * zeros}*", probes,
               f"fn_{probes - 1:04}", slow=slow if probes > 100 else ())


def make_library_row(name: str, file: str, function: str, calls: int = 10, loader: str = "") -> Row:
    return Row(name, binary=file, function=function, calls=calls,
               command=f"{loader} ./hits ./{file}:{{called}} {{calls}}")


def make_bash_row(name: str, file: str, loader: str = "") -> Row:
    return Row(name, binary=file, function="echo_builtin", calls=50_000,
               command=f"{loader} ./{file} ../../bench/programs/echo.sh {{calls}}")


def make_python_row(name: str, file: str, loader: str = "") -> Row:
    return Row(name, binary=file, function="PyFloat_FromString", calls=50_000,
               command=f"{loader} ./{file} -IS ../../bench/programs/parse.py {{calls}}")


def make_compiled_row(name: str, job: str, file: str, function: str, calls: int,
                      symbol: str = "") -> Row:
    return Row(name, job, binary=file, function=function, symbol=symbol, calls=calls,
               command=f"./{file} {{calls}}")


def make_kernel_row(name: str, job: str = "stat", kind: str = "kprobe", calls: int = 10) -> Row:
    return Row(f"guest {name}", job, kind, function="vfs_readlink", calls=calls,
               command="./hits read_link {calls}")


def make_kernel_glob_row(pattern: str, probes: int, kind: str = "kprobe",
                         job: str = "probe-stat") -> Row:
    what = "returns" if kind == "kretprobe" else "functions"
    return replace(make_kernel_row(f"{job}: {pattern}, about {probes:,} kernel {what}", job, kind),
                   function=pattern, called="vfs_readlink", probes=probes,
                   slow=("perf probe", "BCC") if probes > 100 and job != "list" else ())


def generate_declarations(count: int) -> str:
    return "".join(f"declare void @f{i}()\n" for i in range(count))


def generate_imports(count: int) -> str:
    return "package p\n\n" + "".join(f'import _ "p{i}"\n' for i in range(count))


def generate_identifiers(count: int) -> str:
    return f"#![cfg(any())]\nm! {{{' a' * (count - 3)} }}\n"


LLVM_AS = Row("real: 50,000 hits in llvm-as, C++", binary="libLLVM.so", calls=50_000,
              function="llvm::LLParser::parseDeclare", symbol="_ZN4llvm8LLParser12parseDeclareEv",
              source=generate_declarations,
              command=f"{PRELOADED} ./llvm-as --disable-output {{input}}")
GOFMT = Row("real: 10,000 hits in gofmt, Go", binary="gofmt", function="strconv.appendQuotedWith",
            calls=10_000, source=generate_imports, command="./gofmt -l {input}")
RUSTC = Row("real: 50,000 hits in rustc, Rust", binary="librustc_driver.so", calls=50_000,
            function="rustc_parse::lexer::nfc_normalize", symbol="_*5lexer13nfc_normalize*",
            source=generate_identifiers,
            command=f"{PRELOADED} ./rustc --sysroot /usr --crate-type lib "
            "--emit metadata -o {input}.out {input}")

ROWS = [
    Row("stat: no probe", "plain"),
    Row("stat: 10 hits"),
    Row("stat: 10 hits, back to back", burst=5),
    Row("stat: 10 hits, right after a release", pause=0),
    Row("stat: 10 returns", kind="uretprobe"),
    Row("stat: 10 USDT hits", kind="usdt", function="mark"),
    Row("stat: 500,000 hits on endbr64", calls=MANY),
    Row("stat: 512,000 hits from 64 threads", calls=512_000, load="-t 64"),
    Row("stat: 1,000,000 hits on a push", function="emulated", calls=1_000_000),
    Row("stat: 500,000 returns", kind="uretprobe", calls=MANY),
    Row("stat: 500,000 USDT hits", kind="usdt", function="mark", calls=MANY),
    Row("stat: 500,000 hits, 99% filtered out", calls=MANY, filtered=True),
    Row("stat: 10,000 short processes", calls=10_000, load="-f"),
    Row("stat: attach to 1,000 threads", background="./hits -s 1000 leaf {calls}", attach=True,
        command="./hits -k {pid} leaf 0"),
    Row("stat: 10 hits, 500,000 outside the target", background="./hits -s 0 leaf 500000",
        command="./hits -k {pid} leaf {calls}"),
    Row("stat: 10 hits, 1,000,000,000 outside the target", background="./hits -s 0 leaf 1000000000",
        command="./hits -k {pid} leaf {calls}", slow=("perf probe", "bpftrace", "BCC")),
    Row("stat: 10 hits, through tracefs", background=OTHER_USER),
    replace(make_glob_row(1000, "functions"),
            name="probe-stat: 1,000 functions by glob, through tracefs", background=OTHER_USER),
    Row("probe-stat: 10 hits", "probe-stat"),
    *(make_glob_row(probes, what, kind=kind)
      for what, kind in (("functions", "uprobe"), ("returns", "uretprobe"), ("USDT probes", "usdt"))
      for probes in (100, 1000, 10_000)),
    Row("record: 10 samples", "record"),
    Row("record: 500,000 samples", "record", calls=MANY),
    Row("record: 500,000 with a string and a call chain", "record", calls=MANY, detail=True),
    Row("trace: 1,000 lines", "trace", calls=1000),
    Row("latency: 10 calls", "latency"),
    Row("latency: 500,000 calls, C leaf", "latency", calls=MANY),
    Row("latency: 500,000 calls, C with an indirect call", "latency", function="indirect",
        calls=MANY),
    make_compiled_row("latency: 100,000 calls, C++", "latency", "cxx", "bench::checked", 100_000,
                      "_ZN5bench7checkedEl"),
    make_compiled_row("latency: 100,000 calls, Go", "latency", "go", "main.next", 100_000),
    *(Row(f"aggregate: {query.name}, {calls:,} calls", "query", binary="requests", calls=calls,
          command="./requests {calls}", query=query, slow=("perf probe", "BCC"))
      for query in QUERIES for calls in query.sizes),
    Row("list: 10,000 functions", "list", function="fn_*", probes=10_000),
    replace(LLVM_AS, name="list: all of libLLVM", job="list", function="*", symbol="",
            called="parseDeclare", source=None),
    Row("system probes: one hidden uprobe", "system-probes", function="emulated",
        background="./floor {emulated} ./hits -s 0 emulated 0"),
    make_library_row("large: 10 hits in libLLVM, 120 MB", "libLLVM.so.19.1", "LLVMIsMultithreaded"),
    Row("large: 10 hits beside 100 MB of DWARF", binary="huge"),
    make_bash_row("real: 50,000 hits in this machine's bash", "bash"),
    make_bash_row("real: 50,000 hits in Debian 13's bash", "bash13", "{debian_13}"),
    make_python_row("real: 50,000 hits in this machine's python3", "python3"),
    make_python_row("real: 50,000 hits in Debian 13's python3", "python13", "{debian_13}"),
    make_library_row("real: 50,000 hits in libc", "libc.so.6", "rand", 50_000),
    make_library_row("real: 50,000 hits in sqlite3", "libsqlite3.so.0", "sqlite3_memory_used",
                     50_000),
    make_library_row("real: 50,000 hits in Debian 13's libcrypto", "libcrypto.so.3",
                     "OpenSSL_version_num", 50_000, "{debian_13}"),
    LLVM_AS,
    GOFMT,
    RUSTC,
    make_compiled_row("stat: 50,000 hits in Go", "stat", "go", "main.next", 50_000),
    make_compiled_row("stat: 50,000 hits in Rust", "stat", "rust", "successor", 50_000),
    make_kernel_row("stat: 10 kernel hits"),
    make_kernel_row("stat: 100,000 kernel returns", kind="kretprobe", calls=100_000),
    make_kernel_glob_row("vfs_*", 70),
    make_kernel_glob_row("*link*", 1000),
    make_kernel_glob_row("*in*", 9000),
    make_kernel_glob_row("vfs_*", 70, "kretprobe"),
    make_kernel_glob_row("*link*", 1000, "kretprobe"),
    make_kernel_glob_row("*in*", 9000, "kretprobe"),
    make_kernel_row("record: 10 kernel samples", "record"),
    make_kernel_row("latency: 10 kernel calls", "latency"),
    make_kernel_glob_row("*", 50_000, job="list"),
]
