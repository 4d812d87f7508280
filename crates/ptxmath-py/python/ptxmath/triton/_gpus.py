"""The GPUs that the driver can stand in for."""

from dataclasses import dataclass, replace

from .. import _native
from .._arch import ArchLike


@dataclass(frozen=True)
class Gpu:
    """A card, by the figures of its data sheet. Clocks are in kHz."""

    number: int
    name: str
    multiprocessors: int
    memory_gib: int
    l2_mib: int
    clock: int
    memory_clock: int
    memory_bus_bits: int

    @property
    def arch(self) -> str:
        return "sm_90a" if self.number == 90 else f"sm_{self.number}"

    @property
    def capability(self) -> tuple[int, int]:
        return divmod(self.number, 10)

    @property
    def limits(self) -> dict[str, int]:
        return _native.device_limits(self.arch)


_GPUS = [
    Gpu(80, "NVIDIA A100-SXM4-80GB", 108, 80, 40, 1_410_000, 1_593_000, 5120),
    Gpu(86, "NVIDIA A10", 72, 24, 6, 1_695_000, 6_251_000, 384),
    Gpu(89, "NVIDIA L40S", 142, 48, 96, 2_520_000, 9_001_000, 384),
    Gpu(90, "NVIDIA H100 80GB HBM3", 132, 80, 50, 1_980_000, 2_619_000, 5120),
]


def find(arch: ArchLike, multiprocessors: int | None = None) -> Gpu:
    number = _native.Arch(arch).number
    gpu = next((gpu for gpu in _GPUS if gpu.number == number), None)
    if gpu is None:
        known = ", ".join(gpu.arch for gpu in _GPUS)
        raise ValueError(f"Triton's kernels run as on {known}, not {arch}")
    if multiprocessors is None:
        return gpu
    if not isinstance(multiprocessors, int) or multiprocessors < 1:
        raise ValueError(f"multiprocessors is 1 or more, not {multiprocessors!r}")
    return replace(gpu, multiprocessors=multiprocessors)
