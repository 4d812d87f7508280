import re
import runpy
from pathlib import Path

import pytest

import ptxmath

CRATE = Path(__file__).parent.parent


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "../../docs/python.md",
        "../../docs/matmul.md",
        "../../docs/hopper.md",
    ],
)
def test_examples_in_the_docs_hold(page, needs_toolkit, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (CRATE / page).read_text(), re.DOTALL)
    assert blocks
    (tmp_path / "page.py").write_text("\n".join(blocks))
    runpy.run_path(str(tmp_path / "page.py"))


def test_the_triton_kernel_gives_the_gpus_output(capsys):
    runpy.run_path(str(CRATE / "examples/replay_softmax.py"))
    assert "All 2000 values equal" in capsys.readouterr().out


def test_products_give_the_outputs_of_triton_and_cublas(capsys):
    runpy.run_path(str(CRATE / "examples/replay_products.py"), run_name="__main__")
    assert "All 42 products equal" in capsys.readouterr().out


def test_the_example_for_a_gpu_holds(tmp_path):
    torch = pytest.importorskip(
        "torch", reason="`cargo xtask python --torch` installs it"
    )
    if not torch.cuda.is_available() or torch.cuda.get_device_capability() != (9, 0):
        pytest.skip("needs a Hopper GPU")
    page = (CRATE / "../../docs/matmul.md").read_text()
    (block,) = re.findall(r"```python gpu\n(.*?)```", page, re.DOTALL)
    (tmp_path / "page.py").write_text(block)
    runpy.run_path(str(tmp_path / "page.py"))


def test_every_public_name_is_documented():
    assert [
        name for name in ptxmath.__all__ if not getattr(ptxmath, name).__doc__
    ] == []
