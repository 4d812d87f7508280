"""Which configuration an autotuned kernel used, and the file that carries that between machines."""

import gc
import json
import os
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from triton.runtime import Autotuner

_FORMAT, _VERSION = "ptxmath-autotune", 1
_MAX_FILE_BYTES = 64 << 20

# A kernel's name and the text of its key.
Situation = tuple[str, tuple[str, ...]]


@dataclass(frozen=True)
class Choice:
    """The configuration that an autotuned kernel ran with, for one key.

    `kernel` is its file's name and its own, and `key` the text of the values and dtypes by which
    it is tuned. `reason` is "first", "pinned", "each", "loaded" or "cached".
    """

    kernel: str
    key: tuple[str, ...]
    config: dict[str, Any]
    reason: str

    def __str__(self) -> str:
        config = ", ".join(f"{name}={value}" for name, value in self.config.items())
        return f"{self.kernel} for ({', '.join(self.key)}): {config} ({self.reason})"


made: list[Choice] = []
loaded: dict[Situation, dict[str, Any]] = {}


def name_of(tuner: Autotuner) -> str:
    function = tuner.base_fn
    return f"{Path(function.__code__.co_filename).name}:{function.__name__}"


def situation(tuner: Autotuner, key: tuple[Any, ...]) -> Situation:
    return name_of(tuner), tuple(map(str, key))


def settings(config: Any) -> dict[str, Any]:
    """A `triton.Config` as it reads back from JSON."""
    return dict(json.loads(json.dumps(config.all_kwargs(), default=str)))


def save_choices(path: str | os.PathLike[str]) -> None:
    """Write the configurations that this process's autotuners have chosen, for `load_choices`.

    Call it on a GPU after the kernels have run. It needs no `install`.
    """
    chosen: dict[Situation, dict[str, Any]] = {}
    namesakes = set()
    for tuner in gc.get_objects():
        if issubclass(type(tuner), Autotuner):
            for key, config in tuner.cache.items():
                timed = settings(config)
                if chosen.setdefault(situation(tuner, key), timed) != timed:
                    namesakes.add(name_of(tuner))
    chosen |= {(choice.kernel, choice.key): choice.config for choice in made}
    entries = [
        {"kernel": kernel, "key": key, "config": config}
        for (kernel, key), config in sorted(chosen.items())
    ]
    document = {"format": _FORMAT, "version": _VERSION, "choices": entries}
    unfinished = Path(f"{os.fspath(path)}.{os.getpid()}.partial")
    try:
        unfinished.write_text(json.dumps(document, indent=1) + "\n", encoding="utf-8")
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
    for name in sorted(namesakes):
        warnings.warn(
            f"two kernels called {name} chose differently for a key, and {path} has one choice",
            stacklevel=2,
        )


def load_choices(path: str | os.PathLike[str] | None) -> None:
    """Use the configurations of a file from `save_choices`, or with None of no file."""
    entries = {} if path is None else _read(Path(path))
    loaded.clear()
    loaded.update(entries)


def _read(path: Path) -> dict[Situation, dict[str, Any]]:
    with path.open("rb") as file:
        contents = file.read(_MAX_FILE_BYTES + 1)
    if len(contents) > _MAX_FILE_BYTES:
        raise ValueError(f"{path} has more than {_MAX_FILE_BYTES >> 20} MiB")
    try:
        document = json.loads(contents)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not JSON: {error}") from None
    if not isinstance(document, dict) or document.get("format") != _FORMAT:
        raise ValueError(f"{path} was not written by ptxmath.triton.save_choices")
    if (version := document.get("version")) != _VERSION:
        raise ValueError(
            f"{path} has version {version!r}; this ptxmath reads {_VERSION}"
        )
    entries = {}
    choices = document.get("choices")
    for entry in choices if isinstance(choices, list) else [choices]:
        match entry:
            case {"kernel": str(kernel), "key": list(key), "config": dict(config)}:
                entries[kernel, tuple(map(str, key))] = config
            case _:
                raise ValueError(
                    f"{path}: a choice has a kernel, a key and a config, not {entry!r:.80}"
                )
    return entries
