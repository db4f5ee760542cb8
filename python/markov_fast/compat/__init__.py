"""Runs scripts written for `markov_agent_analysis`, also named `agent_control_theory`.

Use `python -m markov_fast.compat script.py ARGS`, or call `install()` before the script's imports.
"""

import sys as _sys
from importlib import import_module as _import_module
from importlib.util import find_spec as _find_spec
from pathlib import Path as _Path

__all__ = ["install"]

_NAMES = ("agent_control_theory", "markov_agent_analysis")
_SHIMS = str(_Path(__file__).with_name("_names"))


def install() -> None:
    """Makes both names and their submodules importable, in place of any installed copy."""
    if missing := [name for name in ("pandas", "matplotlib") if _find_spec(name) is None]:
        raise ModuleNotFoundError(
            f"markov_fast.compat needs {' and '.join(missing)}. "
            "Run: pip install '.[compat]' in your clone",
            name=missing[0],
        )
    standin = _import_module(f"{__name__}.standin")
    for name in _NAMES:
        _sys.modules[name] = standin
        for part in standin._SUBMODULES:
            _sys.modules[f"{name}.{part}"] = _import_module(f"{standin.__name__}.{part}")
    # Workers of `multiprocessing` inherit the path, but not the modules.
    if _SHIMS not in _sys.path:
        _sys.path.insert(1, _SHIMS)
