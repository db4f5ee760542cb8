"""A rule of diagnosis is one file, and its words one entry in another."""

import json
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import markov_fast as mf
from markov_fast.analysis.diagnosis import rules
from markov_fast.analysis.failure_causes import CAUSES
from markov_fast.report.sentences.named import KINDS
from markov_fast.report.sentences.phrases import LOOP_PHRASES, SIGNAL_PHRASES

RULE = '''"""Finds runs of more than 20 steps."""

from markov_fast.analysis.diagnosis.rule import Measurement, Remedy, SignalRule


def measure(cohort, threshold):
    excess, every = cohort.steps - 20, cohort.steps > 0
    share = cohort.resampler.share(excess > 0, every)
    return Measurement(share, every, excess > 0, excess, cohort.last(excess))


RULE = SignalRule(10, measure, Remedy(1, "Ask it to be brief."), threshold=0.1, is_proven=True)
'''
WORDS = 'SIGNAL_PHRASES["long_run"] = Phrase(lambda it: f"{whole_percent(it)} of runs are long")\n'
SCRIPT = """
import json, markov_fast as mf, markov_fast.demo
found = mf.analyze(markov_fast.demo.archive(), thresholds={"long_run": 0.2})
from markov_fast.report.terminal.console import as_text
screen = as_text(found._screen(full=True))
print(json.dumps([found.to_dict()["variants"]["baseline"], screen, found.to_html()]))
"""


def test_a_new_rule_takes_two_files_and_reaches_every_output(tmp_path):
    package = shutil.copytree(Path(mf.__file__).parent, tmp_path / "markov_fast")
    (package / "analysis/diagnosis/rules/long_run.py").write_text(RULE)
    with (package / "report/sentences/phrases.py").open("a") as phrases:
        phrases.write(WORDS)
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=tmp_path)
    variant, terminal, page = json.loads(printed)

    signal = variant["signals"][-1]
    assert (signal["name"], signal["status"], signal["threshold"]) == ("long_run", "fired", 0.2)
    (finding,) = (it for it in variant["findings"] if it["name"] == "long_run")
    assert "% of runs are long (" in finding["sentence"]
    assert finding["remedy"] == {"lever": 1, "text": "Ask it to be brief."}
    assert [it["first_step"] for it in finding["examples"]] == [21] * 3
    assert "\nlong run " in terminal
    assert "The ten signals" in page
    assert finding["sentence"] in page


@pytest.mark.parametrize("name", [*rules.SIGNALS, *rules.LOOPS])
def test_a_rule_has_an_example_and_its_words(name):
    assert "Example: " in import_module(f"{rules.__name__}.{name}").__doc__
    assert name in (SIGNAL_PHRASES if name in rules.SIGNALS else LOOP_PHRASES)


def test_every_subject_and_every_cause_has_a_rule():
    assert list(rules.SUBJECT_RULES) == list(KINDS)
    assert list(rules.CAUSE_RULES) == [f"failure_{cause}" for cause in CAUSES]
