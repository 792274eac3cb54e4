# SPDX-License-Identifier: GPL-2.0
"""Compare perf's counts and values with the call log of a generated program."""

import re
import struct
from functools import cached_property
from pathlib import Path

from build_cache import Recipe, build_program
from call_log import Value, parse_log
from cell import Cell, Settings
from debug_info import read_inline_names, read_symbol_names
from emit_c import CEmitter, CxxEmitter
from emit_go import GoEmitter
from emit_rust import RustEmitter
from generator import generate_functions
from model import Function, Type
from perf_runner import Perf, Sample, format_event
from results import Category, Finding, Outcome, Results
from toolchains import Configuration

EMITTERS = {"c": CEmitter(), "cxx": CxxEmitter(), "rust": RustEmitter(), "go": GoEmitter()}
FUNCTION_COUNT = 150
UNAVAILABLE = ("(unavailable)", "(fault)")


def find_function_names(names: set[str]) -> set[str]:
    """Return the generated functions' names that occur in `names`, which may be mangled."""
    return set(re.findall(r"fn\d{4}", "\n".join(names)))


def is_same_value(text: str, type_: Type, expected: Value) -> bool:
    """Hexadecimal `text` must be the bits of `expected` at the width of `type_`."""
    if isinstance(expected, str):
        return text == f'"{expected}"'
    if text.startswith("0x"):
        if isinstance(expected, float):
            expected = int.from_bytes(struct.pack("<d", expected), "little")
        return int(text, 16) == expected % (1 << type_.bit_count)
    if type_ is Type.DOUBLE:
        return bool(re.fullmatch(r"[\d.]+(e[-+]\d+)?", text)) and float(text) == expected
    return {"false": "0", "true": "1"}.get(text, text) == str(expected)


class GeneratedCell(Cell):
    comparison: str

    def __init__(self, settings: Settings, language: str, configuration: Configuration) -> None:
        super().__init__(settings, f"generated-{language}/{configuration.name}", self.comparison)
        self.directory = self.directory.with_name(f"{configuration.name}-seed{settings.seed}")
        self.binary = self.directory / "program"
        self.language = language
        self.configuration = configuration
        self.emitter = EMITTERS[language]

    @cached_property
    def functions(self) -> list[Function]:
        return generate_functions(f"{self.settings.seed} {self.language} {self.configuration.name}",
                                  FUNCTION_COUNT)

    @cached_property
    def inline_names(self) -> set[str]:
        return find_function_names(read_inline_names(self.directory))

    def get_skip_reason(self) -> str | None:
        return self.configuration.get_unsupported_reason()

    def build_program(self) -> None:
        source = self.emitter.file_name
        if self.language == "go":
            command = self.configuration.get_go_build_command(["build"], [source])
        elif self.language == "rust":
            command = [*self.configuration.get_rust_command(), "--edition=2021", source,
                       "-o", "program"]
        else:
            command = [*self.configuration.get_c_command(self.language == "cxx"), source,
                       "-o", "program"]
        files = {source: self.emitter.emit_program(self.functions)}
        build_program(Recipe(self.configuration.compiler, [command], files), self.directory)

    def create_perf(self, temporary_directory: Path) -> Perf:
        return Perf(self.settings.perf_executable, [str(self.binary)], temporary_directory)

    def get_events(self, kind: str) -> dict[int, str]:
        """Return events by function index. A function that is always inlined has no return."""
        symbol_names = find_function_names(read_symbol_names(self.binary))
        return {function.index:
                format_event(kind, self.binary, self.emitter.get_probe_name(function))
                for function in self.functions
                if kind == "uprobe" or function.name in symbol_names}


class CountCell(GeneratedCell):
    comparison = "counts"

    def compare_program(self, temporary_directory: Path) -> Results:
        results, perf = Results(), self.create_perf(temporary_directory)
        entry_events, return_events = self.get_events("uprobe"), self.get_events("uretprobe")
        counts = perf.count_events([*entry_events.values(), *return_events.values()])
        log = parse_log(perf.output_path.read_bytes(), self.functions)
        for function, calls in zip(self.functions, log):
            is_inlined = function.name in self.inline_names
            event = entry_events[function.index]
            results.compare_count(Category.INLINE_ENTRIES if is_inlined else Category.ENTRIES,
                                  perf, event, counts.get(event), len(calls.arguments))
            if function.index in return_events:
                event = return_events[function.index]
                results.compare_count(Category.INLINE_RETURNS if is_inlined else Category.RETURNS,
                                      perf, event, counts.get(event), len(calls.results))
        return results


class ValueCell(GeneratedCell):
    """Pairs the Nth sample of an event with the Nth call of its function."""

    def compare_samples(self, results: Results, category: Category, command: str,
                        fields: dict[str, Type], samples: list[Sample] | None,
                        calls: list[list[Value]]) -> None:
        """Without one sample for each call nothing can be paired. CountCell reports that."""
        if samples is None or len(samples) != len(calls):
            results.totals[category, Outcome.REJECTED] += len(calls) * len(fields)
            return
        for position, (name, type_) in enumerate(fields.items()):
            differences = []
            for number, (sample, values) in enumerate(zip(samples, calls), 1):
                if sample[name].strip('"') in UNAVAILABLE:
                    results.totals[category, Outcome.MARKED] += 1
                elif is_same_value(sample[name], type_, values[position]):
                    results.totals[category, Outcome.EXACT] += 1
                else:
                    differences.append(f"sample {number}: expected {type_.value} {name}="
                                       f"{values[position]}, got {sample[name]}")
            if differences:
                description = f"{differences[0]} ({len(differences)} of {len(calls)} differ)"
                results.add_finding(Finding(category, Outcome.WRONG, description, command),
                                    len(differences))


class ArgumentCell(ValueCell):
    comparison = "arguments"

    def format_arguments(self, function: Function) -> str:
        formats = {Type.STRING: "{0}:string", Type.PAIR: "{0}={0}.second"}
        return " ".join(formats.get(type_, "{0}").format(f"p{index}")
                        for index, type_ in enumerate(function.parameters))

    def compare_program(self, temporary_directory: Path) -> Results:
        results, perf = Results(), self.create_perf(temporary_directory)
        events = self.get_events("uprobe")
        arguments = {events[function.index]: self.format_arguments(function)
                     for function in self.functions if function.parameters}
        samples = perf.record_events(arguments)
        log = parse_log(perf.output_path.read_bytes(), self.functions)
        for function, calls in zip(self.functions, log):
            event, is_inlined = events[function.index], function.name in self.inline_names
            if function.parameters:
                self.compare_samples(
                    results, Category.INLINE_ARGUMENTS if is_inlined else Category.ARGUMENTS,
                    perf.format_record_command(f"{event} {arguments[event]}"),
                    {f"p{index}": type_ for index, type_ in enumerate(function.parameters)},
                    samples.get(event), calls.arguments)
        return results


class ResultCell(ValueCell):
    comparison = "results"

    def compare_program(self, temporary_directory: Path) -> Results:
        results, perf = Results(), self.create_perf(temporary_directory)
        events = self.get_events("uretprobe")
        result_types = {index: type_ for index in events if (type_ := self.functions[index].result)}
        samples = perf.record_events({events[index]: "" for index in result_types})
        log = parse_log(perf.output_path.read_bytes(), self.functions)
        for index, type_ in result_types.items():
            self.compare_samples(results, Category.RESULTS,
                                 perf.format_record_command(events[index]), {"retval": type_},
                                 samples.get(events[index]), log[index].results)
        return results
