"""Says what went wrong in the terms of the Triton source."""

import re
import sys
from pathlib import Path
from types import TracebackType
from typing import TypeVar

from .._native import KernelFault, UnsupportedPTX
from ._memory import Pointers, Region

_Error = TypeVar("_Error", KernelFault, UnsupportedPTX)

_ACCESS = re.compile(
    r"an? (?P<noun>[a-z ]+) of (?P<size>\d+) bytes at offset (?P<offset>-?\d+) "
    r"of (buffer (?P<index>\d+)|the buffer at (?P<address>\w+)), which has (?P<room>\d+)"
)
_ARGUMENT = re.compile(r"argument (?P<number>\d+)(,? \(?`\w+`\)?)?")
_VERBS = {"read": "read", "write": "wrote"}
_INLINE_ASM = re.compile(r"// begin inline asm.*?// end inline asm", re.DOTALL)


def without_stray_lines(ptx: str) -> str:
    """Within inline assembly, Triton 3.9 gives each further instruction the next source line."""
    return _INLINE_ASM.sub(lambda asm: re.sub(r"\.loc\s.*", "", asm[0]), ptx)


def _names(pointers: Pointers, region: Region) -> str:
    _, host, size = region
    inside = [p.name for p in pointers.given if host <= p.start < host + size]
    return " or ".join(dict.fromkeys(inside)) or f"the tensor at {host:#x}"


def name_tensors(fault: KernelFault, pointers: Pointers, regions: list[Region]) -> None:
    """Rewrites the message to name arguments. The first becomes the fault's `tensor`."""
    named: list[str] = []

    def argument(mention: re.Match[str]) -> str:
        number = int(mention["number"])
        named.extend(p.name for p in pointers.given if p.parameter == number)
        return named[-1] if named else mention[0]

    def access(mention: re.Match[str]) -> str:
        size, offset, room = (int(mention[name]) for name in ("size", "offset", "room"))
        if mention["index"]:
            region = regions[int(mention["index"])]
        else:
            (region,) = (at for at in regions if at[0] == int(mention["address"], 16))
        named.append(_names(pointers, region))
        verb = _VERBS.get(mention["noun"], "updated")
        where = "before the start of" if offset < 0 else "of"
        where = "past the end of" if offset + size > room else where
        return f"{verb} {size} bytes {where} {named[-1]}, at offset {offset} of a storage of {room} bytes"

    message = _ACCESS.sub(access, _ARGUMENT.sub(argument, str(fault)))
    if pointers.empty and "in no buffer" in message:
        message += (
            f" (a null pointer stands for the empty {' and '.join(pointers.empty)})"
        )
    if getattr(fault, "assertion_origin", None):
        # Suites that were written for a GPU look for CUDA's words.
        message += " (device-side assert triggered)"
    if fault.kind == "sanitizer-limit":
        message += (
            " (with pytest, see --ptxmath-sanitizer-bytes and --ptxmath-no-sanitize)"
        )
    fault.args = (message,)
    fault.tensor = named[0].replace("`", "") if named else None  # type: ignore[attr-defined]


def at_its_source(error: _Error, kernel: str, own_file: str) -> _Error:
    """Ends the traceback at the line of the kernel, as if Python had run it."""
    origin = getattr(error, "assertion_origin", None) or error.origin
    lines = [(origin, kernel), (getattr(error, "inlined_at", None), kernel)]
    traceback = None
    for place, function in dict.fromkeys(lines):
        if place is not None and place[1] > 0:
            file, line = place
            # Triton's cache keeps the path at which the same source was first compiled.
            file = own_file if Path(file).name == Path(own_file).name else file
            code = compile("\n" * (line - 1) + "frame = get_frame()", file, "exec")
            scope = {"get_frame": sys._getframe}
            exec(code.replace(co_name=function), scope)  # noqa: S102
            # With no instruction, Python marks no columns of the line.
            traceback = TracebackType(traceback, scope.pop("frame"), -1, line)  # type: ignore[arg-type]
    return error.with_traceback(traceback)
