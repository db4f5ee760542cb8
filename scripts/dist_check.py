"""Installs the package in each way that a user can, outside the checkout, and uses it.

With no arguments, this builds a wheel and an sdist with the maturin of this Python, checks both
and the Git repository's last commit, and leaves the two files in dist/. Given wheels, it checks
only those.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
# Nothing may lead Python back to the checkout. All builds share their compiled dependencies.
ENVIRONMENT = {
    name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "VIRTUAL_ENV")
} | {
    "CARGO_TARGET_DIR": str(Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve()),
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
}
# Three steps and a pass, one step and a failure: two steps on average, and half succeed.
CALLS = """\
run_id,tool_name,tool_input,passed
a,Read,app.py,true
a,Edit,app.py,true
a,Bash,pytest -q,true
b,Read,app.py,false
"""
DESCRIBE_INSTALL = """
import json, pathlib, markov_fast._core as core
print(json.dumps([str(pathlib.Path(core.__file__).resolve().parent), core.DEBUG_BUILD]))
"""


def run(*command: str | Path, folder: Path = ROOT) -> str:
    done = subprocess.run(
        command,
        cwd=folder,
        env=ENVIRONMENT,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        sys.exit(f"{done.stdout}{done.stderr}Failed: {' '.join(map(str, command))}")
    return done.stdout


def require(condition: object, fault: str) -> None:
    if not condition:
        sys.exit(f"Failed: {fault}.")


def project_name(requirement: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement)[0]).lower()


def check_contents(python: Path, folder: Path) -> None:
    location, is_debug = json.loads(run(python, "-c", DESCRIBE_INSTALL, folder=folder))
    package = Path(location)
    require(package.is_relative_to(folder), f"the package was imported from {package}")
    require(not is_debug, "the core is a debug build")
    files = run("git", "ls-files", folder=ROOT / "python" / "markov_fast").splitlines()
    missing = [name for name in files if not (package / name).is_file()]
    require(not missing, f"the install lacks {', '.join(missing)}")

    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = {
        project_name(it) for group in project["optional-dependencies"].values() for it in group
    }
    # The agent names pydantic, but genai-prices needs it too.
    extras -= {"pydantic", *map(project_name, project["dependencies"])}
    installed = json.loads(run(python, "-m", "pip", "list", "--format=json", folder=folder))
    pulled = sorted(extras & {project_name(entry["name"]) for entry in installed})
    require(not pulled, f"the base install pulled {', '.join(pulled)}")


def check_commands(programs: Path, folder: Path) -> None:
    command = programs / "markov-fast"
    run(command, "demo", "--html", "demo.html", folder=folder)
    require("<svg" in (folder / "demo.html").read_text("utf-8"), "the demo's report has no figure")
    (folder / "calls.csv").write_text(CALLS, "utf-8")
    run(command, "convert", "calls.csv", "--out", "saved", folder=folder)
    for source in ("calls.csv", "saved"):
        [found] = json.loads(run(command, "analyze", source, "--json", folder=folder))[
            "variants"
        ].values()
        figures = found["expected_steps"], found["p_success"], found["visits"]["TEST"]
        is_right = [round(figure, 9) for figure in figures] == [2, 0.5, 0.5]
        require(is_right, f"the analysis of {source} gave {figures}")
    run(programs / "markov", "--help", folder=folder)


def check(requirement: str | Path) -> None:
    print(f"Installing {requirement}", flush=True)
    with TemporaryDirectory() as temporary:
        folder = Path(temporary).resolve()
        programs = folder / "venv" / ("Scripts" if os.name == "nt" else "bin")
        run(sys.executable, "-m", "venv", folder / "venv")
        run(programs / "python", "-m", "pip", "install", "--no-compile", requirement, folder=folder)
        check_contents(programs / "python", folder)
        check_commands(programs, folder)
    print("  The demo and an analysis ran, and no extra was pulled.", flush=True)


def forget_own_crates() -> None:
    """Cargo goes by file times, and would take one copy of the sources for another."""
    crates = [f"--package=markov-{crate.name}" for crate in (ROOT / "rust").iterdir()]
    run("cargo", "clean", "--release", *crates)


def build_and_check() -> None:
    # Under a new path each time, since pip remembers what it built from an sdist by its path.
    with TemporaryDirectory() as out:
        print("Building the wheel and the sdist", flush=True)
        run(sys.executable, "-m", "maturin", "sdist", "--out", out)
        run(sys.executable, "-m", "maturin", "build", "--release", "--locked", "--out", out)
        [wheel], [sdist] = Path(out).glob("*.whl"), Path(out).glob("*.tar.gz")
        check(wheel)
        try:
            for source in (str(sdist), f"git+{ROOT.as_uri()}"):
                forget_own_crates()
                check(source)
        finally:
            forget_own_crates()
        (ROOT / "dist").mkdir(exist_ok=True)
        for file in (wheel, sdist):
            print(f"Wrote {shutil.copy(file, ROOT / 'dist')}")


if __name__ == "__main__":
    for given in sys.argv[1:]:
        check(Path(given).resolve())
    if not sys.argv[1:]:
        build_and_check()
