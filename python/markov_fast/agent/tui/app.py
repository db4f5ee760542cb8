"""The app: runs turns on a thread, and shows any step of the trace."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from threading import Thread
from typing import ClassVar

from textual import on
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.message import Message
from textual.theme import Theme
from textual.widgets import DataTable, Footer, Static

from markov_fast.agent.bash import Shell
from markov_fast.agent.changes import Snapshot
from markov_fast.agent.client import ModelClient
from markov_fast.agent.coder import CodingAgent, check_request
from markov_fast.agent.providers import ModelId
from markov_fast.agent.readout import UNPRICED, changed_files, inert
from markov_fast.agent.runtime import Budget, Limits
from markov_fast.agent.trace import Step, Trace
from markov_fast.agent.tui.dialogs import ConfirmDialog, SettingsDialog
from markov_fast.agent.tui.diff import DiffScreen
from markov_fast.agent.tui.panes import StatePane, StepPane, TaskInput, Timeline
from markov_fast.agent.user_settings import UserSettings
from markov_fast.errors import MarkovError
from markov_fast.report.wording import counted

_STOP_SECONDS = 5.0


class _FromTurn(Message):
    """Work for the app's own thread. Posting never blocks the turn, even after the app ends."""

    def __init__(self, work: Callable[[], object]) -> None:
        super().__init__()
        self.work = work


