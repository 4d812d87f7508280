"""Describes buffers and launches for `tests/exec/described.rs`, and compiles Triton's kernels."""

import math
from dataclasses import dataclass
from pathlib import Path

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

# Triton's name: PTX's name, the size, and the number in `CUtensorMapDataType`.
TYPES = {
    "fp8e4nv": ("e4m3", 1, 0),
    "fp8e5": ("e5m2", 1, 0),
    "i8": ("bits", 1, 0),
    "i32": ("bits", 4, 3),
    "fp16": ("f16", 2, 6),
    "fp32": ("f32", 4, 7),
    "fp64": ("f64", 8, 8),
    "bf16": ("bf16", 2, 9),
}


class Tensor:
    """Random values of its type, or with `fill="out"` zeros."""

    def __init__(self, dtype: str, *shape: int, fill: str | None = None):
        self.dtype, self.shape = dtype, shape
        name, size, _ = TYPES[dtype]
        fill = fill or name
        self.buffer = f"{fill}:{math.prod(shape) * (size if fill in ('out', 'bits') else 1)}"


class Descriptor:
    """A tensor descriptor that the host makes."""

    def __init__(self, tensor: Tensor, *block: int):
        self.tensor, self.block = tensor, list(block)


@dataclass
class Launch:
    kernel: triton.JITFunction
    grid: list[int]
    arguments: list
    settings: dict
    """Its `constexpr` arguments, Triton's options, and any `capability` but 90."""


def pointer(buffer: int, offset: int = 0) -> dict:
    return {"bytes": list(offset.to_bytes(8, "little")), "pointers": [[0, buffer]], "maps": []}


def compile_triton(source: ASTSource, path: Path, capability: int = 90, **options):
    """Writes the PTX, and gives Triton's metadata."""
    compiled = triton.compile(source, GPUTarget("cuda", capability, 32), options)
    path.write_text(f"// shared bytes: {compiled.metadata.shared}\n{compiled.asm['ptx']}")
    # Triton assembles with a ptxas of its own, older than the driver's.
    path.with_suffix(".cubin").write_bytes(compiled.asm["cubin"])
    return compiled.metadata


def triton_launch(metadata, path: Path, grid: list[int], arguments: list) -> dict:
    x, y, z = [*grid, 1, 1][:3]
    return {
        "ptx": path.stem,
        "kernel": metadata.name,
        "grid": [x * metadata.num_ctas, y, z],
        "threads": 32 * metadata.num_warps,
        "shared": metadata.shared,
        "arguments": arguments,
    }


def specialise(launch: Launch) -> tuple[ASTSource, dict]:
    """As Triton's launcher would. Also gives the options."""
    names = launch.kernel.arg_names
    constants = {p.name: p.default for p in launch.kernel.params if p.has_default}
    constants |= {name: value for name, value in launch.settings.items() if name in names}
    signature, hints = {}, {}
    for at, (name, value) in enumerate(zip(names, launch.arguments, strict=False)):
        if isinstance(value, Descriptor):
            signature[name] = f"tensordesc<{value.tensor.dtype}{value.block}>"
        elif isinstance(value, Tensor):
            signature[name] = f"*{value.dtype}"
        elif value == 1:
            constants[name] = 1
        else:
            signature[name] = "i32" if isinstance(value, int) else "fp32"
        if isinstance(value, Tensor) or (isinstance(value, int) and value % 16 == 0):
            hints[(at,)] = [["tt.divisibility", 16]]
    signature = {name: signature.get(name, "constexpr") for name in names}
    options = {name: value for name, value in launch.settings.items() if name not in names}
    return ASTSource(launch.kernel, signature, constants, hints), options


def descriptor_arguments(tensor: Tensor, buffer: int, layout: dict) -> list:
    (rows, columns), (_, size, element) = tensor.shape, TYPES[tensor.dtype]
    tensor_map = {
        "at": 0,
        "element": element,
        "sizes": [columns, rows],
        "strides": [columns * size],
        "box_sizes": layout["block_size"][::-1],
        "swizzle": layout["swizzle"],
    }
    encoded = {"bytes": [0] * 128, "pointers": [[0, buffer]], "maps": [tensor_map]}
    return [encoded, rows, columns, columns, 1]


def triton_case(name: str, launches: list[Launch], folder: Path) -> dict:
    tensors: dict[Tensor, int] = {}
    described = []
    for number, launch in enumerate(launches):
        (source, options), path = specialise(launch), folder / f"{name}_{number}.ptx"
        metadata = compile_triton(source, path, **options)
        layouts, arguments = iter(metadata.tensordesc_meta or []), []
        for value in launch.arguments:
            if isinstance(value, Descriptor):
                buffer = tensors.setdefault(value.tensor, len(tensors))
                arguments += descriptor_arguments(value.tensor, buffer, next(layouts))
            elif isinstance(value, Tensor):
                arguments.append(pointer(tensors.setdefault(value, len(tensors))))
            elif value != 1:
                arguments.append(value)
        if size := metadata.global_scratch_size * math.prod(launch.grid) * metadata.num_ctas:
            scratch = Tensor("i8", size, fill="out")
            scratch.buffer = f"scratch:{size}"
            arguments.append(pointer(tensors.setdefault(scratch, len(tensors))))
        described.append(triton_launch(metadata, path, launch.grid, arguments))
    return {"name": name, "buffers": [tensor.buffer for tensor in tensors], "launches": described}
