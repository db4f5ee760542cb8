"""The page, driven in Chromium."""

import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from playwright.sync_api import sync_playwright
from report_support import ATTACK, KEY, random_archive, stuck_events

import markov_fast as mf
from markov_fast import demo


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page. The test fails if it logs anything, opens a dialog or asks for another file."""
    faults, pages, path = [], [], tmp_path / "report.html"

    def open_page(html, **options):
        path.write_text(html, encoding="utf-8")
        page = browser.new_page(**options)
        pages.append(page)
        page.set_default_timeout(15_000)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, faults.append)
        page.on("request", lambda it: it.url == path.as_uri() or faults.append(it.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []


@pytest.fixture(scope="module")
def analysis():
    return mf.analyze(demo.archive(), knowledge=demo.KNOWLEDGE)


@pytest.fixture(scope="module")
def html(analysis):
    return analysis.to_html()


def tips(page, figure):
    cells = page.locator(f'[data-panel]:not([hidden]) [data-figure="{figure}"] .roomy [data-tip]')
    return cells.evaluate_all("cells => cells.map(cell => cell.dataset.tip)")


def listed_rows(page):
    return page.locator(".run").evaluate_all("runs => runs.map(run => Number(run.dataset.row))")


def test_figures_match_the_json(visit, analysis, html):
    page, variants = visit(html), analysis.to_dict()["variants"]
    for name, variant in variants.items():
        page.locator("#fingerprint").get_by_role("button", name=name, exact=True).click()
        drawn = {tip.partition(" of ")[0] for tip in tips(page, "heatmap") if "→" in tip}
        counts = variant["counts"]
        assert drawn == {f"{a} → {b}: {n:,}" for a in counts for b, n in counts[a].items() if n}
        drawn = {tip.partition(" steps")[0] for tip in tips(page, "amplification")}
        assert drawn == {f"{s}: {v:.2f}" for s, v in variant["amplification"].items() if v}
        ends = {tip.partition(" run")[0] for tip in tips(page, "flow") if tip.startswith("End, ")}
        runs = variant["runs"]
        assert ends == {f"End, {e}: {round(s * runs)}" for e, s in variant["ends"].items() if s}
        statuses = page.locator("#loops .status:visible").all_inner_texts()
        assert statuses == [signal["status"].replace("_", " ") for signal in variant["signals"]]
        labels = page.locator('[data-figure="variants"] text').all_text_contents()
        assert {f"{variant['p_success']:.1%}", f"{variant['expected_steps']:.1f}"} <= set(labels)
    page.locator(".cell:visible").first.hover()
    assert page.locator("#tip").inner_text().startswith("START → ORIENT: ")
    assert " of 160 moves, " in page.locator("#tip").inner_text()


def test_a_comparison_marks_only_real_changes(visit):
    comparison = mf.compare(demo.archive(), "baseline", "knowledge")
    page, found = visit(comparison.to_html()), comparison.to_dict()
    marked = page.locator(".roomy .changed").evaluate_all("all => all.map(it => it.dataset.tip)")
    changed = {f"{it['from']} → {it['to']}" for it in found["transitions"] if it["changed"]}
    assert {tip.partition(":")[0] for tip in marked} == changed
    assert 0 < len(changed) < len(found["transitions"])
    steps = found["metrics"]["steps"]
    deltas = {state: it["delta"] for state, it in found["steps_by_state"].items()}
    small = [delta for delta in deltas.values() if abs(delta) < 0.05]
    bars = {f"{state}: {delta:+.1f}" for state, delta in deltas.items() if delta not in small}
    bars.add(f"{len(small)} more states: {sum(small):+.1f}")
    bars |= {f"baseline: {steps['baseline']:.1f}", f"knowledge: {steps['candidate']:.1f}"}
    assert {t.partition(" steps")[0].replace("−", "-") for t in tips(page, "waterfall")} == bars
    page.get_by_role("button", name="See runs that show").click()
    example, strips = found["examples"][0], page.locator(".strip")
    stressed = [strips.nth(at).locator("i:not(.aside)").count() for at in (0, 1)]
    assert stressed == [example["steps_in_state"], example["other_steps_in_state"]]


def test_a_finding_leads_to_its_calls_and_their_source(visit, tmp_path):
    pq.write_table(stuck_events(f"frobnicate --with {KEY}"), tmp_path / "events.parquet")
    found = mf.analyze(tmp_path / "events.parquet")
    page = visit(found.to_html())
    finding = page.locator(".findings > li", has_text="Degenerate")
    assert finding.locator(".steps i:not(.aside)").count() == 5
    finding.get_by_role("button").click()
    examples = found.variants["a"].loops["degenerate"].examples
    assert page.locator(".who > :first-child").all_inner_texts() == [it.run_id for it in examples]
    steps = page.locator(".strip").first.locator("i")
    marks = steps.evaluate_all("steps => steps.map(step => step.className)")
    assert marks == ["aside", *["failed bad"] * 5, "aside"]
    steps.nth(2).click()
    assert page.locator(".call pre").inner_text() == "Bash: frobnicate --with [masked]"
    row = 7 * int(examples[0].run_id[1:]) + 3
    assert page.locator(".call .note").inner_text().endswith(f"events.parquet, row {row}")


def failing_events():
    """Every run of `a` passes. Those of `b` repeat a failing call, and the first two fail."""
    return pa.Table.from_pylist(
        [
            {"run_id": f"{variant}{run}", "variant": variant, "task_id": f"t{run}"}
            | {"tool_name": tool, "tool_input": words, "is_error": tool == "Bash"}
            | {"error_signature": f"Boom {ATTACK} {KEY}" if tool == "Bash" else None}
            | {"passed": variant == "a" or run > 1}
            for variant in "ab"
            for run in range(12)
            for tool, words in [("Read", "a.py"), *[("Bash", "frob")] * 4 * (variant == "b")]
        ]
    )


@pytest.mark.parametrize("inputs", [True, False])
def test_a_finding_leads_to_its_episodes_and_those_to_their_errors(visit, inputs):
    html = mf.analyze(failing_events()).to_html(inputs=inputs)
    page = visit(html)
    page.locator(".findings > li", has_text="Recurring").get_by_role("button").click()
    page.get_by_role("button", name="Show all 12 episodes").click()
    assert sorted(listed_rows(page)) == list(range(12, 24))
    episode = page.locator(".episode").last
    episode.get_by_text("Calls of steps 2–5").click()
    episode.locator("li").first.wait_for()
    steps = episode.locator(".step").all_inner_texts()
    assert steps == [f"{step} OTHER failed" for step in (2, 3, 4, 5)]
    error = f"Boom {ATTACK} [masked]".replace("\x1b", "\\x1b")
    assert episode.locator(".error").all_inner_texts() == [error] * 4 * inputs
    assert episode.locator("pre").all_inner_texts() == ["Bash: frob"] * 4 * inputs
    assert episode.locator("code").inner_text().endswith("--steps 2-5")
    assert ("Boom" in html, "frob" in html) == (inputs, inputs)


def test_a_flipped_task_leads_to_both_runs(visit):
    page = visit(mf.compare(failing_events(), "a", "b").to_html())
    assert page.locator('[data-flips="lost"] button').all_inner_texts() == ["t0", "t1"]
    page.locator("#flips").get_by_role("button", name="t1").click()
    assert page.locator(".who > :first-child").all_inner_texts() == ["a1", "b1"]
    stressed = [page.locator(".strip").nth(at).locator("i:not(.aside)").count() for at in (0, 1)]
    assert stressed == [0, 4]
    page.get_by_text("Calls of steps 1–5").click()
    assert page.locator(".episode .error").first.inner_text().startswith("Boom")


def test_cells_and_filters_choose_the_right_runs(visit, analysis, html):
    page, runs = visit(html), analysis.runs().to_pylist()
    codes, starts, stops, states = analysis.state_codes()

    def all_listed():
        page.evaluate(
            "const more = document.querySelector('#more'); while (!more.hidden) more.click()"
        )
        return set(listed_rows(page))

    page.locator('.cell[data-tip^="BUILD → READ"]:visible').click()
    paths = [" ".join(states[c] for c in codes[a:b]) for a, b in zip(starts, stops, strict=True)]
    rows = [row for row, run in enumerate(runs) if run["variant"] == "baseline"]
    assert all_listed() == {row for row in rows if "BUILD READ" in paths[row]} != set()
    page.locator("#clear").click()
    page.select_option("#by-variant", label="baseline")
    page.select_option("#by-end", "FAILURE")
    page.select_option("#by-loop", "failure")
    wanted = {row for row in rows if runs[row]["end"] == "FAILURE" and runs[row]["failure_loops"]}
    assert all_listed() == wanted != set()
    assert page.locator(".strip .failed").count() == sum(runs[row]["errors"] for row in wanted)


def test_the_keyboard_goes_from_a_cell_to_a_call_and_back(visit, html):
    page = visit(html)
    page.locator("#fingerprint button").last.focus()
    for key in ("Tab", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    assert page.locator("#showing").inner_text().startswith("START → READ in baseline")
    for key in ("Tab", "Tab", "Tab", "Enter", "ArrowRight"):
        page.keyboard.press(key)
    assert "Step 2" in page.locator(".call").inner_text()
    for key in ("Shift+Tab", "Enter"):
        page.keyboard.press(key)
    assert page.locator("#tip").inner_text().startswith("START → READ")


def test_users_text_stays_text(visit):
    archive = random_archive(name="{} " + ATTACK)
    page = visit(mf.compare(archive, *archive.variants).to_html())
    page.locator(".strip i").first.click()
    assert ATTACK.replace("\x1b", "\\x1b") in page.locator(".call pre").inner_text()
    assert page.locator("img, a[href^=http]").count() == 0
    assert page.locator("script").count() == 2


@pytest.mark.parametrize(
    "shape",
    [
        {"variants": 1, "runs": 1, "states": 1},
        {"variants": 20, "verdicts": False},
        {"states": 200, "steps": 90, "name": "{}" + "_WIDE" * 30},
    ],
    ids=["tiny", "20 variants", "200 states"],
)
def test_nothing_is_clipped_on_any_screen(visit, shape):
    archive = random_archive(**shape)
    is_pair = len(archive.variants) == 2
    result = mf.compare(archive, *archive.variants) if is_pair else mf.analyze(archive)
    page = visit(result.to_html(), viewport={"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    clipped = """texts => texts.filter(text => {
        const [a, b] = [text, text.ownerSVGElement].map(it => it.getBoundingClientRect());
        return a.width && Math.max(b.left - a.left, a.right - b.right, b.top - a.top) > 3;
    }).map(text => text.textContent)"""
    assert page.locator("svg text").evaluate_all(clipped) == []
    page.set_viewport_size({"width": 1200, "height": 700})
    assert page.locator("svg text").evaluate_all(clipped) == []
    assert listed_rows(page)


def test_dark_follows_the_system_and_the_button(visit, html):
    page = visit(html, color_scheme="dark")
    papers = """[getComputedStyle(document.body).backgroundColor,
        getComputedStyle(document.querySelector("svg rect")).fill]"""
    assert page.evaluate(papers) == ["rgb(20, 23, 28)"] * 2
    page.locator("#theme").click()
    assert page.evaluate(papers) == ["rgb(255, 255, 255)"] * 2


def test_it_reads_without_scripts(visit, html):
    page = visit(html, java_script_enabled=False)
    assert page.locator('[data-figure="heatmap"]:visible').count() == 3


def test_it_works_in_a_notebooks_frame(visit):
    analysis = mf.analyze(random_archive(name="{} " + ATTACK))
    frame = visit(f"<meta charset=utf-8>{analysis._repr_html_()}").frame_locator("iframe")
    frame.get_by_role("link", name="Runs").click()
    frame.locator(".strip i").first.click()
    assert frame.locator(".call b").inner_text().startswith("Step 1 of")


def test_runs_without_calls_have_a_page(visit):
    events = pa.table({"run_id": ["a"], "variant": ["x"], "state": ["READ"]})
    runs = pa.table({"run_id": ["a", "b"], "variant": ["x", "y"]})
    page = visit(mf.compare(events, "x", "y", runs=runs).to_html())
    assert page.locator("h1").inner_text() == "Too few runs to tell y from x."
    assert page.get_by_text("No calls.").count() == 1
