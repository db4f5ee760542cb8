"""Options, and the closing table."""

import os
from pathlib import Path

import pytest

from markov_fast import _core

# Overrides of OpenBLAS's own choice of kernels could only slow the peers.
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)

pytest.register_assert_rewrite("benches.checks")
MEASUREMENTS = pytest.StashKey[dict]()


def pytest_addoption(parser):
    group = parser.getgroup("markov_fast benchmarks")
    group.addoption(
        "--scale", type=float, default=1.0, help="size of the inputs; 0.01 gives a quick run"
    )
    group.addoption(
        "--summary",
        type=Path,
        default=Path(".benchmarks/summary.json"),
        help="where to save the closing table as JSON (default: %(default)s)",
    )


def pytest_configure(config):
    if not config.getoption("scale") > 0:
        raise pytest.UsageError("--scale must be above 0")
    if _core.DEBUG_BUILD:
        raise pytest.UsageError("markov_fast is a debug build; benchmark a release build")


@pytest.fixture(scope="session")
def measurements(pytestconfig):
    """Seconds and heap by workload and implementation, for the answers that were right."""
    return pytestconfig.stash.setdefault(MEASUREMENTS, {})


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter, config):
    if not config.stash.get(MEASUREMENTS, None):
        return
    from benches import summary

    rows, scale = summary.summarise(config.stash[MEASUREMENTS]), config.getoption("scale")
    terminalreporter.section("markov_fast against the fastest peer")
    for line in summary.table(rows):
        terminalreporter.line(line)
    if scale != 1:
        terminalreporter.line(f"Inputs are scaled by {scale:g}; the targets are for full size.")
    summary.save(rows, scale, config.getoption("summary"))
    terminalreporter.line(f"Saved in {config.getoption('summary')}")
