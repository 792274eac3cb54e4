# SPDX-License-Identifier: GPL-2.0
"""The syntax of generated Rust programs."""

from emitter import Emitter
from model import Call, Form, Function, Inlining, Type


class RustEmitter(Emitter):
    file_name = "generated.rs"
    template_name = "generated.rs.in"
    type_names = {**{type_: type_.value for type_ in Type}, Type.STRING: "&'static str"}
    from_word = {None: "({value} as {type})", Type.BOOL: "(({value} & 4) != 0)",
                 Type.DOUBLE: "(({value} & 1023) as f64 / {scale}.0)",
                 Type.STRING: "STRINGS[({value} & 3) as usize]", Type.PAIR: "make_pair({value})"}
    to_word = {None: "({value} as u64)", Type.DOUBLE: "(({value} * {scale}.0) as u64)",
               Type.STRING: "({value}.as_bytes()[0] as u64)", Type.PAIR: "{value}.second"}
    constant = "{}u64"
    variable = "let mut {name}: {type} = {value};"
    condition = "if {condition} {{"
    loop = "for _ in 0..(state >> 5) & 3 {"
    recursion = ("unsafe { RECURSION_DEPTH } < 2", "unsafe { RECURSION_DEPTH += 1 };",
                 "unsafe { RECURSION_DEPTH -= 1 };")

    def get_probe_name(self, function: Function) -> str:
        index = function.index
        scope = {Form.METHOD: f"generated::Type{index}",
                 Form.VIRTUAL: f"<generated::Type{index} as generated::Trait{index}>"}
        return f"{scope.get(function.form, 'generated')}::{function.name}"

    def emit_log(self, words: list[str]) -> str:
        return f"log!({len(words)}, [{', '.join(words)}]);"

    def emit_switch(self, cases: list[list[str]]) -> list[str]:
        return ["match (state >> 3) & 7 {",
                *(line for index, case in enumerate(cases)
                  for line in (f"{index} => {{", *case, "}")), "_ => {}", "}"]

    def emit_callee(self, call: Call) -> str:
        index, name = call.callee.index, call.callee.name
        match call.callee.form:
            case Form.METHOD:
                return f"Type{index}(1).{name}"
            case Form.VIRTUAL:
                return f"hide_pointer(&Type{index}(1) as &dyn Trait{index}).{name}"
            case Form.GENERIC:
                return f"{name}::<{sum(argument.operand for argument in call.arguments) % 2}>"
        if call.is_indirect:
            return f"hide_pointer({name} as fn({'_, ' * len(call.arguments)}) -> _)"
        return name

    def emit_prototype(self, function: Function, binding_mode: str) -> str:
        parameters = [f"{binding_mode}p{index}: {self.type_names[type_]}"
                      for index, type_ in enumerate(function.parameters)]
        if function.form in (Form.METHOD, Form.VIRTUAL):
            parameters.insert(0, "&self")
        generics = "<const N: u32>" if function.form is Form.GENERIC else ""
        result = f" -> {self.type_names[function.result]}" if function.result else ""
        return f"fn {function.name}{generics}({', '.join(parameters)}){result}"

    def emit_definition(self, function: Function, body: list[str]) -> list[str]:
        index = function.index
        attribute = {Inlining.DEFAULT: "", Inlining.NEVER: "#[inline(never)] ",
                     Inlining.ALWAYS: "#[inline(always)] "}[function.inlining]
        definition = [f"{attribute}{self.emit_prototype(function, 'mut ')} {{", *body, "}"]
        match function.form:
            case Form.METHOD:
                return [f"struct Type{index}(u8);", f"impl Type{index} {{", *definition, "}"]
            case Form.VIRTUAL:
                return [f"struct Type{index}(u8);",
                        f"trait Trait{index} {{ {self.emit_prototype(function, '')}; }}",
                        f"impl Trait{index} for Type{index} {{", *definition, "}"]
        return definition

    def emit_driver(self, name: str, body: list[str]) -> list[str]:
        return [f"fn {name}(mut state: u64) -> u64 {{", *body, "\tstate", "}"]
