import hashlib
import json
import re
import runpy
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import ptxmath

TINY = Path(__file__).parents[3] / "docs/tiny.ptxcap"
# What the H200 that made it gave for the prompt "Any other prompt".
OTHER_LOGITS = "5504d5b2f882730b7dd4460847c89b708e1418f884dfa16a0b161350428e6d7e"


@pytest.fixture(scope="module")
def capture():
    return ptxmath.Capture(TINY)


def digest(array):
    return hashlib.sha256(array.tobytes()).hexdigest()


def test_a_replay_gives_the_outputs_and_any_other_tensor(capture):
    step = [step.kind for step in capture.steps].index("matmul")
    replay = capture.replay(strict=True, keep=f"{step}:3")
    assert replay and replay.recomputed == len(capture.steps)
    assert str(replay).endswith("Every bit agrees.")
    assert json.loads(replay.json)["capture"] == capture.sha256
    logits = replay.outputs["logits"]
    assert (logits.dtype.name, digest(logits)) == (
        "bfloat16",
        capture.outputs[0].sha256,
    )
    assert replay.kept[f"{step}:3"].tobytes() == logits[:16].tobytes()


def test_other_inputs_differ_unless_they_are_swapped_in(capture):
    inputs = {"prompt": list(b"Any other prompt")}
    replay = capture.replay(inputs=inputs)
    assert not replay and [m.name for m in replay.mismatches] == ["prompt"]
    assert replay.outputs == {}
    replay = capture.replay(inputs=inputs, swap=True)
    assert not replay and replay.verdict == "not-compared"
    assert digest(replay.outputs["logits"]) == OTHER_LOGITS


def test_a_flipped_bit_in_a_file_of_weights_is_named(capture, tmp_path):
    header, data = {}, bytearray()
    with zipfile.ZipFile(TINY) as archive:
        for weight in capture.weights:
            start = len(data)
            data += archive.read(f"blobs/{weight.sha256}")
            places = [start, len(data)]
            header[weight.name] = {
                "dtype": "BF16",
                "shape": weight.shape,
                "data_offsets": places,
            }
    text, file = json.dumps(header).encode(), tmp_path / "model.safetensors"
    file.write_bytes(len(text).to_bytes(8, "little") + text + data)
    assert capture.replay(tmp_path).weights_from_files == len(capture.weights)

    data[header["layers.1.mix.bias"]["data_offsets"][0]] ^= 1
    file.write_bytes(len(text).to_bytes(8, "little") + text + data)
    replay = capture.replay([file])
    assert [(m.kind, m.name) for m in replay.mismatches] == [
        ("weight", "layers.1.mix.bias")
    ]
    assert replay.recomputed == 0


def test_errors_name_their_cause(capture):
    with pytest.raises(FileNotFoundError, match="absent"):
        ptxmath.Capture("absent.ptxcap")
    with pytest.raises(ptxmath.CaptureError, match="not a valid capture"):
        ptxmath.Capture(__file__)
    with pytest.raises(
        ptxmath.CaptureError, match=r"int32 \[16\], and the capture needs int64"
    ):
        capture.replay(inputs={"prompt": np.zeros(16, np.int32)})
    with pytest.raises(ptxmath.KernelFault, match="^step 2: .*out of bounds") as raised:
        capture.replay(inputs={"prompt": [999] * 16}, swap=True)
    assert (raised.value.step, raised.value.kind) == (2, "out-of-bounds")


def test_the_examples_in_the_docs_hold(monkeypatch, tmp_path):
    page = TINY.with_name("replay.md").read_text()
    (tmp_path / "page.py").write_text(
        "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    )
    monkeypatch.chdir(TINY.parents[1])
    assert runpy.run_path(str(tmp_path / "page.py"))["replay"].swapped == ["prompt"]


def test_pytorch_is_not_imported():
    code = "import ptxmath, sys; ptxmath.Capture(sys.argv[1]); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, TINY], check=True)
