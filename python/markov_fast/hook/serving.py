"""Answers one event of a hook."""

import sys

from markov_fast import _core
from markov_fast.hook.rules import coding_rules
from markov_fast.hook.store import Session, private_folder, sweep


def serve() -> None:
    """From standard input to standard output. A fault must never disturb the agent's session."""
    try:
        if reply := answer(sys.stdin.buffer.read()):
            print(reply, flush=True)
    except BaseException as fault:
        try:
            sys.stderr.write(f"markov-fast guard: {fault!r}\n")
            sys.stderr.flush()
        except Exception:
            pass


def answer(text: bytes) -> str | None:
    """The JSON to print, if the event completes a lap of a loop that deserves a warning."""
    event = _core.HookEvent.parse(text)
    if event is None:
        return None
    folder = private_folder()
    arrival = None if event.is_prompt else event.arrival(*coding_rules(folder))
    with Session(folder, event.session) as session:
        before = session.read()
        state, notice = arrival.after(before) if arrival else (b"", None)
        session.write(state)
    if not before:
        sweep(folder)
    if notice is None:
        return None
    import json

    from markov_fast.report.sentences.warning import warning

    context = {"hookEventName": event.name, "additionalContext": warning(notice)}
    return json.dumps({"hookSpecificOutput": context})
