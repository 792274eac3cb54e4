# SPDX-License-Identifier: GPL-2.0
"""The syntax of generated C and C++ programs."""

from emitter import Emitter
from model import Call, Form, Function, Inlining, Type


class CEmitter(Emitter):
    file_name = "generated.c"
    template_name = "generated.c.in"
    type_names = {
        **{type_: f"{'' if type_.is_signed else 'u'}int{type_.bit_count}_t" for type_ in Type},
        Type.BOOL: "bool", Type.DOUBLE: "double", Type.STRING: "const char *",
        Type.PAIR: "struct pair"}
    from_word = {None: "({type}){value}", Type.BOOL: "(({value} & 4) != 0)",
                 Type.DOUBLE: "(double)({value} & 1023) / {scale}",
                 Type.STRING: "strings[{value} & 3]", Type.PAIR: "make_pair({value})"}
    to_word = {None: "(uint64_t){value}", Type.DOUBLE: "(uint64_t)({value} * {scale})",
               Type.STRING: "(uint64_t){value}[0]", Type.PAIR: "{value}.second"}
    constant = "{}ul"
    variable = "{type} {name} = {value};"
    loop = "for (uint64_t count = (state >> 5) & 3; count; count--) {"
    recursion = ("recursion_depth < 2", "recursion_depth++;", "recursion_depth--;")

    def get_probe_name(self, function: Function) -> str:
        return function.name

    def emit_log(self, words: list[str]) -> str:
        stores = " ".join(f"record[{index}] = {word};" for index, word in enumerate(words))
        return f"{{ uint64_t *record = log_end; log_end = record + {len(words)}; {stores} }}"

    def emit_switch(self, cases: list[list[str]]) -> list[str]:
        return ["switch ((state >> 3) & 7) {",
                *(line for index, case in enumerate(cases)
                  for line in (f"case {index}:", *case, "\tbreak;")), "}"]

    def emit_callee(self, call: Call) -> str:
        return f"HIDE_POINTER(&{call.callee.name})" if call.is_indirect else call.callee.name

    def emit_prototype(self, function: Function) -> str:
        parameters = ", ".join(f"{self.type_names[type_]} p{index}"
                               for index, type_ in enumerate(function.parameters))
        result = self.type_names[function.result] if function.result else "void"
        return f"{result} {function.name}({parameters or 'void'})"

    def emit_attributes(self, function: Function) -> str:
        return {Inlining.DEFAULT: "", Inlining.NEVER: "__attribute__((noinline)) ",
                Inlining.ALWAYS: "__attribute__((always_inline)) inline "}[function.inlining]

    def emit_definition(self, function: Function, body: list[str]) -> list[str]:
        is_extern = function.is_exported and function.inlining is not Inlining.ALWAYS
        return [f"{self.emit_attributes(function)}{'' if is_extern else 'static '}"
                f"{self.emit_prototype(function)}", "{", *body, "}"]

    def emit_driver(self, name: str, body: list[str]) -> list[str]:
        return [f"static uint64_t {name}(uint64_t state)", "{", *body, "\treturn state;", "}"]


class CxxEmitter(CEmitter):
    """A virtual function overrides one of a second base class, so its calls go through a thunk."""

    file_name = "generated.cc"

    def get_probe_name(self, function: Function) -> str:
        is_member = function.form in (Form.METHOD, Form.VIRTUAL)
        return f"generated::{f'Type{function.index}::' if is_member else ''}{function.name}"

    def emit_callee(self, call: Call) -> str:
        index, name = call.callee.index, call.callee.name
        match call.callee.form:
            case Form.METHOD:
                return f"object{index}.{name}"
            case Form.VIRTUAL:
                return f"HIDE_POINTER(static_cast<Base{index} *>(&object{index}))->{name}"
            case Form.GENERIC:
                return f"{name}<{sum(argument.operand for argument in call.arguments) % 2}>"
        return super().emit_callee(call)

    def emit_definition(self, function: Function, body: list[str]) -> list[str]:
        index, prototype = function.index, self.emit_prototype(function)
        if function.form is Form.PLAIN:
            return super().emit_definition(function, body)
        if function.form is Form.GENERIC:
            return ["template <int N>", *super().emit_definition(function, body)]
        head = [f"struct Type{index} {{"]
        if function.form is Form.VIRTUAL:
            head = [f"struct Base{index} {{ virtual {prototype} = 0; }};",
                    f"struct Type{index} : FirstBase, Base{index} {{"]
        return [f"struct Type{index};", f"extern Type{index} object{index};", *head,
                self.emit_attributes(function) + prototype, "{", *body, "}", f"}} object{index};"]
