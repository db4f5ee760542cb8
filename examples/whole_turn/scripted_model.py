"""A scripted model, served on loopback. It says nothing about what a real one would do.

It mends the factor and then checks its work. Unless its instructions name another command, it
tries a script that the project does not have, and has to look for the right one.
"""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HABIT = "./run_tests.sh"


def next_move(instructions, question):
    name, wrong, right = re.search(r"(\w+)\(\) multiplies by (\d+)\D+(\d+)", question).groups()
    told = re.search(rf"`{re.escape(HABIT)}` fails.* Use `([^`]+)` instead", instructions)
    last = re.search(r"<last_action>\n(.*)", question)
    if not last:
        return {"action": f"sed -i.old 's/[*] {wrong}$/* {right}/' units.py"}
    if last[1].startswith("sed"):
        return {"action": f"{told[1] if told else HABIT} {name}"}
    if last[1].startswith(HABIT):
        return {"action": "ls tools"}
    if last[1].startswith("ls"):
        return {"action": f"python3 tools/check.py {name}"}
    return {"reply": f"Mended {name}()."}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        *instructions, question = (message["content"] for message in request["messages"])
        move = {"reasoning": "", "state_patch": {}, **next_move("\n".join(instructions), question)}
        message = {"role": "assistant", "content": json.dumps(move)}
        reply = {
            "id": "1",
            "object": "chat.completion",
            "created": 1,
            "model": request["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        }
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    """Gives the value for `--model`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"local:scripted@http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
