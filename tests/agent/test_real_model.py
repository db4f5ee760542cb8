"""A smoke test of the protocol against a real model; `small_model.py` says how to run it."""

import os
import socket
import subprocess
from pathlib import Path

import pytest

from markov_fast.agent import Budget, Limits, ModelClient
from markov_fast.agent.coder import CodingAgent
from markov_fast.agent.headless import StepPrinter

FOLDER = os.environ.get("MARKOV_SMALL_MODEL")


@pytest.fixture
def llama():
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    program, model = Path(FOLDER, "llama/bin/llama-server"), Path(FOLDER, "model.gguf")
    options = f"--host 127.0.0.1 --port {port} -c 4096 -np 1 -n 300 --temp 0 --log-disable"
    with subprocess.Popen([program, "-m", model, *options.split()]) as server:
        yield f"local:smollm2@http://127.0.0.1:{port}/v1"
        server.kill()


@pytest.mark.skipif(not FOLDER, reason="opt in with MARKOV_SMALL_MODEL")
@pytest.mark.usefixtures("sandbox")
def test_a_real_model_takes_a_valid_step(llama, make_shell, trace, project):
    agent = CodingAgent(ModelClient(llama), make_shell(sandbox=True), trace, StepPrinter())
    task = "Write hello.py, which prints hello, and run it."
    outcome = agent.turn(task, Budget(Limits(steps=4, seconds=90)))
    print(outcome, f"hello.py written: {(project / 'hello.py').exists()}", sep="\n")
    print(trace.path.read_text())
    # A model this small is not expected to finish the task.
    assert trace.steps
    assert outcome.usage.output_tokens > 0
