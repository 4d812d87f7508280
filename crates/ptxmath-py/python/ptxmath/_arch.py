"""Architecture lists, and the GPUs of this machine."""

from dataclasses import dataclass
from typing import TypeAlias

from . import _native
from ._native import Arch

ArchLike: TypeAlias = Arch | str | int | float | tuple[int, int] | list[int]


def cache_key(arch: ArchLike | None) -> Arch | None:
    """Hashable, and equal only for the same architecture, which 90 and 90.0 are not."""
    return None if arch is None else Arch(arch)


@dataclass(frozen=True)
class Target:
    """An entry of an architecture list, and the code to build for it."""

    arch: Arch
    cubin: bool
    ptx: bool
    lto: bool


@dataclass(frozen=True)
class Device:
    """A GPU. Versions are (major, minor), and memory is in bytes."""

    index: int
    name: str
    uuid: str
    compute_capability: tuple[int, int]
    multiprocessor_count: int
    total_memory: int
    driver_cuda_version: tuple[int, int]
    newest_ptx_version: tuple[int, int] | None


def parse_arch_list(text: str) -> list[Target]:
    """Read an nvcc, CMake or PyTorch architecture list, such as "8.6 9.0a;12.0+PTX"."""
    return [Target(*entry) for entry in _native.parse_arch_list(text)]


def devices() -> list[Device]:
    """The visible GPUs. Having none raises a `DeviceError` that says why."""
    return [Device(**fields) for fields in _native.devices()]
