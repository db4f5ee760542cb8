"""`markov-fast route`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import click

import markov_fast as mf
from markov_fast import _progress
from markov_fast._files import resolved
from markov_fast.cli.output import note, show, show_json
from markov_fast.cli.reading import json_option, seed_option
from markov_fast.report.terminal.progress_bar import out_of_the_way

if TYPE_CHECKING:
    from markov_fast.router.router import RouterOptions
    from markov_fast.router.trial import TrialOptions

By = Literal["text", "category"] | None

_SHARE = click.FloatRange(0, 1)
_data = click.argument("paths", metavar="DATA...", nargs=-1, required=True)
_threshold = click.option(
    "--threshold",
    type=_SHARE,
    metavar="X",
    help="The least score that routes directly. A new router has 0.65.",
)
_min_support = click.option(
    "--min-support",
    type=click.IntRange(0),
    metavar="N",
    help="The fewest learned requests to route from. A new router has 10.",
)
_by = click.option(
    "--by",
    type=click.Choice(["text", "category"]),
    help="Score by this column. Default: text, if there is any.",
)


def _pairs(_: click.Context, __: click.Parameter, pairs: Sequence[str]) -> dict[str, str]:
    if malformed := [pair for pair in pairs if "=" not in pair]:
        raise click.BadParameter(f"{malformed[0]!r} is not OURS=YOURS.")
    return dict(pair.split("=", 1) for pair in pairs)


_columns = click.option(
    "--column",
    "columns",
    metavar="OURS=YOURS",
    multiple=True,
    callback=_pairs,
    help="Your name for a column, as in destination=team. OURS= leaves it unread.",
)


def _choice(_: click.Context, __: click.Parameter, model: str | None) -> bool | str | None:
    words = {"default": True, "true": True, "none": False, "false": False}
    return words.get((model or "").lower(), model)


_encoder = click.option(
    "--encoder",
    is_flag=False,
    flag_value="default",
    metavar="[MODEL]",
    callback=_choice,
    help="Also route by meaning: the default model, a name on Hugging Face, a folder, or none.",
)


def _adjusted(router: mf.Router, threshold: float | None, min_support: int | None) -> mf.Router:
    if threshold is not None:
        router.threshold = threshold
    if min_support is not None:
        router.min_support = min_support
    return router


@click.group()
def route() -> None:
    """Route requests to specialist agents without a model call."""


@route.command()
@_data
@click.option("-o", "--output", required=True, metavar="FILE", help="The router file to write.")
@_threshold
@_min_support
@click.option(
    "--fallback",
    default="Coordinator",
    metavar="NAME",
    show_default=True,
    help="Who gets a request when the router is unsure.",
)
@click.option(
    "--destination", "fixed", multiple=True, metavar="NAME", help="Allow only these destinations."
)
@click.option("--history", multiple=True, metavar="DATA", help="A coordinator's past choices.")
@click.option("--use-history", is_flag=True, help="Let history decide where reviews are too few.")
@click.option(
    "--target-accuracy",
    type=_SHARE,
    metavar="X",
    help="Set the threshold so that this share of direct routes is right.",
)
@click.option(
    "--coverage",
    type=_SHARE,
    metavar="X",
    help="Set the threshold so that this share of requests is routed.",
)
@click.option(
    "--held-out",
    metavar="DATA",
    help="Set the threshold on these requests. Default: cross-validate.",
)
@_encoder
@_by
@_columns
@json_option
def fit(
    paths: Sequence[str],
    output: str,
    threshold: float | None,
    min_support: int | None,
    fallback: str,
    fixed: Sequence[str],
    history: Sequence[str],
    use_history: bool,
    target_accuracy: float | None,
    coverage: float | None,
    held_out: str | None,
    encoder: bool | str | None,
    by: By,
    columns: dict[str, str],
    as_json: bool,
) -> None:
    """Learn a router and save it.

    DATA is a CSV, JSON Lines or Parquet table with `destination` and `text` or `category`, or
    agent traces, whose sub-agent delegations are learned as history.
    """
    from markov_fast.router.examples import read_examples

    targets = [it for it in (threshold, target_accuracy, coverage) if it is not None]
    calibrates = target_accuracy is not None or coverage is not None
    if len(targets) > 1:
        raise click.UsageError("give only one of --threshold, --target-accuracy and --coverage.")
    if held_out and not calibrates:
        raise click.UsageError("--held-out needs --target-accuracy or --coverage.")
    if resolved(output) in {resolved(it) for it in (*paths, *history, held_out) if it}:
        raise click.UsageError(f"{output} is an input. Write the router to another file.")
    options: RouterOptions = {"fallback": fallback or None, "destinations": fixed or None}
    options["encoder"] = encoder
    if use_history:
        options["use_history"] = True
    _progress.begin("Reading")
    examples = read_examples(paths, columns)
    _progress.begin("Learning")
    intake = examples.intake()
    router = _adjusted(mf.Router.fit(examples, **options), threshold, min_support)
    if history:
        past = read_examples(history, columns, reviewed=False)
        router += mf.Router.fit(past, encoder=encoder)
        intake["reviewed"] += past.intake()["reviewed"]
        intake["history"] += past.intake()["history"]
    calibration = None
    if calibrates:
        trial: TrialOptions = {"by": by, "columns": columns}
        if not held_out:
            trial["held_out"] = False
        _progress.begin("Choosing the threshold")
        calibration = router.calibrate(
            held_out or examples, target_accuracy=target_accuracy, coverage=coverage, **trial
        )
    _progress.begin("Saving")
    router.save(output)
    if as_json:
        show_json(router.summary() | {"calibration": calibration and calibration.to_dict()})
    else:
        from markov_fast.router.printing import fit_view

        show(fit_view(output, len(router.destinations), intake, calibration))


@route.command()
@click.argument("path", metavar="ROUTER")
@click.argument("text", required=False)
@click.option("--category", metavar="NAME", help="The request's kind, if you know it.")
@click.option("--previous", metavar="NAME", help="Who had the turn before.")
@click.option(
    "--allow",
    multiple=True,
    metavar="NAME",
    help="Route only to these. The fallback too must be named.",
)
@_threshold
@_min_support
@_encoder
@json_option
def ask(
    path: str,
    text: str | None,
    category: str | None,
    previous: str | None,
    allow: Sequence[str],
    threshold: float | None,
    min_support: int | None,
    encoder: bool | str | None,
    as_json: bool,
) -> None:
    """Route one request, and show why. A TEXT of - is read from standard input."""
    if text is None and category is None:
        raise click.UsageError("give a TEXT or a --category.")
    _progress.begin("Reading")
    router = _adjusted(mf.Router.load(path, encoder=encoder), threshold, min_support)
    if text == "-":
        with out_of_the_way():
            text = sys.stdin.buffer.read().decode(errors="replace")
    decision = router.route(text, category=category, previous=previous, allowed=allow or None)
    if as_json:
        show_json(decision.to_dict())
    else:
        from markov_fast.router.printing import decision_view

        show(decision_view(decision.to_dict()))


@route.command("eval")
@_data
@click.option(
    "--router", "path", metavar="FILE", help="The saved router to score. Default: cross-validate."
)
@click.option(
    "--folds", type=click.IntRange(2), metavar="N", help="Cross-validate in N folds. Default: 5."
)
@_by
@_threshold
@_min_support
@click.option("--min-accuracy", type=_SHARE, metavar="X", help="Exit with 1 below this accuracy.")
@_encoder
@_columns
@seed_option
@json_option
def evaluate(
    paths: Sequence[str],
    path: str | None,
    folds: int | None,
    by: By,
    threshold: float | None,
    min_support: int | None,
    min_accuracy: float | None,
    encoder: bool | str | None,
    columns: dict[str, str],
    seed: int,
    as_json: bool,
) -> None:
    """Score routing on labelled requests, and show where it goes wrong."""
    _progress.begin("Reading")
    router = mf.Router.load(path, encoder=encoder) if path else mf.Router(encoder=encoder)
    router = _adjusted(router, threshold, min_support)
    options: TrialOptions = {"by": by, "columns": columns, "seed": seed}
    if folds:
        options["folds"] = folds
    _progress.begin("Scoring")
    result = router.evaluate(paths, **options)
    if as_json:
        show_json(result.to_dict())
    else:
        from markov_fast.router.printing import evaluation_view

        show(evaluation_view(result))
    accuracy = result.accuracy.value or 0.0
    if min_accuracy is not None and accuracy < min_accuracy:
        note(f"accuracy is {accuracy:.2%}, below {min_accuracy:.2%}.", "Gate failed: ", "red")
        sys.exit(1)


@route.command("show")
@click.argument("path", metavar="ROUTER")
@json_option
def describe(path: str, as_json: bool) -> None:
    """Show what a router has learned, and where history and review disagree."""
    from markov_fast.router import contents

    _progress.begin("Reading")
    summary = contents.summary(contents.read(path))
    if as_json:
        show_json(summary)
    else:
        from markov_fast.router.printing import router_view

        show(router_view(summary))
