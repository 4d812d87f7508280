"""Builds `cutlass.cu`, and turns what it prints into a case."""

import importlib.util
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

M, N, K = 264, 200, 328
BUFFERS = [f"f16:{M * K}", f"f16:{N * K}", f"f16:{M * N}", f"out:{2 * M * N}"]
BUFFER_BITS = 40
# The architecture, and further flags.
PRODUCTS = {
    "cutlass_ampere": ("compute_80", []),
    "cutlass_hopper": ("compute_90a", ["-DHOPPER", "-DCUTLASS_ENABLE_DIRECT_CUDA_DRIVER_CALL"]),
}


def build(nvcc: str, name: str, folder: Path) -> list[dict]:
    """Writes the PTX, and gives the lines that the program printed."""
    package = importlib.util.find_spec("cutlass_library")
    assert package and package.origin
    include = Path(package.origin).parent / "source/include"
    arch, defines = PRODUCTS[name]
    flags = [f"-gencode=arch={arch},code={arch}", "--expt-relaxed-constexpr", "-DNDEBUG", "-w"]
    flags += ["-std=c++17", "--keep", *defines]
    paths = [
        f"-I{include}",
        f"-L{Path(nvcc).parents[1]}/lib",
        Path(__file__).with_name("cutlass.cu"),
    ]
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run([nvcc, *flags, *paths, "-o", "describe"], cwd=scratch, check=True)
        shutil.copy(Path(scratch, "cutlass.ptx"), folder / f"{name}.ptx")
        printed = subprocess.check_output([Path(scratch, "describe")], text=True)
    return [json.loads(line) for line in printed.splitlines()]


def case(nvcc: str, name: str, folder: Path) -> dict:
    *maps, launch = build(nvcc, name, folder)
    parameters = {"bytes": launch.pop("bytes"), "pointers": [], "maps": []}
    for at in range(0, len(parameters["bytes"]), 8):
        word = int.from_bytes(parameters["bytes"][at : at + 8], "little")
        if word in [(buffer + 1) << BUFFER_BITS for buffer in range(len(BUFFERS))]:
            parameters["bytes"][at : at + 8] = [0] * 8
            parameters["pointers"].append([at, (word >> BUFFER_BITS) - 1])
            if at % 64 == 0:
                parameters["maps"] += [m | {"at": at} for m in maps if m["address"] == word][:1]
    launch |= {"ptx": name, "kernel": "cutlass", "arguments": [parameters]}
    launch["cluster"] = [2, 1, 1] if maps else None
    return {"name": name, "buffers": BUFFERS, "launches": [launch]}
