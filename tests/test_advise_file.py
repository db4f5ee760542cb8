"""`advise --apply`, `--undo` and `--check`."""

import codecs
import re

import pytest
from scipy.stats import fisher_exact

from test_advise import FINE, absent, advise, archive, report

LATER = "2200-01-01T00:00:00Z"


@pytest.fixture
def source(tmp_path):
    return archive(tmp_path / "old", [*map(absent, range(10)), *[FINE] * 10])


@pytest.fixture
def file(tmp_path):
    return tmp_path / "AGENTS.md"


@pytest.fixture
def applied(source, file):
    assert advise(source, "--apply", file, "--yes").exit_code == 0
    return file


def later(folder, met, runs, **columns):
    """Its programs come in another order than the source's."""
    sessions = [*[FINE[::-1]] * (runs - met), *map(absent, range(met))]
    return archive(folder / "new", sessions, timestamp=lambda _: LATER, **columns)


@pytest.mark.parametrize(
    "data",
    [
        *[b"", b"\n", b"# A\n", b"# A", b"# A\n\n\n", b"a\r\nb\r\n", b"a\r\nb", b"a\r\nb\nc\r"],
        *[b"caf\xe9\n", codecs.BOM_UTF8, codecs.BOM_UTF8 + b"a", "é\r\n".encode("utf-16")],
        b"```\n<!-- markov-fast advise: begin -->\n```\n",
        b"```\nnever closed",
    ],
)
def test_the_rest_of_the_file_stays_and_undo_restores_it(source, file, data):
    file.write_bytes(data)
    assert report(source, "--apply", file, "--yes")["changed"]
    once = file.read_bytes()
    assert once.startswith(data)
    if data.startswith(b"a\r\n") and b"c" not in data:
        assert once.count(b"\n") == once.count(b"\r\n")
    assert not report(source, "--apply", file, "--yes")["changed"]
    advise("--undo", file)
    assert file.read_bytes() == data


def test_a_link_stays_a_link_and_a_new_file_goes_again(source, file, tmp_path):
    (link := tmp_path / "CLAUDE.md").symlink_to(file.name)
    advise(source, "--apply", link, "--yes")
    assert "bin/test" in file.read_text()
    advise("--undo", link)
    assert (link.is_symlink(), file.exists()) == (True, False)
    file.write_text("a")
    file.chmod(0o640)
    advise(source, "--apply", link, "--yes")
    assert (link.is_symlink(), file.stat().st_mode & 0o777) == (True, 0o640)


def test_undo_keeps_what_the_user_wrote_since(source, file):
    file.write_text("first")
    advise(source, "--apply", file, "--yes")
    end = "<!-- markov-fast advise: end"
    file.write_text(file.read_text().replace(end, f"- mine\n{end}") + "last\n")
    advise("--undo", file)
    assert file.read_text() == "first\n- mine\nlast\n"


@pytest.mark.parametrize(("answer", "code", "exists"), [("y\n", 0, 1), ("n\n", 0, 0), ("", 2, 0)])
def test_it_shows_the_change_and_asks(source, file, answer, code, exists):
    done = advise(source, "--apply", file, answer=answer)
    assert (done.exit_code, file.exists()) == (code, exists)
    assert "\n+- `python -m nose` fails" in done.stdout


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text.rpartition("<!--")[0], "line 1: the block that begins here has no"),
        (lambda text: text * 2, "line 7: a second block begins"),
        (lambda text: text.replace("before=10", "before=99"), "line 5: the comment"),
        (lambda text: "\0", "is not a text file"),
    ],
)
def test_a_damaged_block_is_refused(source, applied, damage, message):
    applied.write_text(text := damage(applied.read_text()))
    done = advise(source, "--apply", applied, "--yes")
    assert (done.exit_code, applied.read_text()) == (2, text)
    assert message in done.stderr


def test_a_line_keeps_its_date_and_outlives_its_error(applied, tmp_path):
    applied.write_text(re.sub(r"since \S+", "since 2021-05-06T07:08:09Z", applied.read_text()))
    other = [absent(at, "tox", "Error: no database") for at in range(3)]
    for runs in ([absent(at, "bin/check") for at in range(3)], other):
        advise(archive(tmp_path / "new", runs, timestamp=lambda _: LATER), "--apply", applied, "-y")
    first, second = (it for it in applied.read_text().splitlines() if it.startswith("- "))
    assert re.search("bin/check.* since 2021-05-06T07:08:09Z .* before=10/20/20", first)
    assert ("`tox`" in second, "2021" in second) == (True, False)
    # Sessions from before both lines say afresh what the block should hold.
    advise(archive(tmp_path / "old", other), "--apply", applied, "-y")
    assert "bin/check" not in applied.read_text()


@pytest.mark.parametrize(
    ("met", "runs", "verdict"),
    [(0, 20, "rarer"), (20, 20, "commoner"), (0, 3, "undecided"), (200, 400, "no_fall")],
)
def test_check_needs_only_the_block_and_later_sessions(applied, tmp_path, met, runs, verdict):
    (line,) = report(later(tmp_path, met, runs), "--check", applied)["lines"]
    assert line["before"] == {"with_error": 10, "runs": 20}
    assert (line["after"], line["verdict"]) == ({"with_error": met, "runs": runs}, verdict)
    table = [[met, runs - met], [10, 10]]
    tail = min(fisher_exact(table, side).pvalue for side in ("less", "greater"))
    assert line["p_adjusted"] == pytest.approx(min(2 * tail, 1))


def test_the_interval_is_newcombes(tmp_path, file):
    # Newcombe (1998), example (a), method 10: 56/70 less 48/80 is 0.0524 to 0.3339.
    advise(archive(tmp_path, [*map(absent, range(56)), *[FINE] * 14]), "--apply", file, "-y")
    (line,) = report(later(tmp_path, 48, 80), "--check", file)["lines"]
    assert [*line["change"].values()] == pytest.approx([-0.2, -0.3339, -0.0524], abs=1e-4)


def test_the_sessions_said_to_be_needed_are_just_enough(source, applied, tmp_path):
    (line,) = report(source, "--check", applied)["lines"]
    verdicts = [
        report(later(tmp_path, 0, line["more_needed"] - less), "--check", applied)["lines"][0]
        for less in (1, 0)
    ]
    assert [it["verdict"] for it in verdicts] == ["undecided", "rarer"]


def test_an_error_that_could_not_show_is_not_called_rarer(tmp_path, file):
    source = archive(tmp_path, [*map(absent, range(10))], project=lambda _: "/a/shop")
    advise(source, "--apply", file, "--yes")
    for met, columns in [
        (0, {"project": lambda _: "/blog"}),
        (9, {"error_signature": lambda _: None}),
    ]:
        (line,) = report(later(tmp_path, met, 20, **columns), "--check", file)["lines"]
        assert line["verdict"] == "not_assessable"
    undated = archive(tmp_path, [FINE], timestamp=lambda _: None)
    assert "no session has a start time" in advise(undated, "--check", file).stderr
    assert "--no-details" in advise(source, "--check", file, "--no-details").stderr
