"""The words of advice: lines for the agent, sketches of tools, and what became of each line."""

import re
from dataclasses import dataclass, field

from markov_fast._sanitize import masked
from markov_fast.analysis.advice.effect import Effect, Lack, Rate, Verdict
from markov_fast.analysis.advice.lessons import Advice, Gap, Lesson
from markov_fast.analysis.advice.spans import error_span, whole_span
from markov_fast.analysis.diagnosis.subjects import SubjectFacts
from markov_fast.analysis.intervals import Estimate
from markov_fast.analysis.plain_data import Figure, Undefined
from markov_fast.report.instructions import Entry
from markov_fast.report.sentences.named import word_subject
from markov_fast.report.wording import between, counted, listed, number, whole_percent

MOST_LINES = 8
_GAPS: dict[Gap, str] = {
    "no_cure": "no single workaround succeeded in enough of them",
    "unquotable": "its text is not safe to show to an agent",
}
_VERDICTS: dict[Verdict, str] = {
    "rarer": "Rarer",
    "commoner": "More common",
    "no_fall": "Not rarer, or by less than half",
    "undecided": "Too early to tell",
    "not_assessable": "Cannot tell",
}
_LACKS: dict[Lack, str] = {
    "project": "none of these sessions is of the project that the line came from",
    "errors": "this source does not give the text of its errors (error_signature)",
    "turns": "this source does not record the model's replies",
}


@dataclass(frozen=True)
class Line:
    text: str
    subject: str
    runs: int
    """That met the error, in the projects of which the line speaks."""
    projects: tuple[str, ...]
    evidence: str
    variant: str | None
    lesson: Lesson = field(repr=False)


@dataclass(frozen=True)
class Sketch:
    subject: str
    runs: int
    evidence: str
    sketch: str
    variant: str | None


@dataclass(frozen=True)
class Omission:
    subject: str
    runs: int
    reason: str
    variant: str | None


@dataclass(frozen=True)
class Advised:
    summary: str
    lines: list[Line]
    tools: list[Sketch]
    left_out: list[Omission]


@dataclass(frozen=True)
class CheckedLine:
    text: str
    since: str
    verdict: Verdict
    sentence: str
    before: dict[str, int]
    after: dict[str, int]
    change: Estimate
    p_adjusted: Figure
    more_needed: int | None
    variant: str | None


@dataclass(frozen=True)
class Checked:
    lines: list[CheckedLine]
    notes: list[str]


def word_advice(of_variants: dict[str | None, Advice]) -> Advised:
    lines, tools, left_out = [], [], []
    for variant, (_, lessons, rest, _) in of_variants.items():
        for lesson in lessons[:MOST_LINES]:
            facts = lesson.finding.subject, lesson.rate.met, lesson.projects, _evidence(lesson)
            lines.append(Line(_line(lesson), *facts, variant, lesson))
        for lesson in lessons[MOST_LINES:]:
            reason = f"{MOST_LINES} other lines apply to more sessions"
            left_out.append(Omission(lesson.finding.subject, lesson.rate.met, reason, variant))
        for found, gap in rest:
            words = word_subject(found)
            if gap == "tool" or (
                gap == "no_cure" and words.remedy.lever == 3 and not found.missing
            ):
                sketch = "\n".join(_sketch(found))
                tools.append(Sketch(found.subject, found.runs, words.sentence, sketch, variant))
            else:
                left_out.append(Omission(found.subject, found.runs, _GAPS[gap], variant))
    sessions = counted(sum(it.runs for it in of_variants.values()), "session")
    if lines:
        summary = f"{counted(len(lines), 'line')} for AGENTS.md or CLAUDE.md, from {sessions}."
    else:
        has_errors = any(it.has_errors for it in of_variants.values())
        why = "recurs with a known workaround" if has_errors else "is recorded with its text"
        summary = f"{'No line to add' if tools else 'Nothing to advise'} from {sessions}: "
        summary += f"no error {why}."
    return Advised(summary, lines, tools, left_out)


def _line(lesson: Lesson) -> str:
    sentence = f"{_fact(lesson)} {_cure(lesson)}"
    if not lesson.projects:
        return sentence[0].upper() + sentence[1:]
    return f"In {listed([f'`{name}`' for name in lesson.projects])}, {sentence}"


def _fact(lesson: Lesson) -> str:
    if lesson.finding.name == "refused_reply":
        return f"the harness has refused replies with `{lesson.error}`."
    if lesson.path:
        return f"`{lesson.path}` {'does not exist' if lesson.is_certain else 'may not exist'}."
    call = f"`{lesson.call}`" if lesson.call else "a call"
    error = f" with `{lesson.error}`" if lesson.error else ""
    return f"{call} {'fails' if lesson.is_certain else 'can fail'}{error}."


