"""Runs a Triton softmax on a GPU, and saves its PTX, input and output for replay_softmax.py."""

import os
from pathlib import Path

import numpy as np
import torch
import triton
import triton.language as tl


def softmax(
    out: tl.tensor, scores: tl.tensor, columns: tl.tensor, BLOCK: tl.constexpr
) -> None:
    column = tl.arange(0, BLOCK)
    offset = tl.program_id(0) * columns + column
    x = tl.load(scores + offset, mask=column < columns, other=-float("inf"))
    numerator = tl.exp(x - tl.max(x, axis=0))
    tl.store(out + offset, numerator / tl.sum(numerator, axis=0), mask=column < columns)


def main() -> None:
    # Keeps this machine's paths out of the PTX.
    os.environ["TRITON_DISABLE_LINE_INFO"] = "1"
    rows, columns = 8, 250
    scores = 4 * np.random.default_rng(1).standard_normal((rows, columns), np.float32)
    out = torch.empty((rows, columns), device="cuda")
    kernel = triton.jit(softmax)[(rows,)](
        out, torch.tensor(scores).cuda(), columns, 256
    )

    here = Path(__file__).parent
    (here / "softmax.ptx").write_text(kernel.asm["ptx"])
    np.savez(
        here / "softmax.npz",
        scores=scores,
        out=out.cpu().numpy(),
        shared_bytes=kernel.metadata.shared,
        recorded_on=f"{torch.cuda.get_device_name()}, Triton {triton.__version__}",
    )


if __name__ == "__main__":
    main()
