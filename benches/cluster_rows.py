"""The rows on Ray: the same `count` on a local cluster of one worker and of two."""

import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from benches.limits import Limit, reported, study


def figures(events: int) -> dict[str, float]:
    from benches.scale import trial, write_sample

    with tempfile.TemporaryDirectory() as folder:
        sample = write_sample(Path(folder), events, raw=False)
        one, two = (trial(sample, engine="ray", workers=workers) for workers in (1, 2))
    total = two.processor_seconds + two.others_seconds
    return {"gain": one.seconds / two.seconds, "driver": 100 * two.processor_seconds / total}


CLUSTER = (study("cluster_rows:figures", 400_000_000),)
ON_RAY = [
    Limit(
        "cluster",
        "Two Ray workers against one, `count` of 400M states",
        CLUSTER,
        reported("gain", None),
        "×",
    ),
    Limit(
        "cluster-driver", "The driver's share of its CPU time", CLUSTER, reported("driver", 5), "%"
    ),
]
LIMITS = ON_RAY if sys.platform == "linux" and find_spec("ray") else []
