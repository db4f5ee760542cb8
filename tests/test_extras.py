"""The project is not on PyPI, so an extra is installed from a clone or a git URL."""

import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_every_install_command_names_a_source_and_a_real_extra():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    patterns = ["README.md", "docs/*.md", "examples/**/*.py", "python/**/*.py"]
    text = "".join(path.read_text("utf-8") for it in patterns for path in ROOT.glob(it))
    assert not re.findall(r"install +['\"]?markov.fast(?!(?:\[[\w,]+\])? ?@ ?git\+).*", text)
    named = ",".join(re.findall(r"install +['\"](?:\.|markov.fast)\[([\w,]+)\]", text))
    assert set(named.split(",")) == set(project["optional-dependencies"])
