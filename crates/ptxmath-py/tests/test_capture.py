"""Captures on a GPU, or without one on ptxmath's own Triton driver, and replays the result."""

import contextlib
import hashlib
import re
import runpy
import threading
from pathlib import Path

import numpy as np
import pytest

import ptxmath

torch = pytest.importorskip("torch", reason="`cargo xtask python --torch` installs it")
triton = pytest.importorskip("triton")
tl = pytest.importorskip("triton.language")
capture = pytest.importorskip("ptxmath.torch").capture

HAS_GPU = torch.cuda.is_available()
DEVICE = "cuda" if HAS_GPU else "cpu"
needs_gpu = pytest.mark.skipif(not HAS_GPU, reason="needs a GPU")


@pytest.fixture(autouse=True, scope="module")
def driver():
    emulated = pytest.importorskip("ptxmath.triton").installed("sm_90a")
    with contextlib.nullcontext() if HAS_GPU else emulated:
        yield


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.ptxcap"


@triton.jit
def scale_kernel(x, y, factor, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, tl.exp(tl.load(x + at, at < count) * factor), at < count)


def scale(x, factor=0.3):
    y = torch.empty_like(x)
    scale_kernel[(triton.cdiv(x.numel(), 128),)](x, y, factor, x.numel(), 128)
    return y


def random(*shape, seed=0, dtype=torch.float32):
    values = np.random.default_rng(seed).standard_normal(shape)
    return torch.from_numpy(values).to(DEVICE, dtype)


def bits(tensor):
    return (
        tensor.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy().tobytes()
    )


def record(path, function, x, **settings):
    with capture(path, inputs={"x": x}, **settings) as run:
        y = run.output("y", function(x))
    return ptxmath.Capture(path), y


def check(path, function, x, other, kinds=None):
    """It replays with no trusted step, and gives the device's result for `other` too."""
    captured, y = record(path, function, x)
    assert kinds is None or [step.kind for step in captured.steps] == kinds
    replay = captured.replay(strict=True)
    assert replay, replay
    assert replay.outputs["y"].tobytes() == bits(y)
    swapped = captured.replay(inputs={"x": other.cpu()}, swap=True)
    assert swapped.verdict == "not-compared"
    assert swapped.outputs["y"].tobytes() == bits(function(other))
    return captured


def test_plain_triton_calls_replay(path):
    x, other = random(300), random(300, seed=1)
    captured = check(path, lambda x: scale(scale(x)), x, other, ["launch"] * 2)
    assert captured.constants == []
    assert "ex2.approx" in captured.ptx(0)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_copies_and_fills_are_steps(path, mode):
    def function(x):
        y = torch.full((8, 6), 2.5, device=DEVICE)
        y[1:5].copy_(x.T)
        y[6].zero_()
        y[7].fill_(x[0, 0])
        both = torch.cat([y, torch.stack([y[2], y[3]]), y.new_ones(1, 6)])
        return scale(both.T.contiguous()).to(torch.float16).float()

    with mode():
        captured = check(path, function, random(6, 4), random(6, 4, seed=1))
    assert {step.kind for step in captured.steps} == {"fill", "copy", "launch"}


def test_what_is_overwritten_unread_is_not_stored(path):
    cache = random(64)
    captured, _ = record(path, lambda x: scale(cache.copy_(x)), random(64, seed=1))
    assert captured.constants == [] and captured.replay(strict=True)


@needs_gpu
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_needs_gpu_conversions_hold_for_every_value(path, dtype):
    narrow = torch.arange(-(2**15), 2**15, device=DEVICE).short().view(dtype)
    check(path, torch.Tensor.float, narrow, narrow.flip(0), ["copy"])
    wide = (
        torch.randint(-(2**31), 2**31, (2, 2**20), device=DEVICE)
        .int()
        .view(torch.float32)
    )
    check(path, lambda x: x.to(dtype), wide[0], wide[1], ["copy"])
    integers = torch.randint(-(2**40), 2**40, (2, 99), device=DEVICE)
    check(path, lambda x: x.int().long(), integers[0], integers[1], ["copy"] * 2)


