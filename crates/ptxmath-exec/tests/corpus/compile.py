"""Compiles the corpus to PTX for sm_90, with no GPU: `python compile.py NVCC OUTPUT_FOLDER`."""

import subprocess
import sys
from pathlib import Path

import inductor_kernels
import triton
import triton_kernels
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

# output name: (source, nvcc's flags)
CUDA = {
    "cub": ("cub.cu", []),
    "functions": ("functions.cu", ["-rdc=true"]),
    "groups": ("groups.cu", ["-lineinfo"]),
    "groups_debug": ("groups.cu", ["-G"]),
    "numeric": ("numeric.cu", ["-lineinfo"]),
    "numeric_fast": ("numeric.cu", ["--use_fast_math"]),
    "numeric_debug": ("numeric.cu", ["-G"]),
    "threads": ("threads.cu", []),
    "threads_debug": ("threads.cu", ["-G"]),
}


def compile_triton(kernel, types, constants, path):
    words = types.split()
    signature = {
        name: word.split(":")[0] for name, word in zip(kernel.arg_names, words, strict=False)
    }
    signature |= dict.fromkeys(constants, "constexpr")
    hints = {(at,): [["tt.divisibility", 16]] for at, word in enumerate(words) if ":" in word}
    source = ASTSource(kernel, signature, constants, hints)
    compiled = triton.compile(source, target=GPUTarget("cuda", 90, 32))
    path.write_text(f"// shared bytes: {compiled.metadata.shared}\n{compiled.asm['ptx']}")
    # Triton assembles with a ptxas of its own, older than the driver's.
    path.with_suffix(".cubin").write_bytes(compiled.asm["cubin"])


def main(nvcc, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, (source, flags) in CUDA.items():
        paths = [Path(__file__).with_name(source), "-o", folder / f"{name}.ptx"]
        subprocess.run([nvcc, "-ptx", "-arch=sm_90", "-std=c++17", *flags, *paths], check=True)
    for name, variant in (triton_kernels.VARIANTS | inductor_kernels.VARIANTS).items():
        compile_triton(*variant, folder / f"{name}.ptx")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
