"""What `Module.check` reports."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple


class Finding(NamedTuple):
    """A line of PTX that cannot run, or whose result is less than certain.

    `concern` is one of the words of `ptxmath check`, such as "unsupported" or "ptxas".
    """

    line: int
    function: str
    concern: str
    detail: str


@dataclass(frozen=True, repr=False)
class Report:
    """The kernels that can run, the reason for each that cannot, and the findings by line.

    Races and uninitialised values are not among them: `launch(sanitize=True)` finds those.
    """

    runnable: list[str]
    refused: dict[str, str]
    findings: list[Finding]

    def __repr__(self) -> str:
        total = len(self.runnable) + len(self.refused)
        concerns = Counter(finding.concern for finding in self.findings)
        counts = ", ".join(f"{count} {concern}" for concern, count in concerns.items())
        return f"<{len(self.runnable)} of {total} kernels can run; findings: {counts or 'none'}>"
