"""`capture`, and the object through which its block names inputs and outputs."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path

import torch
import triton

from .._arch import devices
from .._native import VERSION, CaptureError
from ._file import CaptureFile
from ._hooks import intercepting
from ._ledger import Ledger
from ._storage import has_own_memory

MOST_NAME_BYTES = 1024

# The hooks belong to the whole process.
_capturing = threading.Lock()


class Recording:
    """A capture in progress."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger: Ledger | None = ledger
        self._names: set[tuple[str, str]] = set()

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def input(self, name: str, tensor: torch.Tensor) -> torch.Tensor:
        """Stores what `tensor` now holds as an input, which a replay can swap. Returns `tensor`."""
        ledger = self._claim("input", name, tensor)
        with ledger.working_unobserved():
            ledger.name("inputs", {name: tensor})
        return tensor

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def output(self, name: str, tensor: torch.Tensor) -> torch.Tensor:
        """Names what `tensor` now holds as an output, and keeps its digest. Returns `tensor`."""
        ledger = self._claim("output", name, tensor)
        with ledger.working_unobserved():
            ledger.add_output(name, tensor)
        return tensor

    def _claim(self, kind: str, name: str, tensor: torch.Tensor) -> Ledger:
        if self._ledger is None:
            raise CaptureError(
                f"the capture has ended; name the {kind} inside its block"
            )
        is_text = isinstance(name, str) and name.isprintable() and name == name.strip()
        if not is_text or not name or ":" in name or "=" in name:
            raise CaptureError(
                f"a name is printable text with no `:` or `=`, not {name!r:.80}"
            )
        if len(name.encode()) > MOST_NAME_BYTES:
            raise CaptureError(f"a name has at most {MOST_NAME_BYTES} bytes")
        if (kind, name) in self._names:
            raise CaptureError(f"two {kind}s are named `{name}`")
        if not has_own_memory(tensor) or tensor.device != self._ledger.device:
            raise CaptureError(
                f"{kind} `{name}` must be a dense tensor on {self._ledger.device}"
            )
        if tensor.is_conj() or tensor.is_neg():
            raise CaptureError(
                f"{kind} `{name}` is a lazy view; call .resolve_conj().resolve_neg()"
            )
        self._names.add((kind, name))
        return self._ledger


@contextmanager
def capture(
    path: str | PathLike[str],
    weights: torch.nn.Module | Mapping[str, torch.Tensor] | None = None,
    inputs: Mapping[str, torch.Tensor] | None = None,
    *,
    embed_weights: bool = False,
) -> Iterator[Recording]:
    """Records all that the block runs on the current GPU, and writes it to `path` at the end.

    `weights` is a model, or tensors by the names that their safetensors files use. Only their
    digests are stored, unless `embed_weights` is set. `inputs` are as for `Recording.input`. Any
    other tensor that the block uses but does not compute is stored as a constant.

    If the block raises, no file is written.
    """
    with ExitStack() as stack:
        if not _capturing.acquire(blocking=False):
            raise CaptureError("another capture is in progress")
        stack.callback(_capturing.release)
        device, arch, environment = _machine()
        file = CaptureFile(Path(path))
        stack.callback(file.discard)
        ledger = Ledger(file, device, embed_weights)
        with ledger.working_unobserved():
            _name_weights(ledger, weights or {})
        recording = Recording(ledger)
        stack.callback(setattr, recording, "_ledger", None)
        for name, tensor in (inputs or {}).items():
            recording.input(name, tensor)

        with intercepting(ledger, arch):
            yield recording

        with ledger.working_unobserved():
            ledger.close()
        if not ledger.time:
            raise CaptureError(
                f"nothing ran on {device}, so there is nothing to capture"
            )
        file.finish({"arch": arch, "environment": environment} | ledger.manifest)


def _machine() -> tuple[torch.device, str, dict[str, str]]:
    """Where Triton runs, that device's architecture, and what a capture says about it."""
    try:
        driver = triton.runtime.driver.active
    except RuntimeError as error:
        raise CaptureError(
            "a capture needs an NVIDIA GPU, and Triton finds none"
        ) from error
    device, target = driver.get_active_torch_device(), driver.get_current_target()
    if target.backend != "cuda":
        raise CaptureError(
            f"a capture needs an NVIDIA GPU, and Triton uses {target.backend}"
        )
    environment = {
        "gpu": "no GPU, but ptxmath's emulation",
        "pytorch": str(torch.__version__),
        "triton": triton.__version__,
        "ptxmath": VERSION,
    }
    if device.type == "cuda":
        if type(driver).__module__.startswith("ptxmath."):
            raise CaptureError("a capture of the emulated GPU needs torch_cuda=False")
        environment["gpu"] = torch.cuda.get_device_name(device)
        environment["cuda"] = str(torch.version.cuda)
        environment["driver"] = "CUDA {}.{}".format(*devices()[0].driver_cuda_version)
    return device, f"sm_{target.arch}", environment


def _name_weights(
    ledger: Ledger, weights: torch.nn.Module | Mapping[str, torch.Tensor]
) -> None:
    buffers = {}
    if isinstance(weights, torch.nn.Module):
        buffers, weights = dict(weights.named_buffers()), weights.state_dict()
    # Buffers that a checkpoint lacks, such as rotary frequencies, are constants.
    buffers = {name: tensor for name, tensor in buffers.items() if name not in weights}
    for kind, tensors in ("weights", weights), ("constants", buffers):
        # `torch.compile` puts the first part into the names of a module that it wraps.
        here = {
            name.replace("_orig_mod.", ""): tensor
            for name, tensor in tensors.items()
            if has_own_memory(tensor) and tensor.device == ledger.device
        }
        if kind == "weights" and tensors and not here:
            raise CaptureError(f"none of the weights is a tensor on {ledger.device}")
        ledger.name(kind, here)
