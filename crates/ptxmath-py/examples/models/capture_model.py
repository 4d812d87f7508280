"""Captures a language model with seeded weights on a GPU: a prompt, and then greedy decoding.

Beside the capture it writes a .json file with the GPU's results for other tokens, which
replay_model.py swaps in. It needs PyTorch and transformers.
"""

import argparse
import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import seeded
import torch
import transformers

import ptxmath.torch

CONFIGS = {
    # HuggingFaceTB/SmolLM2-135M, at full size.
    "smollm2": transformers.LlamaConfig(
        vocab_size=49152,
        hidden_size=576,
        intermediate_size=1536,
        num_hidden_layers=30,
        num_attention_heads=9,
        num_key_value_heads=3,
        max_position_embeddings=8192,
        rms_norm_eps=1e-5,
        rope_parameters={"rope_type": "default", "rope_theta": 100000.0},
        tie_word_embeddings=True,
    ),
    "gpt2": transformers.GPT2Config(
        vocab_size=2001, n_embd=256, n_layer=2, n_head=4, bos_token_id=0, eos_token_id=0
    ),
    "qwen3": transformers.Qwen3Config(
        vocab_size=2048,
        hidden_size=256,
        intermediate_size=768,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        head_dim=128,
    ),
}
COMPILERS: dict[str, Callable[[Any], Any]] = {
    "triton": ptxmath.torch.compile,
    "autotuned": lambda model: ptxmath.torch.compile(model, autotune=True),
    "default": torch.compile,
}


def seeded_model(config: Any, device: str, dtype: torch.dtype) -> Any:
    with torch.device(device):
        model = transformers.AutoModelForCausalLM.from_config(
            config, dtype=dtype, attn_implementation="eager"
        )
    for name, parameter in model.named_parameters():
        bits = torch.from_numpy(seeded.weight(name, parameter.shape).view("int16"))
        parameter.detach().copy_(bits.view(torch.bfloat16))
    return model.eval()


def static_cache(config: Any, length: int, device: str) -> Any:
    heads = config.num_attention_heads
    cache = transformers.StaticCache(config, max_cache_len=length)
    cache.early_initialization(
        1,
        getattr(config, "num_key_value_heads", heads),
        getattr(config, "head_dim", config.hidden_size // heads),
        torch.bfloat16,
        torch.device(device),
    )
    return cache


def digest(tensor: torch.Tensor) -> str:
    return hashlib.sha256(tensor.view(torch.uint8).cpu().numpy()).hexdigest()


@torch.no_grad()  # type: ignore[untyped-decorator]
def main(args: argparse.Namespace) -> None:
    config = CONFIGS[args.model]
    config.num_hidden_layers = args.layers or config.num_hidden_layers
    model = seeded_model(config, args.device, torch.bfloat16)
    cache = static_cache(config, args.prompt + args.decode, args.device)

    def forward(tokens: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        logits = model(tokens, past_key_values=cache, use_cache=True).logits
        return logits, logits[:, -1:].argmax(-1)

    step = COMPILERS[args.compiler](forward)

    def generate(prompt: torch.Tensor, passes: int) -> dict[str, torch.Tensor]:
        cache.reset()
        results = [step(prompt)]
        for _ in range(passes):
            results.append(step(results[-1][1]))
        logits, tokens = zip(*results, strict=True)
        return {"logits": torch.cat(logits, 1), "tokens": torch.cat(tokens, 1)}

    prompt, other = (
        torch.from_numpy(seeded.tokens(seed, args.prompt, config.vocab_size)).to(
            args.device
        )
        for seed in (1, 2)
    )
    generate(prompt, min(args.decode, 2))  # This compiles.
    with ptxmath.torch.capture(args.file, model, {"prompt": prompt}) as run:
        for name, tensor in generate(prompt, args.decode).items():
            run.output(name, tensor)

    # These two runs are not watched, so they also show that capturing changes nothing.
    runs = [
        {"prompt": tokens.tolist()}
        | {
            name: digest(tensor)
            for name, tensor in generate(tokens, args.decode).items()
        }
        for tokens in (prompt, other)
    ]
    args.file.with_suffix(".json").write_text(json.dumps(runs))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=CONFIGS)
    parser.add_argument("file", type=Path, help="the .ptxcap file to write")
    parser.add_argument("--compiler", choices=COMPILERS, default="triton")
    parser.add_argument("--prompt", type=int, default=128, help="tokens in the prompt")
    parser.add_argument("--decode", type=int, default=32, help="passes of one token")
    parser.add_argument("--layers", type=int, help="in place of the model's own number")
    parser.add_argument("--device", default="cuda")
    main(parser.parse_args())
