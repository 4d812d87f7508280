"""Replays what capture_model.py wrote, and then swaps in other tokens: `replay_model.py FILE`.

It needs no GPU and no PyTorch, only the safetensors package to write the seeded weights.
"""

import hashlib
import json
import sys
import tempfile
from pathlib import Path

import seeded

import ptxmath


def main(file: Path) -> None:
    capture = ptxmath.Capture(file)
    runs = json.loads(file.with_suffix(".json").read_text())
    with tempfile.TemporaryDirectory() as weights:
        seeded.save(capture.weights, Path(weights))
        for run, verdict in zip(runs, ["agrees", "not-compared"], strict=True):
            inputs = {"prompt": run["prompt"]}
            replay = capture.replay(
                weights, inputs, swap=verdict != "agrees", strict=True
            )
            print(replay)
            assert replay.verdict == verdict
            for name in "logits", "tokens":
                found = hashlib.sha256(replay.outputs[name].tobytes()).hexdigest()
                assert found == run[name], f"the {name} are not the GPU's"
            print(f"All {replay.outputs['logits'].size} logits are the GPU's.\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
