"""A transition matrix as a grid of coloured cells."""

from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from markov_fast._sanitize import shortened
from markov_fast.analysis.metrics import Metrics
from markov_fast.chain.counts import START
from markov_fast.chain.naming import ENDS
from markov_fast.report.privacy import safe
from markov_fast.report.wording import number

_CELL = 5
_LONGEST_NAME = 26
# Each shade begins at this share; one hue, so that lightness alone carries the order.
_SHADES = (
    (0.60, "bold #ffffff on #08306b"),
    (0.40, "#ffffff on #1764ab"),
    (0.25, "#000000 on #4a98c9"),
    (0.12, "#000000 on #94c4df"),
    (0.05, "#000000 on #d0e1f2"),
    (0.00, ""),
)
_END_HEADS = dict(zip(ENDS, ("pass", "fail", "lim", "unkn"), strict=True))


class MatrixScreen:
    """Shows the busiest states that fit, and the others together as `rest`."""

    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        metrics = self._metrics
        visited = [state for state, visits in metrics.visits.items() if visits]
        ends = [end for end in ENDS if metrics.ends[end]]
        longest = min(max((len(safe(state)) for state in visited), default=0), _LONGEST_NAME)
        margin = max(longest, len(START)) + 3
        room = max((options.max_width - margin - 14) // _CELL - len(ends), 2)
        shown = visited
        if len(visited) > room:
            busiest = set(sorted(visited, key=lambda state: -metrics.visits[state])[: room - 1])
            shown = [state for state in visited if state in busiest]
        rest = [state for state in visited if state not in shown]
        heads = [safe(state)[: _CELL - 1] for state in shown]
        is_numbered = len(set(heads)) < len(heads) or not all(map(str.isascii, heads))
        if is_numbered:
            heads = [str(position + 1) for position in range(len(shown))]
        columns = [[state] for state in shown] + [rest] * bool(rest) + [[end] for end in ends]
        titles = [*heads, *["rest"] * bool(rest), *(_END_HEADS[end] for end in ends)]
        header = "".join(title.rjust(_CELL - 1) + " " for title in titles)
        yield Text(f"{' ' * margin}{header}{'visits':>7}{'ampl.':>7}", "bold", no_wrap=True)
        for position, state in enumerate((START, *shown)):
            prefix = f"{position:>2} " if is_numbered and position else "   " * is_numbered
            line = Text(prefix + shortened(safe(state), _LONGEST_NAME), no_wrap=True)
            line.truncate(margin, overflow="ellipsis", pad=True)
            row = metrics.transitions[state]
            for targets in columns:
                line.append(*_cell(sum(row.get(target, 0) for target in targets)))
            if state != START:
                amplification = metrics.amplification[state]
                is_high = isinstance(amplification, float) and amplification > 2
                line.append(number(metrics.visits[state]).rjust(7))
                line.append(number(amplification, 2).rjust(7), "bold yellow" * is_high)
            yield line
        if rest:
            yield Text(f"`rest` is {len(rest):,} rarer states; --json has every row.", "dim")


def _cell(share: float) -> tuple[str, str]:
    if not share:
        return "·".rjust(_CELL - 1) + " ", "dim"
    figure = "<1" if share < 0.005 else f"{share * 100:.0f}"
    return figure.rjust(_CELL - 1) + " ", next(style for least, style in _SHADES if share >= least)
