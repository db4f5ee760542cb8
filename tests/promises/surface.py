"""What a program can depend on. Run this at a release, to print that release's `surface.txt`.

A line is a call with its parameters, or a place with the names that it offers. Results are known
by how they are reached, since their classes may be renamed.
"""

import dataclasses
import importlib
import inspect
import json
import re
import subprocess
import sys
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Mapping
from contextlib import chdir
from pathlib import Path

import click
from click.testing import CliRunner

import markov_fast as mf
from markov_fast import demo
from markov_fast.agent.command import main as markov
from markov_fast.cli import main

MODULES = ("", ".agent", ".compat", ".demo", ".errors", ".router")
# Users receive these, and never construct them.
RECEIVED = ("Analysis", "Archive", "Comparison", "Comparisons", "Counts", "Decision", "Candidate")
REQUESTS = [
    {"dialogue_id": n, "text": text, "category": category, "destination": destination}
    for n in range(12)
    for text, category, destination in [
        ("fix the bug", "code", "Coder"),
        ("run the tests", "test", "Tester" if n else "Coder"),
        ("yes please", f"reply{n % 2}", "Tester"),
        ("book a flight", "travel", "out_of_scope"),
    ]
]
COMMANDS = [
    "classify Bash pytest",
    "classify calls.csv",
    "convert calls.csv -o saved",
    "route fit requests.json -o new.json --coverage 0.5",
    "route ask router.json tests",
    "route eval requests.json",
    "route show router.json",
]


def parameters(function):
    """As Python source, without types. A default that is no literal is `...`."""

    def bare(it):
        is_kept = it.default is it.empty or type(it.default) in (type(None), bool, int, float, str)
        default = it.default if is_kept else ...
        return it.replace(annotation=it.empty, default=default)

    found = inspect.signature(function).parameters.values()
    kept = [bare(it) for it in found if it.name != "self" and not it.name.startswith("_")]
    return str(inspect.Signature(kept)).replace("=Ellipsis", "=...")


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith("markov_fast")


def public(thing):
    names = {*dir(thing), *getattr(thing, "__dataclass_fields__", ())}
    return sorted(name for name in names if not name.startswith("_"))


class Surface:
    def __init__(self):
        self.calls, self.names = {}, defaultdict(set)

    def lines(self):
        calls = [place + it for place, it in self.calls.items()]
        names = [f"{place}: {' '.join(sorted(it))}" for place, it in self.names.items() if it]
        return sorted(calls + names)

    def add_module(self, module, place):
        own = [name for name in public(module) if is_ours(getattr(module, name))]
        if not hasattr(module, "__all__") and place.startswith("markov_agent_analysis."):
            own = [name for name in own if getattr(module, name).__module__ == module.__name__]
        for name in getattr(module, "__all__", own):
            self.names[place].add(name)
            thing, inner = getattr(module, name), f"{place}.{name}"
            # What the package itself offers is described once, there.
            if module is not mf and getattr(mf, name, None) is thing:
                continue
            if inspect.isclass(thing):
                self.add_class(thing, inner, is_made=name not in RECEIVED)
            elif callable(thing):
                self.calls[inner] = parameters(thing)

    def add_class(self, kind, place, is_made):
        if issubclass(kind, BaseException):
            self.names[f"{place} is"] |= {it.__name__ for it in kind.__mro__[1:-2]}
            is_made = is_ours(kind.__init__)
        else:
            self.add_members(kind, place)
        if is_made and not getattr(kind, "_is_protocol", False):
            self.calls[place] = parameters(kind)

    def add_members(self, kind, place):
        for name in public(kind):
            self.names[place].add(name)
            if inspect.isroutine(member := getattr(kind, name, None)) and is_ours(member):
                self.calls[f"{place}.{name}"] = parameters(member)

    def add_result(self, value, place):
        kind = type(value)
        if is_ours(kind):
            # Of a result's parts, only the fields are public.
            is_part = dataclasses.is_dataclass(kind) and not place.endswith(")")
            if not is_part and kind.__name__ not in mf.__all__:
                self.add_members(kind, place)
            for name in public(value):
                if is_part and name not in kind.__dataclass_fields__:
                    continue
                self.names[place].add(name)
                self.add_result(getattr(value, name), f"{place}.{name}")
        elif isinstance(value, Mapping | list | tuple):
            for item in value.values() if isinstance(value, Mapping) else value:
                self.add_result(item, f"{place}[]")

    def add_json(self, value, place):
        if isinstance(value, list):
            for item in value:
                self.add_json(item, f"{place}[]")
        elif isinstance(value, dict) and not place.endswith(".undefined"):
            for key, item in value.items():
                # The other keys are the data's own: states, variants and the like.
                is_fixed = re.fullmatch("[a-z_0-9]+", key) and not place.endswith(".variants")
                self.names[place].add(key if is_fixed else "*")
                is_entry = not is_fixed or place.endswith((".loops", ".metrics", ".intervals"))
                self.add_json(item, f"{place}.{'*' if is_entry else key}")

    def add_command(self, command, place):
        for it in command.params:
            if isinstance(it, click.Option):
                self.names[place] |= {*it.opts, *it.secondary_opts}
        if isinstance(command, click.Group):
            context = click.Context(command)
            for name in command.list_commands(context):
                self.add_command(command.get_command(context, name), f"{place} {name}")