def _cure(lesson: Lesson) -> str:
    if lesson.finding.name == "refused_reply":
        return "Check each reply against the format that your prompt gives."
    if lesson.cure is None:
        return "Do not look for it." if lesson.path else "Do not count on that command."
    way, text = lesson.cure
    if lesson.is_certain:
        certain = {"option": "Add `{}`.", "first": "Run `{}` first."}
        return certain.get(way, "Use `{}` instead.").format(text)
    likely = {"option": "Adding `{}` has worked.", "first": "Using `{}` first has worked."}
    return likely.get(way, "`{}` has worked in its place.").format(text)


def _evidence(lesson: Lesson) -> str:
    met = f"Occurred in {lesson.rate.met:,} of {counted(lesson.rate.runs, 'session')}"
    if lesson.cure is None:
        return f"{met}."
    among = f" of a sample of {lesson.read_runs:,}" * (lesson.read_runs != lesson.rate.met)
    return f"{met}; this worked in {lesson.cured_runs:,}{among}."


def _sketch(found: SubjectFacts) -> list[str]:
    first, *others = (whole_span(it) or "the program" for it in found.programs or [""])
    name = "_then_".join(re.sub(r"\W+", "_", it).strip("_") for it in (first, *others))
    if found.name == "routine":
        takes = f"the arguments of {first}, and what {listed(others)} cannot take from its result"
        steps = [f"run {first}; if it fails, return its output"]
        steps += [f"run {other} on the result, if that is unambiguous" for other in others]
        steps.append("return the outputs together")
    else:
        name, takes = f"{name}_v2", f"the arguments of {first}"
        works = "finds something" if found.name == "empty_tool" else "succeeds"
        steps = [f"run {first}; if it {works}, return its output", *_on_failure(found)]
    return [f"{name}({takes})", *(f"  {at}. {step}" for at, step in enumerate(steps, 1))]


def _on_failure(found: SubjectFacts) -> list[str]:
    usual, error = found.recovery, error_span(found.error)
    is_usual_error = error and (found.error_share is None or found.error_share >= 0.5)
    when = f'on "{error}"' if is_usual_error else "if it fails"
    is_empty = found.name == "empty_tool"
    when = "if it finds nothing" if is_empty else when
    other = whole_span(usual.program) if usual else None
    if usual and 4 * usual.times >= usual.out_of:
        if usual.way == "again":
            return [f"{when}, wait and try again, up to three times"]
        if other and usual.way == "instead" and not found.is_change:
            return [f"{when}, do the job as {other} would", "return that, and say so"]
        if other and usual.way == "after":
            return [f"{when}, run {other}", "return its output with the error"]
    if is_empty:
        return [f"{when}, ignore case and search the whole project", "return the nearest matches"]
    if found.is_change:
        return [f"{when}, change nothing", "return the cause, and what is now in that place"]
    return [
        f"{when}, correct the input if only one correction fits",
        "else return a call that would pass",
    ]


def word_effect(entry: Entry, effect: Effect, variant: str | None) -> CheckedLine:
    before, after, change = effect.before, effect.after, effect.change
    stored = ", as the file records" * effect.is_stored
    later = f"{_share(after)} since" if after.runs else "no session since"
    sentence = f"{_VERDICTS[effect.verdict]}: {_share(before)} before{stored}, and {later}."
    if not isinstance(change.value, Undefined):
        interval = between(change.low, change.high, "+.0f", 100)
        sentence += f" Change {number(100 * change.value, 0, True)} points (95%: {interval})."
    if effect.more_needed:
        more = counted(effect.more_needed, "more session")
        if effect.is_least:
            sentence += f" It needs at least {more}, and more if the error occurs in them."
        else:
            sentence += f" At this rate it needs about {more}."
    elif effect.lack:
        sentence = f"{_VERDICTS[effect.verdict]}: {_LACKS[effect.lack]}."
    elif effect.verdict == "undecided":
        sentence += " It was too rare before for any number of sessions to show a fall."
    return CheckedLine(
        masked(entry.text),
        f"{entry.claim.since:%Y-%m-%dT%H:%M:%SZ}",
        effect.verdict,
        sentence,
        {"with_error": before.met, "runs": before.runs},
        {"with_error": after.met, "runs": after.runs},
        change,
        effect.p_adjusted,
        effect.more_needed,
        variant,
    )


def _share(rate: Rate) -> str:
    return f"{rate.met:,} of {counted(rate.runs, 'session')} ({whole_percent(rate.share)})"


def undated_note(runs: int) -> str:
    return f"Left out {counted(runs, 'session')} with no start time."
