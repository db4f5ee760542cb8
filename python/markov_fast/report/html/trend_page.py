"""The page of a trend."""

from collections.abc import Sequence

from markupsafe import Markup

from markov_fast.analysis.trend.changes import Named
from markov_fast.report.html.shell import in_both_sizes, sheet
from markov_fast.report.plots.series import through_time
from markov_fast.report.plots.svg import HALF, NARROW
from markov_fast.report.sentences import trended

_MOST_DRAWN = 60


def trend_page(trend: trended.WordedTrend, read: Sequence[str], inputs: bool) -> str:
    """`read` are the notes and warnings made in reading."""
    by_name = {(it.kind, it.subject, it.unit): it for it in trend.series}

    def figure(named: Named) -> Markup:
        series = by_name[named.kind, named.subject, named.unit]
        return in_both_sizes(lambda narrow: through_time(trend, series, NARROW if narrow else HALF))

    return sheet(
        "trend.html",
        trend.headline,
        inputs=inputs,
        trend=trend,
        read=read,
        trended=trended,
        figure=figure,
        drawn=trend.changes[:_MOST_DRAWN],
    )
