"""Puts the page together."""

from functools import partial

from markupsafe import Markup

from markov_fast.analysis.diagnosis.rules import LOOPS
from markov_fast.chain.naming import ENDS
from markov_fast.report import memo, palette
from markov_fast.report.html.sample import RunSample, script_json
from markov_fast.report.html.shell import document, environment, in_both_sizes, in_frame, themed
from markov_fast.report.plots.gallery import draw
from markov_fast.report.privacy import safe
from markov_fast.report.sentences import flipped
from markov_fast.report.subject import Subject

_PAGE_BYTES, _RUNS_BYTES, _RUNS_BYTES_IN_NOTEBOOK = 9_000_000, 5_000_000, 500_000


def page(subject: Subject, about: str | None = None, room: int = _RUNS_BYTES) -> str:
    """`about` is a line on where the data is from. `room` is the bytes that runs may take."""
    sample = RunSample(subject)
    headline, sentences = memo.verdict(subject)
    template = environment().get_template("body.html")
    body = template.render(
        subject=subject,
        about=about,
        headline=headline,
        sentences=sentences,
        link=sample.link,
        link_pairs=sample.link_pairs,
        link_flip=sample.link_flip,
        flip_words=flipped,
        figure=partial(_figure, subject),
    )
    data = sample.data(min(room, _PAGE_BYTES - len(body.encode())))
    data["names"] = [safe(name, 200) for name in subject.codes]
    data["colours"] = [themed(subject.colours.get(name, palette.RARE)) for name in subject.codes]
    data["ends"] = {end: subject.codes[end] for end in ENDS}
    data["stepIn"] = [name for name, kind in LOOPS.items() if kind.remedy]
    return document(headline, body, script_json(data), ["calls.js", "explorer.js"])


def framed(subject: Subject) -> str:
    return in_frame(page(subject, room=_RUNS_BYTES_IN_NOTEBOOK))


def _figure(subject: Subject, name: str, variant: str | None = None) -> Markup:
    return in_both_sizes(partial(draw, subject, name, variant))
