"""The plugin's work in a run that asked for it."""

import argparse
import contextlib
from collections.abc import Generator
from pathlib import Path
from typing import Any
from unittest import mock

import pytest
from _pytest.runner import runtestprotocol

try:
    import ptxmath.triton
except ModuleNotFoundError as error:
    raise pytest.UsageError(str(error)) from None


def start(config: pytest.Config, options: argparse.Namespace) -> None:
    is_emulated = options.ptxmath is not None
    for flag in ("each_config", "choices", "no_sanitize", "sanitizer_bytes"):
        if getattr(options, f"ptxmath_{flag}") and not is_emulated:
            raise pytest.UsageError(
                f"--ptxmath-{flag.replace('_', '-')} needs --ptxmath"
            )
    if options.ptxmath_save_choices and getattr(options, "numprocesses", None):
        raise pytest.UsageError(
            "--ptxmath-save-choices needs one process; leave out -n"
        )
    if path := options.ptxmath_save_choices:
        # Now, and not when the whole suite has run.
        if Path(path).is_dir() or not Path(path).parent.is_dir():
            raise pytest.UsageError(
                f"--ptxmath-save-choices needs a file in a folder that exists, not {path}"
            )
        _keep_autotuners(config)
    if is_emulated:
        try:
            ptxmath.triton.load_choices(options.ptxmath_choices)
            ptxmath.triton.install(
                options.ptxmath,
                torch_cuda=True,
                sanitize=not options.ptxmath_no_sanitize,
                sanitizer_bytes=options.ptxmath_sanitizer_bytes,
            )
        except (OSError, RuntimeError, ValueError) as error:
            raise pytest.UsageError(f"--ptxmath: {error}") from None
        config.add_cleanup(ptxmath.triton.uninstall)
    config.pluginmanager.register(_Session(options), "ptxmath-session")


def _keep_autotuners(config: pytest.Config) -> None:
    """Or a kernel that is defined within a test would be gone, with its choices, by the end."""
    from triton.runtime import Autotuner

    create, kept = Autotuner.__init__, []

    def create_and_keep(tuner: Autotuner, *arguments: Any, **options: Any) -> None:
        create(tuner, *arguments, **options)
        kept.append(tuner)

    patch = mock.patch.object(Autotuner, "__init__", create_and_keep)
    patch.start()
    config.add_cleanup(patch.stop)


class _Session:
    def __init__(self, options: argparse.Namespace) -> None:
        self._options = options
        self._choices_reported = 0

    def pytest_report_header(self) -> str | None:
        if self._options.ptxmath is None:
            return None
        return (
            f"ptxmath: Triton's kernels give the bits of {self._options.ptxmath}; "
            "PyTorch's own operators run on the CPU, and give the CPU's"
        )

    def pytest_runtest_protocol(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> bool | None:
        """Runs a test afresh, fixtures and all, for each configuration or until it fails."""
        if not self._options.ptxmath_each_config:
            return None
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        shown: list[pytest.TestReport] = []
        with contextlib.closing(ptxmath.triton.each_config()) as passes:
            for number in passes:
                if number and getattr(item, "cls", None):
                    # pytest makes a new instance of the test's class if it has none.
                    vars(item).pop("_instance", None)
                    vars(item).pop("_obj", None)
                reports = runtestprotocol(item, log=False, nextitem=nextitem)
                if any(
                    r.failed or hasattr(r, "wasxfail") and r.skipped for r in reports
                ):
                    shown = reports
                    for report in reports:
                        report.sections.append(
                            ("ptxmath", f"with configuration {number}")
                        )
                    break
                # A test is skipped only if it is with every configuration.
                if not shown or all(report.passed for report in reports):
                    shown = reports
        for report in shown:
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """Choices travel in the reports, which is how they leave the workers of pytest-xdist."""
        choices = ptxmath.triton.choices()
        new, self._choices_reported = choices[self._choices_reported :], len(choices)
        item.user_properties += [("ptxmath choice", str(choice)) for choice in new]
        return (yield)

    def pytest_sessionfinish(self) -> None:
        if path := self._options.ptxmath_save_choices:
            ptxmath.triton.save_choices(path)

    def pytest_terminal_summary(
        self, terminalreporter: pytest.TerminalReporter
    ) -> None:
        reports = (
            report for group in terminalreporter.stats.values() for report in group
        )
        properties = (
            pair
            for report in reports
            for pair in getattr(report, "user_properties", ())
        )
        choices = sorted(
            {str(value) for name, value in properties if name == "ptxmath choice"}
        )
        if choices:
            terminalreporter.section(
                "ptxmath chose these configurations without timing them"
            )
            shown = choices if terminalreporter.verbosity > 0 else choices[:10]
            for line in shown:
                terminalreporter.line(line)
            if len(shown) < len(choices):
                terminalreporter.line(
                    f"and {len(choices) - len(shown)} more, which -v lists"
                )
