"""What all figures share: style, colours, labels and saving."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
import matplotlib.style
from matplotlib.colors import is_color_like, to_hex, to_rgb
from matplotlib.figure import Figure

from markov_fast._files import replacing
from markov_fast._sanitize import printable

INK, MUTED = "#1f2933", "#66727f"

_DPI, _MOST_PIXELS = 150, 8000
_STYLE = {
    "axes.axisbelow": True,
    "axes.edgecolor": "#c3cad1",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 11,
    "figure.constrained_layout.h_pad": 0.08,
    "figure.constrained_layout.w_pad": 0.12,
    "figure.titlesize": 13,
    "figure.titleweight": "bold",
    "font.size": 9.5,
    "grid.color": "#e6e9ec",
    "legend.frameon": False,
    "text.color": INK,
    # Names are text: a dollar sign starts no formula.
    "text.parse_math": False,
}


@contextmanager
def drawing(stem: Path, title: str, width: float, height: float) -> Iterator[Figure]:
    """A figure, saved as PNG and PDF. Neither pyplot nor the script's own style is touched."""
    with matplotlib.style.context(["default", _STYLE]):
        figure = Figure((width, height), layout="constrained")
        figure.suptitle(wrapped(title, int(8 * width), lines=2))
        yield figure
        stem.parent.mkdir(parents=True, exist_ok=True)
        dpi = min(_DPI, _MOST_PIXELS / max(width, height))
        with replacing(f"{stem}.png") as file:
            figure.savefig(file, format="png", dpi=dpi)
        figure.set_layout_engine("none")
        with replacing(f"{stem}.pdf") as file:
            figure.savefig(file, format="pdf", metadata={"CreationDate": None})


def blank(stem: Path, title: str, reason: str) -> None:
    """Documents include these files by name, so one with nothing to show is written too."""
    with drawing(stem, title, 7, 2) as figure:
        figure.text(0.5, 0.45, reason, ha="center", va="center", color=MUTED)


def palette(names: Iterable[Any], given: Mapping[Any, Any] | None) -> dict[Any, str]:
    """The script's colour for each name that has one, and an unused colour for the rest."""
    names, given = list(names), {} if given is None else given
    chosen = {
        name: to_hex(given[name]) for name in names if name in given and is_color_like(given[name])
    }
    stock = [to_hex(mpl.colormaps["tab20"](at)) for at in (*range(0, 20, 2), *range(1, 20, 2))]
    spare = [color for color in stock if color not in chosen.values()] or stock
    rest = [name for name in names if name not in chosen]
    return chosen | {name: spare[at % len(spare)] for at, name in enumerate(rest)}


def ink_on(background: Any) -> str:
    red, green, blue = to_rgb(background)
    return INK if 0.299 * red + 0.587 * green + 0.114 * blue > 0.6 else "white"


def wrapped(name: object, width: int, lines: int = 1) -> str:
    """Past its room, a name loses its middle: variants tend to differ at either end."""
    text, room = printable(" ".join(str(name).split())), width * lines
    if len(text) > room:
        text = f"{text[: room // 2]}…{text[len(text) - (room - 1) // 2 :]}"
    return "\n".join(textwrap.wrap(text, width, break_on_hyphens=False))


def inches(labels: Iterable[str]) -> float:
    """About the width of the longest label."""
    return 0.085 * max((len(line) for label in labels for line in label.split("\n")), default=0)
