"""Record what NVIDIA's compute-sanitizer says of the launches that the tests exported.

    python compute_sanitizer.py EXPORTED OUT [SECONDS]

It needs a GPU, and writes compute_sanitizer.tsv and the tool's logs to OUT. It runs itself
under the tool in batches, and names each kernel `case_NUMBER_` to tell their errors apart.
A case that it does not reach in the time given is left out.
"""

import ctypes
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

BATCH_CASES = 30
# Where the executor puts buffer n: (FIRST_BUFFER + n) << BUFFER_BITS.
FIRST_BUFFER, BUFFER_BITS = 16, 40
MAX_DYNAMIC_SHARED_BYTES = 8  # A CUfunction_attribute.


class Case(NamedTuple):
    name: str
    launch: dict[str, Any]
    lines: list[tuple[int, str]]
    is_urgent: bool


def read_cases(folder: Path) -> list[Case]:
    cases = []
    for launch in json.loads((folder / "launches.json").read_text()):
        cases.append(Case(launch["name"], launch, [], True))
        cases += [Case(launch=launch, **variant) for variant in launch["variants"]]
    return cases


def module_text(case: Case, number: int) -> str:
    lines = case.launch["ptx"].split("\n")
    for at, line in case.lines:
        lines[at] = line
    text = "\n".join(lines)
    text = text.replace(f".entry {case.launch['kernel']}(", f".entry case_{number}_(")
    if case.launch["cluster"] and ".reqnctapercluster" not in text:
        body = text.index("{", text.index(".entry"))
        sizes = ", ".join(map(str, case.launch["cluster"]))
        text = f"{text[:body]} .reqnctapercluster {sizes} {text[body:]}"
    return text


def run_cases(folder: Path, numbers: list[int]) -> None:
    """Launch each on the GPU. A failed launch ends the process, whose context it has spoilt."""
    driver, cases = ctypes.CDLL("libcuda.so.1"), read_cases(folder)
    handle, size, out = ctypes.c_void_p, ctypes.c_size_t, ctypes.byref

    def call(name: str, *arguments: object) -> None:
        if status := getattr(driver, name)(*arguments):
            sys.exit(f"{name} gave {status}")

    context = handle()
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", out(context), 0)
    call("cuCtxSetCurrent", context)
    for number in numbers:
        print(f"@started {number}", flush=True)
        launch, module, kernel = cases[number].launch, handle(), handle()
        call("cuModuleLoadData", out(module), module_text(cases[number], number).encode())
        call("cuModuleGetFunction", out(kernel), module, f"case_{number}_".encode())
        call("cuFuncSetAttribute", kernel, MAX_DYNAMIC_SHARED_BYTES, launch["shared"])
        buffers = [handle() for _ in launch["buffers"]]
        for buffer, file in zip(buffers, launch["buffers"], strict=True):
            data = (folder / file).read_bytes()
            call("cuMemAlloc_v2", out(buffer), size(len(data)))
            call("cuMemcpyHtoD_v2", buffer, data, size(len(data)))
        arguments = []
        for argument in map(bytearray, launch["arguments"]):
            for at in range(0, len(argument) - 7, 8):
                word = int.from_bytes(argument[at : at + 8], "little")
                index, offset = divmod(word, 1 << BUFFER_BITS)
                if 0 <= index - FIRST_BUFFER < len(buffers):
                    address = (buffers[index - FIRST_BUFFER].value or 0) + offset
                    argument[at : at + 8] = address.to_bytes(8, "little")
            arguments.append(ctypes.create_string_buffer(bytes(argument)))
        pointers = (handle * len(arguments))(*map(ctypes.addressof, arguments))
        shape = *launch["grid"], *launch["block"], launch["shared"]
        call("cuLaunchKernel", kernel, *shape, None, pointers, None)
        print(f"@launched {number}", flush=True)
        call("cuCtxSynchronize")
        print(f"@ended {number}", flush=True)
        for buffer in buffers:
            call("cuMemFree_v2", buffer)


def run_batch(folder: Path, tool: str, numbers: list[int], deadline: float) -> str:
    """What the tool printed. After a case that fails, it goes on in a new process."""
    log = ""
    while numbers and (left := min(deadline - time.time(), 60)) > 3:
        command = ["timeout", "-k", "2", str(int(left)), "compute-sanitizer", "--tool", tool]
        command += ["--print-limit", "0", "--show-backtrace", "no", "--racecheck-num-workers", "1"]
        command += [sys.executable, "-S", __file__, "--run", str(folder), *map(str, numbers)]
        done = subprocess.run(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False
        )
        text = done.stdout.decode(errors="replace")
        log += text
        numbers = numbers[text.count("@started") or len(numbers) :]
    return log


def rows(cases: list[Case], tool: str, numbers: list[int], log: str) -> list[str]:
    lines = [line for line in log.splitlines() if line.startswith("=====")]
    errors = {n: sum(f"case_{n}_" in line for line in lines) for n in numbers}
    known = [n for n in numbers if errors[n] or f"@ended {n}\n" in log]
    return [f"{cases[n].name}\t{tool}\t{errors[n]}\n" for n in known]


def record(folder: Path, out: Path, seconds: float) -> None:
    cases, deadline = read_cases(folder), time.time() + seconds
    batches = []
    for is_urgent in True, False:
        for tool in "memcheck", "racecheck", "synccheck", "initcheck":
            numbers = [
                number
                for number, case in enumerate(cases)
                if tool in case.launch["tools"] and case.is_urgent == is_urgent
            ]
            count = -(-len(numbers) // BATCH_CASES)
            batches += [(tool, numbers[first::count]) for first in range(count)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        logs = list(pool.map(lambda it: run_batch(folder, *it, deadline), batches))
    named = [[*batch, log] for batch, log in zip(batches, logs, strict=True)]
    (out / "logs.json").write_text(json.dumps(named))
    gpu = subprocess.getoutput("nvidia-smi --query-gpu=name --format=csv,noheader")
    version = subprocess.getoutput("compute-sanitizer --version").splitlines()[-1]
    table = sorted(row for batch in named for row in rows(cases, *batch))
    (out / "compute_sanitizer.tsv").write_text(
        "# ptxmath-exec recording, version 1\n"
        f"# Printed by NVIDIA's compute-sanitizer, {version}, on an {gpu}\n" + "".join(table)
    )


if __name__ == "__main__":
    if sys.argv[1] == "--run":
        run_cases(Path(sys.argv[2]), [int(word) for word in sys.argv[3:]])
    else:
        record(Path(sys.argv[1]), Path(sys.argv[2]), float((*sys.argv, "3600")[3]))
