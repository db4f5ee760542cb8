"""What a search found, in words and as plain data."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import Any

from markov_fast import _core
from markov_fast._sanitize import masked, shortened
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
class Found:
    view: View
    query: Query
    matches: Matches
    findings: tuple[str, ...] = ()
    """The titles of those whose episodes were searched."""

    @cached_property
    def variants(self) -> dict[str, VariantMatches]:
        return by_variant(self.view, self.matches)

    @cached_property
    def opener(self) -> Opener:
        return Opener(self.view.archive)

    @property
    def are_runs(self) -> bool:
        """Whether each episode is a whole run, as nothing but a filter was given."""
        return not (self.query or self.findings)

    @property
    def headline(self) -> str:
        runs, before = counted(self.view.rows.size, "run"), self.view.reading.filtered_from
        runs += f", filtered from {before:,}" if before else ""
        if self.are_runs:
            return runs
        if not self.matches.runs.size:
            return f"No episode in {runs}"
        some = sum(variant.with_.runs for variant in self.variants.values())
        return f"{counted(self.matches.runs.size, 'episode')} in {some:,} of {runs}"

    def notes(self) -> Iterator[str]:
        if self.findings:
            yield f"Behind {_some(self.findings)}."
        if not self.matches.runs.size:
            yield from self._reasons_for_none()
        if not self.are_runs and (steps := int(self.view.runs.subagent_steps.sum())):
            yield f"Not searched: {counted(steps, 'step')} of sub-agents."

    def command(self, run: int, first: int, last: int) -> str:
        steps = () if self.are_runs else (first, last)
        return self.opener.command(int(self.view.rows[run]), *steps)

    def to_dict(self) -> dict[str, Any]:
        view, runs = self.view, self.view.runs
        loaded = word_input(describe(view))
        asked = {**vars(self.query), "findings": self.findings}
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
                "command": self.command(run, first, last),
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


def behind(
    view: View, variants: Mapping[str, Variant], text: str
) -> tuple[Matches, tuple[str, ...]]:
    """The episodes of the findings that `text` names, in any variant, and their titles."""
    findings = [finding for variant in variants.values() for finding in variant.findings]

    def names(finding: Finding) -> list[str]:
        return [it.casefold() for it in (finding.name, finding.title, finding.subject) if it]

    wanted = text.casefold()
    chosen = [it for it in findings if wanted in names(it)]
    chosen = chosen or [it for it in findings if any(wanted in name for name in names(it))]
    if not chosen:
        known = (
            f"There are: {_some([it.title for it in findings])}." if findings else "There is none."
        )
        raise InputError(f"--finding: no finding's name, title or subject holds {text!r}. {known}")
    titles = tuple(dict.fromkeys(finding.title for finding in chosen))
    return merged([finding.behind(view, None) for finding in chosen]), titles


def _some(names: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(names))
    words = [f"“{shortened(masked(name), _LONGEST_TITLE)}”" for name in distinct[:_MOST_LISTED]]
    return listed(words + [f"{len(distinct) - len(words):,} more"] * (len(distinct) > len(words)))
