"""The same runs give the same results, however their rows are arranged."""

import random

import pytest

import markov_fast as mf


def leaves(data, path=""):
    if isinstance(data, dict | list):
        for key, value in data.items() if isinstance(data, dict) else enumerate(data):
            yield from leaves(value, f"{path}/{key}")
    else:
        yield path, data


def results(rows):
    archive = mf.load(rows)
    found = [mf.analyze(archive).to_dict(), mf.compare(archive, "a", "b").to_dict()]
    return dict(leaves(found))


@pytest.mark.parametrize(
    "tasks", [("x", "x"), ("xyz", "xyz"), ("x", "yz"), ("abcdefghijkl", "abcdefghijkl")]
)
@pytest.mark.parametrize("column", ["state", "tool_name"])
def test_shuffled_rows_change_nothing(tasks, column):
    chance, rows = random.Random(0), []
    names = ["READ", "EDIT", "TEST"] if column == "state" else ["Read", "Edit", "run_tests"]
    for variant, own in zip("ab", tasks, strict=True):
        for run in range(36):
            facts = {"variant": variant, "run_id": run, "task_id": own[run % len(own)]}
            facts |= {"passed": chance.random() < 0.5}
            steps = chance.choices(names, k=chance.randint(4, 9 if variant == "a" else 12))
            for seq, step in enumerate(steps):
                rows.append(facts | {"seq": seq, column: step, "cost_usd": chance.random()})
    expected = {
        path: pytest.approx(value, rel=1e-9) if isinstance(value, float) else value
        for path, value in results(rows).items()
    }
    assert results(chance.sample(rows, len(rows))) == expected
