"""Turns each launch of a Triton kernel into a step, whether Triton's launcher makes it or Inductor's."""

import gc
import json
import re
import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch._inductor.runtime.runtime_utils import (
    triton_cache_dir,
    triton_hash_to_path_key,
)
from triton import knobs
from triton.backends.nvidia.driver import TMA_DTYPE_DEVICE_TO_HOST
from triton.compiler import CompiledKernel

from .._native import CaptureError
from ._file import Json
from ._ledger import Ledger
from ._storage import whole

# Triton's scalar types, and the letters of Inductor's launcher, as formats of `struct`.
SCALARS = {"i1": "?", "i8": "b", "i16": "h", "i32": "i", "i64": "q"}
SCALARS |= {"u1": "?", "u8": "B", "u16": "H", "u32": "I", "u64": "Q"}
SCALARS |= {"fp16": "e", "fp32": "f", "f32": "f", "fp64": "d"}
INDUCTOR_TYPES = {
    "b": "i8",
    "h": "i16",
    "i": "i32",
    "l": "i64",
    "f": "fp32",
    "d": "fp64",
}
INDUCTOR_TYPES |= {"B": "u8", "H": "u16", "I": "u32", "K": "u64", "O": "*"}
NULL = {"bytes": "00" * 8}
# Tensors of 64-bit integers up to this size are searched for pointers, which lie above 2^32.
MOST_POINTERS, LEAST_ADDRESS = 1 << 16, 1 << 32


@dataclass
class Kernel:
    """With no `ptx`, its launches are trusted."""

    name: str
    ptx: str | None
    fmad: bool
    index: int | None = None


class Launches:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._kernels: dict[str, Kernel] = {}
        self._compiled: dict[int, CompiledKernel] = {}

    def by_triton(
        self, launcher: object, arguments: Sequence[Any], run: Callable[[], None]
    ) -> None:
        if id(launcher) not in self._compiled:
            # A launcher does not know its kernel, and may be older than the capture.
            everything = (k for k in gc.get_objects() if type(k) is CompiledKernel)
            self._compiled |= {id(kernel._run): kernel for kernel in everything}
        compiled = self._compiled[id(launcher)]
        metadata = compiled.metadata
        if compiled.hash not in self._kernels:
            ptx = compiled.asm.get("ptx")
            self._kernels[compiled.hash] = Kernel(
                compiled.name, ptx, _fuses(metadata._asdict())
            )
        # The stream, the function, two kinds of metadata and two hooks follow the grid.
        (x, y, z), values = arguments[:3], arguments[9:]
        shape = _shape(
            [x * metadata.num_ctas, y, z], metadata.num_warps, metadata.shared
        )
        if metadata.num_ctas > 1:
            shape["cluster"] = [metadata.num_ctas, 1, 1]
        if metadata.launch_cooperative_grid:
            shape["cooperative"] = True
        maps = iter(metadata.tensordesc_meta or ())
        typed = list(_flatten(tuple(compiled.src.signature.values()), values, maps))
        for size in metadata.global_scratch_size, metadata.profile_scratch_size:
            typed.append(("scratch", size * x * y * z * metadata.num_ctas))
        self._record(self._kernels[compiled.hash], shape, typed, run)

    def by_inductor(
        self, static: Any, arguments: Sequence[Any], run: Callable[[], None]
    ) -> None:
        if static.hash not in self._kernels:
            folder = Path(triton_cache_dir(self._ledger.device.index))
            folder /= triton_hash_to_path_key(static.hash)
            self._kernels[static.hash] = _cached(static.name, folder)
        _, x, y, z, warps, shared_bytes, letters, values, _ = arguments
        typed = [
            (INDUCTOR_TYPES[letter], value)
            for letter, value in zip(letters, values, strict=True)
        ]
        self._record(
            self._kernels[static.hash],
            _shape([x, y, z], warps, shared_bytes),
            typed,
            run,
        )

    def _record(
        self,
        kernel: Kernel,
        shape: Json,
        typed: list[tuple[str, Any]],
        run: Callable[[], None],
    ) -> None:
        if min(shape["grid"]) <= 0:
            return run()
        ledger = self._ledger
        typed = [
            (kind, self._pointer(value) if kind[0] == "*" else value)
            for kind, value in typed
        ]
        given = [
            v[0].base if kind == "map" else v
            for kind, v in typed
            if kind == "map" or kind[0] == "*"
        ]
        given = [tensor for tensor in given if tensor is not None]
        reached = ledger.pointed_to(_addresses(given, typed))
        tensors = given + reached
        ledger.prepare(tensors)
        if kernel.ptx is None:
            everything = [whole(tensor.untyped_storage()) for tensor in tensors]
            reads = [ledger.hashed(tensor) for tensor in everything]
            run()
            written = [whole(storage) for storage, _ in ledger.changed(tensors)]
            return ledger.add_trusted(kernel.name, reads, tensors, written)
        launch: Json = {"kernel": self._index(kernel, kernel.ptx)} | shape
        launch["arguments"] = [self._argument(kind, value) for kind, value in typed]
        for tensor in reached:
            ledger.pin(tensor)
            launch.setdefault("reaches", []).append(ledger.view(tensor))
        run()
        ledger.add_step({"launch": launch}, tensors)

    def _index(self, kernel: Kernel, ptx: str) -> int:
        if kernel.index is None:
            kernels, text = self._ledger.manifest["kernels"], ptx.encode()
            kernel.index = len(kernels)
            stored = {"sha256": self._ledger.file.store(text), "bytes": len(text)}
            kernels.append({"name": kernel.name, "fmad": kernel.fmad} | stored)
        return kernel.index

    def _pointer(self, value: Any) -> torch.Tensor | None:
        """The tensor that a pointer argument stands for, or None for null."""
        # `triton.reinterpret` wraps one.
        value = (
            value if isinstance(value, torch.Tensor) else getattr(value, "base", value)
        )
        if isinstance(value, torch.Tensor) and value.device == self._ledger.device:
            return value if value.data_ptr() else None
        address = value.data_ptr() if hasattr(value, "data_ptr") else value
        if not address:
            return None
        for tensor in self._ledger.pointed_to([address]):
            return tensor[address - tensor.data_ptr() :]
        raise CaptureError(
            f"a kernel is given {address:#x}, which is in no tensor on {self._ledger.device}"
        )

    def _argument(self, kind: str, value: Any) -> Json:
        if kind == "scratch":
            return {"scratch": value} if value else NULL
        if kind == "map":
            return {"tensor_map": self._tensor_map(*value)}
        if kind[0] == "*":
            return NULL if value is None else {"pointer": self._ledger.view(value)}
        if kind in ("bf16", "fp32", "f32"):
            # As C rounds, to infinity if need be. Triton then cuts a bf16 from that.
            single = (
                torch.tensor(value, dtype=torch.float32, device="cpu").numpy().tobytes()
            )
            return {"bytes": single[2 if kind == "bf16" else 0 :].hex()}
        return {"bytes": struct.pack("<" + SCALARS[kind], value).hex()}

    def _tensor_map(self, descriptor: Any, facts: Json) -> Json:
        if facts["fp4_padded"]:
            raise CaptureError(
                "a capture cannot hold a tensor descriptor of padded fp4"
            )
        return {
            "tensor": self._ledger.view(descriptor.base),
            "element": TMA_DTYPE_DEVICE_TO_HOST[facts["elem_type"]],
            "sizes": list(descriptor.shape)[::-1],
            "strides": [n * facts["elem_size"] for n in descriptor.strides[:-1]][::-1],
            "box_sizes": facts["block_size"][::-1],
            "swizzle_bytes": [0, 32, 64, 128][facts["swizzle"]],
            "nan_fill": descriptor.padding == "nan",
        }


