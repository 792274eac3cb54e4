# SPDX-License-Identifier: GPL-2.0
"""Compiler configurations, and their command lines."""

import os
import shlex
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from commands import Command, run_command

LLVM_VERSION = 22
# For each compiler, the commands for C and for C++.
C_COMPILERS = {
    "gcc16": (os.environ.get("CC", "gcc"), os.environ.get("CXX", "g++")),
    "gccdebian": ("/usr/bin/gcc", "/usr/bin/g++"),
    "clang22": (f"clang-{LLVM_VERSION}", f"clang++-{LLVM_VERSION}"),
}
GO_COMPILERS = {"godebian": "/usr/bin/go", "gocurrent": os.environ.get("GO_CURRENT", "go")}
# Its ld.lld has no version suffix, as GCC requires.
LLD_DIRECTORY = f"/usr/lib/llvm-{LLVM_VERSION}/bin"

C_FLAGS = {
    "O0": "-O0", "O2": "-O2", "Os": "-Os", "lto": "-O2 -flto",
    "bfd": "-fuse-ld=bfd", "lld": f"-fuse-ld=lld -B{LLD_DIRECTORY}",
    "pie": "-fPIE -pie", "static": "-fno-PIE -static",
    "dwarf4": "-gdwarf-4", "dwarf5": "-gdwarf-5", "split": "-gdwarf-5 -gsplit-dwarf",
    "hardened": "-D_FORTIFY_SOURCE=2 -fstack-protector-strong -fstack-clash-protection "
                "-fcf-protection -fzero-call-used-regs=used-gpr -fno-plt -Wl,-z,relro,-z,now",
}
GCC_FLAGS = {**C_FLAGS, "retpoline": "-mindirect-branch=thunk -mfunction-return=thunk "
                                     "-fcf-protection=none"}
CLANG_FLAGS = {**C_FLAGS, "retpoline": "-mretpoline"}
RUST_FLAGS = {
    "O0": "-Copt-level=0", "O2": "-Copt-level=2", "Os": "-Copt-level=s",
    "lto": "-Copt-level=2 -Clto",
    "bfd": "-Clink-arg=-fuse-ld=bfd",
    "lld": f"-Clink-arg=-fuse-ld=lld -Clink-arg=-B{LLD_DIRECTORY}",
    "pie": "-Crelocation-model=pie",
    "static": "-Crelocation-model=static -Ctarget-feature=+crt-static",
    "dwarf4": "", "dwarf5": "-Cdwarf-version=5", "split": "-Csplit-debuginfo=unpacked",
    "v0": "-Csymbol-mangling-version=v0",
}
GO_FLAGS = {"O0": "'-gcflags=./...=-N -l'", "O2": "", "pie": "-buildmode=pie", "static": ""}


@dataclass(frozen=True)
class Configuration:
    """A compiler, and keys of its table of flags."""

    compiler: str
    options: tuple[str, ...]

    @property
    def name(self) -> str:
        return "-".join([self.compiler, *self.options])

    @property
    def is_gcc(self) -> bool:
        return self.compiler.startswith("gcc")

    def get_unsupported_reason(self) -> str | None:
        """Debian 12's rustc can emit neither DWARF 5 nor split DWARF."""
        if self.compiler == "rustc" and {"dwarf5", "split"} & set(self.options):
            if "dwarf-version" not in run_command(["rustc", "-Chelp"]):
                return "rustc has no -C dwarf-version"
        return None

    def get_flags(self, table: dict[str, str]) -> Command:
        return [flag for option in self.options for flag in shlex.split(table[option])]

    def get_c_command(self, is_cxx: bool) -> Command:
        compiler = shlex.split(C_COMPILERS[self.compiler][is_cxx])
        flags = self.get_flags(GCC_FLAGS if self.is_gcc else CLANG_FLAGS)
        if is_cxx and "static" not in self.options:
            flags.append(f"-Wl,-rpath,{find_libstdcxx(tuple(compiler)).parent}")
        return [*compiler, "-w", *flags]

    def get_rust_command(self) -> Command:
        return ["rustc", "-g", "--cap-lints=allow", "-Coverflow-checks=off",
                "-Cdebug-assertions=off", "-Clinker=/usr/bin/gcc", *self.get_flags(RUST_FLAGS)]

    def get_go_build_command(self, subcommand: Command, arguments: Command) -> Command:
        return ["env", "CGO_ENABLED=0", "GOTOOLCHAIN=local", "GOFLAGS=", "GOPROXY=off",
                GO_COMPILERS[self.compiler], *subcommand, *self.get_flags(GO_FLAGS),
                "-o", "program", *arguments]


@cache
def find_libstdcxx(compiler: tuple[str, ...]) -> Path:
    return Path(run_command([*compiler, "-print-file-name=libstdc++.so"]).strip()).resolve()


@cache
def get_compiler_version(compiler: str) -> str:
    if compiler in GO_COMPILERS:
        return run_command([GO_COMPILERS[compiler], "version"])
    command = C_COMPILERS[compiler][0] if compiler in C_COMPILERS else compiler
    return run_command([*shlex.split(command), "--version"])


@cache
def find_gcov(compiler: str) -> str:
    """Return the gcov beside the driver of `compiler`, whose command may be a wrapper script."""
    banner = run_command(["sh", "-c", f"{C_COMPILERS[compiler][0]} -v 2>&1"])
    driver = banner.partition("COLLECT_GCC=")[2].splitlines()[0]
    return "gcov".join(driver.rsplit("gcc", 1))


@cache
def get_rustc_coverage_problem() -> str | None:
    """The format of a raw profile changes with the LLVM version."""
    if f"LLVM version: {LLVM_VERSION}." not in run_command(["rustc", "-vV"]):
        return f"rustc is not based on LLVM {LLVM_VERSION}"
    return None
