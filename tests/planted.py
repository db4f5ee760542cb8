"""Archives written out call by call, with or without a planted fault."""

import random

import pyarrow as pa

import markov_fast as mf

CALLS = {
    "o": ("Bash", "ls src/{}"),
    "r": ("Read", "src/{}.py"),
    "s": ("Grep", "def {}"),
    "e": ("Edit", "src/{}.py"),
    "b": ("Bash", "make {}"),
    "t": ("Bash", "pytest tests/{}"),
    "k": ("Read", "/repo/kb/{}.md"),
    "h": ("Bash", "rm scratch{}.py"),
    "m": ("TodoWrite", "plan {}"),
    "w": ("Bash", "sleep 5{}"),
}


def calls(script):
    """A word is a letter of CALLS and a name. `!X` fails with XError; `=` repeats the output."""
    for seq, word in enumerate(script.split()):
        call, fails, error = word.removesuffix("=").partition("!")
        tool, template = CALLS[call[0]]
        is_repeat = word.endswith("=")
        output = f"{'same' if is_repeat else 'x' * seq}\n" + f"{error}Error: no" * bool(fails)
        yield tool, template.format(call[1:] or ("" if is_repeat else seq)), bool(fails), output


def tables(scripts, passed=None, tasks=None, **run_columns):
    events = [
        {
            "run_id": f"run{run}",
            "seq": seq,
            "tool_name": tool,
            "tool_input": text,
            "is_error": failed,
            "error_signature": output.partition("\n")[2] or None,
            "output_hash": output,
        }
        for run, script in enumerate(scripts)
        for seq, (tool, text, failed, output) in enumerate(calls(script))
    ]
    runs = {
        "run_id": [f"run{run}" for run in range(len(scripts))],
        "task_id": [f"task{task}" for task in tasks or range(len(scripts))],
        "passed": pa.array(passed or [run % 2 == 0 for run in range(len(scripts))], pa.bool_()),
    }
    return pa.Table.from_pylist(events), pa.table(runs | run_columns)


def analysis(scripts, passed=None, tasks=None, *, drop=(), runs=None, **options):
    events, table = tables(scripts, passed, tasks, **(runs or {}))
    return mf.analyze(events.drop_columns(list(drop)), runs=table, **options)


def variant(*arguments, **options):
    return analysis(*arguments, **options).variants["default"]


def healthy(runs=60):
    """Reads the notes, finds the place, changes it early and checks. Two kinds of call can fail."""
    choose = random.Random(0).choice
    return [
        " ".join(
            [
                choose(["k s r", "k", "k s"]),
                choose(["e! e", "e! e", "e"]),
                choose(["b t", "t!A e t", "t!A r e b t"]),
                "m r m h",
            ]
        )
        for _ in range(runs)
    ]


def walks(row_of, runs, seed):
    """Runs of ready states, each chosen by the weights `row_of(path)`; None ends the run."""
    generator, paths = random.Random(seed), []
    for _ in range(runs):
        path = []
        while (state := generator.choices(*zip(*row_of(path).items(), strict=True))[0]) is not None:
            path.append(state)
        paths.append(path)
    return paths


def of_paths(paths, passed=None, tasks=None):
    rows = [(run, state) for run, path in enumerate(paths) for state in path]
    events = pa.table(list(zip(*rows, strict=True)), names=["run_id", "state"])
    runs = {"run_id": range(len(paths)), "task_id": tasks or range(len(paths))}
    return mf.analyze(events, runs=pa.table(runs | ({"passed": passed} if passed else {})))
