#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Compare the arguments and results that perf records with those that a program logs.

    compare_values.py [--seed N] [--functions N] [--verbose] LANGUAGE COMPILER [FLAG...]

Generates a program with random signatures and builds it in the current directory.
The program logs the values of each call. Prints how many of perf's values are
correct, unavailable and wrong, and exits with 1 if any is wrong.
"""
import argparse
import collections
import dataclasses
import random
import re
import subprocess
import sys

CALL_COUNT = 2
INTEGERS = ["s8", "u8", "s16", "u16", "s32", "u32", "s64", "u64"]
SCALARS = INTEGERS + ["s32", "s64", "bool", "f32", "f64"]
STRUCT_COUNT = 12


@dataclasses.dataclass
class Function:
    name: str
    parameters: list  # type names
    result: str  # a type name, or "" for none
    uses: list  # for each parameter: "read", "unused", "incremented" or "assigned"
    constants: set  # indexes of the parameters that every caller passes as a constant
    is_local: bool
    is_inline: bool
    ignores_result: bool
    variant: float  # selects a calling convention


class Program:
    """The language-independent part. Subclasses supply the syntax."""

    def __init__(self, seed, function_count, flags):
        self.random = random.Random(seed)
        self.flags = flags
        self.structs = {
            f"S{index}": self.random.choices(SCALARS, k=self.random.choice([1, 2, 2, 3, 5]))
            for index in range(STRUCT_COUNT)
        }
        self.functions = [self.create_function(index) for index in range(function_count)]

    def choose_type(self):
        return self.random.choice(list(self.structs) if self.random.random() < 0.2 else SCALARS)

    def create_function(self, index):
        draw = self.random.random
        parameters = [self.choose_type() for _ in range(self.random.choice([1, 2, 3, 4, 8, 11]))]
        constants = {i for i in range(len(parameters)) if draw() < 0.15}
        uses = self.random.choices(["read", "unused", "incremented", "assigned"], [4, 1, 1, 1],
                                   k=len(parameters))
        is_inline = draw() < 0.1
        # DWARF has only the new value of a parameter whose first statement folds to a constant,
        # or is in an inline instance without GCC's location views.
        has_views = not is_inline or re.search(r"\bg(cc|\+\+)", self.flags[0])
        for i, use in enumerate(uses):
            source = {"incremented": i, "assigned": len(parameters) - 1}.get(use)
            if source is not None and (source in constants or not has_views):
                uses[i] = "read"
        return Function(
            name=f"probed{index}x",
            parameters=parameters,
            result=self.choose_type() if draw() < 0.9 else "",
            uses=uses,
            constants=constants,
            is_local=draw() < 0.4,
            is_inline=is_inline,
            ignores_result=draw() < 0.2,
            variant=draw(),
        )

    def get_leaves(self, name, type_name):
        """The expression and the type of each scalar in the variable."""
        if type_name not in self.structs:
            return [(name, type_name)]
        return [(f"{name}.m{i}", member) for i, member in enumerate(self.structs[type_name])]

    def get_parameter_leaves(self, function):
        return [leaf for index, type_name in enumerate(function.parameters)
                for leaf in self.get_leaves(f"p{index}", type_name)]

    def create_value(self, type_name, is_constant=False):
        if type_name in self.structs:
            members = [self.create_value(member, is_constant) for member in self.structs[type_name]]
            return self.format_struct(type_name, members)
        bits = self.random.getrandbits(6 if is_constant else 63)
        return self.format_cast(type_name, str(bits) if is_constant else f"opaque({bits})")

    def generate_statements(self, function):
        lines = []
        for index, (type_name, use) in enumerate(zip(function.parameters, function.uses)):
            if use == "incremented" and type_name in INTEGERS:
                lines.append(self.format_increment(f"p{index}"))
            elif use == "assigned":
                lines.append(f"p{index} = p{len(function.parameters) - 1};"
                             if type_name == function.parameters[-1] else "")
        for index, (type_name, use) in enumerate(zip(function.parameters, function.uses)):
            if use != "unused":
                lines += [f"consume({self.format_integer(*leaf)});"
                          for leaf in self.get_leaves(f"p{index}", type_name)]
        lines.append("consume(0);")
        if function.result:
            lines.append(f"return {self.create_value(function.result)};")
        return "\n".join(lines)

    def generate_logs(self, function, leaves):
        return [self.format_log(f"{function.name} {name}", self.format_integer(name, type_name))
                for name, type_name in leaves]

    def generate_calls(self, function):
        constants = {i: self.create_value(function.parameters[i], True) for i in function.constants}
        blocks = []
        for _ in range(CALL_COUNT):
            lines = [self.format_variable(f"p{i}", constants.get(i) or self.create_value(type_name))
                     for i, type_name in enumerate(function.parameters)]
            lines += self.generate_logs(function, self.get_parameter_leaves(function))
            call = f"{function.name}({', '.join(f'p{i}' for i in range(len(function.parameters)))})"
            if function.result and not function.ignores_result:
                lines.append(self.format_variable("result", call))
                lines += self.generate_logs(function, self.get_leaves("result", function.result))
            else:
                lines.append(f"{call};")
            blocks.append("{\n" + "\n".join(lines) + "\n}")
        return "\n".join(blocks)

    def generate_source(self):
        parts = [self.header]
        parts += [self.format_definition(name, members) for name, members in self.structs.items()]
        for function in self.functions:
            parts.append(f"{self.format_signature(function)} {{\n{self.generate_statements(function)}\n}}")
            parts.append(f"{self.caller % function.name} {{\n{self.generate_calls(function)}\n}}")
        calls = "\n".join(f"call_{function.name}();" for function in self.functions)
        return "\n".join(parts + [f"{self.main} {{\n{calls}\n}}\n"])

    def format_increment(self, name):
        return f"{name} += 5;"


class C(Program):
    source_path = "program.c"
    symbol_prefix = ""
    types = {"f32": "float", "f64": "double", "bool": "bool"} | {
        name: f"{'u' * (name[0] == 'u')}int{name[1:]}_t" for name in INTEGERS}
    header = """#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
