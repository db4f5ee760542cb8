"""`python -m markov_fast.compat script.py ARGS`."""

import os
import runpy
import sys
import traceback
from importlib.util import find_spec
from pathlib import Path

from markov_fast._sanitize import printable
from markov_fast.compat import _SHIMS, install

USAGE = """\
usage: python -m markov_fast.compat SCRIPT [ARGS...]
       python -m markov_fast.compat -m MODULE [ARGS...]

Runs a script that imports markov_agent_analysis or agent_control_theory on markov_fast."""


def main(arguments: list[str]) -> int:
    if arguments[:1] in (["-h"], ["--help"]):
        print(USAGE)
        return 0
    is_module = arguments[:1] == ["-m"]
    if len(arguments) == is_module:
        return _refuse(USAGE)
    sys.argv = arguments[is_module:]
    target = sys.argv[0]
    if not is_module and not Path(target).exists():
        return _refuse(f"Error: {printable(target)}: no such script.")
    try:
        install()
    except ModuleNotFoundError as error:
        return _refuse(f"Error: {error}")
    # For scripts that start other scripts.
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [_SHIMS, os.getenv("PYTHONPATH")]))
    try:
        return _run_module(target) if is_module else _run_script(Path(target))
    except Exception as error:
        _print_own_frames(error)
        return 1


def _run_script(script: Path) -> int:
    # Python puts a script's folder first, where `-m` has put the working folder.
    if not sys.flags.safe_path:
        sys.path[0] = str(script.resolve().parent)
    runpy.run_path(str(script.absolute()), run_name="__main__")
    return 0


def _run_module(name: str) -> int:
    if (spec := find_spec(name)) is None:
        return _refuse(f"Error: {printable(name)}: no such module.")
    # The stand-in's own modules are imported already, under another name.
    sys.modules.pop(spec.name, None)
    runpy.run_module(spec.name, run_name="__main__", alter_sys=True)
    return 0


def _print_own_frames(error: Exception) -> None:
    """The traceback that Python would have printed, without this launcher."""
    trace = error.__traceback__
    while trace and trace.tb_frame.f_globals.get("__file__") in (__file__, runpy.__file__):
        trace = trace.tb_next
    traceback.print_exception(type(error), error, trace)


def _refuse(message: str) -> int:
    print(message, file=sys.stderr)
    return 2


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
