"""A report as Markdown, to fit a comment on a pull request."""

import re
from collections.abc import Iterable, Iterator, Sequence

from markov_fast.chain.counts import START
from markov_fast.chain.naming import ENDS
from markov_fast.report import memo, tabulation
from markov_fast.report.highlights import Highlight
from markov_fast.report.plots.diagram import MOST_STATES, main_moves
from markov_fast.report.privacy import safe
from markov_fast.report.sentences import flipped
from markov_fast.report.sentences.analysed import NO_OUTPUTS
from markov_fast.report.sentences.compared import WordedComparison
from markov_fast.report.subject import Subject
from markov_fast.report.wording import counted, percent

# GitHub refuses a comment of more than 65,536 characters.
_MOST_CHARACTERS = 60_000
_CUT = "The rest does not fit in a comment. The HTML report has it."
_MOST_DIAGRAMS, _MOST_WARNINGS = 4, 5
_MOST_FLIPS = 5
_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^[-+#=](?!\d)|(?<=^\d)[.)](?= )")
# What would become a mention, a reference, an emoji or a link is split by a space of no width.
_LIVE = re.compile(r"@|#(?=\d)|:(?=//|[\w+-]+:)|www(?=\.)|GH-(?=\d)", re.IGNORECASE)


def markdown(subject: Subject) -> str:
    ending = "\n\n".join(_input(subject))
    # Room is kept for the line that says what is left out.
    blocks, size = [], len(f"{_CUT}\n\n{ending}\n")
    for block in _blocks(subject):
        size += len(block) + 2
        if size > _MOST_CHARACTERS:
            blocks.append(_CUT)
            break
        blocks.append(block)
    return "\n\n".join([*blocks, ending]) + "\n"


def _text(words: str, most: int = 1000) -> str:
    words = _MARKUP.sub(r"\\\g<0>", safe(words, most).strip())
    words = words.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return _LIVE.sub(r"\g<0>&#8203;", words)


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [" | ".join(_text(cell, 80) for cell in row) for row in (headings, *rows)]
    lines.insert(1, " | ".join([":--", *["--:"] * (len(headings) - 1)]))
    return "\n".join(f"| {line} |" for line in lines)


def _blocks(subject: Subject) -> Iterator[str]:
    headline, sentences = memo.verdict(subject)
    yield f"## {_text(headline)}"
    if sentences:
        yield " ".join(map(_text, sentences))
    if audit := subject.loaded.audit:
        lines = (f"> - {_text(entry.sentence)}" for entry in audit)
        yield "\n".join(["> **Check the experiment first.**", *lines])
    for each in subject.comparisons:
        for gate in each.gates:
            words = f"{gate.rule} on {each.candidate}: {gate.reason}."
            yield f"**Gate {gate.status}.** {_text(words)}"
    if len(subject.comparisons) > 1:
        yield _scoreboard(subject.comparisons)
    if points := memo.points(subject):
        yield "### What to change"
        yield "\n".join(f"{rank}. {_point(point)}" for rank, point in enumerate(points, 1))
    for each in subject.comparisons:
        title = f"{safe(each.candidate, 80)} against {safe(each.baseline, 80)}"
        if len(subject.comparisons) == 1:
            yield f"### {_text(title)}\n\n{_comparison(each)}"
        else:
            yield _folded(title, _comparison(each))
    if subject.variants and not subject.comparisons:
        yield from _variants(subject)
    for name in list(subject.in_full)[:_MOST_DIAGRAMS]:
        diagram = f"```mermaid\n{_mermaid(subject, name)}\n```"
        yield _folded(f"State diagram of {safe(name, 80)}", diagram)


def _folded(title: str, body: str) -> str:
    # Markdown is not read inside <summary>, and only entities are safe there.
    label = re.sub(r"[^\w +-]", lambda found: f"&#{ord(found[0])};&#8203;", title)
    return f"<details><summary>{label}</summary>\n\n{body}\n\n</details>"


def _scoreboard(comparisons: Sequence[WordedComparison]) -> str:
    columns = tabulation.scores(comparisons)
    cells = ([f"{it.change}, {it.judgement}" for it in column] for column in columns.values())
    rows = zip((each.candidate for each in comparisons), *cells, strict=True)
    return _table(("Candidate", *columns), rows)


def _point(point: Highlight) -> str:
    finding = point.finding
    return (
        f"**{_text(finding.title, 240)} in {_text(point.variant, 80)}**: "
        f"affects {_text(point.extent)}. "
        f"{_text(finding.sentence)} "
        f"**{point.fix_label}** {_text(finding.remedy.text)}"
    )


def _comparison(comparison: WordedComparison) -> str:
    rows = ((label, *cells) for label, _, cells in tabulation.changes(comparison))
    parts = (
        "\n".join(f"- {_text(sentence)}" for sentence in comparison.summary),
        _table(("Figure", *tabulation.CHANGE_HEADINGS), rows),
        _changed_findings(comparison),
        *_flips(comparison),
        _text(memo.matching(comparison)),
    )
    return "\n\n".join(filter(None, parts))


def _changed_findings(comparison: WordedComparison) -> str:
    rows = [
        (it.title, percent(it.runs.baseline, 0), percent(it.runs.candidate, 0), it.status)
        for it in tabulation.changed_findings(comparison)
    ]
    return _table(("Share of runs with", "Baseline", "Candidate", "Change"), rows) * bool(rows)


def _flips(comparison: WordedComparison) -> Iterator[str]:
    found = comparison.flipped
    if found.causes or found.reruns:
        yield f"**Tasks that flipped:** {_text(f'{flipped.tally(found)}. {flipped.noise(found)}')}"
    for way in flipped.directions(comparison):
        lines = flipped.cause_lines(way, _MOST_FLIPS)
        yield "\n".join([_text(way.title), "", *(f"- {_text(line)}" for line in lines)])


def _variants(subject: Subject) -> Iterator[str]:
    shown = subject.in_full
    columns = tabulation.most_telling(shown)
    cells = ([it.text + it.bracketed for it in column] for column in columns.values())
    rows = zip(shown, (f"{it.runs:,}" for it in shown.values()), *cells, strict=True)
    yield "### Variants, with 95% intervals"
    yield _table(("Variant", "Runs", *columns), rows)
    if len(shown) < len(subject.variants):
        yield f"These are the {len(shown)} largest of {len(subject.variants):,} variants."


def _mermaid(subject: Subject, variant: str) -> str:
    states, table = subject.grouped(variant, MOST_STATES)
    moves = main_moves(table)
    names = [START, *states, *(end for end in ENDS if any(end == move[1] for move in moves))]
    lines = ["flowchart LR"]
    for at, name in enumerate(names):
        label = re.sub(r"[^\w ]|\b_|_\b", lambda found: f"#{ord(found[0])};", safe(name, 40))
        if name in states:
            lines.append(f's{at}["{label or " "}"]')
            lines.append(f"style s{at} stroke:{subject.colours[name]},stroke-width:3px")
        else:
            lines.append(f's{at}(["{label}"])')
    for at, (source, target, count) in enumerate(moves):
        share = percent(count / sum(table[source].values()), 0)
        share = share.replace("<", "#60;").replace(">", "#62;")
        lines.append(f's{names.index(source)} -->|"{share}"| s{names.index(target)}')
        lines.append(f"linkStyle {at} stroke-width:{max(1, round(6 * count / moves[0][2]))}px")
    return "\n  ".join(lines)


def _input(subject: Subject) -> Iterator[str]:
    loaded = subject.loaded
    yield from (f"> {_text(warning, 400)}" for warning in loaded.warnings[:_MOST_WARNINGS])
    if len(loaded.warnings) > _MOST_WARNINGS:
        yield f"> And {counted(len(loaded.warnings) - _MOST_WARNINGS, 'more warning')}."
    if NO_OUTPUTS in loaded.notes:
        yield NO_OUTPUTS
    unclassified = percent(loaded.unclassified_share)
    yield _text(
        f"Made by markov_fast from {tabulation.extent(loaded)}; {unclassified} unclassified."
    )