volatile int64_t zero, sink;
__attribute__((noinline)) int64_t opaque(int64_t value) { return value + zero; }
__attribute__((noinline)) void consume(int64_t value) { sink = value; }"""
    caller = "__attribute__((noinline)) void call_%s(void)"
    main = "int main(void)"

    def get_type(self, type_name):
        return self.types.get(type_name, f"struct {type_name}") if type_name else "void"

    def format_definition(self, name, members):
        fields = " ".join(f"{self.types[member]} m{i};" for i, member in enumerate(members))
        return f"struct {name} {{ {fields} }};"

    def format_signature(self, function):
        conventions = ["regparm(3)", "fastcall", "stdcall"] if "-m32" in self.flags else ["ms_abi"]
        convention = (conventions + [""] * 8)[int(function.variant * 8)]
        inlining = "inline __attribute__((always_inline))" if function.is_inline else \
            "__attribute__((noinline))"
        parameters = ", ".join(f"{self.get_type(type_name)} p{i}"
                               for i, type_name in enumerate(function.parameters))
        return (f"{'static ' * (function.is_local or function.is_inline)}{inlining} "
                f"__attribute__(({convention})) {self.get_type(function.result)} "
                f"{function.name}({parameters})")

    def format_struct(self, name, members):
        return f"(struct {name}){{ {', '.join(members)} }}"

    def format_cast(self, type_name, value):
        return f"({self.types[type_name]})({value}{' & 1' * (type_name == 'bool')})"

    def format_integer(self, name, _type_name):
        return f"(int64_t){name}"

    def format_variable(self, name, value):
        return f"__auto_type {name} = {value};"

    def format_log(self, label, value):
        return f'printf("{label} %lld\\n", (long long){value});'


class Cxx(C):
    """A third of the classes have a method, and a third a destructor."""
    source_path = "program.cpp"

    def format_definition(self, name, members):
        extra = ["", "int get() { return 1; }", f"~{name}() {{ consume(0); }}"][int(name[1:]) % 3]
        return super().format_definition(name, members).replace("};", f"{extra} }};")

    def format_struct(self, name, members):
        return f"{name}{{ {', '.join(members)} }}"

    def format_variable(self, name, value):
        return f"auto {name} = {value};"


class Rust(Program):
    source_path = "program.rs"
    symbol_prefix = "program::"
    header = """#![allow(warnings)]
