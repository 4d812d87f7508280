import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import triton
import triton.language as tl

import ptxmath.triton

pytestmark = pytest.mark.usefixtures("hopper")


@pytest.fixture
def kernel(monkeypatch):
    monkeypatch.setattr(ptxmath.triton._choices, "made", [])

    @triton.autotune(
        [triton.Config({"BLOCK": size}) for size in (8, 16, 32, 64)],
        key=["n"],
        reset_to_zero=["out"],
    )
    @triton.heuristics({"TWICE": lambda arguments: 2 * arguments["BLOCK"]})
    @triton.jit
    def tuned(out, n, BLOCK: tl.constexpr, TWICE: tl.constexpr):
        tl.static_assert(BLOCK > 8)
        tl.atomic_add(out, TWICE // 2)

    yield tuned
    ptxmath.triton.load_choices(None)


def block(kernel, n=5):
    kernel[(1,)](out := torch.zeros(1), n)
    return out.item()


def test_the_first_that_compiles_is_chosen_and_announced_once(kernel, caplog):
    assert [block(kernel), block(kernel)] == [16, 16]
    choice = ptxmath.triton.choices()[-1]
    assert (choice.kernel, choice.key) == (
        "test_autotune.py:tuned",
        ("5", "torch.float32"),
    )
    assert (choice.config["BLOCK"], choice.reason) == (16, "first")
    assert [str(choice) in message for message in caplog.messages] == [True]


def test_only_the_launch_that_tunes_resets_a_tensor(kernel):
    out = torch.ones(1)
    kernel[(1,)](out, 5)
    kernel[(1,)](out, 5)
    assert out == 32


def test_pinning(kernel):
    for config, size in [
        (2, 32),
        ({"BLOCK": 64}, 64),
        (triton.Config({"BLOCK": 9}), 9),
    ]:
        ptxmath.triton.pin(kernel, config)
        assert block(kernel) == size
    ptxmath.triton.pin(kernel, None)
    assert block(kernel) == 16
    for wrong in (4, {"BLOCK": 3}, "BLOCK"):
        with pytest.raises(ValueError, match="configuration"):
            ptxmath.triton.pin(kernel, wrong)
    with pytest.raises(TypeError, match="autotune"):
        ptxmath.triton.pin(kernel.fn, 0)


def test_pinning_a_kernel_with_one_configuration(kernel):
    del kernel.configs[1:]
    ptxmath.triton.pin(kernel, triton.Config({"BLOCK": 32}))
    assert block(kernel) == 32 and kernel.configs[0].kwargs == {"BLOCK": 8}


def test_a_choice_that_the_program_put_in_the_cache_is_used(kernel):
    kernel.cache[5, "torch.float32"] = triton.Config({"BLOCK": 9})
    kernel[(1,)](out := torch.ones(1), 5)
    assert out == 10 and ptxmath.triton.choices()[-1].reason == "cached"


def test_compiling_in_the_background_or_not_at_all(kernel):
    with triton.knobs.runtime.scope():
        triton.knobs.runtime.jit_cache_hook = lambda **_: True
        assert block(kernel, 6) == 0
    del kernel.configs[0]
    with ThreadPoolExecutor(1) as pool, triton.AsyncCompileMode(pool):
        assert block(kernel) == 16


def test_overlapping_launches_leave_the_autotuner_as_it_was(kernel):
    started, finished, launches = threading.Event(), threading.Event(), []

    def second_grid(_):
        started.set()
        finished.wait()
        return (1,)

    def first_grid(_):
        launches.append(pool.submit(kernel[second_grid], torch.zeros(1), 5))
        started.wait(0.2)
        return (1,)

    with ThreadPoolExecutor(1) as pool:
        try:
            kernel[first_grid](torch.zeros(1), 5)
        finally:
            finished.set()
        launches[0].result()
    assert kernel.cache == {}


def test_namesakes_that_chose_differently_are_mentioned(kernel, tmp_path):
    twin = triton.autotune(kernel.configs, ["n"])(kernel.fn)
    kernel.cache[7,], twin.cache[7,] = kernel.configs[:2]
    with pytest.warns(UserWarning, match="two kernels called test_autotune.py:tuned"):
        ptxmath.triton.save_choices(tmp_path / "choices.json")
    twin.cache.clear()


def test_every_configuration_gets_a_pass(kernel):
    assert [block(kernel) for _ in ptxmath.triton.each_config()] == [16, 16, 32, 64]
    assert block(kernel) == 16
    assert list(ptxmath.triton.each_config()) == [0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_gpus_choices_are_saved_and_loaded(kernel, tmp_path, encoding):
    file = tmp_path / "choices.json"
    kernel.cache[7, "torch.float32"] = kernel.configs[3]  # As timing leaves it.
    ptxmath.triton.save_choices(file)
    kernel.cache.clear()
    file.write_text(file.read_text(), encoding, newline="\r\n")
    ptxmath.triton.load_choices(file)
    assert [block(kernel, 7), block(kernel, 8)] == [64, 16]
    assert [choice.reason for choice in ptxmath.triton.choices()[-2:]] == [
        "loaded",
        "first",
    ]


def version_1(*choices):
    return json.dumps({"format": "ptxmath-autotune", "version": 1, "choices": choices})


def test_a_loaded_configuration_that_the_kernel_lacks_is_refused(kernel, tmp_path):
    entry = {
        "kernel": "test_autotune.py:tuned",
        "key": ["5", "torch.float32"],
        "config": {},
    }
    (tmp_path / "old.json").write_text(version_1(entry))
    ptxmath.triton.load_choices(tmp_path / "old.json")
    with pytest.raises(ValueError, match="does not have the loaded configuration"):
        block(kernel)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "is not JSON"),
        ("[]", "was not written by"),
        (version_1().replace("1", "2"), "has version 2"),
        (version_1({"kernel": 1}), "a choice has a kernel"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, text, complaint):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(ValueError, match=complaint):
        ptxmath.triton.load_choices(tmp_path / "bad.json")
