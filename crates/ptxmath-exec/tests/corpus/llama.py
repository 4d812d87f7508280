"""Turns what `capture_llama.py` wrote into a case."""

import json
from pathlib import Path

import cases
import llama_kernels
from triton.compiler import ASTSource


def case(folder: Path) -> dict:
    capture = json.loads(Path(__file__).with_name("llama.json").read_text())
    compiled = {}
    for number, (name, kernel) in enumerate(capture["kernels"].items()):
        constants = {(at,): value for at, value in kernel["constants"]}
        hints = {(at,): hint for at, hint in kernel["hints"]}
        source = ASTSource(getattr(llama_kernels, name), kernel["signature"], constants, hints)
        path = folder / f"llama_{number}.ptx"
        compiled[name] = cases.compile_triton(source, path, **kernel["options"]), path
    launches = []
    for name, grid, values in capture["launches"]:
        types = capture["kernels"][name]["signature"].values()
        arguments = [
            cases.pointer(*value) if kind.startswith("*") else value
            for kind, value in zip(types, values, strict=True)
            if kind != "constexpr"
        ]
        launches.append(cases.triton_launch(*compiled[name], grid, arguments))
    return {"name": "llama", "buffers": capture["buffers"], "launches": launches}
