"""One whole turn with a scripted model: batch, analyze, advise, apply, batch, compare, check.

    python examples/whole_turn/run.py [NEW_FOLDER]

It needs the `agent` extra, and no key or network. With a folder, the results are kept there.
"""

import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from scripted_model import serving

MODULES = {"markov": "markov_fast.agent", "markov-fast": "markov_fast"}


def turn(folder):
    def run(command):
        print(f"\n$ {command}", flush=True)
        program, *words = shlex.split(command)
        subprocess.run([sys.executable, "-m", MODULES[program], *words], cwd=folder, check=True)

    shutil.copytree(Path(__file__).with_name("units"), folder / "units")
    shutil.copy(Path(__file__).with_name("tasks.jsonl"), folder)
    with serving() as model:
        batch = f"markov batch tasks.jsonl --out results --model {model} --jobs 2 --no-confirm"
        run(f"{batch} --variant before")
        run("markov-fast analyze results")
        run("markov-fast advise results --apply units/AGENTS.md --yes")
        run(f"{batch} --variant after")
    run("markov-fast compare results -b before -c after")
    run("markov-fast advise results --check units/AGENTS.md")
    print("\nThe model was scripted to follow such a line. This says nothing about real models.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        turn(Path(sys.argv[1] if sys.argv[1:] else scratch))
