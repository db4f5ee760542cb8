"""Scripted models: one in memory, and a loopback server that speaks the providers' protocols."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from markov_fast.agent.runtime import Completion, Usage

HANG = object()


def act(command, **patch):
    return json.dumps({"reasoning": "private musing", "state_patch": patch, "action": command})


def reply(text, **patch):
    return json.dumps({"reasoning": "private musing", "state_patch": patch, "reply": text})


class Scripted:
    def __init__(self, *answers, usage=None):
        self.answers, self.prompts = list(answers), []
        self.usage = usage or Usage(100, 10, 0.01)

    def complete(self, prompt):
        self.prompts.append(prompt)
        return Completion(self.answers.pop(0), self.usage)


@dataclass
class Raw:
    status: int
    body: bytes = b'{"error": {"message": "scripted fault"}}'
    headers: dict = field(default_factory=dict)


@dataclass
class Seen:
    path: str
    headers: dict
    body: dict

    @property
    def text(self):
        return "\n".join(_strings(self.body))


def _strings(value):
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
    elif isinstance(value, str):
        yield value


class Server(ThreadingHTTPServer):
    """Gives the entries of `script` in turn. Every answer uses 1,000 tokens in and 100 out."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.seen, self.closing = [], [], threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def model(self, name="openai:gpt-4o"):
        versioned = name.split(":")[0] in ("openai", "openrouter", "local")
        return f"{name}@http://127.0.0.1:{self.server_port}{'/v1' if versioned else ''}"

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.seen.append(Seen(self.path, headers, body))
        entry = self.server.script.pop(0) if self.server.script else Raw(400)
        if entry is HANG:
            self.server.closing.wait(60)
            return
        if not isinstance(entry, Raw):
            entry = Raw(200, json.dumps(_response(self.path, body.get("model"), entry)).encode())
        self.send_response(entry.status)
        usual = {"Content-Type": "application/json", "Content-Length": str(len(entry.body))}
        for name, value in (usual | entry.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(entry.body)

    def log_message(self, *_):
        pass


def _response(path, model, text):
    if "/messages" in path:
        return {
            **{"id": "1", "type": "message", "role": "assistant", "model": model},
            "content": [{"type": "text", "text": text}],
            "stop_reason": "end_turn",
            "usage": {"input_tokens": 1000, "output_tokens": 100},
        }
    if "generateContent" in path:
        content = {"role": "model", "parts": [{"text": text}]}
        return {
            "candidates": [{"content": content, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": 1000, "candidatesTokenCount": 100},
        }
    message = {"role": "assistant", "content": text}
    return {
        **{"id": "1", "object": "chat.completion", "created": 1, "model": model},
        "provider": "scripted",
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100},
    }
