# SPDX-License-Identifier: GPL-2.0
"""The cells of the matrix."""

from balance_cells import DEBIAN_BINARIES, BalanceCell
from cell import Cell, Settings
from coverage_cells import CoverageCell
from generated_cells import ArgumentCell, CountCell, ResultCell
from real_programs import GOLDMARK, LUA, REGEX_SYNTAX, SQLITE, TINYXML2, ZLIB
from removed_call_cells import RemovedCallCell
from toolchains import Configuration


def parse_configurations(names: str) -> list[Configuration]:
    return [Configuration(compiler, tuple(options))
            for compiler, *options in (name.split("-") for name in names.split())]


# Each compiler has each optimization level, linker, executable type and DWARF format. GCC's LTO
# works with neither lld nor split DWARF.
C_CONFIGURATIONS = parse_configurations("""
    gcc16-O0-lld-static-dwarf4         gcc16-O2-bfd-pie-dwarf5
    gcc16-Os-lld-pie-split-hardened    gcc16-lto-bfd-static-dwarf5
    gccdebian-O0-bfd-pie-split         gccdebian-O2-lld-static-dwarf4-hardened
    gccdebian-Os-bfd-static-dwarf5     gccdebian-lto-bfd-pie-dwarf4
    clang22-O0-bfd-pie-dwarf5-hardened clang22-O2-lld-pie-dwarf5
    clang22-Os-bfd-static-split        clang22-lto-lld-pie-dwarf4
""")
# Generated programs build fast enough for more combinations.
EXTRA_C_CONFIGURATIONS = parse_configurations("""
    gcc16-O0-bfd-pie-dwarf5-hardened   gcc16-O2-lld-static-split
    gcc16-O2-bfd-pie-dwarf4-retpoline  gcc16-Os-bfd-static-dwarf4
    gcc16-lto-bfd-pie-dwarf4-hardened  gccdebian-O0-lld-static-dwarf5
    gccdebian-O2-bfd-pie-dwarf5        gccdebian-Os-lld-pie-split-retpoline
    clang22-O0-lld-static-dwarf4       clang22-O2-bfd-static-dwarf4-hardened
    clang22-O2-lld-pie-split-retpoline clang22-Os-lld-pie-dwarf5
""")
# An optimized build of SQLite takes a minute.
SQLITE_CONFIGURATIONS = parse_configurations("""
    gcc16-O2-bfd-pie-dwarf5            clang22-Os-lld-pie-dwarf5
""")
RUST_CONFIGURATIONS = parse_configurations("""
    rustc-O0-bfd-pie-dwarf4            rustc-O2-lld-pie-dwarf4
    rustc-Os-bfd-static-split-v0       rustc-lto-lld-static-dwarf5-v0
""")
GO_CONFIGURATIONS = parse_configurations("""
    godebian-O0-static   godebian-O2-static   godebian-O2-pie
    gocurrent-O0-static  gocurrent-O2-static  gocurrent-O2-pie
""")


def list_cells(settings: Settings) -> list[Cell]:
    languages = {"c": C_CONFIGURATIONS + EXTRA_C_CONFIGURATIONS, "cxx": C_CONFIGURATIONS,
                 "rust": RUST_CONFIGURATIONS, "go": GO_CONFIGURATIONS}
    cells: list[Cell] = []
    for language, configurations in languages.items():
        for configuration in configurations:
            arguments = (settings, language, configuration)
            cells += [CountCell(*arguments), ArgumentCell(*arguments), ResultCell(*arguments)]
    real_programs = {
        "lua": (LUA, C_CONFIGURATIONS), "zlib": (ZLIB, C_CONFIGURATIONS),
        "sqlite": (SQLITE, SQLITE_CONFIGURATIONS), "tinyxml2": (TINYXML2, C_CONFIGURATIONS),
        "regex-syntax": (REGEX_SYNTAX, RUST_CONFIGURATIONS),
        "goldmark": (GOLDMARK, GO_CONFIGURATIONS)}
    cells += [CoverageCell(settings, name, program, configuration)
              for name, (program, configurations) in real_programs.items()
              for configuration in configurations]
    cells += [RemovedCallCell(settings, configuration) for configuration in C_CONFIGURATIONS
              if "lto" not in configuration.options]
    return cells + [BalanceCell(settings, name) for name in DEBIAN_BINARIES]
