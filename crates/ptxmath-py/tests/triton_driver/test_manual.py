import re
import runpy
from pathlib import Path

import pytest

import ptxmath.triton

ROOT = Path(__file__).parents[4]


@pytest.mark.parametrize("page", ["docs/triton.md"])
def test_the_examples_hold(page, tmp_path, monkeypatch):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert blocks
    (tmp_path / "page.py").write_text("\n".join(blocks))
    monkeypatch.chdir(tmp_path)
    try:
        runpy.run_path("page.py")
    finally:
        ptxmath.triton.load_choices(None)
        ptxmath.triton.uninstall()


def test_the_readmes_examples_hold(pytester, monkeypatch):
    page = (ROOT / "README.md").read_text()
    product, suite = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    runpy.run_path(str(pytester.makepyfile(product=product)))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    pytester.makepyfile(test_readme=suite)
    pytester.runpytest_subprocess("--ptxmath=sm_90a").assert_outcomes(passed=1)
