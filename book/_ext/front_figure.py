"""Write the front page's figure as an image: ``front_figure.py IMAGE``."""

import sys
from pathlib import Path

import jupytext
import matplotlib.pyplot as plt

INDEX = Path(__file__).resolve().parents[1] / "index.py"


def write(image: Path) -> None:
    """Run the very cell that draws the figure on the page."""
    cells = jupytext.read(INDEX, fmt="py:percent").cells
    (cell,) = [cell for cell in cells if "figure" in cell.metadata.get("mystnb", {})]
    plt.switch_backend("agg")
    exec(cell.source.replace("plt.show()", ""), {})
    image.parent.mkdir(parents=True, exist_ok=True)
    plt.savefig(image, dpi=150, metadata={"Software": None})


if __name__ == "__main__":
    if len(sys.argv) != 2 or not sys.argv[1].endswith(".png"):
        raise SystemExit("Name the image to write: python book/_ext/front_figure.py IMAGE.png")
    write(Path(sys.argv[1]))
