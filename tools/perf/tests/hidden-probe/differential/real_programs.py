# SPDX-License-Identifier: GPL-2.0
"""The programs from Debian's source packages: how to build and run each, with coverage counters."""

import shlex
from dataclasses import dataclass, field
from pathlib import Path

from build_cache import Recipe
from cell import read_input
from commands import Command
from toolchains import Configuration

# Atomic counters cannot be merged or moved out of a loop, so each call survives optimization.
# Tail recursion would become a loop around a counter, and GCC's early inlining would precede it.
COMMON_COVERAGE_FLAGS = ["-fprofile-update=atomic", "-fno-optimize-sibling-calls"]
GCC_COVERAGE_FLAGS = [*COMMON_COVERAGE_FLAGS, "--coverage", "-fno-early-inlining"]
CLANG_COVERAGE_FLAGS = [*COMMON_COVERAGE_FLAGS, "-fprofile-instr-generate", "-fcoverage-mapping"]
RUST_COVERAGE_FLAGS = ["-Cinstrument-coverage", "-Cllvm-args=-instrprof-atomic-counter-update-all"]


@dataclass(frozen=True)
class RealProgram:
    """`setup` is a shell script. It runs in the build directory, with the package in $SOURCE."""

    package: str
    language: str
    sources: list[str]  # glob patterns in the package
    flags: Command = field(default_factory=list)
    arguments: Command = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)  # the file in inputs/, by destination
    setup: str = ""
    # Functions whose counter is not their number of calls.
    excluded_names: list[str] = field(default_factory=list)

    def get_compile_command(self, configuration: Configuration, source_directory: Path) -> Command:
        if self.language == "go":
            return configuration.get_go_build_command(["test", "-c"], self.flags)
        if self.language == "rust":
            return [*configuration.get_rust_command(), *RUST_COVERAGE_FLAGS, *self.flags,
                    "-o", "program"]
        sources = sorted(str(path) for pattern in self.sources
                         for path in source_directory.glob(pattern))
        return [*configuration.get_c_command(self.language == "cxx"),
                *(GCC_COVERAGE_FLAGS if configuration.is_gcc else CLANG_COVERAGE_FLAGS),
                f"-I{source_directory}", *sources, *self.flags, "-o", "program"]

    def get_recipe(self, configuration: Configuration, sources_directory: Path) -> Recipe:
        """The program runs in a copy of the build directory's subdirectory `run`."""
        source_directory = (sources_directory / self.package).resolve(strict=True)
        setup = f"SOURCE={shlex.quote(str(source_directory))}; mkdir -p run; {self.setup}"
        commands = [["sh", "-ec", setup], self.get_compile_command(configuration, source_directory)]
        return Recipe(configuration.compiler, commands,
                      {path: read_input(name) for path, name in self.files.items()})


# Gcov derives a wrong entry count for a function with computed gotos, or one that calls setjmp.
LUA = RealProgram(
    "lua5.4", "c", ["src/l[!u]*.c", "src/lu[!a]*.c", "src/lua.c"],
    flags=["-I.", "-DLUA_USE_POSIX", "-DLUA_USE_JUMPTABLE=0", "-lm"], arguments=["workload.lua"],
    files={"run/workload.lua": "workload.lua"}, excluded_names=["luaD_rawrunprotected"],
    setup="echo '#define DEB_HOST_MULTIARCH \"none\"' >lua5.4-deb-multiarch.h")
ZLIB = RealProgram("zlib", "c", ["*.c", "test/example.c"], flags=["-DHAVE_UNISTD_H"])
SQLITE = RealProgram(
    "sqlite3", "c", ["sqlite3.c", "shell.c"],
    flags=["-DSQLITE_THREADSAFE=0", "-DSQLITE_OMIT_LOAD_EXTENSION", "-lm"],
    arguments=["-init", "/dev/null", "-bail", "database", ".read workload.sql"],
    files={"run/workload.sql": "workload.sql"})
# With their whole inputs, its tests make 15 million calls.
TINYXML2 = RealProgram(
    "tinyxml2", "cxx", ["*.cpp"],
    setup="""cp -r "$SOURCE/resources" run; mkdir -p run/resources/out
             sed -i '/<ACT>/,/If we shadows/c<ACT><SCENE><SPEECH>' run/resources/dream.xml
             truncate -s 1000 run/resources/xmltest-5662204197076992.xml""")
# Rustc has no option that keeps tail recursion from becoming a loop.
REGEX_SYNTAX = RealProgram(
    "rust-regex-syntax", "rust", [],
    flags=["--edition=2018", "--crate-name=regex_syntax", "src/lib.rs",
           *(f'--cfg=feature="unicode-{name}"' for name in ("case", "gencat", "perl", "script"))],
    files={"main.rs": "regex_syntax_main.rs"},
    excluded_names=[f"regex_syntax::hir::literal::{name}" for name in ("prefixes", "suffixes")],
    setup='cp -r "$SOURCE/src" .; cat main.rs >>src/lib.rs')
GOLDMARK = RealProgram(
    "golang-github-yuin-goldmark", "go", [],
    flags=["-vet=off", "-covermode=count", "-coverpkg=github.com/yuin/goldmark/...", "./workload"],
    arguments=["-test.coverprofile=coverage.txt"],
    files={"workload/goldmark_test.go": "goldmark_test.go"},
    setup='cp -r "$SOURCE"/* .; cat _test/extra.txt extension/_test/*.txt >run/input.md')
