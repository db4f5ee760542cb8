import signal
import tarfile
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def real_data():
    """Public recordings of real agents, kept beside the checkout for their licences' sake."""
    if not SHARED_DATA.is_dir():
        pytest.skip("the real data is not in ../shared/data")
    return SHARED_DATA


@pytest.fixture
def interruptible():
    """A shell starts background jobs with SIGINT ignored, and Python then raises nothing for it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture(scope="session")
def raw_corpus(real_data, tmp_path_factory):
    """Gives the folder of a whole corpus as its producer saved it, by name."""
    folder = tmp_path_factory.mktemp("raw")

    def unpacked(name):
        if not (folder / name).exists():
            with tarfile.open(real_data / "raw" / f"{name}.tar.xz") as packed:
                packed.extractall(folder, filter="data")
        return folder / name

    return unpacked
