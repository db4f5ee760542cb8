"""Options, and the closing tables."""

from pathlib import Path

import pytest

from markov_fast import _core

pytest.register_assert_rewrite("benches.checks")
MEASUREMENTS = pytest.StashKey[dict]()
TIMED_PAIRS = pytest.StashKey[dict]()


def pytest_addoption(parser):
    add = parser.getgroup("markov_fast benchmarks").addoption
    add("--scale", type=float, default=1.0, help="size of the inputs; 0.01 is a smoke test")
    add("--seconds", type=float, default=3.0, help="how long to repeat each trial (default: 3)")
    add("--one-peer", action="store_true", help="run only the peer that is usually fastest")
    add(
        "--results",
        type=Path,
        default=Path(".benchmarks"),
        help="the folder for the figures, tables and chart (default: %(default)s)",
    )
    add("--append", action="store_true", help="keep saved rows that this run does not measure")
    add("--publish", action="store_true", help="also write the tables and chart into docs/")
    add("--against", type=Path, metavar="PYTHON", help="time that Python's build, not the peers")


def pytest_configure(config):
    if not config.getoption("scale") > 0:
        raise pytest.UsageError("--scale must be above 0")
    if config.getoption("publish") and config.getoption("scale") != 1:
        raise pytest.UsageError("--publish needs inputs of full size: leave out --scale")
    if _core.DEBUG_BUILD:
        raise pytest.UsageError("markov_fast is a debug build; benchmark a release build")
    if (other := config.getoption("against")) and not other.is_file():
        raise pytest.UsageError(f"--against takes the path of a Python, and {other} is no file")


def pytest_ignore_collect(collection_path, config):
    """Builds are timed against each other or against the peers, never both."""
    name, is_against = collection_path.name, bool(config.getoption("against"))
    return (name.startswith("test_") and (name == "test_against.py") != is_against) or None


@pytest.fixture(scope="session")
def timed_pairs(pytestconfig):
    """By row: the other build's figures, and this one's."""
    return pytestconfig.stash.setdefault(TIMED_PAIRS, {})


@pytest.fixture(scope="session")
def measurements(pytestconfig):
    """By trial, for those whose answer was right."""
    return pytestconfig.stash.setdefault(MEASUREMENTS, {})


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter, exitstatus, config):
    if timed := config.stash.get(TIMED_PAIRS, None):
        from benches import against

        table, folder = against.markdown(timed), config.getoption("results")
        terminalreporter.section("this build against another")
        terminalreporter.line("\n".join([*config.stash[against.BUILDS], "", table]))
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "against.md").write_text(table, encoding="utf-8")
    if not config.stash.get(MEASUREMENTS, None):
        return
    from benches import report, summary

    scale, folder = config.getoption("scale"), config.getoption("results")
    results = summary.summarise(config.stash[MEASUREMENTS], scale)
    if config.getoption("append"):
        results = summary.merged(folder / report.FIGURES, results)
    terminalreporter.section("markov_fast against the fastest peer")
    terminalreporter.line(report.markdown(results))
    report.save(results, folder)
    terminalreporter.line(f"Saved in {folder}")
    if config.getoption("publish") and exitstatus == pytest.ExitCode.OK:
        terminalreporter.line(f"Published in {report.publish(results)}")
    elif config.getoption("publish"):
        terminalreporter.line("Nothing was published, since not every trial passed.")