static mut SINK: i64 = 0;
#[inline(never)] fn opaque(value: i64) -> i64 { unsafe { std::ptr::read_volatile(&value) } }
#[inline(never)] fn consume(value: i64) { unsafe { std::ptr::write_volatile(&mut SINK, value) } }"""
    caller = "#[inline(never)] fn call_%s()"
    main = "fn main()"

    def get_type(self, type_name):
        return re.sub("^s", "i", type_name) or "()"

    def format_definition(self, name, members):
        fields = ", ".join(f"m{i}: {self.get_type(member)}" for i, member in enumerate(members))
        return f"#[derive(Clone, Copy)] struct {name} {{ {fields} }}"

    def format_signature(self, function):
        parameters = ", ".join(f"mut p{i}: {self.get_type(type_name)}"
                               for i, type_name in enumerate(function.parameters))
        convention = ['extern "C"', 'extern "win64"', *[""] * 6][int(function.variant * 8)]
        return (f"#[inline({'always' if function.is_inline else 'never'})] {convention} "
                f"fn {function.name}({parameters}) -> {self.get_type(function.result)}")

    def format_struct(self, name, members):
        return f"{name} {{ {', '.join(f'm{i}: {value}' for i, value in enumerate(members))} }}"

    def format_cast(self, type_name, value):
        return f"({value} & 1 != 0)" if type_name == "bool" else \
            f"({value} as {self.get_type(type_name)})"

    def format_increment(self, name):
        return f"{name} = {name}.wrapping_add(5);"

    def format_integer(self, name, _type_name):
        return f"{name} as i64"

    def format_variable(self, name, value):
        return f"let {name} = {value};"

    def format_log(self, label, value):
        return f'println!("{label} {{}}", {value});'


class Go(Program):
    source_path = "program.go"
    symbol_prefix = "main."
    types = {"f32": "float32", "f64": "float64"} | {
        name: f"{'u' * (name[0] == 'u')}int{name[1:]}" for name in INTEGERS}
    header = """package main
var zero, sink int64
//go:noinline
func opaque(value int64) int64 { return value + zero }
//go:noinline
func consume(value int64) { sink = value }
func boolToInt(value bool) int64 { if value { return 1 }; return 0 }"""
    caller = "//go:noinline\nfunc call_%s()"
    main = "func main()"

    def get_type(self, type_name):
        return self.types.get(type_name, type_name)

    def format_definition(self, name, members):
        fields = "; ".join(f"m{i} {self.get_type(member)}" for i, member in enumerate(members))
        return f"type {name} struct {{ {fields} }}"

    def format_signature(self, function):
        parameters = ", ".join(f"p{i} {self.get_type(type_name)}"
                               for i, type_name in enumerate(function.parameters))
        return f"//go:noinline\nfunc {function.name}({parameters}) {self.get_type(function.result)}"

    def format_struct(self, name, members):
        return f"{name}{{ {', '.join(members)} }}"

    def format_cast(self, type_name, value):
        return f"({value}&1 != 0)" if type_name == "bool" else f"{self.types[type_name]}({value})"

    def format_integer(self, name, type_name):
        return f"boolToInt({name})" if type_name == "bool" else f"int64({name})"

    def format_variable(self, name, value):
        return f"{name} := {value};"

    def format_log(self, label, value):
        return f'println("{label}", {value});'


