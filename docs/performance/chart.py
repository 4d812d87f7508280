"""Draws the first table of docs/performance.md as chart.svg. It needs matplotlib."""

import re
from pathlib import Path

import matplotlib.pyplot as plt

FOLDER = Path(__file__).parent
RATIO = re.compile(r"([\d.,]+)x (faster|slower)")


def rows() -> list[tuple[str, float]]:
    """Each row's work and peer, and the peer's time over ours."""
    page = FOLDER.with_suffix(".md").read_text()
    table = page[page.index("| work |") :].split("\n\n")[0]
    found = []
    for line in table.splitlines()[2:]:
        work, peer, result = (
            re.sub(r"[`\[]|\].*", "", cell.strip()) for cell in line.split("|")[1:4]
        )
        ((number, direction),) = RATIO.findall(result)
        ratio = float(number.replace(",", ""))
        found.append((f"{work}\nagainst {peer}", ratio if direction == "faster" else 1 / ratio))
    return found


def main() -> None:
    labels, ratios = zip(*rows(), strict=True)
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9})
    figure, axes = plt.subplots(figsize=(8, 0.45 * len(labels) + 0.8), layout="constrained")
    colours = ["#2a7f62" if ratio > 1 else "#b5651d" for ratio in ratios]
    axes.barh(labels, [ratio - 1 for ratio in ratios], left=1, color=colours)
    axes.set_xscale("log")
    axes.set_xticks(
        [0.1, 1, 10, 100, 1000], ["10x slower", "equal", "10x faster", "100x", "1,000x"]
    )
    axes.set_xlim(0.04, 1500)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.invert_yaxis()
    axes.set_xlabel("ptxmath beside each peer, on one thread")
    figure.savefig(FOLDER / "chart.svg", metadata={"Date": None})


if __name__ == "__main__":
    main()
