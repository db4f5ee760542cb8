"""Colours. Figures are drawn in the light ones, and the page swaps in the dark."""

from collections.abc import Sequence

PAPER, INK, MUTED, RULE, WASH = "#ffffff", "#1c2128", "#5f6873", "#dde1e6", "#f4f5f7"
QUIET, ACCENT, WARM = "#8d96a1", "#2460a7", "#b8500f"
UNCLASSIFIED, RARE = "#c9cdd2", "#7c828a"

NAMED = {
    "paper": PAPER,
    "ink": INK,
    "muted": MUTED,
    "rule": RULE,
    "wash": WASH,
    "quiet": QUIET,
    "accent": ACCENT,
    "warm": WARM,
}
DARK = {
    PAPER: "#14171c",
    INK: "#e8eaed",
    MUTED: "#a0a8b3",
    RULE: "#30363f",
    WASH: "#1c2027",
    QUIET: "#737c88",
    ACCENT: "#7db3f2",
    WARM: "#f2a162",
    "#332288": "#5546c4",
    "#882255": "#9c2a62",
}

# Paul Tol's "muted" scheme, made for colour-blind readers. More hues could not be told apart.
_HUES = {
    "READ": "#88ccee",
    "EDIT": "#cc6677",
    "TEST": "#117733",
    "ORIENT": "#ddcc77",
    "SEARCH": "#332288",
    "BUILD": "#44aa99",
    "JAR_INSPECT": "#aa4499",
    "META": "#999933",
    "TERMINAL": "#882255",
}
HUES = len(_HUES)
MARKERS = {"START": INK, "SUCCESS": ACCENT, "FAILURE": WARM, "LIMIT": INK, "UNKNOWN": QUIET}


def state_colours(busiest_first: Sequence[str], fallback: str) -> dict[str, str]:
    """A built-in state has the same colour in every report, if it is busy enough to get one."""
    chosen = [state for state in busiest_first if state != fallback][:HUES]
    spare = (hue for state, hue in _HUES.items() if state not in chosen)
    colours = dict.fromkeys(busiest_first, RARE) | {fallback: UNCLASSIFIED}
    return colours | {state: _HUES.get(state) or next(spare) for state in chosen} | MARKERS