def get_probed_values(program, function):
    """For the entry and the return: each fetch argument, with the logged name and the type."""
    # A caller need not store a struct that the function never reads.
    unused_structs = tuple(f"p{index}." for index, use in enumerate(function.uses)
                           if use == "unused")
    entry = [(name, name, type_name) for name, type_name in program.get_parameter_leaves(function)
             if not name.startswith(unused_structs)]
    # $argN counts words, which are the parameters while those are all integers.
    is_32bit = "-m32" in program.flags
    for index, type_name in enumerate(function.parameters[:6]):
        if type_name not in INTEGERS or (is_32bit and type_name.endswith("64")) or \
                function.result in program.structs:
            break
        entry.append((f"$arg{index + 1}:{type_name}", f"p{index}", type_name))
    result = []
    if function.result and not function.ignores_result and not function.is_inline:
        result = [(name.replace("result", "$retval"), name, type_name)
                  for name, type_name in program.get_leaves("result", function.result)]
    return {kind: [value for value in values if value[2][0] != "f"]
            for kind, values in (("uprobe", entry), ("uretprobe", result))}


def run_command(*command):
    process = subprocess.run(command, text=True, capture_output=True, check=False)
    if process.returncode:
        sys.exit(f"{command[0]} exited with {process.returncode}:\n{process.stderr[-2000:]}")
    return process


def record_values(program):
    """Yield the event, the fetch argument, the logged value and the text that perf prints."""
    events = {}
    for function in program.functions:
        for kind, values in get_probed_values(program, function).items():
            if values:
                events[f"{kind}:./program:{program.symbol_prefix}{function.name}"] = \
                    (function, values)
    options = [f"-e{event} " + " ".join(f"v{i}={value[0]}" for i, value in enumerate(values))
               for event, (_, values) in events.items()]
    process = run_command("perf", "record", "-N", "-q", "-o", "perf.data", *options, "--",
                          "./program")
    logged = collections.defaultdict(list)
    for name, variable, value in re.findall(r"^(probed\w+) (\S+) (-?\d+)$",
                                            process.stdout + process.stderr, re.MULTILINE):
        logged[name, variable].append(int(value))

    samples = collections.defaultdict(list)
    for line in run_command("perf", "script", "-i", "perf.data", "-F",
                            "trace:event,trace").stdout.splitlines():
        samples[line.split()[0][:-1]].append(dict(re.findall(r"v(\d+)=(\S+)", line)))
    for event, (function, values) in events.items():
        if len(samples[event]) != CALL_COUNT and function.is_inline:
            continue
        if len(samples[event]) != CALL_COUNT:
            sys.exit(f"{event} has {len(samples[event])} samples, expected {CALL_COUNT}")
        for call, sample in enumerate(samples[event]):
            for index, (argument, variable, type_name) in enumerate(values):
                expected = logged[function.name, variable][call]
                yield (event + " (inline)" * function.is_inline, argument,
                       expected % 2**64 if type_name == "u64" else expected, sample[str(index)])


def main():
    languages = {"c": C, "c++": Cxx, "rust": Rust, "go": Go}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--functions", type=int, default=40)
    parser.add_argument("--verbose", action="store_true", help="list unavailable values too")
    parser.add_argument("language", choices=languages)
    parser.add_argument("compiler", nargs=argparse.REMAINDER)
    options = parser.parse_args()

    program = languages[options.language](options.seed, options.functions, options.compiler)
    with open(program.source_path, "w", encoding="ascii") as source:
        source.write(program.generate_source())
    run_command("rm", "-f", "program")
    run_command(*options.compiler, "-o", "program", program.source_path)

    counts = collections.Counter()
    for event, argument, expected, actual in record_values(program):
        if actual == "(unavailable)":
            outcome = "unavailable"
        else:
            number = {"false": "0", "true": "1"}.get(actual, actual)
            outcome = "correct" if actual != "(fault)" and int(number, 0) == expected else "wrong"
        counts[outcome] += 1
        if outcome == "wrong" or (outcome == "unavailable" and options.verbose):
            print(f"{event} {argument}: expected {expected}, got {actual}", file=sys.stderr)
    print(counts["correct"], counts["unavailable"], counts["wrong"])
    return bool(counts["wrong"])


if __name__ == "__main__":
    sys.exit(main())
