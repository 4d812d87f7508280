"""Runs a Triton kernel's PTX with no GPU, and gets every bit that the GPU did."""

from pathlib import Path

import numpy as np

import ptxmath

here = Path(__file__).parent
recorded = np.load(here / "softmax.npz")
scores = recorded["scores"]
rows, columns = scores.shape

module = ptxmath.Module((here / "softmax.ptx").read_text())
out = np.empty_like(scores)
# Triton appends two scratch pointers to a kernel's own arguments, and states its block size.
args = [out, scores, columns, None, None]
module.launch("softmax", rows, None, args, shared_bytes=int(recorded["shared_bytes"]))

assert out.tobytes() == recorded["out"].tobytes()
print(f"All {out.size} values equal those of {recorded['recorded_on']}.")

on_host = np.exp(scores - scores.max(axis=1, keepdims=True))
on_host /= on_host.sum(axis=1, keepdims=True)
print(f"NumPy's own softmax differs in {np.count_nonzero(on_host != out)} of them.")
