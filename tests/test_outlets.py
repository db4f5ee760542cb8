"""Keys, markup and control characters in every field, and every command that shows them."""

import ast
import csv
import json
import re
from datetime import timedelta
from pathlib import Path

import pytest

import billed
import markov_fast as mf
from markov_fast.cli import main
from test_cli import run

# Any five letters of it in a row tell a key that was cut or rewritten.
BODY = "Zq7XvK9wJp-Ry4TnB8mLc2HdF6gSx3WbN5k"
KEY = f"sk-ant-{BODY}"
PIECES = re.compile("|".join(BODY[at : at + 5] for at in range(len(BODY) - 4)), re.IGNORECASE)
CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")
MARKUP = "<img src=x>[/b]\x1b[2J\u202e"
INPUT = "confidential"


def planted(name):
    return f"{name} {KEY} {MARKUP}"


def session(path, day, is_stuck):
    failing = [("Bash", {"command": f"pytest -k {INPUT} '{planted('call')}'"}, 1)]
    calls = [
        billed.read(f"/shop/{planted('file')}.py", 40_000),
        [(planted("tool"), {"query": planted(INPUT)}, 2)],
        *[failing] * (5 if is_stuck else 1),
        billed.bash(f"pip install {KEY}"),
        billed.bash(f"./{KEY}.sh", 3),
    ]
    start, more = billed.START + timedelta(days=day), {"model": planted("model")}
    turns = [turn | (more if day % 4 == 0 else {}) for turn in billed.growing(calls)]
    billed.write(path, turns, start=start, cwd=f"/shop/{planted('project')}", prompt=planted("go"))
    error = json.dumps(f"Exit code 1\nValueError: {INPUT} {'pad ' * 5}{planted('error')}")
    text = path.read_text().replace('"content": "x"', f'"is_error": true, "content": {error}')
    path.write_text(f"{text}{INPUT} {planted('damage')}\n")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    name = planted("name").replace("/", "")
    for day in range(12):
        arm = folder / "sessions" / f"{'ab'[day % 2]} {name}"
        session(arm / f"s{day:02} {name}.jsonl", day, is_stuck=day >= 4)
    (folder / "sessions" / f"{name}.json").write_text(f'{{"messages": [{{"role": "{KEY}"')
    header = ["run_id", "variant", "task_id", "state", "passed", "timestamp", planted("column")]
    rows = [
        [*map(planted, (f"r{n:02}", "ab"[n % 2], f"t{n // 2}", state)), n % 3 == 0, at + n, KEY]
        for n in range(12)
        for at, state in enumerate("xyyx", 1_767_225_600)
    ]
    long = f"{INPUT} {'pad ' * 13}{KEY}"
    tables = {
        "table.csv": [header, *rows[:9], [f"# {long}"], *rows[9:]],
        "bad.csv": [header, rows[0], [*rows[4][:4], long, *rows[4][5:]]],
        "routes.csv": [["text", "category", "destination"]]
        + [[f"{KEY if n % 2 else 'bill'} {n}", planted(n % 2), planted(n % 2)] for n in range(30)],
    }
    for file, table in tables.items():
        with (folder / file).open("w", newline="", encoding="utf-8") as stream:
            csv.writer(stream).writerows(table)
    (folder / "prices.json").write_text(json.dumps({planted("model"): {planted("rate"): 1}}))
    assert run("route", "fit", folder / "routes.csv", "-o", folder / "router.json").exit_code == 0
    return folder


REPORTS = "--full --html out/a.html"
COMMANDS = [
    f"analyze sessions --by folder {REPORTS} --markdown out/a.md --runs-out out/a.csv",
    f"analyze table.csv {REPORTS} --markdown out/a.md --runs-out out/a.csv",
    "analyze bad.csv",
    "analyze table.csv --strict",
    "analyze table.csv --where task_id=none",
    "analyze table.csv --by none",
    f"compare sessions --by folder {REPORTS} --markdown out/a.md",
    "compare table.csv --markdown",
    "compare table.csv -b none",
    f"cost sessions {REPORTS}",
    "cost sessions --prices prices.json",
    f"trend sessions {REPORTS}",
    f"guard --replay sessions {REPORTS}",
    "find sessions --error ValueError --out out/a.csv",
    "find table.csv .+ --out out/a.jsonl",
    "find table.csv NONE",
    "find sessions --finding none",
    "show sessions s04 --steps 1-",
    "show sessions",
    "show table.csv --task t1",
    "advise sessions --apply out/AGENTS.md --yes",
    "classify sessions",
    "convert sessions -o converted",
    "route fit routes.csv -o again.json",
    "route show router.json",
    f"route ask router.json {KEY}",
    "route eval routes.csv",
    f"demo --html {KEY}",
]


