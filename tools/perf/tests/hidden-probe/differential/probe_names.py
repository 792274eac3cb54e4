# SPDX-License-Identifier: GPL-2.0
"""Translate linkage names to the names that a user types in a probe event."""

import re
from collections.abc import Iterable

from commands import run_command
from toolchains import LLVM_VERSION


def simplify_rust_name(name: str) -> str:
    """Turn `<a::Type<u8>>::f::<T>` into `a::Type::f`, which names all of its instances.

    All closures of a function have one name too.
    """
    name = re.sub(r"\{closure#\d+\}", "{{closure}}", name.replace("->", ""))
    while (shorter := re.sub(r"(?<!^)(::)?<[^<>]*>", "", name)) != name:
        name = shorter
    return re.sub(r"^<([\w:]+)>", r"\1", name)


def get_probe_names(language: str, linkage_names: Iterable[str]) -> dict[str, str]:
    """Return the probe name of each of `linkage_names`. A clone has that of its function."""
    if language == "go":
        return {name: name for name in linkage_names}
    names = {name: name.split(".")[0] for name in linkage_names}
    if language == "c":
        return names
    demangler = f"llvm-cxxfilt-{LLVM_VERSION}" if language == "rust" else "c++filt"
    demangled = run_command([demangler], input_text="\n".join(names.values())).splitlines()
    return dict(zip(names, map(simplify_rust_name, demangled) if language == "rust" else demangled))