def add_results(surface):
    archive = demo.archive()
    analysis = mf.analyze(archive, knowledge=demo.KNOWLEDGE)
    several = mf.compare(archive, "baseline", fail_if="steps>+10%", knowledge=demo.KNOWLEDGE)
    router = mf.Router.fit(REQUESTS)
    router.learn("Writer", category="code", count=40, reviewed=False)
    monitor = mf.Monitor()
    router.save("router.json")
    Path("requests.json").write_text(json.dumps(REQUESTS))
    Path("calls.csv").write_text("run_id,tool_name\na,Read\na,fly\na,Read,too many\n")
    results = {
        "load()": archive,
        "count()": archive.counts(),
        "analyze()": analysis,
        "analyze(damaged).input": mf.analyze("calls.csv").input,
        "analyze().what_if()": analysis.what_if("TEST", "EDIT", variant="terse"),
        "analyze().state_codes()": analysis.state_codes(),
        "analyze().figure()": analysis.figure("variants"),
        "compare()": several,
        "state_intervals()": mf.state_intervals(archive, variant="terse", replicates=100),
        "bootstrap_chain()": mf.bootstrap_chain([[[1, 1, 0], [1, 0, 0]]] * 5, replicates=10),
        "Taxonomy.explain()": archive.taxonomy.explain("Bash", "pytest"),
        "Monitor.observe()": [monitor.observe("Bash", "ls", False, "app.py") for _ in range(3)][2],
        "Router.route()": router.route("run the tests"),
        "Router.evaluate()": router.evaluate(REQUESTS, held_out=False),
        "Router.calibrate()": router.calibrate(REQUESTS, coverage=0.5),
    }
    for place, result in results.items():
        surface.add_result(result, place)
        if hasattr(result, "to_dict") and place != "count()":
            surface.add_json(result.to_dict(), f"json {place}")
    for command in COMMANDS:
        printed = CliRunner().invoke(main, [*command.split(), "--json"]).stdout
        surface.add_json(json.loads(printed), f"json `{' '.join(command.split()[:2])}`")
    tables = {
        "events()": archive.events(),
        "runs()": archive.runs(),
        "analyze().runs()": analysis.runs(),
        "Router.evaluate().rows()": results["Router.evaluate()"].rows(),
    }
    for place, table in tables.items():
        types = {f"{it.name}={it.type}".replace(" ", "") for it in table.schema}
        surface.names[f"columns {place}"] = types


def measured():
    surface = Surface()
    for name in MODULES:
        surface.add_module(importlib.import_module(f"markov_fast{name}"), f"markov_fast{name}")
    mf.compat.install()
    for name in [name for name in sys.modules if name.startswith("markov_agent_analysis")]:
        surface.add_module(sys.modules[name], name)
    surface.add_command(main, "$ markov-fast")
    surface.add_command(markov, "$ markov")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        add_results(surface)
    return surface


def current():
    """Measured in another process, since installing the stand-in cannot be undone."""
    done = subprocess.run([sys.executable, __file__], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(*measured().lines(), sep="\n")
