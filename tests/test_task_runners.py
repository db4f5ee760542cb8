"""A task is judged by its name, whichever runner it is given to."""

import pytest

import markov_fast as mf
from test_taxonomy_coding import CODING

RUNNERS = (
    *("mise run", "mise r", "mise", "poe", "uv run poe", "poetry poe", "just", "task", "make"),
    *("mage", "rake", "bundle exec rake", "invoke", "nox -s", "tox -e", "hatch run", "pdm run"),
    *("pdm", "uv run", "pixi run", "pipenv run", "npm run", "pnpm", "pnpm -r run", "yarn"),
    *("yarn workspace web", "bun run", "deno task", "composer", "composer run-script"),
    *("turbo run", "npx nx", "nx run-many -t", "lerna run", "gulp", "cargo xtask", "cargo make"),
    *("devbox run", "go tool task", "python x.py", "bin/do"),
    # No table names these.
    *("./dev", "bin/chores", "bash tools/run.sh", "chore", "chore run"),
)
TASKS = {
    "test": "TEST",
    "test:ci": "TEST",
    "test-integration": "TEST",
    "lint": "BUILD",
    "typecheck": "BUILD",
    "fmt": "EDIT",
    "format": "EDIT",
    "format:check": "BUILD",
    "lint:fix": "EDIT",
}


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_task_has_one_state_under_any_runner(runner):
    assert {task: CODING.classify("Bash", f"{runner} {task}") for task in TASKS} == TASKS
    assert CODING.classify("Bash", f"cd app && {runner} check 2>&1 | tail") in CODING.roles["check"]


@pytest.mark.parametrize(
    ("command", "state", "program"),
    [
        ("mise run fmt && mise run lint", "BUILD", "mise run lint"),
        ("mise run fmt ::: test", "TEST", "mise run test"),
        ("mise run fmt --check", "BUILD", "mise run fmt"),
        ("mise run duplicates", "TEST", "mise run duplicates"),
        ("mise tasks", "ORIENT", "mise tasks"),
        ("mise install", "BUILD", "mise install"),
        ("poe check-format", "BUILD", "poe check-format"),
        ("poe docs:fmt", "EDIT", "poe docs:fmt"),
        ("just install-test-deps", "BUILD", "just install-test-deps"),
        ("just fmt tests/test_a.py", "EDIT", "just fmt"),
        ("just deploy", "OTHER", "just deploy"),
        ("just clean", "EDIT", "just clean"),
        ("make clean app", "BUILD", "make clean"),
        ("make pull-latest", "BUILD", "make pull-latest"),
        ("make test/unit", "TEST", "make"),
        ("make ci", "TEST", "make ci"),
        ("rake build test", "TEST", "rake test"),
        ("npm run format src test", "EDIT", "npm run format"),
        ("npm run lint -- --fix", "EDIT", "npm run lint"),
        ("nx run web:lint", "BUILD", "nx run web:lint"),
        ("tox -e py39-lint", "BUILD", "tox py39-lint"),
        ("tox -- -k format", "TEST", "tox"),
        ("./gradlew ktfmtFormat", "EDIT", "gradlew ktfmtFormat"),
        ("uv run ruff format", "EDIT", "ruff format"),
        ("uv run lint", "BUILD", "uv run lint"),
        ("./dev check", "BUILD", "dev check"),
        ("bin/test a_test.py", "TEST", "bin/test"),
        ("bin/setup", "BUILD", "setup"),
        ("scripts/format.sh", "EDIT", "format.sh"),
        ("scripts/format.sh --check", "BUILD", "format.sh"),
        ("bash ci/run-lint.sh", "BUILD", "run-lint.sh"),
        ("python scripts/lint.py", "BUILD", "lint.py"),
        # The program that is being worked on, and experiments with it.
        ("./target/debug/app fmt", "TEST", "app"),
        ("./tool format input.txt", "TEST", "tool"),
        ("python fix.py", "TEST", "python"),
        ("./format_output.sh", "TEST", "format_output.sh"),
        ("createdb test", "OTHER", "createdb"),
        ("Then test it", "OTHER", "Then"),
    ],
)
def test_the_state_and_the_program(command, state, program):
    found = CODING.classify("Bash", command), CODING._classifier.target("Bash", command)[0]
    assert found == (state, program)


def test_a_team_can_add_a_runner_and_a_word():
    programs = {
        "_words": {"commands": {"pruefen": "test"}},
        "werk": {"does": "build", "tasks": "any"},
    }
    team = mf.Taxonomy([], extends="coding", programs=programs)
    assert team.classify("Bash", "werk alles-pruefen") == "TEST"
    assert team.classify("Bash", "npm run pruefen:lint") == "TEST"
    with pytest.raises(mf.TaxonomyError, match=r"werk\.tasks: expected 'first' or 'any'"):
        mf.Taxonomy([], extends="coding", programs={"werk": {"tasks": "all"}})
