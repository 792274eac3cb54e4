#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""check-layers.py [ENGINE_DIRECTORY]

Check the engine's includes against the layers in docs/architecture.md.
"""
import graphlib
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ENGINE = Path(__file__).resolve().parent.parent / "tools/perf/util/hidden-probe"
# A layer includes only itself and earlier ones. An unlisted subdirectory is part of its parent.
LAYERS = [
    "core", "arch", "parse", "symbol", "analysis", "resolve", "fetch", "backend", "backend/bpf",
    "session", "report", "frontend", "frontend/system-probes", "frontend/stat", "frontend/record",
    "frontend/tui",
]
SKELETON = re.compile(r"\.skel\.h$|/skeleton\.h$")
ARCHITECTURE_HEADER = re.compile(r"(^|/)(arch/\w+|asm)/|^(cpuid|\w*intrin|sys/(user|reg))\.h$")
INCLUDE = re.compile(r'^\s*#\s*include\s*[<"]([^>"]+)[>"]', re.MULTILINE)


def find_layer(path: str) -> int:
    """Return the index in LAYERS of the innermost directory of path, or -1."""
    return max((i for i, layer in enumerate(LAYERS) if path.startswith(layer + "/")), default=-1)


def resolve_include(engine: Path, source: str, name: str) -> str | None:
    """Return the path in engine of the header name that source includes, if it is there."""
    for path in (os.path.join(os.path.dirname(source), name), name.partition("hidden-probe/")[2]):
        if (engine / path).is_file():
            return os.path.normpath(path)
    return None


def check_include(source: str, name: str, header: str | None) -> Iterator[str]:
    if header and find_layer(header) > find_layer(source):
        yield f"{source}: {header} is in a later layer"
    if SKELETON.search(header or name) and not source.startswith("backend/bpf/"):
        yield f"{source}: only backend/bpf may include {name}"
    if ARCHITECTURE_HEADER.search(header or name) and not source.startswith("arch/"):
        yield f"{source}: only arch may include {name}"


def check_engine(engine: Path) -> Iterator[str]:
    graph: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter()

    for file in sorted(engine.rglob("*.[ch]")):
        source = str(file.relative_to(engine))
        if find_layer(source) < 0:
            yield f"{source}: its directory is not a layer"
        for name in INCLUDE.findall(file.read_text()):
            header = resolve_include(engine, source, name)
            yield from check_include(source, name, header)
            if header:
                graph.add(source, header)
    try:
        graph.prepare()
    except graphlib.CycleError as error:
        yield "include cycle: " + " <- ".join(error.args[1])


if __name__ == "__main__":
    violations = list(check_engine(Path(sys.argv[1]) if sys.argv[1:] else ENGINE))
    sys.exit("\n".join(violations) or None)
