"""Does the work of test_ray.py on a Ray cluster of two nodes, and pickles what came of it.

It is a program of its own since Ray reads its settings as it is imported, and leaves threads.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import ray
from ray.cluster_utils import Cluster

import markov_fast as mf


def first_to_claim(marker):
    try:
        marker.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def count_as_a_worker_dies(folder):
    def state(tool, input):
        if input == "halfway" and first_to_claim(folder / "worker-killed"):
            os.kill(os.getpid(), signal.SIGKILL)
        return tool

    return mf.count(folder / "shards", taxonomy=state, engine="ray").to_dict()


def count_as_a_node_dies(folder, cluster, doomed):
    """The node goes while it is in the middle of a task."""
    busy, node_id = folder / "node-busy", doomed.node_id

    def state(tool, input):
        if ray.get_runtime_context().get_node_id() == node_id:
            busy.touch()
            time.sleep(100)
        # The other node may not finish the job alone before that.
        while not busy.exists():
            time.sleep(0.01)
        return tool

    def remove_node():
        while not busy.exists():
            time.sleep(0.01)
        cluster.remove_node(doomed, allow_graceful=False)

    remover = threading.Thread(target=remove_node, daemon=True)
    remover.start()
    counts = mf.count(folder / "shards", taxonomy=state, engine="ray").to_dict()
    remover.join()
    return counts


def refuse(tool, input):
    raise KeyError(tool)


def main(folder):
    quick_to_notice = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 500}
    head = {"include_dashboard": False, "_system_config": quick_to_notice}
    cluster = Cluster(initialize_head=True, head_node_args=head)
    second = cluster.add_node()
    command = ["analyze", folder / "traces", "--json", "--engine", "ray", "--address"]
    printed = subprocess.check_output(
        [sys.executable, "-m", "markov_fast", *command, cluster.address]
    )
    ray.init(cluster.address)
    cancelled = []
    ray.cancel = lambda reference: cancelled.append(reference.hex())
    results = {
        "cancelled": cancelled,
        "command": printed,
        "hosts": [node["NodeManagerAddress"] for node in ray.nodes()],
        "archive": mf.load(folder / "traces", engine="ray"),
        "filtered": mf.count(
            folder / "shards", taxonomy="tools", where="run_id~[05]$", engine="ray"
        ).to_dict(),
        "worker dies": count_as_a_worker_dies(folder),
    }
    try:
        mf.count(folder / "shards", taxonomy=refuse, engine="ray")
    except mf.MarkovError as error:
        results["error"] = error
    results["node dies"] = count_as_a_node_dies(folder, cluster, second)
    (folder / "results").write_bytes(pickle.dumps(results))
    ray.shutdown()
    cluster.shutdown()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
