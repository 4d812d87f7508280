"""Times `ptxmath replay` beside PyTorch's f32 forward pass of the same model, on the same threads.

    python capture_model.py smollm2 30.ptxcap --decode 0      # on a GPU; also with --layers
    python capture_model.py smollm2 decoding.ptxcap
    python benchmark.py 30.ptxcap decoding.ptxcap --threads 1 16

The replay is the whole command, which also reads and hashes the weights. PyTorch's pass is that of
a loaded, warm model. Each time is the least of several. It needs Linux, for the peak memory.
A capture that decodes must follow that of its prompt alone, and its row is for one decoded token.
"""

import argparse
import json
import multiprocessing
import os
import subprocess
import tempfile
import time
import timeit
import zipfile
from concurrent.futures import ProcessPoolExecutor
from itertools import accumulate
from pathlib import Path

import seeded

import ptxmath


def replay(command: list[str], runs: int) -> tuple[float, int]:
    """Seconds, and the peak of resident bytes."""
    times, peak = [], 0
    for _ in range(runs):
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        times.append(time.perf_counter() - start)
        assert status == 0, "the replay does not agree"
        peak = max(peak, usage.ru_maxrss << 10)
    return min(times), peak


def forward(layers: int, tokens: int, threads: int, decodes: bool) -> float:
    import capture_model
    import torch

    torch.set_num_threads(threads)
    config = capture_model.CONFIGS["smollm2"]
    config.num_hidden_layers = layers
    model = capture_model.seeded_model(config, "cpu", torch.float32)
    model.set_attn_implementation("sdpa")
    prompt = torch.from_numpy(seeded.tokens(1, tokens, config.vocab_size))
    with torch.inference_mode():
        cache = model(prompt).past_key_values if decodes else None
        given = prompt[:, -1:] if decodes else prompt
        return min(
            timeit.repeat(
                lambda: model(given, past_key_values=cache), number=1, repeat=4
            )
        )


def needed_bytes(file: Path) -> tuple[int, int]:
    """The weights, and the most of the other buffers that are alive at once."""
    manifest = json.loads(zipfile.ZipFile(file).read("capture.json"))
    of_weights = {weight["tensor"]["buffer"] for weight in manifest["weights"]}
    weights, changes = 0, [0] * (len(manifest["steps"]) + 2)
    for index, buffer in enumerate(manifest["buffers"]):
        if index in of_weights:
            weights += buffer["bytes"]
        else:
            changes[buffer["life"][0]] += buffer["bytes"]
            changes[buffer["life"][1] + 1] -= buffer["bytes"]
    return weights, max(accumulate(changes))


def main(args: argparse.Namespace) -> None:
    # A child's peak counts its parent's, so whatever is large happens in another process.
    helper = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    prompt_seconds: dict[tuple[int, int], float] = {}
    print(
        "layers decoded threads  replay s  PyTorch s  ratio  peak MB  weights MB  activations MB"
    )
    for file in args.files:
        capture = ptxmath.Capture(file)
        layers = sum("q_proj" in weight.name for weight in capture.weights)
        decoded = capture.outputs[1].shape[1] - 1
        weights, activations = needed_bytes(file)
        with tempfile.TemporaryDirectory() as folder:
            helper.submit(seeded.save, capture.weights, Path(folder)).result()
            for threads in args.threads:
                options = ["--weights", folder, "--threads", str(threads)]
                ours, peak = replay(
                    [args.command, "replay", str(file), *options], args.runs
                )
                tokens = capture.inputs[0].shape[1]
                if decoded:
                    ours = (ours - prompt_seconds[layers, threads]) / decoded
                else:
                    prompt_seconds[layers, threads] = ours
                timing = helper.submit(forward, layers, tokens, threads, decoded > 0)
                theirs = timing.result()
                print(
                    f"{layers:6} {decoded:7} {threads:7}",
                    f"{ours:9.3f} {theirs:10.3f} {ours / theirs:6.1f}",
                    f"{peak / 1e6:8.0f} {weights / 1e6:11.0f} {activations / 1e6:15.0f}",
                    flush=True,
                )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", help="captures of smollm2")
    parser.add_argument("--threads", type=int, nargs="+", default=[1])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--command", default="ptxmath", help="a release build")
    main(parser.parse_args())
