"""Rust imports point one way: between crates, and between the modules of each.

As a script, it prints what is wrong in the crates named, or in all of them. It reads paths and not
types, so it cannot see a call to a method that another file adds to a type.
"""

import re
import sys
import tomllib
from collections import defaultdict
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path

import pytest

RUST = Path(__file__).parents[1] / "rust"
# Each room may use these, and whatever they may use.
RESTS_ON = {
    "base": [],
    "storage": ["base"],
    "calls": ["base"],
    "classify": ["calls"],
    "solve": ["base"],
    "route": ["base"],
    "json": ["storage"],
    "tables": ["json"],
    "traces": ["json", "calls"],
    "sources": ["tables", "traces"],
    "archive": ["sources", "classify"],
    "analysis": ["archive", "solve"],
    "cluster": ["archive"],
    "bindings": ["analysis", "cluster", "route"],
}

COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]* | /\*.*?\*/ | \b[bc]?r(\#*)".*?"\1 | "(?:\\.|[^"\\])*" | '(?:\\.[^']*|[^'\\])'""",
    re.VERBOSE | re.DOTALL,
)
TEST_ITEM = re.compile(r"#\[cfg\((?:all\()?test\b[^\]]*\][^{;]*[{;]")
MODULE = re.compile(r"\bmod\s+(\w+)\s*[{;]")
USE = re.compile(r"\buse\s+([^;<]+);")
PATH = re.compile(r"(?<![\w:])\w+(?:::\w+)+")
# Only at the margin: a method or a local item may share its name with an import.
DEFINITION = re.compile(
    r"^(?:\S.*?)?\b(?:fn|struct|enum|union|trait|type|const(?! fn)|static|macro_rules!) (\w+)", re.M
)


@dataclass(eq=False)
class Module:
    name: str
    parent: "Module | None"
    children: dict = field(default_factory=dict)
    imports: dict = field(default_factory=dict)
    globs: list = field(default_factory=list)
    paths: list = field(default_factory=list)
    defined: set = field(default_factory=set)

    @property
    def root(self):
        return self.parent.root if self.parent else self

    def family(self):
        yield self
        for child in self.children.values():
            yield from child.family()


def cut(code, found):
    """The body of the item whose head was found, and the code without that item."""
    end, depth = found.end(), found[0].endswith("{")
    while depth:
        depth += (code[end] == "{") - (code[end] == "}")
        end += 1
    body = code[found.end() : end - 1] if found[0].endswith("{") else None
    return body, code[: found.start()] + code[end:]


def leaves(tree):
    """Each path of a `use` tree, with the name that it binds."""
    prefixes, path, alias = [[]], [], None
    tokens = iter([*re.findall(r"\w+|[{},*]", tree), ","])
    for token in tokens:
        if token == "{":
            prefixes.append(prefixes[-1] + path)
            path = []
        elif token == "as":
            alias = next(tokens)
        elif token not in ",}":
            path.append(token)
        else:
            if path:
                whole = prefixes[-1] + ([] if path == ["self"] else path)
                yield alias or whole[-1], whole
            path, alias = [], None
            if token == "}":
                prefixes.pop()


def read_module(name, parent, code, folder):
    module, code = Module(name, parent), COMMENT_OR_LITERAL.sub("", code)
    while found := TEST_ITEM.search(code):
        code = cut(code, found)[1]
    while found := MODULE.search(code):
        child, (body, code) = found[1], cut(code, found)
        if body is None:
            file = folder / f"{child}.rs"
            body = (file if file.exists() else folder / child / "mod.rs").read_text("utf-8")
        module.children[child] = read_module(f"{name}::{child}", module, body, folder / child)
    for bound, path in (leaf for tree in USE.findall(code) for leaf in leaves(tree)):
        if bound == "*":
            module.globs.append(path[:-1])
        else:
            module.imports[bound] = path
        module.paths.append(path)
    code = USE.sub(" ", code)
    module.paths += [path.split("::") for path in PATH.findall(code)]
    module.defined = set(DEFINITION.findall(code))
    return module


def follow(module, path, seen=()):
    """The module that defines what `path` names, and its name there; no name for a module itself.

    None for what comes from another crate.
    """
    if not path:
        return module, None
    name, *rest = path
    if near := {"crate": module.root, "self": module, "super": module.parent}.get(name):
        return follow(near, rest, seen)
    if name in module.children and (rest or name not in {*module.imports, *module.defined}):
        return follow(module.children[name], rest, seen)
    if name in module.defined or name == "*":
        return module, name
    if (module, name) in seen:
        return None
    is_imported = name in module.imports
    ways = [module.imports[name] + rest] if is_imported else [it + path for it in module.globs]
    return next(filter(None, (follow(module, way, (*seen, (module, name))) for way in ways)), None)


def circles(crate):
    """A line for each circle of modules, naming an item that each takes from the next."""
    source = crate / "src"
    root = read_module(crate.name, None, (source / "lib.rs").read_text("utf-8"), source)
    takes = defaultdict(dict)
    for module in root.family():
        for home, item in filter(None, (follow(module, path) for path in module.paths)):
            if item and home is not module:
                takes[module.name].setdefault(home.name, item)
    while True:
        try:
            TopologicalSorter(takes).prepare()
            return
        except CycleError as error:
            circle = error.args[1][::-1]
        yield circle[0] + "".join(f" -> {b} ({takes[a].pop(b)})" for a, b in pairwise(circle))


