# SPDX-License-Identifier: GPL-2.0
"""The syntax tree of a generated program, independent of its language.

Each function folds its parameters into a 64-bit variable, `state`, from which its branches, the
arguments of its calls and its result derive.
"""

from dataclasses import dataclass, field
from enum import Enum, auto


class Type(Enum):
    """A parameter or result type. The values are Rust's names."""

    I8 = "i8"
    U8 = "u8"
    I16 = "i16"
    U16 = "u16"
    I32 = "i32"
    U32 = "u32"
    I64 = "i64"
    U64 = "u64"
    BOOL = "bool"
    DOUBLE = "f64"
    STRING = "&str"
    PAIR = "Pair"  # a structure of two integers, passed by value

    @property
    def is_integer(self) -> bool:
        return self.value[0] in "iu"

    @property
    def is_signed(self) -> bool:
        return self.value[0] == "i"

    @property
    def bit_count(self) -> int:
        return int(self.value[1:]) if self.is_integer else 64


# A string is logged as its first byte, and a double as its value times DOUBLE_SCALE.
STRINGS = ("alpha", "beta", "gamma", "delta")
DOUBLE_SCALE = 4


class Inlining(Enum):
    DEFAULT = auto()
    NEVER = auto()
    ALWAYS = auto()


class Form(Enum):
    """How a function is declared. C has only PLAIN, and treats the others as that."""

    PLAIN = auto()
    METHOD = auto()
    GENERIC = auto()
    VIRTUAL = auto()


@dataclass
class Function:
    index: int
    parameters: list[Type]
    result: Type | None
    inlining: Inlining
    form: Form
    is_exported: bool
    body: list["Statement"] = field(default_factory=list)

    @property
    def name(self) -> str:
        return f"fn{self.index:04}"


@dataclass
class Argument:
    """`state >> operand`, or the constant `operand`."""

    operand: int
    is_constant: bool


@dataclass
class Call:
    callee: Function
    arguments: list[Argument]
    is_indirect: bool
    uses_result: bool


@dataclass
class TailCall:
    call: Call


@dataclass
class Recursion:
    """A call of the enclosing function, to a limited depth."""

    call: Call


@dataclass
class Multiply:
    factor: int


@dataclass
class ReadParameter:
    index: int


@dataclass
class WriteParameter:
    index: int


@dataclass
class Branch:
    """Runs `taken` if `state & mask` is 0, and `not_taken` otherwise."""

    mask: int
    taken: list["Statement"]
    not_taken: list["Statement"]


@dataclass
class Loop:
    """Runs `body` up to three times."""

    body: list["Statement"]


@dataclass
class Switch:
    cases: list[list["Statement"]]


class Return:
    pass


class ColdCall:
    """A call of a function that the compiler takes to be rarely called."""


class Unwind:
    """Ends every active call by longjmp, an exception or a panic."""


Statement = (Call | TailCall | Recursion | Multiply | ReadParameter | WriteParameter | Branch |
             Loop | Switch | Return | ColdCall | Unwind)
