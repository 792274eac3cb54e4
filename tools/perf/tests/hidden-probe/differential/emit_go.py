# SPDX-License-Identifier: GPL-2.0
"""The syntax of generated Go programs."""

from emitter import Emitter
from model import Call, Form, Function, Inlining, Type


class GoEmitter(Emitter):
    """A virtual function has a value receiver, so calls through its interface use a wrapper."""

    file_name = "generated.go"
    template_name = "generated.go.in"
    type_names = {
        **{type_: f"{'' if type_.is_signed else 'u'}int{type_.bit_count}" for type_ in Type},
        Type.BOOL: "bool", Type.DOUBLE: "float64", Type.STRING: "string", Type.PAIR: "pair"}
    from_word = {None: "{type}({value})", Type.BOOL: "(({value} & 4) != 0)",
                 Type.DOUBLE: "float64({value} & 1023) / {scale}",
                 Type.STRING: "strings[{value} & 3]", Type.PAIR: "make_pair({value})"}
    to_word = {None: "uint64({value})", Type.BOOL: "convert_bool({value})",
               Type.DOUBLE: "uint64({value} * {scale})", Type.STRING: "uint64({value}[0])",
               Type.PAIR: "{value}.second"}
    constant = "uint64({})"
    variable = "var {name} {type} = {value}; _ = {name}"
    condition = "if {condition} {{"
    loop = "for count := (state >> 5) & 3; count > 0; count-- {"
    recursion = ("recursion_depth < 2", "recursion_depth++", "recursion_depth--")

    def get_probe_name(self, function: Function) -> str:
        scope = {Form.METHOD: f"main.(*Type{function.index})",
                 Form.VIRTUAL: f"main.Type{function.index}"}
        return f"{scope.get(function.form, 'main')}.{function.name}"

    def emit_log(self, words: list[str]) -> str:
        return f"log_words = append(log_words, {', '.join(words)})"

    def emit_switch(self, cases: list[list[str]]) -> list[str]:
        return ["switch (state >> 3) & 7 {",
                *(line for index, case in enumerate(cases) for line in (f"case {index}:", *case)),
                "}"]

    def emit_callee(self, call: Call) -> str:
        index, name = call.callee.index, call.callee.name
        match call.callee.form:
            case Form.METHOD | Form.VIRTUAL:
                return f"object{index}.{name}"
            case Form.GENERIC:
                return f"{name}[int{8 << sum(item.operand for item in call.arguments) % 2}]"
        return f"hide_pointer({name})" if call.is_indirect else name

    def emit_definition(self, function: Function, body: list[str]) -> list[str]:
        index, name = function.index, function.name
        parameters = ", ".join(f"p{position} {self.type_names[type_]}"
                               for position, type_ in enumerate(function.parameters))
        signature = f"({parameters}) {self.type_names[function.result] if function.result else ''}"
        declarations = []
        match function.form:
            case Form.METHOD:
                declarations = [f"type Type{index} int", f"var object{index} Type{index}"]
                name = f"(receiver *Type{index}) {name}"
            case Form.VIRTUAL:
                declarations = [f"type Type{index} int",
                                f"var object{index} interface{{ {name}{signature} }}",
                                f"func init() {{ object{index} = Type{index}(1) }}"]
                name = f"(receiver Type{index}) {name}"
            case Form.GENERIC:
                name += "[T any]"
        if function.inlining is Inlining.NEVER:
            declarations.append("//go:noinline")
        return [*declarations, f"func {name}{signature} {{", *body, "}"]

    def emit_driver(self, name: str, body: list[str]) -> list[str]:
        return [f"func {name}(state uint64) uint64 {{", *body, "\treturn state", "}"]
