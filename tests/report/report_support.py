"""Small archives, and what a page holds."""

import json
import re
from random import Random

import pyarrow as pa

import markov_fast as mf

ATTACK = "</script></title><img src=x onerror=alert(1)>\"'`]]><!--[x](http://a.test) @you |\x1b[2J"
KEY = "sk-ant-api03-" + "Zq7x" * 10


def data_of(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page, re.DOTALL)[1])


def random_archive(variants=2, states=3, runs=12, verdicts=True, steps=12, name="{}"):
    """Each tool is a state. Every name is `name`, formatted."""
    random, rows = Random(0), []
    for variant in range(variants):
        for run in range(runs):
            facts = {
                "run_id": name.format(f"r{variant}-{run}"),
                "variant": name.format(f"v{variant}"),
                "task_id": name.format(f"t{run}"),
                "passed": random.random() < 0.5 if verdicts else None,
            }
            for _ in range(random.randint(1, steps + 9 * (variant == 1))):
                tool = f"tool{random.randrange(states)}"
                rows.append(facts | {"tool_name": name.format(tool), "tool_input": name.format(0)})
    return mf.load(pa.Table.from_pylist(rows), taxonomy="tools")


def stuck_events(command):
    """Two variants whose every run makes one unclassified call five times."""
    calls = [("Read", "a.py"), *[("Bash", command)] * 5, ("Edit", "a.py")]
    return pa.Table.from_pylist(
        [
            {"run_id": f"{variant}{run}", "variant": variant, "task_id": f"t{run}"}
            | {"tool_name": tool, "tool_input": words, "is_error": tool == "Bash"}
            for variant in "ab"
            for run in range(12)
            for tool, words in calls
        ]
    )
