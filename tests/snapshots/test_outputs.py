"""What the commands print and write, and how results show themselves."""

import html
import re
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from snapshot_support import (
    as_json,
    columns,
    digest,
    invoke,
    laid_out,
    outline,
    portable,
    transcript,
)

import markov_fast as mf

KNOWLEDGE = "--knowledge 'kb/*.md'"
GATES = "--fail-if 'steps>+10%' --fail-if 'success<-5pp' --fail-if 'EXPLORE>+2pp'"
REPORTS = {
    "analyze-faults": f"analyze lost.csv stubborn.csv {KNOWLEDGE}",
    "analyze-sound": f"analyze sound.csv {KNOWLEDGE}",
    "analyze-states": "analyze states.csv",
    "analyze-messy": "analyze messy",
    "analyze-no-outputs": "analyze no_outputs.csv --threshold fix_loop=5 --seed 7",
    "analyze-no-inputs": "analyze stubborn.csv --no-inputs",
    "analyze-no-details": f"analyze stubborn.csv --no-details {KNOWLEDGE}",
    "analyze-tools": "analyze lost.csv --taxonomy tools --by passed",
    "analyze-traces": "analyze all=traces",
    "compare-two": "compare demo -b baseline -c knowledge --knowledge 'knowledge/*.md'",
    "compare-three": f"compare sound.csv lost.csv stubborn.csv -b sound {KNOWLEDGE} {GATES}",
    "compare-same": "compare old=sound.csv new=overlapping.csv --fail-if 'steps>+3'",
    "compare-unpaired": "compare old=stubborn.csv new=elsewhere.csv",
    "compare-within-tasks": "compare repeated",
    "compare-too-few": "compare few lost sound --fail-if 'steps>+10%'",
}
# These are kept in full. Of the others, long parts of the JSON and the whole page are digests.
WHOLE_JSON = ("analyze-faults", "analyze-states", "compare-within-tasks")
WHOLE_PAGE = ("analyze-faults", "analyze-messy", "compare-three", "compare-too-few")
COMMANDS = {
    "classify-call": [
        "classify Bash 'cd app && pytest -q | tail'",
        "classify 'cat > run.sh'",
        "classify --tool Read README.md",
        "classify book_flight Lisbon",
        "classify 'systemctl restart app' --taxonomy team.toml",
        "classify Read kb/api.md --taxonomy flywheel",
    ],
    "classify-archive": ["classify messy", "classify messy --top 1 --taxonomy team.toml"],
    "convert": ["convert messy -o saved", "convert saved sound.csv -o saved"],
    "route-fit": [
        "route fit requests.csv -o new.json --history history.csv",
        "route fit requests.csv -o new.json --target-accuracy 0.8",
    ],
    "route-show": ["route show router.json"],
    "route-eval": [
        "route eval requests.csv",
        "route eval requests.csv --router router.json --by category --min-accuracy 0.99",
    ],
    "route-ask": [
        "route ask router.json 'please run the tests'",
        "route ask router.json 'yes please' --previous Writer",
        "route ask router.json 'book a flight'",
        "route ask router.json 'run the tests' --allow Writer",
        "route ask router.json --category testing --threshold 0.99",
        "route ask router.json --category review",
    ],
}


def test_the_inputs_trigger_every_signal_and_loop():
    variants = mf.analyze(["lost.csv", "stubborn.csv"], knowledge="kb/*.md").variants.values()
    fired = {it.name for each in variants for it in each.signals if it.status == "fired"}
    looped = {name for each in variants for name, it in each.loops.items() if it.runs}
    found = {it.name for each in variants for it in each.findings}
    for each in variants:
        assert (fired, looped) == ({it.name for it in each.signals}, set(each.loops))
    assert found >= {"degenerate", "fix_loop", "recurring_error", "failure_stuck"}


@pytest.mark.parametrize("name", REPORTS)
def test_report(name, text_snapshot):
    command = REPORTS[name]
    shown = transcript(f"{command} --html page.html --markdown comment.md")
    data = transcript(f"{command} --json", partial(as_json, depth=99 if name in WHOLE_JSON else 2))
    page = outline(Path("page.html").read_text("utf-8"))
    assert shown == text_snapshot(name="terminal")
    if name in WHOLE_PAGE:
        assert transcript(f"{command} --full") == text_snapshot(name="full")
    assert data == text_snapshot(name="json")
    assert portable(Path("comment.md").read_text("utf-8")) == text_snapshot(name="markdown")
    assert (page if name in WHOLE_PAGE else f"{digest(page)}\n") == text_snapshot(name="html")


def test_demo(text_snapshot):
    assert transcript("demo -o simulated --html demo.html") == text_snapshot(name="terminal")
    assert transcript("demo -o simulated --json", partial(as_json, depth=3)) == text_snapshot(
        name="json"
    )
    assert outline(Path("demo.html").read_text("utf-8")) == text_snapshot(name="html")


