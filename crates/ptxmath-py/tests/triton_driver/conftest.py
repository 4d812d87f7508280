import pytest

pytest.importorskip("torch", reason="`cargo xtask python --torch` installs it")

import ptxmath.triton


@pytest.fixture
def hopper():
    with ptxmath.triton.installed("sm_90a"):
        yield