def test_another_kernel_is_named_and_trusted(path):
    x = random(64)
    captured, y = record(path, lambda x: scale(scale(x).sin()), x)
    replay = captured.replay()
    assert replay.outputs["y"].tobytes() == bits(y)
    assert (replay.recomputed, replay.trusted_names) == (2, {"aten.sin.default": 1})
    with pytest.raises(
        ptxmath.CaptureError, match=r"strict.* 1 \(`aten.sin.default`\)"
    ):
        captured.replay(strict=True)
    with pytest.raises(
        ptxmath.CaptureError, match="step 1 .* depends on what you swapped"
    ):
        captured.replay(inputs={"x": -x.cpu()}, swap=True)


def test_a_trusted_step_apart_from_the_inputs_allows_a_swap(path):
    def function(x):
        return torch.cat([scale(x), torch.arange(4.0, device=DEVICE).cos_()])

    captured, _ = record(path, function, random(64))
    other = random(64, seed=1)
    replay = captured.replay(inputs={"x": other.cpu()}, swap=True)
    assert replay.trusted == 2
    assert replay.outputs["y"].tobytes() == bits(function(other))


def test_operators_of_every_sort_replay(path):
    norm = torch.nn.BatchNorm1d(4).to(DEVICE)

    def function(x):
        x = norm(x)  # It changes its statistics without saying so.
        x[x > 0] *= 2
        torch.add(x, norm.running_mean, out=(y := x.new_empty(0)))
        values, places = y.sort(0)
        return scale(torch.cat([values.flatten(), places.nonzero().flatten().float()]))

    with torch.no_grad():
        captured, y = record(
            path, function, random(8, 4), weights=norm, embed_weights=True
        )
    replay = captured.replay()
    assert replay, replay
    assert replay.outputs["y"].tobytes() == bits(y)
    assert all(name.startswith("aten.") for name in replay.trusted_names)


@pytest.mark.parametrize("is_first_use", [False, True])
def test_work_that_no_hook_sees_is_trusted(path, is_first_use):
    x, y = random(64), random(64)
    with capture(path, inputs={"x": x}) as run:
        if not is_first_use:
            y.zero_()
        thread = threading.Thread(target=lambda: y.copy_(x * 2))
        thread.start()
        thread.join()
        run.output("y", scale(y))
    captured = ptxmath.Capture(path)
    replay = captured.replay()
    assert replay and replay.trusted == 1
    with pytest.raises(ptxmath.CaptureError, match="may depend on what you swapped"):
        captured.replay(inputs={"x": -x.cpu()}, swap=True)


HOST_READS = {
    "item": lambda y: scale(y, y[0].item()),
    "list": lambda y: scale(y, y.tolist()[0]),
    "array": lambda y: scale(y, float(y.cpu().numpy()[0])),
    "dlpack": lambda y: (y.__dlpack__(), scale(y))[1],
    "text": lambda y: scale(y, len(str(y)) / 99),
    "float": lambda y: scale(torch.tensor([[y[0]]], device=DEVICE)),
    "integer": lambda y: torch.tensor(
        [[y.view(torch.int32)[0]]], device=DEVICE
    ).clone(),
    "choice of output": lambda y: y[1:] if y[0] else y[2:],
}


@pytest.mark.parametrize("way", HOST_READS)
def test_a_value_that_passes_through_the_host_forbids_a_swap(path, way):
    x = random(64)
    captured, _ = record(path, lambda x: HOST_READS[way](scale(x)), x)
    assert [step.kind for step in captured.steps[:2]] == ["launch", "read"]
    assert captured.replay(strict=True)
    with pytest.raises(ptxmath.CaptureError, match="at step 1 .* the host read"):
        captured.replay(inputs={"x": -x.cpu()}, swap=True)
    assert "item" not in vars(torch.Tensor)


def test_an_empty_selection_forbids_a_swap(path):
    x = torch.zeros(8, device=DEVICE)
    captured, _ = record(path, lambda x: scale(x, 1.0 + len(x.nonzero())), x)
    assert captured.replay(strict=True)
    with pytest.raises(ptxmath.CaptureError, match="nonzero.* the host read"):
        captured.replay(inputs={"x": x.cpu() + 1}, swap=True)