def below(room):
    return {lower for near in RESTS_ON[room] for lower in (near, *below(near))}


def trespasses(crate):
    """A line for each room that the crate depends on and may not."""
    if crate.name not in RESTS_ON:
        yield f"{crate.name} has no place among the layers"
        return
    manifests = {
        path.parent.name: tomllib.loads(path.read_text("utf-8"))
        for path in sorted(crate.parent.glob("*/Cargo.toml"))
    }
    own = manifests[crate.name]
    used = {
        source.get("package", name) if isinstance(source, dict) else name
        for table in (own, *own.get("target", {}).values())
        for kind in ("dependencies", "dev-dependencies", "build-dependencies")
        for name, source in table.get(kind, {}).items()
    }
    for room, manifest in manifests.items():
        if manifest["package"]["name"] in used and room not in below(crate.name):
            yield f"{crate.name} may not depend on {room}"


CRATES = sorted(path.parent.name for path in RUST.glob("*/Cargo.toml"))


@pytest.mark.parametrize("crate", CRATES)
def test_modules_form_no_circle(crate):
    assert list(circles(RUST / crate)) == []


@pytest.mark.parametrize("crate", CRATES)
def test_crates_keep_to_their_layers(crate):
    assert list(trespasses(RUST / crate)) == []


def test_every_room_is_a_crate():
    assert sorted(RESTS_ON) == CRATES


def plant(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")


# Here `high` uses `low`, so any use of `high` in `low` closes a circle.
STACK = {
    "lib.rs": "mod high; mod low; pub use high::{Top as Peak, inner::*}; pub use low::Floor;",
    "high/mod.rs": "pub struct Top; pub mod inner; use crate::Floor; pub use self::inner::deep;",
    "high/inner.rs": "pub fn deep() { super::super::low::Floor::new() }",
}


@pytest.mark.parametrize(
    ("low", "item"),
    [
        ("use crate::high::Top;", "Top"),
        ("use super::{high::{self, inner}, low::Floor}; fn f() { inner::deep() }", "deep"),
        ('fn f(c: char) -> bool { c == \'"\' && crate::high::Top::new("") }', "Top"),
        ("fn f<'a>(_: &'a crate::Peak, _: &'a str) {}", "Top"),
        ("use crate::high::deep;", "deep"),
        ("use crate::deep;", "deep"),
        ("use crate::high::*;", "*"),
        ("macro_rules! m { () => { $crate::high::Top } }", "Top"),
        ("#[cfg(test)] mod tests { fn f() {} } use crate::high as up; type T = up::Top;", "Top"),
    ],
)
def test_a_planted_circle_is_found(tmp_path, low, item):
    plant(tmp_path / "src", STACK | {"low.rs": f"pub struct Floor; {low}"})
    (circle,) = circles(tmp_path)
    assert f"({item})" in circle
    assert "::low (Floor)" in circle


def test_a_child_and_its_parent_can_form_a_circle(tmp_path):
    child = "pub fn deep(_: super::Top) {}"
    plant(tmp_path / "src", STACK | {"low.rs": "pub struct Floor;", "high/inner.rs": child})
    assert len(list(circles(tmp_path))) == 1


@pytest.mark.parametrize(
    "low",
    [
        "use crate::Floor as Again; use std::fmt::Top;",
        '/// See [`crate::high::Top`].\nconst A: &str = r#"" crate::high::Top "#;',
        "#[cfg(test)] mod tests { use crate::high::Top; fn f() { '}'; } }",
        "#[cfg(test)] mod tests;",
    ],
)
def test_comments_strings_and_tests_form_no_circle(tmp_path, low):
    plant(tmp_path / "src", STACK | {"low.rs": f"pub struct Floor; {low}"})
    assert list(circles(tmp_path)) == []


@pytest.mark.parametrize(
    ("room", "manifest", "expected"),
    [
        ("analysis", "[dependencies]\nx-base = '1'\nx-solve = '1'\nserde = '1'", []),
        ("route", "[dependencies]\nx-tables.workspace = true", ["route may not depend on tables"]),
        (
            "base",
            "[target.a.dependencies]\nb.package = 'x-solve'",
            ["base may not depend on solve"],
        ),
        ("attic", "", ["attic has no place among the layers"]),
    ],
)
def test_planted_dependencies_are_judged(tmp_path, room, manifest, expected):
    for name in (*RESTS_ON, room):
        own = manifest if name == room else ""
        plant(tmp_path / name, {"Cargo.toml": f"[package]\nname = 'x-{name}'\n{own}"})
    assert list(trespasses(tmp_path / room)) == expected


if __name__ == "__main__":
    crates = [RUST / name for name in sys.argv[1:] or CRATES]
    sys.exit("\n".join(line for it in crates for line in (*trespasses(it), *circles(it))) or None)
