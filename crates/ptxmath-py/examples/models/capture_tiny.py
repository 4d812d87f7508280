"""Writes docs/tiny.ptxcap on a GPU, and prints the GPU's results for another prompt.

The model is a transformer over bytes, with seeded weights that the capture embeds. It uses no
function of NVIDIA's math library, whose code we may not distribute. To be sure of that, Triton is
given this file in the library's place, so a kernel that needed it would not compile.
"""

import hashlib
import os
import sys
import tempfile

import seeded
import torch
from torch import nn

import ptxmath.torch

WIDTH, HEADS, LAYERS = 64, 2, 2
PROMPT, OTHER_PROMPT, NEW_TOKENS = b"The exact bits: ", b"Any other prompt", 3
LENGTH = len(PROMPT) + NEW_TOKENS


def norm(x: torch.Tensor) -> torch.Tensor:
    return x / x.abs().mean(-1, keepdim=True)


class Layer(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.attend, self.mix = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(
        self, x: torch.Tensor, at: torch.Tensor, cache: torch.Tensor
    ) -> torch.Tensor:
        parts = self.attend(norm(x)).unflatten(1, (3, HEADS, -1)).permute(1, 2, 0, 3)
        cache[:, :, at] = parts[1:]
        is_later = torch.arange(LENGTH, device=x.device) > at[:, None]
        scores = (parts[0] @ cache[0].mT).masked_fill(is_later, -torch.inf)
        x = x + self.mix((scores.softmax(-1) @ cache[1]).transpose(0, 1).flatten(1))
        return x + self.down(self.up(norm(x)).relu())


class Tiny(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.embedding, self.position = (
            nn.Embedding(256, WIDTH),
            nn.Embedding(LENGTH, WIDTH),
        )
        self.layers = nn.ModuleList(Layer() for _ in range(LAYERS))
        self.head = nn.Linear(WIDTH, 256)

    def forward(
        self, tokens: torch.Tensor, at: torch.Tensor, caches: list[torch.Tensor]
    ) -> tuple[torch.Tensor, torch.Tensor]:
        x = self.embedding(tokens) + self.position(at)
        for layer, cache in zip(self.layers, caches, strict=True):
            x = layer(x, at, cache)
        return norm(x), at[-1:] + 1


@torch.no_grad()  # type: ignore[untyped-decorator]
def main(path: str, device: str = "cuda") -> None:
    model = Tiny().to(device, torch.bfloat16)
    for name, parameter in model.named_parameters():
        bits = torch.from_numpy(seeded.weight(name, parameter.shape).view("int16"))
        parameter.copy_(bits.view(torch.bfloat16))
    # Otherwise `exp` would be the library's, and an assertion would have Triton look for it.
    options = {"use_fast_math": True, "assert_indirect_indexing": False}
    body = ptxmath.torch.compile(model, options=options)
    choose = ptxmath.torch.compile(lambda logits: logits[-1:].argmax(-1))
    positions = torch.arange(len(PROMPT), device=device)

    def generate(prompt: torch.Tensor) -> dict[str, torch.Tensor]:
        shape = 2, HEADS, LENGTH, WIDTH // HEADS
        caches = [model.head.weight.new_zeros(shape) for _ in range(LAYERS)]
        tokens, logits, at = [prompt], [], positions
        for _ in range(1 + NEW_TOKENS):
            hidden, at = body(tokens[-1], at, caches)
            logits.append(model.head(hidden))  # This product is cuBLAS's.
            tokens.append(choose(logits[-1]))
        return {"logits": torch.cat(logits), "tokens": torch.cat(tokens[1:])}

    prompt, other = (
        torch.tensor(list(text), device=device) for text in (PROMPT, OTHER_PROMPT)
    )
    for name, tensor in generate(other).items():
        print(name, hashlib.sha256(tensor.view(torch.uint8).cpu().numpy()).hexdigest())
    with ptxmath.torch.capture(
        path, model, {"prompt": prompt}, embed_weights=True
    ) as run:
        for name, tensor in generate(prompt).items():
            run.output(name, tensor)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = os.environ["TRITON_CACHE_DIR"] = folder
        os.environ["TRITON_LIBDEVICE_PATH"] = __file__
        os.environ["TRITON_DISABLE_LINE_INFO"] = "1"
        main(*sys.argv[1:])