@torch.library.custom_op("ptxmath_test::clamp_", mutates_args=("x",))
def clamp_(x: torch.Tensor) -> None:
    """It works on another thread, where no hook sees it."""
    thread = threading.Thread(target=x.detach().clamp_max_, args=[5])
    thread.start()
    thread.join()


@pytest.mark.parametrize(
    "value", [1.0, 9.0], ids=["changes nothing", "changes a slice"]
)
def test_an_opaque_operator_is_trusted_with_all_of_its_storage(path, value):
    def function(x):
        y = torch.cat([torch.full((4,), value, device=DEVICE), x])
        clamp_(y[:4])
        return scale(y)

    x = random(4)
    captured, y = record(path, function, x)
    replay = captured.replay()
    assert replay.trusted == 1 and replay.outputs["y"].tobytes() == bits(y)
    with pytest.raises(ptxmath.CaptureError, match="depend.* on what you swapped"):
        captured.replay(inputs={"x": -x.cpu()}, swap=True)


def test_a_parameters_data_is_a_plain_tensor(path):
    weight = torch.nn.Parameter(random(4))
    check(path, lambda x: torch.cat([x, weight.data]), random(4), random(4, seed=1))


def test_a_tensor_can_grow(path):
    def function(x):
        y = scale(x).resize_(8)
        return scale(y.fill_(2))

    assert record(path, function, random(4))[0].replay()


def test_inputs_can_be_named_midway_and_share_a_storage(path):
    both, slot = random(3, 32), torch.zeros(32, device=DEVICE)
    with capture(path, inputs={"a": both[0], "b": both[2]}) as run:
        run.output("both", scale(both))
        for name in "c", "d":
            slot.copy_(torch.tensor([float(ord(name))] * 32))
            run.output(name, scale(run.input(name, slot), 0.01))
    other = random(32, seed=1)
    replay = ptxmath.Capture(path).replay(
        inputs={"b": other.cpu(), "d": other.cpu()}, swap=True
    )
    both[2] = other
    assert replay.outputs["both"].tobytes() == bits(scale(both))
    assert replay.outputs["c"].tobytes() == bits(scale(slot.fill_(ord("c")), 0.01))
    assert replay.outputs["d"].tobytes() == bits(scale(other, 0.01))


def test_weights_are_referenced_tied_and_sharded(path, tmp_path):
    save_file = pytest.importorskip("safetensors.torch").save_file
    shared, own = random(2000), random(8, 16, seed=1).T
    weights = {"embedding": shared, "head": shared, "own": own, "unused": random(4)}
    with capture(path, weights) as run:
        run.output("y", torch.cat([scale(shared), scale(own.contiguous()).flatten()]))
    captured = ptxmath.Capture(path)
    assert [weight.name for weight in captured.weights] == ["embedding", "own"]
    assert captured.weights[1].sha256 == hashlib.sha256(bits(own)).hexdigest()
    assert captured.constants == [] and bits(shared)[:64] not in path.read_bytes()

    save_file({"head": shared}, tmp_path / "1.safetensors")
    save_file({"own": own.contiguous()}, tmp_path / "2.safetensors")
    assert captured.replay(tmp_path, strict=True)
    save_file({"own": -own.contiguous()}, tmp_path / "2.safetensors")
    replay = captured.replay(tmp_path)
    assert ([m.name for m in replay.mismatches], replay.recomputed) == (["own"], 0)


def test_an_autotuners_trials_are_left_out(path):
    configs = [triton.Config({"BLOCK": block}) for block in (64, 128)]
    tuned = triton.autotune(configs, key=["count"])(scale_kernel)

    def function(x):
        y = torch.empty_like(x)
        tuned[lambda meta: (triton.cdiv(200, meta["BLOCK"]),)](x, y, 0.5, 200)
        return y

    check(path, function, random(200), random(200, seed=1), ["launch"])


