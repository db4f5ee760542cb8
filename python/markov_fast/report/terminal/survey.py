"""An archive's states, and its calls that no rule matches."""

from rich.console import Group

from markov_fast.analysis.survey import Survey
from markov_fast.analysis.wording import percent
from markov_fast.report.terminal.console import section, table, text
from markov_fast.report.terminal.loaded import calls_view, loaded_view


def survey_view(survey: Survey) -> Group:
    loaded, states = survey.input, table(["state", "steps", "share"])
    for state, steps in survey.steps.items():
        states.add_row(text(state), f"{steps:,}", percent(steps / max(loaded.events, 1)))
    parts = [loaded_view(loaded, most_calls=0), section("States", states)]
    if loaded.unclassified_calls:
        calls = calls_view(loaded.unclassified_calls)
        parts.append(section("Commonest calls that no rule matches", calls))
    return Group(*parts)
