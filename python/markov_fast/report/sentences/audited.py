"""The flaws of an experiment in sentences: what is wrong, what that does, and how to fix it."""

from collections.abc import Sequence
from dataclasses import replace

from markov_fast._sanitize import masked, printable, shortened
from markov_fast.analysis.audit import flaws
from markov_fast.analysis.audit.flaws import AuditEntry, Flaw, Part
from markov_fast.analysis.loaded import Loaded
from markov_fast.report.sentences.causes import quoted_statuses
from markov_fast.report.sentences.prices import unpriced_sentence
from markov_fast.report.wording import counted, listed, whole_percent

_MOST_NAMED, _LONGEST_NAME, _LONGEST_PATH = 2, 60, 50
FIGURES = {"success": "a verdict", "score": "a score", "cost": "a cost", "tokens": "token counts"}


def word_audit(loaded: Loaded) -> Loaded:
    return replace(loaded, audit=tuple(map(_entry, loaded.flaws)))


def shares(parts: Sequence[Part]) -> str:
    """As in "37 of 67 runs of A and 9 of 66 of B"."""
    said = [
        f"{part.runs:,} of {f'{part.of:,}' if at else counted(part.of, 'run')} of {name(part)}"
        for at, part in enumerate(parts[:_MOST_NAMED])
    ]
    if rest := parts[_MOST_NAMED:]:
        said.append(f"{sum(it.runs for it in rest):,} elsewhere")
    return listed(said)


def name(part: Part) -> str:
    return shortened(part.variant, _LONGEST_NAME)


def _names(parts: Sequence[Part]) -> str:
    rest = len(parts) - _MOST_NAMED
    return listed([*map(name, parts[:_MOST_NAMED]), *[f"{rest:,} more"] * (rest > 0)])


def _entry(flaw: Flaw) -> AuditEntry:
    variants = tuple(sorted(part.variant for part in flaw.parts))
    sentence = _sentence(flaw)
    plain = _broken(flaw, "text") if isinstance(flaw, flaws.BrokenCalls) else sentence
    if isinstance(flaw, flaws.UnreadableFiles | flaws.UnmatchedVerdicts) and flaw.example:
        file, *_, bare = flaw.example
        plain = _sentence(replace(flaw, example=(file, bare, bare)))
    return AuditEntry(flaw.kind, masked(sentence), variants, flaw.runs, masked(plain))


def _sentence(flaw: Flaw) -> str:
    match flaw:
        case flaws.EmptyRuns(parts, None):
            return (
                f"{shares(parts)} made no call, which makes it look quick and cheap. Check that "
                "the harness can read the model's tool calls."
            )
        case flaws.EmptyRuns(_, format):
            return (
                f"No call was found in the {counted(flaw.runs, 'run')} read as `{format}`. If the "
                "agent used tools, its calls were not saved, or are in a form that is not known."
            )
        case flaws.BrokenCalls():
            return _broken(flaw, f'text, "{printable(flaw.junk)}"')
        case flaws.Infrastructure():
            return _infrastructure(flaw)
        case flaws.DuplicateRuns(parts, shared, example):
            count = sum(shared.values())
            return (
                f"{_names(parts)} share {counted(count, 'transcript')}, call for call "
                f"({'such as ' * (count > 1)}{_path(example)}), which hides differences. Keep "
                "each in the variant that made it."
            )
        case flaws.MergedCopies(_, copies, (kept, copy)):
            return (
                f"{counted(copies, 'transcript')} in one variant's folder also "
                f"{'lies' if copies == 1 else 'lie'} in another's, and count for the first only: "
                f"{_path(kept)} is also {_path(copy)}."
            )
        case flaws.UnmatchedVerdicts():
            return _unmatched(flaw)
        case flaws.UnreadableFiles():
            return _unreadable(flaw)
        case flaws.PartialFigures(parts, figure):
            verb = "has" if flaw.runs == 1 else "have"
            what = "Success" if figure == "success" else "The mean"
            return f"Only {shares(parts)} {verb} {FIGURES[figure]}. {what} rests on that alone."
        case flaws.UnpricedModels(_, models):
            return unpriced_sentence(models, "those runs have no cost")
        case _:
            return (
                f"{_names(flaw.parts)} look like one variant spelled in different ways. If so, "
                "give them one name, with NAME=PATH or in the table."
            )


def _broken(flaw: flaws.BrokenCalls, junk: str) -> str:
    return (
        f"{flaw.mangled:,} of {counted(flaw.commands, 'shell command')} of {_names(flaw.parts)} "
        f"{'begin' if flaw.is_before else 'end'} with the same stray {junk}. Fix the harness's "
        "parser and run them again."
    )


def _infrastructure(flaw: flaws.Infrastructure) -> str:
    what = (
        f"{shares(flaw.parts)} ended in an infrastructure error ({quoted_statuses(flaw.statuses)})"
    )
    if not flaw.failed:
        return f"{what}. They have no verdict, but count in steps and cost. Run them again."
    counts = "counts as a failure" if flaw.failed == 1 else "count as failures"
    what += f", and {f'{flaw.failed:,} ' * (flaw.failed < flaw.runs)}{counts}"
    if not flaw.success:
        return f"{what}. Run them again."
    before, after = map(whole_percent, flaw.success)
    whose = f" of {name(flaw.parts[0])}" * (len(flaw.parts) > 1)
    return f"{what}. Success{whose} is {before} with them, and {after} without."


def _unmatched(flaw: flaws.UnmatchedVerdicts) -> str:
    said = [counted(flaw.files, "verdict file")] * bool(flaw.files)
    said += [f"{counted(flaw.rows, 'row')} of the runs table"] * bool(flaw.rows)
    what = f"{listed(said)} {'judges' if flaw.files + flaw.rows == 1 else 'judge'} no run"
    if flaw.runs:
        what += f", while {counted(flaw.runs, 'run has', 'runs have')} no verdict"
    if not flaw.example:
        return f"{what}. Check that both sides spell the ids alike."
    return f"{what}. {_quoted_file(flaw.example)}"


def _unreadable(flaw: flaws.UnreadableFiles) -> str:
    files, whose = counted(flaw.files, "file"), f" of {_names(flaw.parts)}" * bool(flaw.parts)
    if flaw.is_whole:
        return f"{files}{whose} could not be read. {_quoted_file(flaw.example)}"
    runs = f" in {shares(flaw.parts)}" * bool(flaw.parts)
    return f"Damaged records of {files} were skipped, so calls may be missing{runs}."


def _quoted_file(example: tuple[str, ...]) -> str:
    return f"{_path(example[0])}: {example[1]}."


def _path(path: str) -> str:
    """Paths differ at their ends."""
    path = masked(path)
    return path if len(path) <= _LONGEST_PATH else f"…{path[1 - _LONGEST_PATH :]}"
