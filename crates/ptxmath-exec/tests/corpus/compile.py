"""Compiles the corpus to PTX for sm_90, with no GPU: `python compile.py NVCC OUTPUT_FOLDER`."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cases
import cutlass_products
import inductor_kernels
import llama
import triton_kernels
import triton_products
from triton.compiler import ASTSource

# output name: (source, nvcc's flags)
CUDA = {
    "cub": ("cub.cu", []),
    "functions": ("functions.cu", ["-rdc=true"]),
    "groups": ("groups.cu", ["-lineinfo"]),
    "groups_debug": ("groups.cu", ["-G"]),
    "modern": ("modern.cu", []),
    "modern_debug": ("modern.cu", ["-G"]),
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
    cases.compile_triton(ASTSource(kernel, signature, constants, hints), path)


def compile_cuda(nvcc, folder):
    """Gives the cases of CUTLASS."""
    for name, (source, flags) in CUDA.items():
        paths = [Path(__file__).with_name(source), "-o", folder / f"{name}.ptx"]
        subprocess.run([nvcc, "-ptx", "-arch=sm_90", "-std=c++17", *flags, *paths], check=True)
    return [cutlass_products.case(nvcc, name, folder) for name in cutlass_products.PRODUCTS]


def main(nvcc, folder):
    folder.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor() as pool:
        cutlass = pool.submit(compile_cuda, nvcc, folder)
        for name, variant in (triton_kernels.VARIANTS | inductor_kernels.VARIANTS).items():
            compile_triton(*variant, folder / f"{name}.ptx")
        described = [
            cases.triton_case(f"triton_{name}", launches, folder)
            for name, launches in triton_products.CASES.items()
        ]
    (folder / "cases.json").write_text(
        json.dumps([*described, *cutlass.result(), llama.case(folder)])
    )


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
