"""Writes `llama_kernels.py` and `llama.json` from a run on a GPU: `python capture_llama.py FOLDER`.

It needs PyTorch and transformers. The model is a small Llama with made-up weights.
"""

import hashlib
import json
import sys
from pathlib import Path

import torch
import torch._inductor.config as inductor
import transformers
from triton.backends.nvidia.driver import CudaLauncher

HEADER = '''# ruff: noqa
# fmt: off
"""What Inductor wrote for the model of `capture_llama.py`, less its decorators."""

import triton
import triton.language as tl
import triton.language.math as tl_math
import triton_helpers
from triton.language.extra import libdevice
'''


def weights(seed: int, count: int) -> torch.Tensor:
    """As `weights` in `tests/exec/described.rs`: bfloat16s of either sign, from 1/32 to 1/8."""
    mixed = (torch.arange(count) + 1000003 * seed) ** 2 % 1000000007
    return (mixed & 0x80FF | 0x3D00).to(torch.int16).view(torch.bfloat16)


def raw(tensor: torch.Tensor) -> bytes:
    return tensor.contiguous().view(torch.uint8).cpu().numpy().tobytes()


def watch_launches() -> list:
    launches, create, call = [], CudaLauncher.__init__, CudaLauncher.__call__

    def remember(self, source, metadata):
        self.compiled = source, metadata
        create(self, source, metadata)

    def note(self, x, y, z, *rest):
        # The stream, the function, two kinds of metadata and two hooks come first.
        launches.append((*self.compiled, [x, y, z], rest[6:]))
        call(self, x, y, z, *rest)

    CudaLauncher.__init__, CudaLauncher.__call__ = remember, note
    return launches


def main(folder: Path) -> None:
    # These leave nothing to cuBLAS, and send each launch through Triton.
    inductor.max_autotune_gemm, inductor.max_autotune_gemm_backends = True, "TRITON"
    inductor.use_static_cuda_launcher = False
    inductor.test_configs.max_mm_configs, inductor.compile_threads = 2, 1
    config = transformers.LlamaConfig(
        vocab_size=512,
        hidden_size=128,
        intermediate_size=352,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        attn_implementation="eager",
        use_cache=False,
    )
    model = transformers.LlamaForCausalLM(config).to("cuda", torch.bfloat16).eval()
    tokens, launches = torch.arange(64, device="cuda")[None] * 37 % 512, watch_launches()
    buffers = {given.data_ptr(): f"hex:{raw(given).hex()}" for given in [tokens, *model.buffers()]}
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.copy_(weights(len(buffers), parameter.numel()).view_as(parameter))
            buffers[parameter.data_ptr()] = f"weights:{parameter.numel()}"
        compiled = torch.compile(lambda tokens: model(tokens).logits, fullgraph=True)
        compiled(tokens)
        launches.clear()
        logits = compiled(tokens)

    # The list of launches keeps each tensor alive, so no two have one address.
    def describe(value):
        if not isinstance(value, torch.Tensor):
            return value
        storage = value.untyped_storage()
        buffers.setdefault(storage.data_ptr(), f"out:{storage.nbytes()}")
        return [list(buffers).index(storage.data_ptr()), value.data_ptr() - storage.data_ptr()]

    kernels, texts, steps = {}, {}, []
    for source, metadata, grid, arguments in launches:
        scope = source.fn.fn.__globals__
        helpers = {name: scope[name] for name in scope if name.startswith("_triton_helper_fn")}
        for name, function in (helpers | {source.name: source.fn}).items():
            texts[name] = f"\n\n@triton.jit\n{function.src.rstrip()}\n"
        kernels[source.name] = {
            "signature": source.signature,
            "constants": [[at, value] for (at,), value in source.constants.items()],
            "hints": [[at, hints] for (at,), hints in source.attrs.items()],
            "options": {
                name: getattr(metadata, name)
                for name in ["num_warps", "num_stages", "enable_fp_fusion", "enable_reflect_ftz"]
            },
        }
        steps.append([source.name, grid, [describe(value) for value in arguments]])
    described = {
        "version": 1,
        "measured_on": f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}",
        "logits": {
            "buffer": describe(logits)[0],
            "sha256": hashlib.sha256(raw(logits)).hexdigest(),
        },
        "buffers": list(buffers.values()),
        "kernels": kernels,
        "launches": steps,
    }
    (folder / "llama_kernels.py").write_text(HEADER + "".join(texts.values()))
    (folder / "llama.json").write_text(json.dumps(described, default=str) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
