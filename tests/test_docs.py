"""Each page's Python examples run in order, in an empty folder, and its outputs are true."""

import re
import runpy
from pathlib import Path

import pytest

import markov_fast as mf

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"(?<!<!-- not run -->\n)^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.mark.filterwarnings("ignore::markov_fast.MarkovWarning")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda p: p.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    text, names = page.read_text(), {"__name__": "__main__"}
    for example in EXAMPLE.finditer(text):
        padding = "\n" * text.count("\n", 0, example.start(1))
        exec(compile(padding + example[1], str(page), "exec"), names)


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    def is_broken(file, anchor):
        target = page.parent / file if file else page
        return not target.exists() or (anchor and anchor not in anchors_of(target))

    prose = re.sub(r"`[^`]*`", "", prose_of(page))
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose)
    assert [link for link in links if is_broken(*link)] == []


def test_the_readme_lists_every_page():
    assert [it.name for it in PAGES[1:] if f"(docs/{it.name})" not in PAGES[0].read_text()] == []


@pytest.mark.parametrize("name", ["rules.md", "guide.md"])
def test_generated_pages_are_current(name):
    written = runpy.run_path(str(ROOT / "scripts" / "manual.py"))["PAGES"][name]()
    assert (ROOT / "docs" / name).read_text("utf-8") == written, "run python scripts/manual.py"


def test_the_readmes_finding_is_real(raw_corpus):
    [finding] = re.findall(r"```text\n(.*?)```", PAGES[0].read_text(), re.DOTALL)
    assert finding in str(mf.analyze(raw_corpus("swebench_pair") / "mini-swe-agent"))
