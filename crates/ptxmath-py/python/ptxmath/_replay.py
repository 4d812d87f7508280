"""Replaying a capture, which needs neither a GPU nor PyTorch."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from typing import Any, Literal, TypeAlias

import numpy as np

from . import _native
from ._arguments import Sanitize, resources
from ._arrays import Array, has_dtype, named_dtype
from ._types import convert, native

Path: TypeAlias = str | PathLike[str]


@dataclass(frozen=True)
class NamedTensor:
    """A weight, an input, a constant or an output. An output is taken just `before` that step."""

    name: str
    dtype: str
    shape: tuple[int, ...]
    sha256: str
    buffer: int
    offset: int
    strides: tuple[int, ...]
    before: int | None


@dataclass(frozen=True)
class StepTensor:
    """A tensor that a step is given. `origin` names what its buffer began as."""

    buffer: int
    origin: str | None
    dtype: str
    shape: tuple[int, ...]
    offset: int
    strides: tuple[int, ...]
    written: bool


@dataclass(frozen=True)
class Step:
    """One step: a `launch`, `matmul`, `copy`, `fill`, `read` or `trusted`."""

    kind: str
    name: str
    detail: str
    tensors: tuple[StepTensor, ...]


@dataclass(frozen=True)
class Mismatch:
    """A `weight`, `input`, `step` or `output` that is not as the capture says."""

    kind: str
    name: str
    step: int | None
    tensor: int | None
    buffer: int
    expected: str | None
    found: str
    message: str


@dataclass(frozen=True, eq=False)
class Replay:
    """What a replay found. It prints as the command's report, and is true if every bit agrees.

    `outputs` and `kept` hold what was computed here, as far as the replay came. `json` is what
    the command prints with `--json`.
    """

    verdict: Literal["agrees", "differs", "not-compared"]
    steps: int
    recomputed: int
    trusted: int
    trusted_names: dict[str, int]
    weights_from_files: int
    weights_embedded: int
    unused_weights: list[str]
    input_bytes: int
    constant_bytes: int
    swapped: list[str]
    warnings: list[str]
    hazards: list[dict[str, Any]]
    mismatches: list[Mismatch]
    outputs: dict[str, Array] = field(repr=False)
    kept: dict[str, Array] = field(repr=False)
    json: str = field(repr=False)
    _text: str = field(repr=False)

    def __bool__(self) -> bool:
        return self.verdict == "agrees"

    def __str__(self) -> str:
        return self._text


def _named(tensors: list[dict[str, Any]]) -> list[NamedTensor]:
    return [NamedTensor(**_with_tuples(tensor)) for tensor in tensors]


def _with_tuples(tensor: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(v) if isinstance(v, list) else v for key, v in tensor.items()}


def _step(step: dict[str, Any]) -> Step:
    tensors = tuple(StepTensor(**_with_tuples(tensor)) for tensor in step["tensors"])
    return Step(step["kind"], step["name"], step["detail"], tensors)


class Capture:
    """A `.ptxcap` file, opened and checked. Nothing in it runs until `replay`."""

    def __init__(self, path: Path) -> None:
        self._native = _native.Capture(path)
        listing = json.loads(self._native.listing())
        self.sha256: str = listing["capture"]
        self.arch = _native.Arch(listing["arch"])
        self.environment: dict[str, str] = listing["environment"]
        self.weights = _named(listing["weights"])
        self.inputs = _named(listing["inputs"])
        self.constants = _named(listing["constants"])
        self.outputs = _named(listing["outputs"])

    @cached_property
    def steps(self) -> list[Step]:
        """In the order in which they ran."""
        return [_step(step) for step in json.loads(self._native.steps())]

    def ptx(self, step: int) -> str:
        """The PTX that a step launches."""
        return self._native.ptx(step)

    def replay(
        self,
        weights: Path | Iterable[Path] | None = None,
        inputs: Mapping[str, Any] | None = None,
        *,
        swap: bool = False,
        strict: bool = False,
        keep: str | Iterable[str] = (),
        sanitize: Sanitize = False,
        progress: bool = True,
        max_memory: int | None = None,
    ) -> Replay:
        """Recompute every step, until the first bit that differs.

        `weights` are safetensors files or their folders. They and `inputs` must be the captured
        ones, unless `swap` lets them differ, and then nothing is compared. `strict` refuses trusted
        steps. `keep` names tensors to return beside the outputs, as `"STEP:TENSOR"` or
        `"input:NAME"`. `sanitize` lists the kernels' races in `hazards`. `max_memory` is in
        bytes. The progress bar shows only on a terminal.
        """
        threads, _, _, sanitizing = resources(None, None, sanitize)
        keep = [keep] if isinstance(keep, str) else list(keep)
        if not all(isinstance(name, str) for name in keep):
            raise TypeError(f'keep takes names such as "26:0", not {keep!r:.80}')
        if max_memory is not None and max_memory < 0:
            raise ValueError(f"max_memory is a number of bytes, not {max_memory}")
        names = [output.name for output in self.outputs]
        paths = (
            [weights] if isinstance(weights, (str, PathLike)) else list(weights or ())
        )
        settings = {
            "weights": paths,
            "inputs": {n: self._input(n, value) for n, value in (inputs or {}).items()},
            "keep": names + keep,
            "swap": swap,
            "strict": strict,
            "progress": progress,
            "max_memory": max_memory,
            "threads": threads,
            "sanitize": sanitizing[:2],
        }
        report, text, tensors = self._native.replay(settings)
        arrays = {
            name: np.frombuffer(data, named_dtype(dtype)).reshape(shape)
            for name, (dtype, shape, data) in tensors.items()
        }
        fields = json.loads(report)
        fields |= {
            "mismatches": [Mismatch(**mismatch) for mismatch in fields["mismatches"]],
            "outputs": {name: arrays[name] for name in names if name in arrays},
            "kept": {name: arrays[name] for name in keep if name in arrays},
            "json": report,
            "_text": text,
        }
        return Replay(**{name: fields[name] for name in Replay.__dataclass_fields__})

    def _input(self, name: str, value: Any) -> tuple[str, tuple[int, ...], bytes]:
        """Python's numbers take the captured type. An array keeps its own."""
        dtypes = {known.name: known.dtype for known in self.inputs}
        if name in dtypes and not has_dtype(value):
            value = convert(value, named_dtype(dtypes[name]))
        array = native(value)
        return array.dtype.name, array.shape, array.tobytes()
