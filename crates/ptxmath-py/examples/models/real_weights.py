"""Chats with SmolLM2-135M-Instruct, through a capture of its architecture that had other weights.

    python capture_model.py smollm2 smollm2.ptxcap      # once, on a GPU
    python real_weights.py smollm2.ptxcap "Why is the sky blue?"

It needs the packages huggingface_hub and tokenizers, and downloads 270 MB.
"""

import sys

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import ptxmath

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SYSTEM = "You are a helpful assistant. You give short, clear and correct answers."


def prompt(tokenizer: Tokenizer, question: str, length: int) -> list[int]:
    """A capture takes a fixed number of tokens, so the system's message repeats to fill them."""
    start, filler, end = (
        tokenizer.encode(text).ids
        for text in (
            "<|im_start|>system\n",
            f" {SYSTEM}" * length,
            f"<|im_end|>\n<|im_start|>user\n{question}<|im_end|>\n<|im_start|>assistant\n",
        )
    )
    room = length - len(start) - len(end)
    if room < 0:
        sys.exit(f"The question is {-room} tokens too long for this capture.")
    return [*start, *filler[len(filler) - room :], *end]


def main(file: str, question: str = "Why is the sky blue?") -> None:
    capture = ptxmath.Capture(file)
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokens = prompt(tokenizer, question, capture.inputs[0].shape[1])
    weights = hf_hub_download(MODEL, "model.safetensors")
    replay = capture.replay(weights, {"prompt": [tokens]}, swap=True)
    answer = tokenizer.decode(
        replay.outputs["tokens"][0].tolist(), skip_special_tokens=False
    )
    print(question, answer.partition("<|im_end|>")[0], sep="\n")
    print(
        "\nThis run was not compared with a GPU: the capture had other weights and tokens."
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
