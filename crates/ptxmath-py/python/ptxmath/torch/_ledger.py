"""The buffers and steps of a capture in progress.

A storage becomes a buffer when a step first needs it. From then on its fingerprint is compared
before and after each step that is given it, so that no write goes unrecorded, whoever made it.
"""

import gc
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import torch
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils.weak import WeakIdKeyDictionary

from ._file import CaptureFile, Json, digest
from ._foreign import ForeignKernels
from ._storage import (
    Fingerprint,
    Fingerprints,
    Storage,
    dtype_name,
    generated_scopes,
    over,
    raw,
    storages,
    tensors_among,
    whole,
)

PARTS = "kernels", "buffers", "weights", "inputs", "constants", "steps", "outputs"
UNSEEN = "work outside PyTorch's operators and Triton"


@dataclass
class State:
    """What is known of one storage. Until it has a buffer, `named` lists what lies in it."""

    size: int
    fingerprint: Fingerprint | None
    buffer: int | None = None
    is_blank: bool = False
    named: list[tuple[str, str, torch.Tensor]] = field(default_factory=list)
    digests: dict[str, str] = field(default_factory=dict)


class Ledger:
    def __init__(self, file: CaptureFile, device: torch.device, embeds: bool) -> None:
        self.file, self.device, self._embeds = file, device, embeds
        self.manifest: dict[str, list[Json]] = {part: [] for part in PARTS}
        self._fingerprints = Fingerprints(device)
        self._suspect = UNSEEN
        self._states = WeakIdKeyDictionary()
        self.foreign = ForeignKernels()
        self.note_existing(tensors_among(gc.get_objects(), device))

    @contextmanager
    def working(self) -> Iterator[None]:
        """Around a hook. Foreign kernels that ran since the last one become a trusted step."""
        self.foreign.hooks += 1
        try:
            if name := self.foreign.take():
                everything = [
                    whole(s) for s in list(self._states.keys()) if self.knows(s)
                ]
                written = [whole(storage) for storage, _ in self.changed(everything)]
                self._begin_all(written)
                self.add_trusted(name, None, [], written)
            yield
        finally:
            self.foreign.hooks -= 1

    @contextmanager
    def working_unobserved(self) -> Iterator[None]:
        """Around a hook whose own operators would otherwise be captured."""
        with _disable_current_modes(), torch.no_grad(), self.working():
            yield

    @property
    def time(self) -> int:
        """The number that the next step will have."""
        return len(self.manifest["steps"])

    def note_existing(self, tensors: Iterable[torch.Tensor]) -> None:
        """No step made these, so they will be weights, inputs or constants."""
        new = [storage for storage in storages(tensors) if not self.knows(storage)]
        for storage, fingerprint in zip(new, self._fingerprints.of(new), strict=True):
            self._states[storage] = State(storage.nbytes(), fingerprint)

    def note_blank(self, storage: Storage) -> None:
        """Memory that was just allocated. It is cleared, since a replay's starts as zeros."""
        whole(storage).zero_()
        self.note_result(storage)

    def note_result(self, storage: Storage) -> None:
        """Memory that was just allocated, and that the coming step fills."""
        size = storage.nbytes()
        self._states[storage] = State(
            size, self._fingerprints.of_zeros(storage), is_blank=True
        )

    def forget(self, storage: Storage) -> bool:
        """Drops a storage that is about to be overwritten, unless a step or a name needs it."""
        state = self._states.get(storage)
        if state is not None and (state.buffer is not None or state.named):
            return False
        self._states.pop(storage, None)
        return True

    def knows(self, storage: Storage) -> bool:
        state = self._states.get(storage)
        return state is not None and state.size == storage.nbytes()

    def name(self, kind: str, tensors: Mapping[str, torch.Tensor]) -> None:
        """Says that these are `weights`, `inputs` or `constants`."""
        self.note_existing(tensors.values())
        for name, tensor in tensors.items():
            state = self._states[tensor.untyped_storage()]
            if state.buffer is None and not state.is_blank:
                state.named.append((kind, name, tensor.detach()))
            else:
                self.prepare([tensor])
                self.copy_in(kind, name, tensor)

    def copy_in(self, kind: str, name: str, tensor: torch.Tensor) -> None:
        """Stores what `tensor` now holds, with a step that copies it there."""
        source = tensor.detach().clone(memory_format=torch.contiguous_format)
        self.name(kind, {name: source})
        self.prepare([source])
        part = {"from": self.view(source), "to": self.view(tensor)}
        self.add_step({"copy": {"parts": [part]}}, [source, tensor])

    def prepare(
        self,
        tensors: Sequence[torch.Tensor],
        cause: tuple[list[Json], list[torch.Tensor]] | None = None,
    ) -> None:
        """Gives each tensor a buffer. A change that no step explains becomes a trusted step.

        `cause` is all that such a step can have read, hashed and as tensors, where that is known.
        """
        if not all(map(self.knows, storages(tensors))):
            # What was compiled during the capture has brought its own constants.
            values = (value for scope in generated_scopes() for value in scope.values())
            self.note_existing(tensors_among(values, self.device))
        for storage in storages(tensors):
            if not self.knows(storage):
                self._states[storage] = State(storage.nbytes(), None, is_blank=True)
        self._begin_all(tensors)
        if changed := [whole(s) for s, _ in self.changed(tensors) if s.nbytes()]:
            hashed, read = cause or (None, [])
            self.add_trusted(self._suspect, hashed, read, changed)

    @contextmanager
    def suspecting(self, name: str) -> Iterator[None]:
        """Meanwhile, unexplained changes are put down to this."""
        outer, self._suspect = self._suspect, name
        try:
            yield
        finally:
            self._suspect = outer

    def admit(self, tensors: Iterable[torch.Tensor]) -> None:
        """Gives a buffer to each of a step's results that is new."""
        for storage in storages(tensors):
            if not self.knows(storage):
                self.note_result(storage)
                self._begin(storage, self._states[storage])

    def view(self, tensor: torch.Tensor) -> Json:
        offset = tensor.storage_offset() * tensor.element_size()
        return {
            "buffer": self._states[tensor.untyped_storage()].buffer,
            "offset": offset if tensor.numel() else 0,
            "dtype": dtype_name(tensor),
            "shape": list(tensor.shape),
            "strides": list(tensor.stride()),
        }

    def hashed(self, tensor: torch.Tensor) -> Json:
        view, known = self.view(tensor), self._states[tensor.untyped_storage()].digests
        if str(view) not in known:
            known[str(view)] = digest(raw(tensor))
        return {"tensor": view, "sha256": known[str(view)]}

    def changed(
        self, tensors: Iterable[torch.Tensor]
    ) -> list[tuple[Storage, Fingerprint]]:
        every = storages(tensors)
        pairs = zip(every, self._fingerprints.of(every), strict=True)
        return [pair for pair in pairs if self._states[pair[0]].fingerprint != pair[1]]

    def add_step(self, operation: Json, tensors: Sequence[torch.Tensor]) -> None:
        """`tensors` are all that the operation names, as it left them."""
        wrote = []
        for storage, fingerprint in self.changed(tensors):
            state = self._states[storage]
            state.fingerprint, state.digests = fingerprint, {}
            wrote.append(
                {"buffer": state.buffer, "sha256": digest(raw(whole(storage)))}
            )
        self._extend_lives(tensors)
        self.manifest["steps"].append({"op": operation, "wrote": wrote})

    def add_trusted(
        self,
        name: str,
        reads: list[Json] | None,
        tensors: Sequence[torch.Tensor],
        results: Sequence[torch.Tensor],
    ) -> None:
        stored = [self._stored(result) for result in results]
        operation = {"name": name, "reads": reads, "results": stored}
        self.add_step({"trusted": operation}, [*tensors, *results])

    def add_read(self, name: str, tensors: Sequence[torch.Tensor]) -> None:
        """The host has learnt something from these values."""
        self.prepare(tensors)
        reads = [self.hashed(tensor) for tensor in tensors]
        self.add_step({"read": {"name": name, "reads": reads}}, tensors)

    def add_output(self, name: str, tensor: torch.Tensor) -> None:
        self.prepare([tensor])
        self._extend_lives([tensor])
        output = {"name": name, "before": self.time} | self.hashed(tensor)
        self.manifest["outputs"].append(output)

    def pointed_to(self, addresses: Iterable[int]) -> list[torch.Tensor]:
        """The storages in which these addresses lie."""
        wanted = np.unique(np.fromiter(addresses, np.int64))
        found = []
        for storage in list(self._states.keys()) if len(wanted) else ():
            start = storage.data_ptr()
            low, high = wanted.searchsorted([start, start + storage.nbytes()])
            if low < high:
                found.append(whole(storage))
        return found

    def pin(self, tensor: torch.Tensor) -> None:
        """Has a replay put its buffer at the same address as here."""
        storage = tensor.untyped_storage()
        self.manifest["buffers"][self._states[storage].buffer]["address"] = (
            storage.data_ptr()
        )

    def close(self) -> None:
        """Records the inputs that nothing used, and any last unseen write."""

        def matters(state: State) -> bool:
            has_input = any(kind == "inputs" for kind, _, _ in state.named)
            return has_input or state.buffer is not None

        states = list(self._states.items())
        self.prepare([whole(storage) for storage, state in states if matters(state)])

    def _extend_lives(self, tensors: Iterable[torch.Tensor]) -> None:
        for storage in storages(tensors):
            self.manifest["buffers"][self._states[storage].buffer]["life"][1] = (
                self.time
            )

    def _stored(self, tensor: torch.Tensor) -> Json:
        return {"tensor": self.view(tensor), "sha256": self.file.store(raw(tensor))}

    def _begin_all(self, tensors: Iterable[torch.Tensor]) -> None:
        for storage in storages(tensors):
            if self._states[storage].buffer is None:
                self._begin(storage, self._states[storage])

    def _begin(self, storage: Storage, state: State) -> None:
        """Makes a buffer that starts with what the storage holds, unless that is blank."""
        state.buffer = len(self.manifest["buffers"])
        self.manifest["buffers"].append({"bytes": state.size, "life": [self.time] * 2})
        if state.is_blank:
            return
        named, state.named = state.named, []
        tied: dict[str, Json] = {}
        for kind, name, tensor in named:
            view = self.view(tensor)
            if kind != "weights":
                self.manifest[kind].append({"name": name} | self._stored(tensor))
            elif str(view) in tied:
                tied[str(view)]["names"].append(name)
            else:
                entry = self._stored(tensor) if self._embeds else self.hashed(tensor)
                tied[str(view)] = {"names": [name], "embedded": self._embeds} | entry
        self.manifest["weights"].extend(tied.values())

        rest = whole(storage).clone()
        for _, _, tensor in named:
            over(rest.untyped_storage(), tensor).zero_()
        if rest.any():
            constant = {
                "name": f"constant {len(self.manifest['constants'])}",
                "tensor": self.view(whole(storage)),
                "sha256": self.file.store(raw(rest)),
            }
            self.manifest["constants"].append(constant)
