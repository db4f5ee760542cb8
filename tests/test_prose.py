"""Writing prose, plans or notes, and committing, are edits that need no check."""

import json

import pytest

from test_taxonomy_coding import CODING


def patch(*paths):
    files = "".join(f"*** Update File: {path}\n@@\n-a\n+b\n" for path in paths)
    return f"*** Begin Patch\n{files}*** End Patch"


WRITERS = [
    lambda path: ("Edit", path),
    lambda path: ("Write", json.dumps({"content": "See a.md and b.py", "file_path": path})),
    lambda path: ("file_change", json.dumps([{"path": "a.md"}, {"path": path}])),
    lambda path: ("mcp__files__write_file", json.dumps({"path": path})),
    lambda path: ("str_replace_editor", f"str_replace {path}"),
    lambda path: ("str_replace_editor", f"str_replace_editor create {path} --file_text a.md"),
    lambda path: ("create", f"create {path}"),
    lambda path: ("apply_patch", patch("README.md", path)),
    lambda path: ("exec", f"await tools.apply_patch({json.dumps(patch(path))})"),
    lambda path: ("Bash", f"apply_patch <<'E'\n{patch(path)}\nE"),
    lambda path: ("shell", json.dumps({"command": ["apply_patch", patch(path)]})),
    lambda path: ("Bash", f"mkdir -p a && cat > {path} <<'E'\npytest\nE"),
    lambda path: ("Bash", f"echo done >> {path} && git commit -am Note"),
    lambda path: ("Bash", f"echo done | tee -a {path}"),
    lambda path: ("Bash", f"sed -i '' s/a/b/ README.md {path}"),
    lambda path: ("Bash", f"python - <<'E'\nPath('{path}').write_text('a b')\nE"),
]


@pytest.mark.parametrize(
    ("path", "is_prose"),
    [
        ("README.md", True),
        ("/home/a/.claude/plans/first.md", True),
        ("guide/Index.RST", True),
        ("docs/ref/settings.txt", True),
        ("CHANGELOG", True),
        ("release_notes.txt", True),
        ("src/md.py", False),
        ("docs/conf.py", False),
        ("docs/requirements.txt", False),
        ("CMakeLists.txt", False),
        ("answer.txt", False),
        ("pkg/testdata/input.md", False),
    ],
)
def test_however_a_file_is_written(path, is_prose):
    found = {call: CODING.explain(*call) for call in (writer(path) for writer in WRITERS)}
    found = {call: (it.state, it.housekeeping) for call, it in found.items()}
    assert found == dict.fromkeys(found, ("EDIT", is_prose))


@pytest.mark.parametrize(
    ("command", "is_housekeeping"),
    [
        ("git add -A && git commit -m \"$(cat <<'E'\nFix it\nE\n)\" && git push", True),
        ("git diff > patch.txt", True),
        ("git diff HEAD > fix.patch", True),
        ("mise run fmt; ruff format; npx prettier --write .; cargo fmt; gofmt -w .", True),
        ("npm run lint:fix", False),
        ("just fix", False),
        ("git apply fix.patch", False),
        ("git apply patch.txt", False),
        ("echo a > NOTES.md; echo b > a.py", False),
        ("pandoc README.md -o index.html", False),
        ("sed -i s/a/b/ $files", False),
        ("python -c \"open(name, 'w').write('')\"", False),
    ],
)
def test_commands(command, is_housekeeping):
    found = CODING.explain("Bash", command)
    assert (found.state, found.housekeeping) == ("EDIT", is_housekeeping)
