"""`pytest --ptxmath=sm_90a` runs a suite of Triton tests with no GPU.

pytest loads this in every run, so it imports nothing of ptxmath's unless it is asked to.
"""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("ptxmath", "Triton kernels on the CPU, with a GPU's bits")
    group.addoption(
        "--ptxmath",
        metavar="ARCH",
        help="Stand in for an sm_80, sm_86, sm_89 or sm_90a GPU. "
        "PyTorch's own operators run on the CPU, with the CPU's bits.",
    )
    group.addoption(
        "--ptxmath-each-config",
        action="store_true",
        help="Repeat each test until its autotuned kernels have used every configuration.",
    )
    group.addoption(
        "--ptxmath-choices",
        metavar="FILE",
        help="Use the configurations that a GPU's autotuning chose.",
    )
    group.addoption(
        "--ptxmath-save-choices",
        metavar="FILE",
        help="Write the configurations that were chosen. Use it on a GPU, without --ptxmath.",
    )
    group.addoption(
        "--ptxmath-no-sanitize",
        action="store_true",
        help="Do not look for races and uninitialised reads, which is faster.",
    )
    group.addoption(
        "--ptxmath-sanitizer-bytes",
        metavar="N",
        type=int,
        help="The most memory that this search may take for a launch, in place of 8 GiB.",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A suite's conftest.py often asks for the GPU as it is imported."""
    options = early_config.known_args_namespace
    if any(
        value not in (None, False)
        for name, value in vars(options).items()
        if name.startswith("ptxmath")
    ):
        from ._session import start

        start(early_config, options)
