"""The parts of the main screen. What a model or command wrote is never read as markup."""

from pathlib import Path
from typing import Any, ClassVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.message import Message
from textual.widgets import DataTable, Static, TextArea

from markov_fast.agent.coder import CodingState
from markov_fast.agent.project_notes import describe_notes
from markov_fast.agent.readout import cost, inert, spending
from markov_fast.agent.runtime import Usage
from markov_fast.agent.trace import Step

_HEADING = "bold $text-primary"
_LIVE_LINES = 200


class _Pane(VerticalScroll):
    def __init__(self) -> None:
        super().__init__()
        self._body = Static()

    def compose(self) -> ComposeResult:
        yield self._body


class StatePane(_Pane):
    """Each field of the state, with the lines that this step removed and added."""

    BORDER_TITLE = "State"
    _STYLES: ClassVar = {"-": "$text-error", "+": "$text-success", "·": ""}
    _states: tuple[dict[str, Any], dict[str, Any]] = ({}, {})

    def on_resize(self) -> None:
        self.show(*self._states)

    def show(self, before: dict[str, Any], after: dict[str, Any]) -> None:
        self._states = before, after
        width = max(self.scrollable_content_region.width - 2, 8)
        lines: list[Content] = []
        changed, changed_rows = [], []
        for name in dict.fromkeys([*CodingState.model_fields, *after]):
            old, new = _entries(before.get(name)), _entries(after.get(name))
            heading = inert(name.replace("_", " "))
            if old != new:
                changed.append(heading)
            lines.append(Content.styled(heading.capitalize(), _HEADING if new else "dim"))
            entries = [("-", entry) for entry in old if entry not in new]
            entries += [("·" if entry in old else "+", entry) for entry in new]
            for mark, entry in entries:
                for row, part in enumerate(Content(inert(entry)).wrap(width)):
                    if mark != "·":
                        changed_rows.append(len(lines))
                    text = f"{' ' if row else mark} {part.plain.rstrip()}"
                    lines.append(Content.styled(text, self._STYLES[mark]))
        self._body.update(Content("\n").join(lines))
        self.border_subtitle = Content(f"changed: {', '.join(changed)}" if changed else "")
        if changed_rows:
            # As far as the last change, but never past the first.
            lowest = changed_rows[-1] + 1 - self.scrollable_content_region.height
            top = max(min(changed_rows[0] - 1, lowest), 0)
            self.call_after_refresh(self.scroll_to, y=top, animate=False)


def _entries(value: Any) -> list[str]:
    if isinstance(value, dict):
        return [f"{key}: {item}" for key, item in value.items()]
    if isinstance(value, list):
        return [str(item) for item in value]
    return [str(value)] if value else []


class StepPane(_Pane):
    """The request, and the step's command with its output, or its reply."""

    _live: int | None = None
    """The step whose running command is shown."""

    def show(self, step: Step | None, steps: int, folder: Path, so_far: str = "") -> None:
        """`so_far` is the output of the command that is running."""
        if step is None:
            self.border_title = "markov"
            welcome = f"Type a task below. Commands run in\n{folder}\n\n"
            welcome += "The model sees no history, only the state on the left and its last result."
            self._write([(f"{welcome}\n\n{describe_notes(folder)}".rstrip(), "dim")])
            self.scroll_home(animate=False)
            return
        self.border_title = f"Step {step.number} of {steps}"
        request = step.request.text
        lines = [(f"> {request if len(request) < 200 else request[:200] + '…'}\n", "dim")]
        if step.command is None:
            lines += [("Reply", _HEADING), (step.reply or "", "")]
        else:
            lines.append((f"$ {step.command}", "bold"))
        if step.warning:
            lines.append((step.warning, "$text-warning"))
        if result := step.result:
            ending = result.note or f"exit code {result.exit_code} in {result.seconds:.1f} s"
            lines.append((ending, "$text-success" if result.exit_code == 0 else "$text-error"))
            lines.append((_as_on_a_terminal(result.output), ""))
        elif so_far and step.command:
            latest = _as_on_a_terminal(so_far).split("\n")[-_LIVE_LINES:]
            lines += [("running…", "$text-warning"), ("\n".join(latest), "")]
        was_live, self._live = self._live, step.number if so_far and not step.result else None
        is_at_end = self.scroll_y >= self.max_scroll_y
        self._write(lines)
        if step.number not in (self._live, was_live):
            self.scroll_home(animate=False)
        elif is_at_end or was_live != step.number:
            # Follow the output, unless the user has scrolled back in it.
            self.scroll_end(animate=False)

    def _write(self, lines: list[tuple[str, str]]) -> None:
        styled = (Content.styled(inert(text), style) for text, style in lines)
        self._body.update(Content("\n").join(styled))


def _as_on_a_terminal(output: str) -> str:
    """Of a line that was redrawn, such as a progress bar, only its last form."""
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in output.split("\n")).rstrip()


class Timeline(DataTable[Text]):
    """One row a step. The cursor chooses the step that the panes show."""

    BORDER_TITLE = "Timeline"
    _COLUMNS = (("Step", 4), ("Tokens in", 9), ("Out", 6), ("Cost", 8), ("Result", 7))

    def __init__(self) -> None:
        super().__init__(cursor_type="row")

    def lay_out(self) -> None:
        for name, width in self._COLUMNS:
            self.add_column(Text(name, justify="right"), width=width)
        self.add_column("Action", width=200)

    def put(self, step: Step) -> None:
        usage, result = step.usage, step.result
        price = "?" if usage.cost_usd is None else cost(usage)
        figures = [str(step.number), f"{usage.input_tokens:,}", f"{usage.output_tokens:,}", price]
        if result is None:
            ending = "…" if step.command else "reply"
        elif step.warning:
            ending = "loop"
        elif result.exit_code is None:
            ending = "stopped" if result.ran else "not run"
        else:
            ending = f"exit {result.exit_code}" if result.exit_code else "ok"
        said = " ".join((step.command or step.reply or "").split())[:200]
        cells = [*(Text(text, justify="right") for text in [*figures, ending]), Text(inert(said))]
        if step.number > self.row_count:
            self.add_row(*cells, key=str(step.number))
        else:
            for column, cell in zip(self.columns, cells, strict=True):
                self.update_cell(str(step.number), column, cell)

    def total(self, usage: Usage) -> None:
        self.border_subtitle = Content(f"Total: {spending(usage)}")


class TaskInput(TextArea):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+j,shift+enter", "new_line", show=False)]

    class Submitted(Message):
        pass

    def __init__(self) -> None:
        hint = "What shall I do? Enter sends, ctrl+j adds a line."
        super().__init__(placeholder=hint, highlight_cursor_line=False)

    def on_key(self, event: events.Key) -> None:
        if event.key == "enter":
            event.prevent_default().stop()
            self.post_message(self.Submitted())

    def action_new_line(self) -> None:
        self.insert("\n")
