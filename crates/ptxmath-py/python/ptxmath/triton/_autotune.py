"""Autotuning with no clock.

Triton's autotuner still prunes, computes the key and launches. Only its table of timed choices is
swapped for one that answers every key, so nothing is timed, and nothing reaches its caches.
"""

import logging
import threading
import weakref
from collections.abc import Generator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any
from unittest import mock

import torch  # noqa: F401  # So that the package can say in one place what is missing.
import triton
from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime import Autotuner
from triton.runtime.errors import OutOfResources, PTXASError

from . import _choices
from ._choices import Choice, name_of, settings

_log = logging.getLogger("ptxmath.triton")
_pins: weakref.WeakKeyDictionary[Autotuner, triton.Config] = weakref.WeakKeyDictionary()


@dataclass
class _Round:
    """One pass of `each_config`."""

    number: int = 0
    most_configs: int = 1


_round: _Round | None = None


def choices() -> list[Choice]:
    """The choices made so far, in order. Each is also logged to `ptxmath.triton` when it is made."""
    return list(_choices.made)


def pin(kernel: Any, config: "triton.Config | Mapping[str, Any] | int | None") -> None:
    """Make an autotuned kernel use one configuration, or with None choose again.

    `config` is a `triton.Config`, a position in the kernel's list, or some of the settings, such
    as `{"BLOCK": 64, "num_warps": 4}`, for the first in the list that has them.
    """
    tuner = kernel
    while not isinstance(tuner, Autotuner):
        if not hasattr(tuner, "fn"):
            raise TypeError(f"{kernel!r:.60} is not a kernel with @triton.autotune")
        tuner = tuner.fn
    configs = tuner.configs
    if config is None:
        _pins.pop(tuner, None)
    elif isinstance(config, triton.Config):
        _pins[tuner] = config
    elif isinstance(config, Mapping):
        fits = [c for c in configs if config.items() <= c.all_kwargs().items()]
        if not fits:
            raise ValueError(f"no configuration of {name_of(tuner)} has {dict(config)}")
        _pins[tuner] = fits[0]
    elif isinstance(config, int) and -len(configs) <= config < len(configs):
        _pins[tuner] = configs[config]
    else:
        raise ValueError(
            f"{name_of(tuner)} has configurations 0 to {len(configs) - 1}, not {config!r:.60}"
        )


def each_config() -> Generator[int, None, None]:
    """Repeat a loop's body until each autotuned kernel in it has run with every configuration.

    Pass `n` gives each kernel its `n`th, or its first if that one is missing or does not fit the
    GPU. A pinned kernel keeps its pin.
    """
    global _round
    outer, current = _round, _Round()
    try:
        while current.number < current.most_configs:
            _round = current
            yield current.number
            current.number += 1
    finally:
        _round = outer


class _Answers:
    """Stands in for an autotuner's `cache` during one launch."""

    def __init__(
        self,
        tuner: Autotuner,
        known: dict[Any, Any],
        arguments: tuple[Any, ...],
        options: dict[str, Any],
    ) -> None:
        self._tuner, self._known, self._cached = tuner, known, tuner.cache
        self._arguments, self._options = arguments, options

    def __contains__(self, key: object) -> bool:
        return True

    def __getitem__(self, key: tuple[Any, ...]) -> triton.Config:
        tuner, known = self._tuner, self._known
        is_new = key not in known
        if is_new:
            known[key] = _Options(tuner.prune_configs(self._options), {}, set())
        config, reason = self._choose(key)
        if is_new and key not in self._cached:
            # On a GPU, tuning ends by clearing the tensors of `reset_to_zero`.
            tuner.pre_hook(self._named(config), reset_only=True)
        if (id(config), reason) not in known[key].announced:
            known[key].announced.add((id(config), reason))
            choice = Choice(*_choices.situation(tuner, key), settings(config), reason)
            _choices.made.append(choice)
            level = logging.WARNING if reason == "first" else logging.INFO
            _log.log(level, "ptxmath cannot time kernels, and runs %s", choice)
        return config

    def _choose(self, key: tuple[Any, ...]) -> tuple[triton.Config, str]:
        if (pinned := _pins.get(self._tuner)) is not None:
            return pinned, "pinned"
        options = self._known[key]
        configs = options.configs
        situation = _choices.situation(self._tuner, key) if _choices.loaded else None
        if _round is not None:
            _round.most_configs = max(_round.most_configs, len(configs))
            if _round.number < len(configs) and self._fits(options, _round.number):
                return configs[_round.number], "each"
        elif situation in _choices.loaded:
            wanted = _choices.loaded[situation]
            for config in [*configs, *self._tuner.configs, *self._cached.values()]:
                if settings(config) == wanted:
                    return config, "loaded"
            raise ValueError(
                f"{situation[0]} does not have the loaded configuration {wanted}"
            )
        elif key in self._cached:
            # A GPU times nothing for a key that the program has put there.
            return self._cached[key], "cached"
        # If none fits, launching the first says why.
        first = next((at for at in range(len(configs)) if self._fits(options, at)), 0)
        return configs[first], "first"

    def _named(self, config: triton.Config) -> dict[str, Any]:
        return {**self._tuner.nargs, **self._options, **config.all_kwargs()}

    def _fits(self, options: "_Options", position: int) -> bool:
        """Whether it compiles and loads. Triton's autotuner passes over the same three errors."""
        if position not in options.fits:
            config = options.configs[position]
            if config.pre_hook:
                config.pre_hook(self._named(config))
            trial = {**self._options, **config.all_kwargs(), "warmup": True}
            try:
                kernel = self._tuner.fn.run(*self._arguments, **trial)
                # `AsyncCompileMode` gives a future, and a `jit_cache_hook` can leave nothing.
                kernel = kernel.result() if hasattr(kernel, "result") else kernel
                if kernel is not None:
                    kernel._init_handles()
                options.fits[position] = True
            except (OutOfResources, CompileTimeAssertionFailure, PTXASError):
                options.fits[position] = False
        return options.fits[position]


@dataclass
class _Options:
    """What is known of an autotuner's configurations for one key."""

    configs: list[triton.Config]
    fits: dict[int, bool]
    announced: set[tuple[int, str]]


def without_timing() -> AbstractContextManager[object]:
    run = Autotuner.run
    known: weakref.WeakKeyDictionary[Autotuner, dict[Any, _Options]] = (
        weakref.WeakKeyDictionary()
    )

    # Or one thread would put back what another had swapped in.
    swapping = threading.RLock()

    def run_untimed(tuner: Autotuner, /, *arguments: Any, **options: Any) -> Any:
        with swapping:
            cache, configs = tuner.cache, tuner.configs
            answers = _Answers(tuner, known.setdefault(tuner, {}), arguments, options)
            try:
                tuner.cache = answers
                # Triton does not ask the cache about a kernel with one configuration.
                if len(configs) == 1 and tuner in _pins:
                    tuner.configs = [_pins[tuner]]
                return run(tuner, *arguments, **options)
            finally:
                tuner.cache, tuner.configs = cache, configs

    return mock.patch.object(Autotuner, "run", run_untimed)
