# SPDX-License-Identifier: GPL-2.0
"""Translate a syntax tree to source code: the part that all languages share."""

from abc import ABC, abstractmethod
from string import Template

from call_log import CAPACITY_WORDS, Record, encode_tag
from cell import read_input
from model import (DOUBLE_SCALE, STRINGS, Argument, Branch, Call, ColdCall, Function, Loop,
                   Multiply, ReadParameter, Recursion, Return, Statement, Switch, TailCall, Type,
                   Unwind, WriteParameter)


def indent_lines(lines: list[str]) -> list[str]:
    return [f"\t{line}" for line in lines]


class Emitter(ABC):
    """A subclass supplies the syntax of one language, mostly as format strings."""

    file_name: str
    template_name: str  # in inputs/
    type_names: dict[Type, str]
    # Conversions of {value} from and to a 64-bit word. The key None stands for an integer {type}.
    from_word: dict[Type | None, str]
    to_word: dict[Type | None, str]
    constant: str
    variable: str
    multiply = "state = state * {factor} + (state >> 29);"
    condition = "if ({condition}) {{"
    loop: str
    recursion: tuple[str, str, str]

    @abstractmethod
    def get_probe_name(self, function: Function) -> str:
        """Return the name of `function` in a probe event."""

    @abstractmethod
    def emit_log(self, words: list[str]) -> str:
        """Return a statement that appends `words` to the call log."""

    @abstractmethod
    def emit_switch(self, cases: list[list[str]]) -> list[str]:
        """Return a statement that selects among `cases` by `(state >> 3) & 7`."""

    @abstractmethod
    def emit_callee(self, call: Call) -> str:
        """Return the expression that precedes the argument list of `call`."""

    @abstractmethod
    def emit_definition(self, function: Function, body: list[str]) -> list[str]:
        """Return the definition of `function`, with any type that its form needs."""

    @abstractmethod
    def emit_driver(self, name: str, body: list[str]) -> list[str]:
        """Return a function that takes `state`, runs `body` and returns `state`."""

    def convert_from_word(self, type_: Type, value: str) -> str:
        return self.from_word.get(type_, self.from_word[None]).format(
            type=self.type_names[type_], value=value, scale=DOUBLE_SCALE)

    def convert_to_word(self, type_: Type, value: str) -> str:
        return self.to_word.get(type_, self.to_word[None]).format(value=value, scale=DOUBLE_SCALE)

    def emit_call_expression(self, call: Call) -> str:
        arguments = [
            self.convert_from_word(type_, self.constant.format(argument.operand)
                                   if argument.is_constant else f"(state >> {argument.operand})")
            for type_, argument in zip(call.callee.parameters, call.arguments)]
        return f"{self.emit_callee(call)}({', '.join(arguments)})"

    def emit_call(self, call: Call) -> str:
        expression = self.emit_call_expression(call)
        if call.callee.result and call.uses_result:
            return f"state ^= {self.convert_to_word(call.callee.result, expression)};"
        return f"{expression};"

    def emit_record(self, record: Record, function: Function, *values: str) -> str:
        return self.emit_log([str(encode_tag(record, function.index)), *values])

    def emit_return(self, function: Function) -> list[str]:
        if not function.result:
            return [self.emit_record(Record.RETURN, function), "return;"]
        value = self.convert_from_word(function.result, "state")
        return [self.variable.format(name="result", type=self.type_names[function.result],
                                     value=value),
                self.emit_record(Record.RETURN, function,
                                 self.convert_to_word(function.result, "result")),
                "return result;"]

    def emit_statement(self, function: Function, statement: Statement) -> list[str]:
        match statement:
            case Call():
                return [self.emit_call(statement)]
            case TailCall(call):
                expression = self.emit_call_expression(call)
                return [self.emit_record(Record.TAIL_CALL, function),
                        f"return {expression};" if function.result else f"{expression};"]
            case Recursion(call):
                condition, increment, decrement = self.recursion
                return [self.condition.format(condition=condition),
                        *indent_lines([increment, self.emit_call(call), decrement]), "}"]
            case Multiply(factor):
                return [self.multiply.format(factor=factor)]
            case ReadParameter(index):
                word = self.convert_to_word(function.parameters[index], f"p{index}")
                return [f"state ^= {word};"]
            case WriteParameter(index):
                value = self.convert_from_word(function.parameters[index], "(state >> 1)")
                return [f"p{index} = {value};",
                        *self.emit_statement(function, ReadParameter(index))]
            case Branch(mask, taken, not_taken):
                alternative = self.emit_block(function, not_taken)
                return [self.condition.format(condition=f"(state & {mask}) == 0"),
                        *self.emit_block(function, taken),
                        *(["} else {", *alternative] if alternative else []), "}"]
            case Loop(body):
                return [self.loop, *self.emit_block(function, body), "}"]
            case Switch(cases):
                return self.emit_switch([self.emit_block(function, case) for case in cases])
            case ColdCall():
                return ["state = run_cold_path(state);"]
            case Unwind():
                return ["unwind_stack();"]
        assert isinstance(statement, Return)
        return self.emit_return(function)

    def emit_block(self, function: Function, statements: list[Statement]) -> list[str]:
        return indent_lines([line for statement in statements
                             for line in self.emit_statement(function, statement)])

    def emit_function(self, function: Function) -> list[str]:
        words = [self.convert_to_word(type_, f"p{index}")
                 for index, type_ in enumerate(function.parameters)]
        state = " ^ ".join([*words, self.constant.format(function.index * 7919 + 1)])
        prologue = [self.emit_record(Record.ENTRY, function, *words),
                    self.variable.format(name="state", type=self.type_names[Type.U64], value=state)]
        return self.emit_definition(
            function, indent_lines(prologue) + self.emit_block(function, function.body))

    def emit_program(self, functions: list[Function]) -> str:
        """Each function gets a driver that calls it, and main() runs each driver."""
        lines = []
        for function in functions:
            arguments = [Argument(3 * index, False) for index in range(len(function.parameters))]
            call = self.emit_call(Call(function, arguments, is_indirect=False, uses_result=True))
            lines += [*self.emit_function(function), "",
                      *self.emit_driver(f"drive{function.index}", indent_lines([call])), ""]
        return Template(read_input(self.template_name)).substitute(
            functions="\n".join(lines), function_count=len(functions),
            drivers=", ".join(f"drive{function.index}" for function in functions),
            strings=", ".join(f'"{string}"' for string in STRINGS),
            log_capacity=CAPACITY_WORDS, unwind_tag=encode_tag(Record.UNWIND))