def _shape(grid: list[int], warps: int, shared_bytes: int) -> Json:
    return {
        "grid": list(map(int, grid)),
        "block": [32 * warps, 1, 1],
        "shared_bytes": shared_bytes,
    }


def _fuses(metadata: Json) -> bool:
    """Whether ptxas was allowed to fuse multiplies into adds."""
    forbids = re.search(
        r"-fmad[= ]false|(-O|--opt-level[= ]) ?0", metadata["ptx_options"] or ""
    )
    return metadata["enable_fp_fusion"] and not (
        forbids or knobs.nvidia.disable_ptxas_opt
    )


def _cached(name: str, folder: Path) -> Kernel:
    """Inductor keeps only a kernel's machine code, but Triton's cache has the rest."""
    for path in folder.glob("*.ptx"):
        metadata = json.loads(path.with_suffix(".json").read_text())
        return Kernel(name, path.read_text(), _fuses(metadata))
    return Kernel(name, None, True)


def _flatten(kinds: Any, value: Any, maps: Iterator[Json]) -> Iterator[tuple[str, Any]]:
    """The type and value of each of the PTX's parameters, as Triton's launcher passes them."""
    if isinstance(kinds, tuple):
        for kind, item in zip(kinds, value, strict=True):
            yield from _flatten(kind, item, maps)
    elif kinds.startswith("tensordesc"):
        if facts := next(maps, None):
            yield "map", (value, facts)
        else:
            yield "*", value.base
            yield from (("i64", n) for n in [*value.shape, *value.strides])
            yield "i1", value.padding == "nan"
        yield from (("i32", length) for length in value.shape)
        yield from (("i64", stride) for stride in value.strides)
    elif kinds != "constexpr":
        yield kinds, value


def _addresses(
    tensors: list[torch.Tensor], typed: list[tuple[str, Any]]
) -> Iterator[int]:
    """The 64-bit integers given to a kernel that could be pointers."""
    numbers = [value for kind, value in typed if kind in ("i64", "u64")]
    for tensor in tensors:
        if (
            tensor.dtype in (torch.int64, torch.uint64)
            and tensor.numel() <= MOST_POINTERS
        ):
            numbers += tensor.flatten().tolist()
    return (number for number in numbers if LEAST_ADDRESS <= number < 2**62)