def option_names(words):
    command = main.commands[words[0]]
    command = command.commands[words[1]] if words[0] == "route" else command
    return {name for option in command.params for name in option.opts}


def outputs(words):
    out = Path("out")
    out.mkdir(exist_ok=True)
    result = run(*words)
    found = {"stdout": result.stdout, "stderr": result.stderr}
    for file in out.iterdir():
        found[file.name] = file.read_text("utf-8")
        file.unlink()
    return found


def assert_safe(name, text):
    for pattern in (PIECES, CONTROLS):
        found = pattern.search(text)
        assert not found, (name, text[max(0, found.start() - 80) : found.end() + 40])
    if name.endswith((".html", ".svg", ".md")):
        assert "<img" not in text, name


@pytest.mark.parametrize("command", COMMANDS)
def test_nothing_planted_comes_through(folder, monkeypatch, command):
    monkeypatch.chdir(folder)
    words = command.split()
    options, ways = option_names(words), [[]]
    if "--json" in options and "--markdown" not in words[-1:]:
        ways.append(["--json"])
    if "--no-inputs" in options:
        ways.append([*ways[-1], "--no-inputs"])
    for more in ways:
        shown = outputs([*words, *more])
        for name, text in shown.items():
            assert_safe(name, text)
            assert "--no-inputs" not in more or INPUT not in text, name
        assert more or words[1] == "fit" or "masked" in "".join(shown.values())


def test_every_command_is_tried():
    tried = {command.split()[0] for command in COMMANDS}
    assert set(main.commands) - tried == {"team"}


def test_python_results_are_as_safe(folder):
    with pytest.warns(mf.MarkovWarning, match=f"{INPUT}.*masked") as caught:
        analysis = mf.analyze(folder / "table.csv")
    variant = next(iter(analysis.variants))
    assert_safe("warning", str(caught[0].message))
    assert_safe("text", str(analysis) + json.dumps(analysis.to_dict()))
    for name in ("variants", "heatmap", "diagram", "flow", "amplification", "budget"):
        assert_safe("a.svg", analysis.figure(name, None if name == "variants" else variant).svg)
    for report in (analysis.to_html, analysis.to_markdown):
        assert INPUT not in report(inputs=False)
    assert INPUT in analysis.to_html()


def test_commands_print_only_through_the_one_module():
    printers = {"print", "echo", "secho", "echo_via_pager", "confirm", "prompt", "stdout", "stderr"}
    package, found = Path(mf.__file__).parent, set()
    for path in [*package.glob("cli/*.py"), *package.glob("agent/batch/*.py")]:
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            is_printer = isinstance(node, ast.Attribute) and node.attr in printers
            if (is_printer and ast.unparse(node.value) == "click") or (
                isinstance(node, ast.Name) and node.id == "print"
            ):
                found.add(path.name)
    # A team's reply is its work, and is printed as it is but for control characters.
    assert found == {"output.py", "team.py"}


@pytest.mark.parametrize("path", ["~nobody9/a.html", "circle/a.html", f"{'n' * 300}/a.html"])
@pytest.mark.parametrize(
    "command",
    [
        "cost table.csv --html",
        "cost table.csv --prices",
        "advise table.csv --apply",
        "route fit routes.csv -o",
        "route show",
    ],
)
def test_an_impossible_path_is_an_error(folder, monkeypatch, command, path):
    monkeypatch.chdir(folder)
    if not Path("circle").is_symlink():
        Path("circle").symlink_to("circle")
    result = run(*command.split(), path)
    assert result.exit_code == 2
    assert path[:6] in result.stderr