@triton.jit
def gather_kernel(table, y):
    row = tl.load(table + tl.program_id(0)).to(tl.pointer_type(tl.float32))
    tl.store(
        y + 16 * tl.program_id(0) + tl.arange(0, 16), tl.load(row + tl.arange(0, 16))
    )


@needs_gpu
def test_needs_gpu_stored_pointers_are_followed(path):
    def function(x):
        rows, y = [scale(x), x[16:]], torch.empty(32, device=DEVICE)
        gather_kernel[(2,)](
            torch.tensor([row.data_ptr() for row in rows], device=DEVICE), y
        )
        return y

    check(path, function, random(32), random(32, seed=1), ["launch"] * 2)


@triton.jit
def descriptor_kernel(source, y, factors):
    to = tl.make_tensor_descriptor(y, [64, 32], [32, 1], [16, 32])
    corner = [16 * tl.program_id(0), 0]
    to.store(corner, source.load(corner) * factors[0] + factors[1])


def test_tensor_descriptors_and_tuples_replay(path):
    from triton.tools.tensor_descriptor import TensorDescriptor

    triton.set_allocator(
        lambda size, *_: torch.empty(size, dtype=torch.int8, device=DEVICE)
    )

    def function(x):
        y = torch.empty(64, 32, device=DEVICE)
        descriptor_kernel[(4,)](TensorDescriptor.from_tensor(x, [16, 32]), y, (1.5, 7))
        return y

    check(path, function, random(60, 32), random(60, 32, seed=1), ["launch"])


def test_a_librarys_operator_is_looked_into(path):
    @torch.library.custom_op("ptxmath_test::scale", mutates_args=())
    def custom(x: torch.Tensor) -> torch.Tensor:
        return scale(x)

    check(path, custom, random(64), random(64, seed=1), ["launch"])


@needs_gpu
@pytest.mark.parametrize(
    ("rows", "columns", "depth", "dtype", "has_bias"),
    [
        (128, 576, 576, torch.bfloat16, False),
        (1, 1536, 576, torch.bfloat16, False),
        (64, 256, 256, torch.float16, True),
        (16, 2048, 8192, torch.bfloat16, False),
        (32, 128, 1, torch.float32, False),
    ],
)
def test_needs_gpu_cublas_products_become_steps(
    path, rows, columns, depth, dtype, has_bias
):
    weight = random(columns, depth, seed=2, dtype=dtype)
    bias = random(columns, seed=3, dtype=dtype) if has_bias else None
    x, other = (random(rows, depth, seed=seed, dtype=dtype) for seed in (0, 1))
    check(
        path,
        lambda x: torch.nn.functional.linear(x, weight, bias),
        x,
        other,
        ["matmul"],
    )


@needs_gpu
@pytest.mark.parametrize("is_warm", [True, False])
@pytest.mark.parametrize("is_static", [True, False])
def test_needs_gpu_compiled_code_replays(path, is_warm, is_static):
    torch.compiler.reset()
    options = {"use_static_cuda_launcher": is_static}
    # Inductor fails if it meets one kernel under both settings.
    factor = 3 + is_static

    def function(x):
        table = torch.tensor([float(n) for n in range(500)], device=DEVICE)
        return (x.sin() * factor + table).softmax(-1).cumsum(0) * factor

    compiled = torch.compile(function, options=options)
    x = random(33, 500)
    if is_warm:
        compiled(x)
    captured = check(path, compiled, x, random(33, 500, seed=1))
    assert [constant.shape for constant in captured.constants] == [(2000,)]


@needs_gpu
def test_needs_gpu_a_cuda_graph_is_trusted(path):
    x, graph = random(64), torch.cuda.CUDAGraph()
    scale(x)
    with torch.cuda.graph(graph):
        y = scale(x)
    captured, _ = record(path, lambda x: graph.replay() or scale(y), x)
    replay = captured.replay()
    assert replay and replay.trusted_names == {"a CUDA graph": 1}


