"""Prints the requirements of the package and all its extras, one on each line."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
for requirements in (project["dependencies"], *project.get("optional-dependencies", {}).values()):
    print(*requirements, sep="\n")
