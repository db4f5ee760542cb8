"""The program and the path of a call, and whether it is a search."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from test_shell import COMMANDS, PIECES
from test_taxonomy_coding import CODING

PATCH = (
    "*** Begin Patch\n*** Update File: src/new.py\n@@\n-a\n+b\n*** Add File: b.py\n*** End Patch"
)


def target(tool, input):
    return CODING._classifier.target(tool, input if isinstance(input, str) else json.dumps(input))


PROGRAMS = {
    "pytest": [
        "pytest -q tests/test_a.py",
        "python -m pytest -x",
        "python3 -mpytest",
        "uv run --with six pytest",
        "cd app && A=1 timeout 60 /opt/env/bin/pytest 2>&1 | tail -5",
        "bash -lc 'git status; pytest > out.log'",
        "docker exec web pytest",
        "rtk proxy pytest",
        r'& "C:\Program Files\Python312\Scripts\pytest.exe" -q',
    ],
    "git diff": ["git diff", "git -C app --no-pager diff HEAD~1", "git status && git diff main"],
    "git commit": ["git add -A && git commit -m Fix"],
    "tmux send-keys": ["tmux send-keys -t a q", "tmux send-keys -t a ':wq' Enter"],
    "git push": ["git push origin main"],
    "git stash": ["git stash list", "git stash pop"],
    "git": ["git", "git --version", "git 3fa9c21"],
    "go test": ["go test ./...", "go build ./... && go test -run A"],
    "go build": ["go build ./cmd/app"],
    "cargo clippy": ["cargo +nightly clippy --all-targets"],
    "npm run build": ["npm run build", "npm --prefix web run build -- --watch"],
    "npm run storybook": ["npm run storybook"],
    "npm test": ["npm test login", "NPM.CMD test", 'cmd /d /s /c "npm test"', "pwsh -c NPM test"],
    "yarn storybook": ["yarn storybook"],
    "jest": ["yarn jest a.test.js", "npx jest", "node node_modules/.bin/jest"],
    "mise run lint": ["mise run lint", "cd app && mise run lint 2>&1 | tail"],
    "make test": ["make test", "make -j 4 CC=gcc clean test", "make -C src test"],
    "make all": ["make -j 4 all"],
    "make": ["make", "make main.o", "make CC=gcc"],
    "mvnw verify": ["./mvnw -q clean verify", r".\mvnw.cmd verify"],
    "gradlew :app:test": ["./gradlew :app:test"],
    "gh pr": ["gh pr view 12", "gh pr create --title 'Fix it'"],
    "pip install": ["pip install six", "python -m pip install -e ."],
    "docker compose": ["docker compose up -d"],
    "aws s3": ["aws s3 ls"],
    "python": ["python repro.py", "python test_x.py", "python -c 'pass'", "python - <<E | tail\nE"],
    "http.server": ["python -m http.server"],
    "manage.py migrate": ["python manage.py migrate", "./manage.py migrate shop"],
    "runtests.py": ["python tests/runtests.py admin"],
    "deploy.sh": ["./scripts/deploy.sh prod", "bash scripts/deploy.sh"],
    "build": [r"powershell -NoProfile -File .\build.ps1"],
    "tar": ["tar tzf a.tgz", "tar xzf a.tgz"],
    "frobnicate": ["frobnicate all", "sudo frobnicate", "rtk frobnicate", "npx frobnicate"],
    "cat": ["cd a && cat > b.py <<E\npytest\nE", "{ cat a; } > b", "mkdir a; cat > a/b.py"],
    "cd": ["cd a"],
    "Bash": ["", "A=1", "> a.txt", "'what (now)?'"],
}


@pytest.mark.parametrize("program", PROGRAMS)
def test_the_program_of_a_command(program):
    found = {command: target("Bash", command)[0] for command in PROGRAMS[program]}
    assert found == dict.fromkeys(found, program)


@pytest.mark.parametrize(
    ("command", "path", "is_search"),
    [
        ("cat src/a.py", "src/a.py", False),
        ("cd app && sed -n '1,20p' Makefile", "Makefile", False),
        ("sed -i '' 's/a/b/' a.py", "a.py", False),
        ("nl -ba a.py | sed -n 1,9p", "a.py", False),
        ("head -n 20 'my notes.txt'", "my notes.txt", False),
        ("od -t o2 a.bin", "a.bin", False),
        ("stat -c '%A %n' a.sh", "a.sh", False),
        ("ls -la src", "src", False),
        ("ls", None, False),
        ("cat *.py", None, False),
        ("cat $f", None, False),
        ("cat > a.py <<'E'\nimport b\nE", "a.py", False),
        ("echo x >> notes.md", "notes.md", False),
        ("echo x | tee -a notes.md", "notes.md", False),
        ("echo x > /dev/null", None, False),
        ("cp a.py b.py", "b.py", False),
        ("black a.py", "a.py", False),
        ("git diff origin/main", None, False),
        ("git diff v1.2..v1.3", None, False),
        ("git diff HEAD src/a.py", "src/a.py", False),
        ("git checkout main -- src", "src", False),
        ("pytest tests/test_a.py | grep FAILED", None, False),
        (f"apply_patch <<'E'\n{PATCH}\nE", "src/new.py", False),
        ("grep -n 'def f' a.py", "a.py", True),
        ("grep -rn -e a --include '*.py' src | head", "src", True),
        ("rg total", None, True),
        ("rg total node_modules/a", "node_modules/a", True),
        ("git grep total", None, True),
        ("find . -name '*.py' | xargs grep -l a", ".", True),
        ("find src -type f", "src", True),
        ("find . -name '*.pyc' -delete", ".", False),
        ("grep a b.py > found.txt", "found.txt", False),
        ("cat a.py | grep total", "a.py", True),
        ("ps aux | grep nginx", None, True),
        ("cat a.py; ls | grep b", "a.py", False),
        (r"pwsh -Command 'Get-Content -TotalCount 5 -Path src\a.ts'", r"src\a.ts", False),
        (r"Select-String -Path src\a.ts -Pattern total", r"src\a.ts", True),
        (r"cmd /c findstr /n /i total src\a.ts", r"src\a.ts", True),
    ],
)
def test_the_path_of_a_command(command, path, is_search):
    assert target("Bash", command)[1:] == (path, is_search)


@pytest.mark.parametrize(
    ("tool", "input", "path", "is_search"),
    [
        ("Read", "/repo/my notes.md", "/repo/my notes.md", False),
        ("Read", {"offset": 3, "file_path": "/repo/é😀.py"}, "/repo/é😀.py", False),
        ("Read", "{'file_path': 'C:\\\\new\\\\a.py'}", "C:\\new\\a.py", False),
        ("Write", {"content": '{"path": "b"}', "file_path": "a.json"}, "a.json", False),
        ("Edit", "", None, False),
        ("LS", {"path": "/repo"}, "/repo", False),
        ("str_replace_editor", "view /repo/a.py", "/repo/a.py", False),
        ("str_replace_editor", "str_replace_editor create /a.py --file_text 'x'", "/a.py", False),
        ("file_editor", {"command": "view", "path": "/repo"}, "/repo", False),
        ("apply_patch", PATCH, "src/new.py", False),
        ("apply_patch", {"input": PATCH}, "src/new.py", False),
        ("exec", f"await tools.apply_patch({json.dumps(PATCH)})", "src/new.py", False),
        ("apply_patch_call", {"type": "update_file", "path": "a.py"}, "a.py", False),
        ("Grep", "def total /my repo/src", "/my repo/src", True),
        ("Grep", "def total src/cart", "src/cart", True),
        ("Grep", "total src", "src", True),
        ("Grep", "class Cart", None, True),
        ("Grep", "def test", None, True),
        ("Grep", "import os.path", None, True),
        ("Grep", {"pattern": "a b", "path": "shop"}, "shop", True),
        ("Glob", "**/*.py shop", "shop", True),
        ("Glob", "src/**/*.py", None, True),
        ("open", "open src/a.py 120", "src/a.py", False),
        ("create", "create repro.py", "repro.py", False),
        ("edit", "edit 1:2\ncat a.py\nend_of_edit", None, False),
        ("goto", "goto 120", None, False),
        ("find_file", 'find_file "a.py" src', "src", True),
        ("find_file", 'find_file "a.py"', None, True),
        ("search_file", 'search_file "def f" a.py', "a.py", True),
        ("search_dir", 'search_dir "def f"', None, True),
        ("WebSearch", {"query": "a/b.py"}, None, True),
        ("WebFetch", {"url": "https://example.org"}, None, False),
        ("web__run", {"search_query": [{"q": "a"}]}, None, True),
        ("web__run", {"open": [{"ref_id": "a"}]}, None, False),
        ("search_direct_flight", {"origin": "JFK"}, None, True),
        ("findUser", {}, None, True),
        ("mcp__db__query", {}, None, True),
        ("mcp__search__create_index", {}, None, False),
        ("search_replace", "a.py", "a.py", False),
        ("get_findings", {"path": "a/b"}, None, False),
        ("mcp__git__get_file_contents", {"path": "a.py"}, "a.py", False),
        ("TodoWrite", {"path": "a.py"}, None, False),
    ],
)
def test_a_tool_is_its_own_program(tool, input, path, is_search):
    assert target(tool, input) == (tool, path, is_search)


def test_a_command_has_one_target_however_it_is_passed():
    for _, command in COMMANDS:
        program, *rest = target("Bash", command)
        assert target("Bash", {"command": ["bash", "-lc", command]}) == (program, *rest)
        assert len(program.split()) <= 3, command


@settings(max_examples=200)
@given(st.lists(st.sampled_from([*PIECES, "git ", "cmd /c", "pwsh -e ", "*** ", ".exe", "\\u"])))
def test_any_text_has_a_program(pieces):
    for tool in ("Bash", "Grep", "Edit", "exec"):
        assert target(tool, "".join(pieces))[0]
