"""The settings, and the question before a command."""

from typing import Any, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Button, Input, Label, Static

from markov_fast.agent.providers import KEY_VARIABLES, ModelId
from markov_fast.agent.readout import inert
from markov_fast.agent.user_settings import UserSettings
from markov_fast.errors import InputError, MarkovError

_FORGET = "-"


class SettingsDialog(ModalScreen[str | None]):
    """Dismissed with the model to use, or with None if nothing was saved."""

    AUTO_FOCUS = "#model-id"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss(None)"),
        Binding("ctrl+s", "save"),
    ]

    def __init__(self, settings: UserSettings, model: str) -> None:
        super().__init__()
        self._settings, self._model = settings, model

    def compose(self) -> ComposeResult:
        with VerticalScroll(classes="dialog", can_focus=False) as dialog:
            dialog.border_title = "Settings"
            dialog.border_subtitle = "Tab moves, Enter saves, Escape closes"
            with Horizontal(classes="row"):
                yield Label("Model", classes="name")
                yield Input(self._model, id="model-id", compact=True)
            yield Static("provider:model-id, or local:NAME@URL for your own server", classes="hint")
            for variable in KEY_VARIABLES.values():
                with Horizontal(classes="row"):
                    yield Label(variable, classes="name")
                    yield Input(password=True, placeholder="paste a key", id=variable, compact=True)
                    source = inert(self._settings.describe_key(variable))
                    yield Label(Content(source), classes="source")
            yield Static(
                f"Blank keeps a key, and {_FORGET} forgets it. A variable that is set in your "
                "environment (env) wins over a saved key.",
                classes="hint",
            )
            yield Static(id="fault")

    @on(Input.Submitted)
    def action_save(self) -> None:
        try:
            model = str(ModelId.parse(self.query_one("#model-id", Input).value))
            patch: dict[str, Any] = {"keys": self._typed_keys()}
            # A model given with --model is for this run alone, unless it is changed here.
            self._settings.save(patch if model == self._model else patch | {"model": model})
        except (MarkovError, OSError) as error:
            self.query_one("#fault", Static).update(Content(inert(f"Not saved: {error}")))
        else:
            self.dismiss(model)

    def _typed_keys(self) -> dict[str, str | None]:
        keys: dict[str, str | None] = {}
        for variable in KEY_VARIABLES.values():
            key = self.query_one(f"#{variable}", Input).value.strip()
            if not (key.isascii() and key.isprintable()) or " " in key:
                raise InputError(f"{variable} holds characters that no key has")
            if key:
                keys[variable] = None if key == _FORGET else key
        return keys


class ConfirmDialog(ModalScreen[bool | None]):
    """Dismissed with whether to run the command, or with None to cancel the turn."""

    AUTO_FOCUS = "#command"
    # Not a letter: one typed for the next task as this opens must not approve a command.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+y", "dismiss(True)"),
        Binding("ctrl+n", "dismiss(False)"),
        Binding("escape", "dismiss(None)"),
    ]

    def __init__(self, command: str) -> None:
        super().__init__()
        self._command = command

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as dialog:
            dialog.border_title = "Run this command?"
            with VerticalScroll(id="command"):
                yield Static(Content(inert(self._command)))
            with Horizontal(classes="row"):
                for label, answer in [
                    ("Run (ctrl+y)", True),
                    ("Decline (ctrl+n)", False),
                    ("Cancel the task (esc)", None),
                ]:
                    yield Button(label, compact=True, action=f"screen.dismiss({answer})")
