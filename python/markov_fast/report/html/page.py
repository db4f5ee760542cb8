"""Puts the page together."""

import base64
import hashlib
import re
from collections.abc import Iterable
from functools import cache, partial
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from markov_fast import _core
from markov_fast.analysis.diagnosis.rules import LOOPS
from markov_fast.chain.naming import ENDS
from markov_fast.report import memo, palette, tabulation, wording
from markov_fast.report.html.sample import RunSample, script_json
from markov_fast.report.plots import whiskers
from markov_fast.report.plots.gallery import draw
from markov_fast.report.plots.svg import tag
from markov_fast.report.privacy import safe
from markov_fast.report.subject import Subject

_PAGE_BYTES, _RUNS_BYTES, _RUNS_BYTES_IN_NOTEBOOK = 9_000_000, 5_000_000, 500_000


def page(subject: Subject, about: str | None = None, room: int = _RUNS_BYTES) -> str:
    """`about` is a line on where the data is from. `room` is the bytes that runs may take."""
    sample, environment = RunSample(subject), _environment()
    headline, sentences = memo.verdict(subject)
    body = environment.get_template("body.html").render(
        subject=subject,
        about=about,
        headline=headline,
        sentences=sentences,
        link=sample.link,
        link_pairs=sample.link_pairs,
        figure=partial(_figure, subject),
    )
    data = sample.data(min(room, _PAGE_BYTES - len(body.encode())))
    data["names"] = [safe(name, 200) for name in subject.codes]
    data["colours"] = [_themed(subject.colours.get(name, palette.RARE)) for name in subject.codes]
    data["ends"] = {end: subject.codes[end] for end in ENDS}
    data["stepIn"] = [name for name, kind in LOOPS.items() if kind.remedy]
    script = "\n".join(map(_asset, ("controls.js", "explorer.js")))
    return environment.get_template("page.html").render(
        headline=headline,
        body=Markup(body),
        style=Markup(_colour_rules() + _asset("page.css")),
        data=Markup(script_json(data)),
        script=Markup(script),
        script_hash=Markup(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()),
    )


def framed(subject: Subject) -> str:
    """For a notebook: the page in a frame, so that neither can touch the other."""
    return (
        '<iframe title="markov_fast report" sandbox="allow-scripts" '
        'style="width:100%;height:760px;border:0" '
        f'srcdoc="{escape(page(subject, room=_RUNS_BYTES_IN_NOTEBOOK))}"></iframe>'
    )


def _figure(subject: Subject, name: str, variant: str | None = None) -> Markup:
    """Drawn twice, for the style sheet to choose: scaled down to a phone, text is too small."""
    return Markup().join(
        tag("div", Markup(draw(subject, name, variant, size == "narrow").svg), class_=size)
        for size in ("roomy", "narrow")
    )


def _asset(name: str) -> str:
    return (files(__package__) / "templates" / name).read_text("utf-8")


def _themed(colour: str) -> str:
    return f"light-dark({colour},{palette.DARK[colour]})" if colour in palette.DARK else colour


def _colour_rules() -> str:
    names = "".join(f"--{name}:{_themed(colour)};" for name, colour in palette.NAMED.items())
    return f":root{{{names}}}\n" + "".join(
        f'[{paint}="{colour}"]{{{paint}:{_themed(colour)}}}\n'
        for colour in palette.DARK
        for paint in ("fill", "stroke")
    )


def _naming(headline: str, variants: Iterable[str]) -> Markup:
    """With the variants' names set apart, since many read as ordinary words."""
    names = sorted({memo.short_name(name) for name in variants} - {""}, key=len, reverse=True)
    # A name takes its punctuation along, or that could be left to begin the next line.
    pattern = rf"(?<!\S)((?:{'|'.join(map(re.escape, names))})[,;:.]?)(?!\S)"
    parts = re.split(pattern, headline) if len(names) > 1 else [headline]
    return Markup().join(tag("em", part) if at % 2 else part for at, part in enumerate(parts))


def _coded(words: str) -> Markup:
    """With what stands between backticks set as code."""
    parts = re.split(r"`([^`]+)`", safe(words))
    return Markup().join(tag("code", part) if at % 2 else part for at, part in enumerate(parts))


def _finalize(value: object) -> object:
    """Every text that a template writes is masked, besides being escaped."""
    # The word joiner keeps a minus on the line of its amount.
    return safe(value).replace("−$", "−\u2060$") if type(value) is str else value


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        finalize=_finalize,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(name=memo.short_name, coded=_coded, naming=_naming, themed=_themed)
    environment.globals.update(
        memo=memo,
        tabulation=tabulation,
        wording=wording,
        change=whiskers.change,
        gauge=whiskers.gauge,
        version=_core.VERSION,
        ENDS=ENDS,
        LOOPS=LOOPS,
        RARE=palette.RARE,
    )
    return environment