@needs_gpu
def test_needs_gpu_a_foreign_kernel_in_an_operator_is_named_if_it_changes_nothing(path):
    cupy = pytest.importorskip("cupy")
    source = "(float *x) { x[threadIdx.x] = min(x[threadIdx.x], 99.f); }"
    limit = cupy.RawKernel(f'extern "C" __global__ void limit{source}', "limit")

    @torch.library.custom_op("ptxmath_test::mixed", mutates_args=())
    def mixed(x: torch.Tensor) -> torch.Tensor:
        y = scale(x)
        limit((1,), (64,), (y.data_ptr(),))
        return y

    assert record(path, mixed, random(64))[0].replay().trusted_names == {"limit": 1}


@needs_gpu
def test_needs_gpu_a_foreign_kernel_is_named(path):
    cupy = pytest.importorskip("cupy")
    source = "(float *x, float *y) { y[threadIdx.x] = 2 * x[threadIdx.x]; }"
    twice = cupy.RawKernel(f'extern "C" __global__ void twice{source}', "twice")

    def function(x):
        y = torch.empty_like(x)
        twice((1,), (64,), (x.data_ptr(), y.data_ptr()))
        return scale(y)

    captured, y = record(path, function, random(64))
    replay = captured.replay()
    assert replay and replay.trusted_names == {"twice": 1}
    assert replay.outputs["y"].tobytes() == bits(y)


def test_a_model_that_is_not_compiled_generates(path):
    transformers = pytest.importorskip("transformers")
    sizes = {
        "n_embd": 32,
        "n_layer": 1,
        "n_head": 2,
        "bos_token_id": 0,
        "eos_token_id": 0,
    }
    config = transformers.GPT2Config(vocab_size=64, **sizes)
    model = transformers.GPT2LMHeadModel(config).to(DEVICE, torch.bfloat16).eval()
    x = torch.tensor([[1, 2, 3]], device=DEVICE)
    captured, y = record(
        path,
        lambda x: model.generate(x, max_new_tokens=2),
        x,
        weights=model,
        embed_weights=True,
    )
    replay = captured.replay()
    assert replay.outputs["y"].tolist() == y.tolist()
    assert replay and all(name.startswith("aten.") for name in replay.trusted_names)


@needs_gpu
def test_needs_gpu_the_example_in_the_docs_holds(tmp_path, monkeypatch):
    transformers = pytest.importorskip("transformers")
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_attention_heads": 2}
    config = transformers.LlamaConfig(
        vocab_size=999, num_hidden_layers=1, tie_word_embeddings=True, **sizes
    )
    model = transformers.LlamaForCausalLM(config).bfloat16()
    model.save_pretrained(tmp_path / "my-model", max_shard_size="100KB")
    page = (Path(__file__).parents[3] / "docs/replay.md").read_text()
    (tmp_path / "page.py").write_text(
        re.findall(r"```python gpu\n(.*?)```", page, re.DOTALL)[0]
    )
    monkeypatch.chdir(tmp_path)
    runpy.run_path("page.py")
    assert ptxmath.Capture("run.ptxcap").replay("my-model", strict=True)


def test_an_interrupted_capture_leaves_the_old_file_and_no_other(path):
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), capture(path):
        scale(random(8))
        raise KeyboardInterrupt
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]
    assert record(path, scale, random(8))[0].replay()


def test_mistakes_are_named(path):
    x = random(8)
    with pytest.raises(ptxmath.CaptureError, match="nothing ran"), capture(path) as run:
        with pytest.raises(ptxmath.CaptureError, match="in progress"), capture(path):
            pass
        with pytest.raises(ptxmath.CaptureError, match="no `:` or `=`"):
            run.input("a=b", x)
        with pytest.raises(ptxmath.CaptureError, match="at most 1024 bytes"):
            run.input("é" * 513, x)
        with pytest.raises(ptxmath.CaptureError, match="must be a dense tensor"):
            run.output("y", [1])
        with pytest.raises(ptxmath.CaptureError, match="two inputs are named `x`"):
            run.input("x", run.input("x", x))
    with pytest.raises(ptxmath.CaptureError, match="has ended"):
        run.output("y", x)
    assert not path.exists()
    with pytest.raises(FileNotFoundError, match="no such folder"), capture(path / "a"):
        pass
