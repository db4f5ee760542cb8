"""A billion simulated events through `count`, on threads and on Ray.

    python -m benches.scale [--events 1e9] [--folder DIR]

Prints the figures of docs/scaling.md as Markdown. Each is from a process of its own, and every
answer is checked. Linux only, since memory is read from /proc.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benches.loopback_ray import confined_environment

FILE_EVENTS = 10_000_000
# Calls are far larger than states and take far longer, so there are fewer.
STATES_A_CALL = 25
CALL_FILE_EVENTS = 2_000_000
ESTIMATED_EVENTS = 100e9
REPEATS = 2
CORES = len(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Sample:
    title: str
    files: list[str]
    events: int
    runs: int
    counts: Any

    def first(self, files: int) -> Sample:
        def share(whole: Any) -> Any:
            return whole // len(self.files) * files

        counts = None if self.counts is None else share(self.counts)
        return Sample(self.title, self.files[:files], share(self.events), share(self.runs), counts)


@dataclass(frozen=True)
class Trial:
    seconds: float
    processor_seconds: float
    # Of the workers and of Ray's own processes.
    others_seconds: float
    peak: int
    start_seconds: float
    answer: Any


def write_sample(folder: Path, events: int, *, raw: bool) -> Sample:
    """Samples runs for one file, and writes them again and again under new ids."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    from benches.inputs.calls import tool_calls
    from benches.inputs.events import dictionary
    from benches.inputs.runs import sample_runs
    from benches.spec import STATES, VARIANTS

    files = max(10, round(events / (CALL_FILE_EVENTS if raw else FILE_EVENTS)))
    rng = np.random.default_rng(1)
    runs = sample_runs(rng, events // files)
    run = np.repeat(np.arange(runs.length.size, dtype=np.int32), runs.length)
    first = np.cumsum(runs.length) - runs.length
    columns = {
        "variant": dictionary(runs.variant[run], VARIANTS),
        "passed": pa.array(runs.passed[run]),
        "seq": pa.array((np.arange(run.size) - first[run]).astype(np.int32)),
    }
    if raw:
        calls = tool_calls(rng, runs.state).to_arrow()
        columns |= {name: calls[name].cast(pa.string()) for name in calls.column_names}
    else:
        columns["state"] = dictionary(runs.state, STATES)
    table, group_rows = pa.table(columns), 1 << (17 if raw else 19)

    def write(number: int) -> str:
        path = folder / f"{'calls' if raw else 'states'}-{events}-{number}.parquet"
        if path.exists():
            return str(path)
        ids = pc.utf8_replace_slice(runs.ids, 0, 8, f"{number:08x}")
        draft = path.with_suffix(".tmp")
        schema = table.schema.append(pa.field("run_id", pa.dictionary(pa.int32(), pa.string())))
        with pq.ParquetWriter(draft, schema, compression="zstd", write_statistics=False) as writer:
            for start in range(0, run.size, group_rows):
                own = run[start : start + group_rows]
                named = pa.DictionaryArray.from_arrays(own - own[0], ids[own[0] : own[-1] + 1])
                writer.write_table(table.slice(start, group_rows).append_column("run_id", named))
        return str(draft.rename(path))

    with ThreadPoolExecutor(CORES) as pool:
        paths = list(pool.map(write, range(files)))
    # No generator knows what the `coding` taxonomy makes of the calls.
    counts = None if raw else runs.counts() * files
    title = "calls" if raw else "states"
    return Sample(title, paths, run.size * files, runs.length.size * files, counts)


def descendants_seconds(process: Path = Path("/proc/self")) -> float:
    """The processor time of all that a process has started."""
    seconds = 0.0
    for listed in process.glob("task/*/children"):
        with suppress(FileNotFoundError, ProcessLookupError):
            for child in (Path("/proc", number) for number in listed.read_text().split()):
                ticks = (child / "stat").read_text().rpartition(")")[2].split()[11:15]
                seconds += sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
                seconds += descendants_seconds(child)
    return seconds


def measure(function: str, engine: str | None, workers: int, files: list[str]) -> dict[str, Any]:
    """Runs in the trial's own process."""
    import markov_fast as mf

    start = time.perf_counter()
    if engine:
        import ray

        ray.init(include_dashboard=False, num_cpus=workers, object_store_memory=1 << 30)
    mf.count(files[:1], engine=engine)
    start_seconds, times = time.perf_counter() - start, []
    options: dict[str, Any] = {"details": False} if function == "load" else {}
    for repeat in range(REPEATS):
        others = descendants_seconds()
        start, processor = time.perf_counter(), time.process_time()
        result = getattr(mf, function)(files, engine=engine, **options)
        own = time.perf_counter() - start, time.process_time() - processor
        times.append((*own, descendants_seconds() - others))
        if repeat == 0:
            status = Path("/proc/self/status").read_text()
        answer = mf.count(result).to_dict() if function == "load" else result.to_dict()
        del result
    return {
        "seconds": min(times)[0],
        "processor_seconds": min(times)[1],
        "others_seconds": min(times)[2],
        "peak": int(status.partition("VmHWM:")[2].split()[0]) * 1024,
        "start_seconds": start_seconds,
        "answer": answer,
    }


def trial(
    sample: Sample, function: str = "count", engine: str | None = None, workers: int = CORES
) -> Trial:
    from benches.checks import cells

    print(
        f"{function} of {sample.events:,} {sample.title} on {engine or 'threads'}", file=sys.stderr
    )
    with tempfile.TemporaryDirectory() as home:
        done = subprocess.run(
            [sys.executable, "-m", "benches.scale", "--measure"],
            input=json.dumps([function, engine, workers, sample.files]),
            env=os.environ | confined_environment(Path(home)),
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        )
    measured = Trial(**json.loads(done.stdout.splitlines()[-1]))
    found = cells(measured.answer)
    assert sum(found.values()) == sample.events + sample.runs
    assert sample.counts is None or found == cells(sample.counts)
    return measured


def report(states: Sample, calls: Sample) -> str:
    few_states = states.first(len(states.files) // 10)
    few_calls = calls.first(len(calls.files) // 5)
    small, large, large_ray = trial(few_states), trial(states), trial(states, engine="ray")
    classified, classified_ray = trial(calls), trial(calls, engine="ray")
    few_loaded, loaded = trial(few_calls, "load"), trial(calls, "load")
    loaded_ray = trial(calls, "load", "ray")
    assert classified.answer == classified_ray.answer == loaded.answer == loaded_ray.answer

    def row(work: str, sample: Sample, local: Trial, ray: Trial | None) -> str:
        size = sum(Path(file).stat().st_size for file in sample.files)
        cells = [
            f"`{work}`, {sample.events / 1e6:,.0f}M {sample.title}",
            f"{sample.runs / 1e6:,.1f}M",
            f"{size / 1e6:,.0f} MB",
            f"{local.seconds:.2f} s",
            f"{local.peak / 1e6:,.0f} MB",
            f"{ray.seconds:.2f} s ({ray.seconds / local.seconds:.2f}×)" if ray else "",
            f"{ray.processor_seconds:.2f} s" if ray else "",
            f"{ray.peak / 1e6:,.0f} MB" if ray else "",
        ]
        return f"| {' | '.join(cells)} |"

    def estimate(sample: Sample, local: Trial, ray: Trial) -> str:
        times = ESTIMATED_EVENTS / sample.events
        workers = ray.others_seconds
        return (
            f"| {sample.title} | {local.seconds * times / 60:,.0f} min "
            f"| {workers * times / 3600:,.1f} h | {ray.processor_seconds * times / 60:,.0f} min "
            f"| {workers / ray.processor_seconds:,.0f} |"
        )

    a_run = (large.peak - small.peak) / (states.runs - few_states.runs)
    an_event = (loaded.peak - few_loaded.peak) / (calls.events - few_calls.events)
    length = states.events / states.runs
    lines = [
        "| Work | Runs | Parquet | Threads | Peak memory | Ray | Driver's processor time "
        "| Driver's peak memory |",
        "|---|--:|--:|--:|--:|--:|--:|--:|",
        row("count", few_states, small, None),
        row("count", states, large, large_ray),
        row("count", calls, classified, classified_ray),
        row("load(details=False)", calls, loaded, loaded_ray),
        "",
        f"Ray's driver and workers share the same {CORES} cores. Starting Ray and its workers took "
        f"another {classified_ray.start_seconds:.0f} s.",
        f"At its peak, `count` holds **{a_run:.0f} bytes a run**, and `load(details=False)` "
        f"**{an_event:.0f} bytes an event**, runs included.",
        f"So a machine of 64 GB counts about {64 / a_run:.1f} billion runs "
        f"({64 / a_run * length:,.0f} billion events at {length:.0f} a run), and loads about "
        f"{min(4, 64 / an_event):.1f} billion events.",
        "",
        f"**Estimate** for {ESTIMATED_EVENTS / 1e9:.0f} billion events, which in one `count` need "
        f"{ESTIMATED_EVENTS / length * a_run / 1e9:,.0f} GB on one machine:",
        "",
        f"| Events as | On these {CORES} cores | Workers' processor time | Driver's processor time "
        "| Worker cores that one driver keeps busy |",
        "|---|--:|--:|--:|--:|",
        estimate(states, large, large_ray),
        estimate(calls, classified, classified_ray),
    ]
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--events", type=float, default=1e9, help="how many (default: 1e9)")
    parser.add_argument("--folder", type=Path, help="keep the files here, and use them again")
    parser.add_argument("--measure", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        return print(json.dumps(measure(*json.load(sys.stdin))))
    if not arguments.events >= 1e6:
        parser.error("--events must be at least 1e6")
    with tempfile.TemporaryDirectory() as temporary:
        folder, events = arguments.folder or Path(temporary), int(arguments.events)
        folder.mkdir(parents=True, exist_ok=True)
        start = time.perf_counter()
        states = write_sample(folder, events, raw=False)
        calls = write_sample(folder, events // STATES_A_CALL, raw=True)
        print(f"wrote the files in {time.perf_counter() - start:.0f} s", file=sys.stderr)
        return print(report(states, calls))


if __name__ == "__main__":
    main()
