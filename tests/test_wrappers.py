"""Wrappers and shims make no difference to a state, on Windows either."""

import base64
import json

import pytest

from test_shell import RANKED, state
from test_taxonomy_coding import CODING

POWERSHELL = r"C:\WINDOWS\System32\WindowsPowerShell\v1.0\powershell.exe"
PWSH = r"C:\Program Files\PowerShell\7\pwsh.exe"


@pytest.mark.parametrize(
    "template",
    [
        *("rtk {}", "rtk proxy {}", "rtk -v err {}", "A=1 ~/.cargo/bin/rtk.exe {}"),
        *("winpty {}", "direnv exec . {}", "mise exec node@22 -- {}", "op run -- {}"),
        *("nix develop -c {}", "nix-shell -p jq --run '{}'"),
        *("wsl {}", "wsl.exe -d Ubuntu --cd /app -- {}", "wsl -e bash -lc '{}'"),
        f"{POWERSHELL} -Command '{{}}'",
        f"{json.dumps(POWERSHELL)} -Command '{{}}'",
        f'"{PWSH}" -NoLogo -NoProfile -Command "{{}}"',
        f"& '{PWSH}' -c {{}}",
        f"{PWSH} -Command '{{}}'",
        "PowerShell -NoProfile -ExecutionPolicy Bypass -WindowStyle Hidden -command {}",
        'POWERSHELL.EXE -nop -ep bypass "{}"',
        'pwsh -Command "& {{ {} }}"',
        "pwsh -Command {{{}}}",
        "pwsh -c '$env:CI=1; $ErrorActionPreference = \"Stop now\"; set-location app; {}'",
        "pwsh -c '[Console]::OutputEncoding=[System.Text.Encoding]::UTF8; {} 2>$null'",
        "pwsh -Command - <<'E'\n{}\nE",
        "/mnt/c/Windows/System32/cmd.exe /c {}",
        'cmd.exe /d /s /c "{}"',
        r'C:\Windows\system32\CMD.EXE /V:ON /C "cd /d C:\app && set A=1 && {}"',
        'cmd /c"{}"',
        "cmd //c call {}",
        "%COMSPEC% /k {}",
        r'''"C:\Program Files\Git\bin\bash.exe" -lc "{}"''',
    ],
)
def test_a_wrapper_is_looked_through(template):
    assert {name: state(template.format(it)) for name, it in RANKED.items()} == {
        name: name for name in RANKED
    }


@pytest.mark.parametrize("ending", [".cmd", ".bat", ".ps1", ".exe", ".com", ".CMD", ".Exe"])
@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("npm{} install", "BUILD"),
        ("NPM{} test", "TEST"),
        ("frobnicate{}", "OTHER"),
        ("python3.12{} -m pip list", "JAR_INSPECT"),
        (r'& "C:\Program Files (x86)\nodejs\npx{}" tsc', "BUILD"),
        (r'cmd /s /c ""C:\Program Files\Git\cmd\git{}" diff"', "READ"),
        (r".\node_modules\.bin\eslint{} src", "BUILD"),
        (r".venv\Scripts\ruff{} format", "EDIT"),
        (".venv/Scripts/mypy{} .", "BUILD"),
        (r"%JAVA_HOME%\bin\javac{} A.java", "BUILD"),
        (r".\gradlew{} assemble", "BUILD"),
        ("mvnw{} compile", "BUILD"),
        (r".\scripts\build{}", "BUILD"),
        (r"C:\app\build\Debug\find{}", "TEST"),
        (r".\sort{} input.txt", "TEST"),
    ],
)
def test_an_ending_makes_no_difference(template, ending, expected):
    assert state(template.format(ending)) == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (f"pwsh -enc {base64.b64encode('git diff'.encode('utf-16-le')).decode()}", "READ"),
        (r"powershell -ExecutionPolicy Bypass -File .\build.ps1 -Fast", "BUILD"),
        (r"pwsh .\try.ps1", "TEST"),
        ("pwsh --version", "ORIENT"),
        (json.dumps({"command": [PWSH, "-NoProfile", "-Command", "rg 'a b' src"]}), "SEARCH"),
        (r"cmd /c type src\a.c", "READ"),
        ("cmd /c DIR /s /b", "ORIENT"),
        ('findstr /S /I "total" *.cs', "SEARCH"),
        ("get-childitem -recurse -FILTER *.cs", "SEARCH"),
        ("Select-String -Path a.cs -Pattern total", "READ"),
        ("Select-String -Pattern total -Path *.cs", "SEARCH"),
        ("$lines = Get-Content a.cs; $lines[0..9]", "READ"),
        ("@'\npytest -q\n'@ | Set-Content run.sh", "EDIT"),
        ("git diff > $null", "READ"),
        ("Make sure that it works", "OTHER"),
        ("rtk read a.rs -l aggressive", "READ"),
        ("rtk test ./check", "TEST"),
        ("rtk lint", "BUILD"),
        ("rtk gain", "ORIENT"),
        ("corepack pnpm test", "TEST"),
    ],
)
def test_commands_of_windows_and_of_wrappers(command, expected):
    assert state(command) == expected


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("*** Begin Patch\n*** Update File: a.sh\n@@\n pytest -q\n*** End Patch", "EDIT"),
        ('// it\'s time\nawait tools.exec_command({cmd: "ls"}); tools.apply_patch(p)', "EDIT"),
        ('text(await tools.web__run({search_query: [{q: "pytest; make"}]}))', "SEARCH"),
        ("rg 'await tools.apply_patch(' src", "SEARCH"),
        ("await tools.exec_command({cmd: `grep 'tools.web__run(' a.js`})", "READ"),
        ('await tools.mcp__tickets__create({title: "a"})', "OTHER"),
    ],
)
def test_a_codex_script_is_judged_by_the_tools_that_it_calls(script, expected):
    assert CODING.classify("exec", script) == expected


@pytest.mark.parametrize(
    "piece", ["cmd /c ", "pwsh -c ", "pwsh -c {", "$a=", "$a = ", "C:\\Program ", '"/a b" ', "\\u"]
)
def test_a_huge_input_is_read_in_one_pass(piece):
    text = piece * (2**20 // len(piece))
    for tool, input in (("Bash", text), ("Bash", '{"cmd":"' + text), ("Grep", text)):
        assert CODING.classify(tool, input) in CODING.states
        assert CODING._classifier.target(tool, input)[0]
