"""Small inputs that show one rule each: `why` states it, and the rest gives the right tables."""

import json
import re
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import markov_fast as mf

CASES = sorted(path.parent for path in Path(__file__).with_name("cases").glob("*/expected.json"))
DERIVED = {
    "subagent": lambda row: row["agent_id"] is not None,
    "failed": lambda row: bool(row["is_error"] or row.get("check_failed")),
}


def located(source, root):
    if isinstance(source, dict):
        return {name: located(path, root) for name, path in source.items()}
    return [root / path for path in source] if isinstance(source, list) else root / source


def arguments(case, expected):
    options = dict(expected.get("options", {}))
    if "runs" in options:
        options["runs"] = case / "input" / options["runs"]
    return {"source": located(expected.get("source", "."), case / "input"), **options}


def plain(value):
    if hasattr(value, "isoformat"):
        return value.isoformat().replace("+00:00", "Z")
    return round(float(value), 9) if type(value) in (int, float) else value


def check_tables(archive, expected):
    for name in expected.keys() & {"runs", "events", "turns"}:
        rows, columns = getattr(archive, name)().to_pylist(), expected[name]
        found = [
            [DERIVED[c](row) if c in DERIVED else plain(row.get(c)) for c in columns]
            for row in rows
        ]
        right = [[*map(plain, values)] for values in zip(*columns.values(), strict=True)]
        if name == "runs" or len({(row["run_id"], row["agent_id"]) for row in rows}) > 1:
            found, right = sorted(found, key=repr), sorted(right, key=repr)
        assert found == right, f"{name} {list(columns)}: {expected['why']}"


def check(case, scratch):
    expected = json.loads((case / "expected.json").read_text())
    if "error" in expected:
        with pytest.raises(mf.InputError, match=f"(?i){expected['error']}"):
            mf.load(**arguments(case, expected))
        return
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        archive = mf.load(**arguments(case, expected))
        with ThreadPoolExecutor(2) as engine:
            on_engine = mf.load(**arguments(case, expected), engine=engine)
        counts = mf.count(**arguments(case, expected))
        lean = mf.load(**arguments(case, expected), details=False)
        converted = mf.load(mf.convert(archive, scratch))
    if "warns" in expected:
        assert any(re.search(expected["warns"], str(it.message), re.I) for it in said)
    check_tables(archive, expected)
    assert counts.to_dict() == archive.counts().to_dict()
    figures = ["run_id", "variant", "passed", "steps", "input_tokens", "output_tokens", "cost_usd"]
    assert lean.runs().select(figures) == archive.runs().select(figures)
    for table in ("runs", "events", "turns"):
        assert getattr(on_engine, table)().to_pylist() == getattr(archive, table)().to_pylist()
        assert getattr(converted, table)().to_pylist() == getattr(archive, table)().to_pylist()


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_a_case_is_right_however_it_is_read(case, tmp_path):
    check(case, tmp_path)


def test_the_cases_beside_the_real_data_are_right(real_data, tmp_path):
    kinds = [real_data / "faults" / kind for kind in ("producers", "reports")]
    cases = [case for kind in kinds for case in sorted(kind.iterdir())]
    assert len(cases) >= 56
    for case in cases:
        check(case, tmp_path / case.name)
