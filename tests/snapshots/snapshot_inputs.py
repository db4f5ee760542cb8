"""Small simulated inputs that between them trigger every signal, loop type and note."""

import random
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

import markov_fast as mf
from markov_fast import demo
from planted import tables

# Named one by one, so that a new format changes no snapshot.
TRACES = (
    *("agent_journal.jsonl", "agent_journal_trace.jsonl", "anthropic_messages.json"),
    *("claude_code_session.jsonl", "claude_code_stream.jsonl", "codex_exec.jsonl"),
    *("codex_rollout.jsonl", "flat_spans.json", "gemini_cli.jsonl", "harbor_atif.json"),
    *("inspect.json", "jaeger.json", "mini_swe_agent.traj.json", "openai_chat.json"),
    *("openhands.jsonl", "openhands_sdk.jsonl", "otlp.jsonl", "swe_agent.traj"),
)
# Each variant's scripts, in the notation of `planted.calls`, and the share of runs that pass.
HABITS = {
    "lost": (
        [
            "o r r r r s s s s s r! r s r s r r e! e t!A e",
            "o= r o= o= o= s s s s s s r! r r r e! e t!A r e t e",
            "o r r r s s s s s s r! r r m e! e b!A e",
        ],
        0.4,
    ),
    "stubborn": (
        [
            "k e t!A e t!A e t!A e t!A",
            "k e t!A r e t!B e t!B e t!C e t!C",
            "k e t e t!A s r e t!B e t!B e t!B e t!B",
        ],
        0.25,
    ),
    "sound": (["k s r e! e b t m h", "k e! e t!A e t m r m h", "k s e t!A r e b t m r m h"], 0.9),
}
MESSY = """\
Session;Step;Tool;Args;Subagent ID;Has Error;Arm
a;1;Read;app.py;;no;v1
a;2;Bash;systemctl restart app;;yes;v1
a;3;Bash;systemctl restart app;;no;v1
a;4;Task;look around;;no;v1
a;1;Grep;TODO;helper;no;v1
a;5;Bash;git push;;no;v1;one;cell;too many
b;1;book_flight;token=ghp_0123456789abcdefghijklmnopqrstuvwxyzAB;;no;v1
b;2;Edit;app.py;;no;v1
c;1;Bash;pytest -q;;no;V1
"""
REQUESTS = {
    "Coder": ("coding", ["fix the cache bug", "rename this function", "fix the failing test"]),
    "Tester": ("testing", ["run the tests", "write a unit test", "why is this test failing"]),
    "Writer": ("writing", ["update the readme", "document this function", "write release notes"]),
}


def planted(variant, runs=24, tasks=None):
    """The events of one variant, each with the columns of its run."""
    scripts, pass_rate = HABITS[variant]
    # Of all its methods, Python promises only that `random` stays the same.
    draw = random.Random(variant).random
    chosen = [scripts[int(draw() * len(scripts))] for _ in range(runs)]
    passed = [draw() < pass_rate for _ in range(runs)]
    events, facts = tables(chosen, passed, tasks)
    by_run = {
        row["run_id"]: row
        | {
            "variant": variant,
            "score": round(0.5 * row["passed"] + draw() / 2, 2),
            "exit_status": "step_limit" if not row["passed"] and draw() < 0.15 else "submitted",
        }
        for row in facts.to_pylist()
    }
    return pa.Table.from_pylist(
        [
            event | by_run[event["run_id"]] | {"cost_usd": (1 + event["seq"]) / 256}
            for event in events.to_pylist()
        ]
    )


def requests():
    draw, rows = random.Random(0).random, []
    for dialogue in range(40):
        for turn in range(3):
            if turn != 1:
                destination = list(REQUESTS)[int(draw() * 3)]
            category, texts = REQUESTS[destination]
            text = "yes please" if turn == 1 else texts[int(draw() * 3)]
            label = "Coder" if draw() < 0.1 else destination
            rows.append((dialogue, text, category, label))
    rows += [(40 + n, "book a flight to Lisbon", "travel", "out_of_scope") for n in range(4)]
    names = ["dialogue_id", "text", "category", "destination"]
    return pa.table(list(zip(*rows, strict=True)), names=names)


def write_inputs(folder):
    def write(name, content):
        (path := folder / name).parent.mkdir(exist_ok=True)
        if isinstance(content, str):
            path.write_bytes(content.encode())
        else:
            (pq.write_table if path.suffix == ".parquet" else pa.csv.write_csv)(content, path)

    for name, table in zip(("events", "runs"), demo.tables(), strict=True):
        write(f"demo/{name}.parquet", table)
    for variant in HABITS:
        write(f"{variant}.csv", planted(variant))
    write("elsewhere.csv", planted("sound", tasks=range(100, 124)))
    write("overlapping.csv", planted("sound", tasks=range(12, 36)))
    for variant in ("lost", "sound"):
        write(f"few/{variant}.csv", planted(variant, 3))
        write(f"repeated/{variant}.csv", planted(variant, 12, [run % 2 for run in range(12)]))
    sparse = planted("stubborn").drop_columns(["error_signature", "output_hash", "cost_usd"])
    write("no_outputs.csv", sparse)
    write("states.csv", "run_id,state\na,READ\na,EDIT\na,TEST\nb,READ\nb,READ\nb,EDIT\n")

    write("messy/calls.csv", MESSY)
    write("messy/runs.csv", "run_id,variant,resolved\na,v1,yes\nb,v1,\nd,v1,no\n")
    write("messy/empty.jsonl", "")
    write("messy/cut.jsonl", '{"run_id": "e", "tool_name": "Read"}\n{"run_id": "e", "tool_na')
    write("messy/notes.md", "Not a trace.\n")
    write(
        "team.toml",
        "version = 1\nextends = 'coding'\nstates = ['DEPLOY']\n[programs]\nsystemctl = 'DEPLOY'\n",
    )
    (folder / "traces").mkdir()
    for name in TRACES:
        shutil.copy(Path(__file__).parents[1] / "formats" / name, folder / "traces")

    write("requests.csv", requests())
    write("history.csv", "category,destination,count\ntesting,Coder,30\nreview,Writer,12\n")
    router = mf.Router.fit(requests().slice(0, 120))
    (router + mf.Router.fit(folder / "history.csv", reviewed=False)).save(folder / "router.json")