@pytest.mark.parametrize("name", COMMANDS)
def test_command(name, text_snapshot):
    shown = [transcript(command) for command in COMMANDS[name]]
    data = [transcript(f"{command} --json", as_json) for command in COMMANDS[name]]
    assert "\n".join(shown + data) == text_snapshot


def test_a_narrow_terminal_with_colours(text_snapshot):
    terminal = {"FORCE_COLOR": "1", "TERM": "xterm", "COLUMNS": "60", "TTY_INTERACTIVE": "0"}
    shown = invoke("compare repeated -b lost", **terminal).stdout
    assert re.sub(r" +$", "", shown, flags=re.M).replace("\x1b", "␛") == text_snapshot


def test_help(text_snapshot):
    names = ["", "demo", "analyze", "compare", "classify", "convert", "team", "route"]
    names += [f"route {name}" for name in ("fit", "ask", "eval", "show")]
    assert "\n".join(transcript(f"{name} --help".strip()) for name in names) == text_snapshot


@pytest.mark.filterwarnings("ignore::markov_fast.MarkovWarning")
@pytest.mark.parametrize("source", ["messy", "traces", "few"])
def test_tables(source, text_snapshot):
    archive, saved = mf.load(source), mf.convert(source, "saved")
    tables = {
        "events()": archive.events(),
        "runs()": archive.runs(),
        "analysis.runs()": mf.analyze(archive).runs(),
        **{name: pq.read_table(saved / name) for name in ("events.parquet", "runs.parquet")},
    }
    assert "\n".join(f"# {name}\n{columns(it)}" for name, it in tables.items()) == text_snapshot


def test_runs_out(text_snapshot):
    assert invoke("analyze few --runs-out out.csv").exit_code == 0
    written = Path("out.csv").read_text("utf-8")
    assert re.sub(r"\d\.\d{9,}", lambda it: f"{float(it[0]):.9g}", written) == text_snapshot


RESULTS = {
    "analysis": (lambda: mf.analyze("sound.csv"), "analyze sound.csv"),
    "comparison": (lambda: mf.compare("repeated", "lost", "sound"), "compare repeated -b lost"),
    "comparisons": (
        lambda: mf.compare(["few/lost.csv", "few/sound.csv", "stubborn.csv"], "lost"),
        "compare few/lost.csv few/sound.csv stubborn.csv -b lost",
    ),
}


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_shows_what_its_command_does(name, snapshot):
    make, command = RESULTS[name]
    result = make()
    assert f"{result}\n" == invoke(f"{command} --html page.html").stdout
    assert result.to_html() == Path("page.html").read_text("utf-8")
    assert result.to_markdown().rstrip() == invoke(f"{command} --markdown").stdout.rstrip()
    assert laid_out(result.to_dict()) == as_json(invoke(f"{command} --json").stdout)
    frame, _, page = result._repr_html_().removesuffix('"></iframe>').partition('srcdoc="')
    assert html.unescape(page) == result.to_html()
    assert [repr(result), frame] == snapshot


@pytest.mark.filterwarnings("ignore::markov_fast.MarkovWarning")
def test_other_results(text_snapshot):
    archive, router = mf.load(["stubborn.csv", "sound.csv"]), mf.Router.load("router.json")
    comparison, monitor = mf.compare(archive, "sound", "stubborn"), mf.Monitor()
    calls = [("Bash", "pytest", True, "KeyError"), ("Edit", "app.py", False, "done")] * 2
    calls += [("Bash", "ls", False, "app.py")] * 3
    calls += [(tool, f"{tool}{n}", False, f"{n}") for n in range(3) for tool in ("Grep", "Read")]
    results = [
        archive,
        archive.counts(),
        archive.counts().chain("sound"),
        archive.taxonomy,
        archive.taxonomy.explain("Bash", "cat > run.sh <<'EOF'\npytest -q\nEOF"),
        mf.Rule("DEPLOY", tool="Bash", input="ship"),
        mf.analyze(archive).what_if("TEST", "EDIT", variant="stubborn"),
        *filter(None, (monitor.observe(*call) for call in calls)),
        router,
        router.route("run the tests"),
        router.calibrate("requests.csv", coverage=0.8),
        *(comparison.figure(name) for name in ("variants", "difference", "waterfall", "budget")),
        *(comparison.figure(name, "sound") for name in ("heatmap", "diagram", "flow", "loops")),
    ]
    shown = ["\n".join(dict.fromkeys([repr(it), str(it)])) for it in results]
    shown.append(str(router.evaluate("requests.csv")))
    shown.append(laid_out(mf.state_intervals(archive, variant="sound", replicates=500).to_dict()))
    text = re.sub(r"\d\.\d{9,}", lambda it: f"{float(it[0]):.9g}", "\n\n".join(shown))
    assert f"{text}\n" == text_snapshot
