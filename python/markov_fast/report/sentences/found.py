"""What a search found, in words and as plain data."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import Any

from markov_fast import _core
from markov_fast._sanitize import masked, quotable, shortened
from markov_fast.analysis.find import Matches, Query, VariantMatches, by_variant, merged
from markov_fast.analysis.loaded import describe
from markov_fast.analysis.plain_data import to_dict
from markov_fast.archive.view import View
from markov_fast.errors import InputError
from markov_fast.report.opening import Opener
from markov_fast.report.sentences.analysed import Finding, Variant, word_input
from markov_fast.report.wording import counted, listed

_MOST_LISTED = 12
_LONGEST_TITLE = 90


@dataclass(frozen=True)
class NamedFindings:
    """The findings that were asked for."""

    matches: Matches
    titles: tuple[str, ...]
    variants: frozenset[str]
    """Those that have any of them."""


@dataclass(frozen=True)
class Found:
    view: View
    query: Query
    matches: Matches
    findings: NamedFindings | None = None

    @cached_property
    def variants(self) -> dict[str, VariantMatches]:
        """One without the finding may still have such episodes, too few to make it one."""
        every = by_variant(self.view, self.matches)
        searched = self.findings.variants if self.findings else every
        return {name: counts for name, counts in every.items() if name in searched}

    @cached_property
    def opener(self) -> Opener:
        return Opener(self.view.archive)

    @property
    def are_runs(self) -> bool:
        """Whether each episode is a whole run, as nothing but a filter was given."""
        return not (self.query or self.findings)

    @property
    def headline(self) -> str:
        runs = counted(sum(variant.runs for variant in self.variants.values()), "run")
        if before := self.view.reading.filtered_from:
            runs += f" (filtered from {before:,})"
        if self.are_runs:
            return runs
        if not self.matches.runs.size:
            return f"No episode in {runs}"
        some = sum(variant.with_.runs for variant in self.variants.values())
        return f"{counted(self.matches.runs.size, 'episode')} in {some:,} of {runs}"

    def notes(self) -> Iterator[str]:
        if self.findings:
            yield f"The episodes of {_some(self.findings.titles)}."
        if others := [name for name in self.view.members if name not in self.variants]:
            yield f"Not searched, since they lack this finding: {_some(others)}."
        if not self.matches.runs.size:
            yield from self._reasons_for_none()
        if not self.are_runs and (steps := int(self.view.runs.subagent_steps.sum())):
            yield f"Not searched: {counted(steps, 'step')} of sub-agents."

    def command(self, run: int, first: int, last: int, *, is_short: bool = True) -> str:
        steps = (None, None) if self.are_runs else (first, last)
        write = self.opener.command if is_short else self.opener.long_command
        return write(int(self.view.rows[run]), *steps)

    def to_dict(self, *, inputs: bool = True) -> dict[str, Any]:
        view, runs = self.view, self.view.runs
        loaded = word_input(describe(view))
        loaded = loaded if inputs else loaded.unquoted()
        asked = {**vars(self.query), "findings": self.findings.titles if self.findings else ()}
        data = to_dict({"input": loaded, "query": asked, "variants": self.variants})
        variants, is_judged, is_passed = view.archive.variants, runs.judged, runs.passed

        def episode(run: int, first: int, last: int) -> dict[str, object]:
            run_id, task = view.core.names_of(run)
            return {
                "run_id": run_id,
                "variant": variants[runs.variant[run]],
                "task_id": task,
                "first_step": first,
                "last_step": last,
                "passed": bool(is_passed[run]) if is_judged[run] else None,
                "command": self.command(run, first, last, is_short=False),
            }

        return data | {"episodes": list(map(episode, *(it.tolist() for it in self.matches)))}

    def _reasons_for_none(self) -> Iterator[str]:
        program, view = self.query.program, self.view
        if program is not None and program not in (names := _core.program_names(view.core)):
            near = [name for name in names if program.lower() in name.lower()]
            near = near or get_close_matches(program, names)
            yield f"No call runs `{program}`." + f" Some run {_some(near)}." * bool(near)
        if "!" in (self.query.pattern or "") and not view.core.survey()["errors"][0].size:
            yield "No call of these runs is known to have failed, so `!` matches none."


def named_findings(view: View, variants: Mapping[str, Variant], text: str) -> NamedFindings:
    """Those of any variant with this name, title or subject, or else with it as a part of one."""
    every = [(name, finding) for name, variant in variants.items() for finding in variant.findings]

    def names(finding: Finding) -> list[str]:
        return [it.casefold() for it in (finding.name, finding.title, finding.subject) if it]

    wanted = text.casefold()
    chosen = [it for it in every if wanted in names(it[1])]
    chosen = chosen or [it for it in every if any(wanted in name for name in names(it[1]))]
    if not chosen:
        titles = [finding.title for _, finding in every]
        known = f"There are: {quotable(_some(titles))}." if titles else "There is none."
        raise InputError(f"--finding: no finding's name, title or subject holds {text!r}. {known}")
    return NamedFindings(
        merged([finding.behind(view) for _, finding in chosen]),
        tuple(dict.fromkeys(finding.title for _, finding in chosen)),
        frozenset(name for name, _ in chosen),
    )


def _some(names: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(names))
    words = [f"“{shortened(masked(name), _LONGEST_TITLE)}”" for name in distinct[:_MOST_LISTED]]
    return listed(words + [f"{len(distinct) - len(words):,} more"] * (len(distinct) > len(words)))
