# SPDX-License-Identifier: GPL-2.0
"""The log that a generated program writes to its standard output.

It is a sequence of 64-bit words. A record is a tag, followed by the arguments for an entry and by
the result for a return.
"""

from array import array
from dataclasses import dataclass, field
from enum import IntEnum

from model import DOUBLE_SCALE, STRINGS, Function, Type

Value = int | float | str
CAPACITY_WORDS = 1 << 20


class Record(IntEnum):
    ENTRY = 0
    RETURN = 1
    TAIL_CALL = 2  # the function returns when its next callee does, with the same result
    UNWIND = 3  # no active call returns


@dataclass
class Calls:
    """One function's arguments in order of entry, and its results in order of return."""

    arguments: list[list[Value]] = field(default_factory=list)
    results: list[list[Value]] = field(default_factory=list)


def encode_tag(record: Record, function_index: int = 0) -> int:
    return function_index * len(Record) + record


def decode_value(type_: Type, word: int) -> Value:
    if type_ is Type.STRING:
        return next(string for string in STRINGS if ord(string[0]) == word)
    if type_ is Type.DOUBLE:
        return word / DOUBLE_SCALE
    return word - 2**64 if type_.is_signed and word >= 2**63 else word


def parse_log(log: bytes, functions: list[Function]) -> list[Calls]:
    """Return the calls of each of `functions`, by index."""
    calls = [Calls() for _ in functions]
    in_tail_call: list[int | None] = []  # for each active call: its function index, or None
    words = iter(array("Q", log))
    for tag in words:
        index, record = divmod(tag, len(Record))
        function = functions[index]
        match record:
            case Record.ENTRY:
                calls[index].arguments.append(
                    [decode_value(type_, next(words)) for type_ in function.parameters])
                in_tail_call.append(None)
            case Record.TAIL_CALL:
                in_tail_call[-1] = index
            case Record.RETURN:
                result = [decode_value(function.result, next(words))] if function.result else []
                calls[index].results.append(result)
                in_tail_call.pop()
                while in_tail_call and (caller_index := in_tail_call[-1]) is not None:
                    calls[caller_index].results.append(result)
                    in_tail_call.pop()
            case Record.UNWIND:
                in_tail_call.clear()
    if in_tail_call or not log:
        raise ValueError(f"The call log of {len(log)} bytes is incomplete.")
    return calls
