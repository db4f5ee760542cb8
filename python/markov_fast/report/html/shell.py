"""What every page has: the templates' environment, the style, and a head that allows no network."""

import base64
import hashlib
import re
from collections.abc import Callable, Iterable
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from markov_fast import _core
from markov_fast.analysis.diagnosis.rules import LOOPS
from markov_fast.chain.naming import ENDS
from markov_fast.report import memo, palette, tabulation, wording
from markov_fast.report.highlights import short_name
from markov_fast.report.plots import whiskers
from markov_fast.report.plots.svg import Drawing, tag
from markov_fast.report.privacy import safe


def document(headline: str, body: str, data: str = "null", scripts: Iterable[str] = ()) -> str:
    """The whole page around a rendered body. `data` is JSON for the `scripts`, which are assets."""
    script = "\n".join(map(asset, ("controls.js", *scripts)))
    template = environment().get_template("page.html")
    return template.render(
        headline=headline,
        body=Markup(body),
        style=Markup(_colour_rules() + asset("page.css")),
        data=Markup(data),
        script=Markup(script),
        script_hash=Markup(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()),
    )


def sheet(template: str, headline: str, **context: object) -> str:
    """A page whose template extends `sheet.html`."""
    body = environment().get_template(template).render(headline=headline, **context)
    return document(headline, body)


def in_frame(page: str) -> str:
    """For a notebook: the page in a frame, so that neither can touch the other."""
    return (
        '<iframe title="markov_fast report" sandbox="allow-scripts" '
        f'style="width:100%;height:760px;border:0" srcdoc="{escape(page)}"></iframe>'
    )


def in_both_sizes(draw: Callable[[bool], Drawing]) -> Markup:
    """`draw(is_narrow)`, for the style sheet to choose: scaled to a phone, text is too small."""
    return Markup().join(
        tag("div", Markup(draw(size == "narrow").svg), class_=size) for size in ("roomy", "narrow")
    )


def asset(name: str) -> str:
    return (files(__package__) / "templates" / name).read_text("utf-8")


def themed(colour: str) -> str:
    return f"light-dark({colour},{palette.DARK[colour]})" if colour in palette.DARK else colour


def _colour_rules() -> str:
    names = "".join(f"--{name}:{themed(colour)};" for name, colour in palette.NAMED.items())
    return f":root{{{names}}}\n" + "".join(
        f'[{paint}="{colour}"]{{{paint}:{themed(colour)}}}\n'
        for colour in palette.DARK
        for paint in ("fill", "stroke")
    )


def _naming(headline: str, variants: Iterable[str]) -> Markup:
    """With the variants' names set apart, since many read as ordinary words."""
    headline = safe(headline)
    names = sorted({short_name(name) for name in variants} - {""}, key=len, reverse=True)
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
def environment() -> Environment:
    made = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        finalize=_finalize,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.filters.update(name=short_name, coded=_coded, naming=_naming, themed=themed)
    made.globals.update(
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
    return made
