# SPDX-License-Identifier: GPL-2.0
"""Generate the syntax tree of a program from a seed."""

from random import Random

from model import (Argument, Branch, Call, ColdCall, Form, Function, Inlining, Loop, Multiply,
                   ReadParameter, Recursion, Return, Statement, Switch, TailCall, Type, Unwind,
                   WriteParameter)

RESULT_TYPES = [None, *(type_ for type_ in Type if type_ not in (Type.STRING, Type.PAIR))]
PARAMETER_TYPES = [*Type, Type.I32, Type.I32, Type.I64, Type.U64]
# Limits the run time, and the code that inlining produces.
MAX_CALLEE_COST = 6


class Generator:
    """A function calls only itself and earlier functions, so the program terminates."""

    def __init__(self, seed: str) -> None:
        self.random = Random(seed)
        self.functions: list[Function] = []
        self.callees: list[Function] = []
        self.costs: list[int] = []  # by function index: the call sites that it can reach, plus 1

    def generate_call(self, callee: Function) -> Call:
        arguments = [Argument(self.random.randrange(32), self.random.random() < 0.2)
                     for _ in callee.parameters]
        self.costs[-1] += self.costs[callee.index]
        return Call(callee, arguments, uses_result=self.random.random() < 0.9,
                    is_indirect=callee.form is Form.PLAIN and self.random.random() < 0.1)

    def generate_mask(self, bit_count: int) -> int:
        return ((1 << bit_count) - 1) << self.random.randrange(12)

    def generate_block(self, depth: int) -> list[Statement]:
        return [self.generate_statement(depth) for _ in range(self.random.randint(1, 2))]

    def generate_statement(self, depth: int) -> Statement:
        parameter_count = len(self.functions[-1].parameters)
        kinds = ["call"] * 5 + ["multiply", "read", "write", "return"]
        if depth < 2:
            kinds += ["branch", "branch", "loop", "loop"]
        if depth == 0:
            kinds += ["switch", "cold", "unwind", "return"]
        match self.random.choice(kinds):
            case "call" if self.callees:
                return self.generate_call(self.random.choice(self.callees[-12:]))
            case "read" if parameter_count:
                return ReadParameter(self.random.randrange(parameter_count))
            case "write" if parameter_count:
                return WriteParameter(self.random.randrange(parameter_count))
            case "return":
                return Branch(self.generate_mask(2), [Return()], [])
            case "branch":
                return Branch(self.generate_mask(1), self.generate_block(depth + 1),
                              self.generate_block(depth + 1) * self.random.randrange(2))
            case "loop":
                return Loop(self.generate_block(depth + 1))
            case "switch":
                return Switch([[self.generate_statement(2)] for _ in range(6)])
            case "cold":
                return Branch(self.generate_mask(3), [ColdCall()], [])
            case "unwind":
                return Branch(self.generate_mask(4), [Unwind()], [])
        return Multiply(self.random.randrange(3, 2**30, 2))

    def generate_last_statement(self, function: Function) -> Statement:
        callees = [callee for callee in self.callees if callee.result is function.result]
        if callees and self.random.random() < 0.3:
            return TailCall(self.generate_call(self.random.choice(callees)))
        return Return()

    def add_function(self) -> None:
        choose = self.random.choice
        function = Function(
            index=len(self.functions),
            parameters=self.random.choices(PARAMETER_TYPES, k=choose([0, 1, 1, 2, 2, 3, 4, 8])),
            result=choose(RESULT_TYPES),
            inlining=choose([Inlining.DEFAULT] * 4 + [Inlining.NEVER] * 3 + [Inlining.ALWAYS]),
            form=choose([Form.PLAIN] * 3 + list(Form)),
            is_exported=self.random.random() < 0.4)
        self.functions.append(function)
        self.costs.append(1)
        function.body = [self.generate_statement(0) for _ in range(choose([0, 0, 1, 1, 2, 3]))]
        if function.inlining is not Inlining.ALWAYS and self.random.random() < 0.06:
            function.body.append(Recursion(self.generate_call(function)))
        function.body.append(self.generate_last_statement(function))
        if self.costs[-1] <= MAX_CALLEE_COST:
            self.callees.append(function)


def generate_functions(seed: str, function_count: int) -> list[Function]:
    generator = Generator(seed)
    for _ in range(function_count):
        generator.add_function()
    return generator.functions
