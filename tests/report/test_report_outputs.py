import re
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt
from report_support import ATTACK, KEY, data_of, random_archive, stuck_events

import markov_fast as mf
from markov_fast import demo
from markov_fast.cli import main
from markov_fast.report.privacy import safe

FIGURES = ["variants", "heatmap", "diagram", "flow", "amplification", "loops", "budget"]


def run(*arguments):
    return CliRunner().invoke(main, [str(word) for word in arguments], catch_exceptions=False)


@pytest.fixture
def events(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pq.write_table(stuck_events("frobnicate payroll"), "events.parquet")
    return "events.parquet"


@pytest.mark.parametrize("command", ["analyze", "compare"])
@pytest.mark.parametrize("printed", [[], ["--json"]])
def test_no_inputs_leaves_call_text_out_of_every_output(events, command, printed):
    def outputs(*more):
        result = run(command, events, "--html", "--markdown", "r.md", *printed, *more)
        return (
            result.output + Path("report.html").read_text("utf-8") + Path("r.md").read_text("utf-8")
        )

    assert "payroll" in outputs()
    assert not re.search(r"payroll|frobnicate|a\.py", outputs("--no-inputs"))


def test_a_report_cannot_replace_the_input(events):
    before = Path(events).read_bytes()
    for words in (["--html", events], [events, "--markdown", events], ["--html", "none/r.html"]):
        result = run("analyze", *words)
        assert (result.exit_code, result.stdout) == (2, "")
    assert Path(events).read_bytes() == before


def test_a_failed_gate_still_gives_its_comment(tmp_path):
    for name, table in zip(("events", "runs"), demo.tables(), strict=True):
        pq.write_table(table, tmp_path / f"{name}.parquet")
    result = run("compare", tmp_path, "knowledge", "baseline", "--fail-if=steps>+10%", "--markdown")
    assert result.exit_code == 1
    assert result.stdout.startswith("## Against knowledge, baseline ")
    assert "**Gate failed.**" in result.stdout


def test_the_demo_prints_the_path_of_its_page(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    page = Path(run("demo").stderr.rpartition(" is in ")[2].strip())
    assert "Simulated data" in page.read_text("utf-8")


def test_keys_are_masked_in_every_field():
    archive = random_archive(name="{} " + KEY)
    result = mf.compare(archive, *archive.variants)
    for text in (result.to_html(), result.to_markdown(), result.figure("waterfall").svg):
        assert "masked" in text
        assert "Zq7x" not in text


@pytest.mark.parametrize("before", ["." * 380, (KEY + " ") * 12 + "." * 32], ids=["dots", "keys"])
def test_a_key_that_a_cut_splits_is_masked(before):
    page = mf.analyze(stuck_events(f"{before} {KEY}" + " tail" * 99)).to_html()
    assert "Zq7" not in page
    assert "[masked]" in page


@pytest.mark.parametrize(
    "shape",
    [
        r'{"text": "a\nsk-proj-%s"}',
        "\x1b[31mghp_%s",
        "https://a.test/?x%%3Dsk-%s",
        "https://a.test/?key=%s&page=2",
        "git clone https://%s@a.test/repo",
        "psql postgres://me:%s@a.test",
        "export VENDOR_KEY=%s",
        "PASSWORD='two words %s'",
        "password=p@%s",
        "curl -s -u me:%s a.test",
        "mysql -u root -p%s",
        "login --client-secret %s",
        "echo Kd8RwT2mXp4L%s",
    ],
)
def test_secrets_of_many_shapes_are_masked(shape):
    assert "Zq7" not in safe(shape % ("Zq7xAb3d" * 3))


@pytest.mark.parametrize(
    "words",
    [
        "git show 3f786850e387550fdab836ed7e6dc881de23001b",
        "mvn test -Dtest=Http2ConnectionPoolManagerFactoryTest",
        "sorted(rows, key=lambda row: row[0])",
        "export API_KEY=$FROM_VAULT",
        "curl http://localhost:8080/tasks/task-1234567890123456789",
    ],
)
def test_ordinary_text_is_not_masked(words):
    assert safe(words) == words


def test_the_terminal_shows_names_masked_and_inert():
    archive = random_archive(name="[red]{}\x1b[2J " + KEY)
    lone = random_archive(variants=1, name="{} " + KEY)
    for result in (mf.analyze(archive), mf.compare(archive, *archive.variants)):
        assert r"[red]v0\x1b[2J [masked]" in str(result)
        assert not re.search("\x1b|sk-ant", str(result))
    assert "sk-ant" not in str(mf.analyze(lone))


def test_the_flow_counts_runs_without_calls():
    events = pa.table({"run_id": ["a"], "state": ["READ"]})
    runs = pa.table({"run_id": list("abcd"), "passed": [True, False, False, False]})
    with pytest.warns(UserWarning, match="have no events"):
        flow = mf.analyze(events, runs=runs).figure("flow").svg
    assert "SUCCESS 25%" in flow
    assert "Halfway, (no calls): 3 runs" in flow


def test_markdown_holds_users_text_as_text():
    archive = random_archive(name="{} " + ATTACK)
    text = mf.compare(archive, *archive.variants).to_markdown()
    parser = MarkdownIt("commonmark").enable("table")
    html = parser.render(text)
    assert set(re.findall(r"<(\w+)", html)) <= {
        *("h2", "h3", "p", "ul", "ol", "li", "strong", "details", "summary", "pre", "code"),
        *("table", "thead", "tbody", "tr", "th", "td"),
    }
    assert not re.search(r"@you|://|\x1b", html)
    diagrams = [token.content for token in parser.parse(text) if token.info == "mermaid"]
    labels = re.findall(r'\["(.*)"\]', "".join(diagrams))
    assert len(diagrams) == 2
    assert {re.sub(r"#\d+;|[\w …]", "", label) for label in labels} == {""}


def test_mermaid_has_the_chain():
    table = pa.table({"run_id": ["r"] * 5, "state": ["A", "A", "A", "A", "B"]})
    text = mf.analyze(table).to_markdown()
    names = dict(re.findall(r'(s\d+)\(?\["(\w+)"', text))
    arrows = {
        (names[a], p, names[b]) for a, p, b in re.findall(r'(s\d+) -->\|"(.*)"\| (s\d+)', text)
    }
    assert arrows == {
        ("START", "100%", "A"),
        ("A", "75%", "A"),
        ("A", "25%", "B"),
        ("B", "100%", "UNKNOWN"),
    }


def test_the_headline_names_a_leader_only_if_intervals_part():
    def headline(**passes):
        rows = [
            {"run_id": f"{name}{at}", "variant": name, "state": "A", "passed": at < count}
            for name, count in passes.items()
            for at in range(40)
        ]
        return mf.analyze(pa.Table.from_pylist(rows)).to_markdown().partition("\n")[0]

    assert headline(a=20, b=22) == "## Of 2 variants, none is clearly ahead."
    assert headline(a=5, b=35) == "## Of 2 variants, b passes most often."
    assert headline(a=5, b=35, c=33) == "## Of 3 variants, b passes more often than a."


def test_figures_stand_alone_and_agree_on_colours(tmp_path):
    archive = random_archive(name="{} \uffff" + ATTACK)
    result, colours = mf.compare(archive, *archive.variants), Counter()
    for name in (*FIGURES, "difference", "waterfall"):
        result.figure(name, archive.variants[1]).save(tmp_path / "figure.svg")
        root = ElementTree.parse(tmp_path / "figure.svg").getroot()
        assert root.findall(".//{*}text")
        for group in root.findall("{*}g"):
            if re.match(r"(\w[\w ]*, )?tool0 [^→]*$", group[0].text):
                shape = next(part for part in group if part.tag.endswith(("rect", "circle")))
                colours[shape.get("fill")] += 1
    assert len(colours) == 1
    assert colours.total() > 8
    with pytest.raises(mf.MarkovError, match="no figure 'waterfall'"):
        mf.analyze(archive).figure("waterfall")


def test_a_large_archive_gives_a_stated_sample_under_10_mb():
    runs, steps = 3000, 20
    words = [f"{at} " + "<" * 400 for at in range(runs * steps)]
    ids = np.arange(runs).repeat(steps)
    tools = ["x"] * len(words)
    tools[1234 * steps + 5] = "rare"
    table = pa.table({"run_id": ids, "variant": ids % 2, "tool_name": tools})
    page = mf.analyze(table.append_column("tool_input", [words]), taxonomy="tools").to_html()
    data = data_of(page)
    assert len(page.encode()) < 10_000_000
    assert data["total"] == runs > len(data["runs"]) > 50
    assert "1234" in {run["id"] for run in data["runs"]}
    sizes = Counter(run["variant"] for run in data["runs"])
    assert abs(sizes[0] - sizes[1]) <= 6
    for held in data["runs"]:
        assert data["texts"][held["calls"][0][1]].startswith(f"{int(held['id']) * steps} ")


def test_a_real_archive_has_a_page(real_data):
    analysis = mf.analyze(real_data / "archives" / "prompt_ab")
    held = {run["row"]: len(run["calls"]) for run in data_of(analysis.to_html())["runs"]}
    assert held == dict(enumerate(analysis.runs()["steps"].to_pylist()))
