"""Judges each signal against its threshold."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from markov_fast.analysis.diagnosis.catalogue import SIGNALS, Remedy
from markov_fast.analysis.diagnosis.cohort import FEWEST_RUNS, Cohort, Example
from markov_fast.analysis.diagnosis.readings import Reading, readers
from markov_fast.analysis.diagnosis.settings import Settings
from markov_fast.analysis.diagnosis.wording import between, percent
from markov_fast.analysis.intervals import Values
from markov_fast.analysis.plain import Figure, Undefined
from markov_fast.analysis.wording import counted

Status: TypeAlias = Literal["fired", "clear", "undecided", "not_assessable"]


@dataclass(frozen=True)
class Signal:
    name: str
    status: Status
    sentence: str
    value: Figure
    low: Figure
    high: Figure
    threshold: float
    runs: int | Undefined
    """The runs affected."""
    steps: int | Undefined
    """The steps at stake in them."""
    remedy: Remedy
    examples: tuple[Example, ...] = ()
    missing: str | None = None
    usual_laps: int | None = None
    """For `gives_up`, after how many laps runs most often stop."""


def assess_signals(cohort: Cohort, settings: Settings) -> Iterator[tuple[Signal, Values | None]]:
    """Each signal, and the runs that it affects if it fired."""
    for name, read in readers(cohort, settings).items():
        kind, threshold = SIGNALS[name], settings.thresholds[name]
        reading = cohort.lacks(kind.roles) or read(cohort, threshold)
        if isinstance(reading, str):
            none, sentence = Undefined(f"it needs {reading}"), f"It needs {reading}."
            figures = none, none, none, threshold, none, none
            yield Signal(name, "not_assessable", sentence, *figures, kind.remedy, (), reading), None
        else:
            signal = _signal(cohort, name, reading, threshold)
            yield signal, reading.affected if signal.status == "fired" else None


def _signal(cohort: Cohort, name: str, reading: Reading, threshold: float) -> Signal:
    kind, assessed = SIGNALS[name], int(np.count_nonzero(reading.assessed))
    value, low, high = reading.estimate.value, reading.estimate.low, reading.estimate.high
    has_enough = np.count_nonzero(cohort.steps) >= FEWEST_RUNS
    status: Status = "undecided"
    if isinstance(value, Undefined):
        value = low = high = Undefined(reading.idle)
        status, sentence = "clear" if has_enough else status, f"{reading.idle.capitalize()}."
    else:
        if not isinstance(low, Undefined) and not isinstance(high, Undefined) and has_enough:
            if assessed >= FEWEST_RUNS and low > max(threshold, reading.floor):
                status = "fired"
            elif high <= threshold or value <= reading.floor:
                status = "clear"
        interval = between(low, high, ".0%" if kind.is_share else ".1f")
        bar = percent(threshold) if kind.is_share else f"{threshold:g}"
        sentence = f"{reading.says(value)} ({interval}; threshold {bar})."
        if status == "undecided" and assessed < FEWEST_RUNS:
            sentence += f" That rests on {counted(assessed, 'run')}, too few to judge."
    return Signal(
        name,
        status,
        sentence,
        value,
        low,
        high,
        threshold,
        int(np.count_nonzero(reading.affected)),
        int((reading.steps * reading.affected).sum()),
        kind.remedy,
        cohort.examples(reading.affected, reading.steps, reading.place),
        usual_laps=reading.usual_laps,
    )
