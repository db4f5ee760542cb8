"""The screen that shows what has changed in the folder."""

from collections.abc import Callable
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Footer, OptionList, Static

from markov_fast._sanitize import cut, printable
from markov_fast.agent.changes import Change
from markov_fast.agent.readout import inert

_STYLES = {"+": "$text-success", "-": "$text-error", "@": "$text-primary"}
_MOST_LINES, _LINE_CHARS = 2_000, 1_000


class DiffScreen(ModalScreen[None]):
    """The changed files, and the diff of the chosen one."""

    AUTO_FOCUS = "OptionList"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,ctrl+d", "dismiss", "Back"),
        Binding("pageup", "page(-1)", "Scroll up", priority=True),
        Binding("pagedown", "page(1)", "Scroll down", priority=True),
    ]

    def __init__(self, heading: str, changes: list[Change], redact: Callable[[str], str]) -> None:
        super().__init__()
        self._heading, self._changes, self._redact = heading, changes, redact
        self._body = Static()
        self._pane = VerticalScroll(self._body, id="diff")

    def compose(self) -> ComposeResult:
        files = OptionList(*(Content(printable(str(change))) for change in self._changes))
        files.border_title, files.border_subtitle = self._heading, "↑ ↓ choose a file"
        yield from (files, self._pane, Footer(compact=True, show_command_palette=False))

    def action_page(self, by: int) -> None:
        self._pane.scroll_relative(y=by * self._pane.size.height, animate=False)

    @on(OptionList.OptionHighlighted)
    def _show(self, event: OptionList.OptionHighlighted) -> None:
        change = self._changes[event.option_index]
        hunks = change.hunks or []
        lines = [
            Content.styled(inert(cut(self._redact(line), _LINE_CHARS)), _STYLES.get(line[0], ""))
            for line in hunks[:_MOST_LINES]
        ]
        if len(hunks) > _MOST_LINES:
            lines.append(Content.styled(f"{len(hunks) - _MOST_LINES:,} more lines", "dim"))
        elif not hunks:
            why = "Binary, or too large to compare." if change.hunks is None else "No line differs."
            lines.append(Content.styled(why, "dim"))
        self._pane.border_title = Content(printable(change.path))
        self._body.update(Content("\n").join(lines))
        self._pane.scroll_home(animate=False)
