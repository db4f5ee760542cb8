"""A bar for each workload's ratio, as an SVG that suits light and dark pages."""

from html import escape

from benches.summary import Row

WIDTH, LEFT, LONGEST_BAR, TOP, ROW = 820, 250, 330, 62, 24
STYLE = """
text { font: 13px system-ui, sans-serif; fill: #1f2328 }
.page { fill: #fff } .bar { fill: #2f6fde } .slower { fill: #d1741f }
.title { font-size: 16px } .title, .ratio { font-weight: 600 } .note { fill: #59636e }
line { stroke: #1f2328; stroke-dasharray: 3 3 }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 } .page { fill: #0d1117 } .note { fill: #9198a1 } line { stroke: #e6edf3 }
}
"""


def chart(results: Row) -> str:
    # The stand-in's peer is plain pandas and no expert's work, so its ratios would flatter.
    rows = [row for row in results["workloads"].values() if row["ratio"]]
    rows = [row for row in rows if not row["name"].startswith("compat-")]
    unit = LONGEST_BAR / max([1, *(row["ratio"] for row in rows)])
    bottom = TOP + ROW * len(rows)
    title = "Times faster than the fastest peer"
    note = f"Wall time from path to result, on {results['machine']}. The dashed line is the peer."
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 12}" '
            f'viewBox="0 0 {WIDTH} {bottom + 12}" role="img">',
            f"<title>{title}</title><style>{STYLE}</style>",
            '<rect class="page" width="100%" height="100%" rx="6"/>',
            f'<text class="title" x="14" y="26">{title}</text>',
            f'<text class="note" x="14" y="46">{escape(note)}</text>',
            *(_bar(row, TOP + ROW * at, unit) for at, row in enumerate(rows)),
            f'<line x1="{LEFT + unit:.1f}" x2="{LEFT + unit:.1f}" y1="{TOP - 4}" y2="{bottom}"/>',
            "</svg>\n",
        ]
    )


def _bar(row: Row, top: int, unit: float) -> str:
    ratio, peer = row["ratio"], next(iter(row["peers"]))
    kind, label_at = "bar" if ratio >= 1 else "slower", LEFT + max(ratio, 1) * unit + 8
    return (
        f'<text x="{LEFT - 10}" y="{top + 13}" text-anchor="end">{escape(row["title"])}</text>'
        f'<rect class="{kind}" x="{LEFT}" y="{top}" width="{ratio * unit:.1f}" height="17" rx="2"/>'
        f'<text x="{label_at:.1f}" y="{top + 13}"><tspan class="ratio">{ratio:.1f}×</tspan>'
        f'<tspan class="note" dx="8">{escape(peer)}</tspan></text>'
    )
