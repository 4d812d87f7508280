"""Ctrl-C ends the wait for long work."""

import os
import threading
import time

import numpy as np
import pytest

import ptxmath


def test_a_launch(module, interrupt_when):
    soon = time.monotonic() + 0.1
    with interrupt_when(lambda: time.monotonic() > soon):
        module.launch("spin", 8, 32, [], step_budget=2**63)


def test_eval_leaves_the_rest_undone(interrupt_when):
    # Pages that are never written cost no memory.
    x, out = np.zeros(2**27), np.zeros(2**27)
    with interrupt_when(lambda: out[0] != 0):
        ptxmath.eval("fma.rz.f64", x, x, 1, out=out)
    assert out[-1] == 0


def test_compiling_goes_on_in_the_background(interrupt_when):
    if not os.path.isdir("/proc/self/task"):
        pytest.skip("needs Linux")
    body = "mul.f32 x, x, x; add.f32 x, x, x;" * 30_000
    header = ".version 8.0 .target sm_75 .address_size 64"
    module = ptxmath.Module(f"{header} .entry k() {{ .reg .f32 x; {body} }}")

    before = set(os.listdir("/proc/self/task"))

    def new_threads():
        python = {str(thread.native_id) for thread in threading.enumerate()}
        return set(os.listdir("/proc/self/task")) - before - python

    with interrupt_when(new_threads):
        module.parameters("k")
    assert new_threads()
    assert module.parameters("k") == []