class MarkovApp(App[None]):
    TITLE = "markov"
    CSS_PATH = "app.tcss"
    AUTO_FOCUS = "TaskInput"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "cancel", "Cancel"),
        Binding("pageup", "scrub(-1)", "Prev", priority=True),
        Binding("pagedown", "scrub(1)", "Next", priority=True),
        Binding("ctrl+d", "diff", "Diff", priority=True),
        Binding("ctrl+n", "new_session", "New"),
        Binding("ctrl+s", "settings", "Settings"),
        Binding("ctrl+q", "quit", "Quit", priority=True),
    ]

    def __init__(
        self, model: str, settings: UserSettings, shell: Shell, trace: Trace, limits: Limits
    ) -> None:
        super().__init__()
        self.model = model
        self._settings, self._shell, self.trace, self._limits = settings, shell, trace, limits
        self._steps = list(trace.steps)
        self._budget: Budget | None = None
        self._turn: Thread | None = None
        self._before: Snapshot | None = None
        self._so_far = ""
        shell.approve, shell.on_output = self._approve, partial(self._post, self._add_output)
        self._model_label, self._status = Static(id="model"), Static(id="status")
        self._state_pane, self._step_pane, self._timeline = StatePane(), StepPane(), Timeline()
        self._input = TaskInput()

    @property
    def is_working(self) -> bool:
        return self._budget is not None

    def compose(self) -> ComposeResult:
        with Horizontal(id="header"):
            yield self._model_label
            safety = "safe" if self._shell.is_sandboxed else "exposed"
            yield Static(Content(self._shell.mode), id="mode", classes=safety)
        with Horizontal(id="panes"):
            yield self._state_pane
            yield self._step_pane
        yield from (self._timeline, self._status, self._input, Footer(compact=True))

    def on_mount(self) -> None:
        if self._settings.theme in self.available_themes:
            self.theme = self._settings.theme
        self._saved_theme = self.theme
        self.theme_changed_signal.subscribe(self, self._save_theme)
        self._timeline.lay_out()
        for step in self._steps:
            self._timeline.put(step)
        self._timeline.total(self.trace.usage)
        self._timeline.move_cursor(row=len(self._steps) - 1)
        self._show(len(self._steps) - 1)
        self._show_idle()

    def on_unmount(self) -> None:
        if self._budget and self._turn:
            self._budget.cancel()
            self._turn.join(_STOP_SECONDS)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        needs_rest = action in ("settings", "new_session")
        if (needs_rest or action in ("cancel", "scrub", "diff")) and len(self.screen_stack) > 1:
            return False
        if needs_rest and self.is_working:
            return None
        return self.is_working if action == "cancel" else True

    def action_cancel(self) -> None:
        if self._budget:
            self._budget.cancel()
            self._say("Cancelling…")

    def action_scrub(self, by: int) -> None:
        self._timeline.move_cursor(row=max(self._timeline.cursor_row + by, 0))

    def action_settings(self) -> None:
        def adopt(model: str | None) -> None:
            self.model = model or self.model
            self._show_idle()

        self.push_screen(SettingsDialog(self._settings, self.model), adopt)

    async def action_diff(self) -> None:
        before = self._before
        changes = await asyncio.to_thread(before.changes) if before else []
        files = changed_files(len(changes), is_partial=bool(before and before.is_partial))
        heading = f"{files} in this session"
        if changes:
            self.push_screen(DiffScreen(heading, changes, self._shell.redact))
        else:
            self.notify(f"{heading}.", timeout=3)

    def action_new_session(self) -> None:
        last, self.trace = self.trace, Trace(self._shell.folder)
        last.close()
        self._steps, self._before = [], None
        self._timeline.clear()
        self._timeline.total(self.trace.usage)
        self._show(-1)
        self._show_idle()
        if last.request:
            self._say(f"New session. To go back to the last: markov --resume {last.path.stem}")

    @on(DataTable.RowHighlighted)
    def _follow_cursor(self) -> None:
        self._show(self._timeline.cursor_row)

    @on(_FromTurn)
    def _do(self, message: _FromTurn) -> None:
        message.work()

    @on(TaskInput.Submitted)
    def _start(self) -> None:
        request, budget = self._input.text.strip(), Budget(self._limits)
        if self.is_working or (not request and self.trace.unanswered is None):
            return
        try:
            check_request(request, budget)
            client = ModelClient(self.model, on_retry=partial(self._post, self._say))
        except MarkovError as error:
            self._say(str(error), "error")
            return
        agent = CodingAgent(client, self._shell, self.trace, partial(self._post, self._add))
        self._budget = budget
        self._input.clear()
        self._timeline.move_cursor(row=len(self._steps) - 1)
        self._say("Thinking…")
        self.refresh_bindings()
        self._turn = Thread(target=self._work, args=(agent, request, budget), daemon=True)
        self._turn.start()

    def _work(self, agent: CodingAgent, request: str, budget: Budget) -> None:
        try:
            self._before = self._before or Snapshot(self._shell.folder)
            outcome = agent.turn(request, budget)
            fault = "" if outcome.replied else outcome.message
        except Exception as error:  # The state outlives whatever went wrong.
            fault = self._shell.redact(str(error) or type(error).__name__)
        self._post(self._finish, fault, budget.steps)

    def _post(self, work: Callable[..., object], *arguments: object) -> None:
        self.post_message(_FromTurn(partial(work, *arguments)))

    def _approve(self, command: str) -> bool:
        """Called on the turn's thread, which waits for the answer."""
        assert self._budget
        answer: Future[bool | None] = Future()
        self._post(self._say, "Waiting for your answer…")
        self._post(lambda: self.push_screen(ConfirmDialog(command), answer.set_result))
        while not wait([answer], 0.05).done:
            self._budget.checkpoint()
        self._post(self._say, "Running…")
        if answer.result() is None:
            self._budget.cancel()
        return bool(answer.result())

    def _add_output(self, so_far: str) -> None:
        self._so_far = so_far
        if self._timeline.cursor_row == len(self._steps) - 1:
            self._step_pane.show(self._steps[-1], len(self._steps), self._shell.folder, so_far)

    def _add(self, step: Step) -> None:
        self._so_far = ""
        is_following = self._timeline.cursor_row >= len(self._steps) - 1
        self._steps[step.number - 1 :] = [step]
        self._timeline.put(step)
        self._timeline.total(self.trace.usage)
        if is_following:
            self._timeline.move_cursor(row=step.number - 1)
            self._show(step.number - 1)
        doing = "Running…" if step.command and not step.result else "Thinking…"
        self._say(f"{doing} {UNPRICED}" if step.usage.cost_usd is None else doing)

    def _finish(self, fault: str, steps: int) -> None:
        if isinstance(self.screen, ConfirmDialog):
            self.pop_screen()
        if self.trace.steps:
            self._add(self.trace.steps[-1])
        self._timeline.total(self.trace.usage)
        self._budget = None
        self.refresh_bindings()
        if fault:
            self._say(f"{fault} The state is kept: Enter carries on, or type a new task.", "error")
        else:
            self._say(f"Replied after {counted(steps, 'step')}.")

    def _show(self, index: int) -> None:
        step = self._steps[index] if self._steps else None
        before = self._steps[index - 1].state if index > 0 else {}
        self._state_pane.show(before, step.state if step else {})
        self._step_pane.show(step, len(self._steps), self._shell.folder, self._so_far)

    def _show_idle(self) -> None:
        try:
            model = ModelId.parse(self.model)
            label, advice = model.label, model.missing_key()
        except MarkovError as error:
            label, advice = "no model", f"{error}. Press ctrl+s to pick one."
        self._model_label.update(Content(inert(f"{label} in {self._shell.folder.name}")))
        if advice:
            self._say(advice, "error")
        elif self.trace.unanswered is not None:
            self._say("The last task is unfinished: Enter carries on, or type a new task.")
        else:
            self._say("Ready.")

    def _say(self, text: str, kind: str = "") -> None:
        self._status.update(Content(inert(text)))
        self._status.set_classes(kind)

    def _save_theme(self, theme: Theme) -> None:
        if theme.name != self._saved_theme:
            try:
                self._settings.save({"theme": theme.name})
                self._saved_theme = theme.name
            except (MarkovError, OSError) as error:
                self._say(f"The theme was not saved: {error}", "error")
