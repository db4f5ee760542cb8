"""A saved team: its TOML file, checked."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, model_validator

from markov_fast._files import decoded
from markov_fast.agent.providers import ModelId
from markov_fast.agent.runtime import Limits, explain
from markov_fast.errors import InputError
from markov_fast.router import Router

_MOST_BYTES = 1 << 20

_Model = Annotated[str, AfterValidator(lambda text: str(ModelId.parse(text)))]
_Text = Annotated[str, Field(min_length=1)]
_Permission = Literal["read", "write", "network"]


class _Section(BaseModel, extra="forbid", strict=True):
    pass


class Specialist(_Section):
    instructions: _Text
    description: str = ""
    permissions: list[_Permission] = Field(default=["read"], min_length=1)
    examples: list[_Text] = []
    hands_to: list[str] | None = None
    model: _Model | None = None


class _Coordinator(_Section):
    instructions: str = ""
    model: _Model | None = None


class _Routing(_Section):
    file: _Text | None = None
    encoder: bool | _Text | None = None
    threshold: float | None = Field(default=None, ge=0, le=1)


class _Bounds(_Section):
    hand_overs: int = Field(default=8, ge=1)
    steps: int = Field(default=Limits.steps, ge=1)
    cost_usd: float = Field(default=Limits.cost_usd, gt=0)
    seconds: float = Field(default=Limits.seconds, gt=0)


class TeamFile(_Section):
    version: Literal[1] = 1
    model: _Model | None = None
    specialists: dict[_Text, Specialist] = Field(min_length=1)
    coordinator: _Coordinator = _Coordinator()
    router: _Routing = _Routing()
    limits: _Bounds = _Bounds()

    @classmethod
    def load(cls, path: Path) -> Self:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
        if len(data) > _MOST_BYTES:
            raise InputError(f"{path} is over the limit of 1 MiB for a team file")
        try:
            table = tomllib.loads(decoded(data))
            if isinstance(version := table.get("version"), int) and version > 1:
                raise ValueError(f"it is version {version}; upgrade markov_fast to read it")
            roster = cls.model_validate(table)
        except ValueError as error:
            raise InputError(f"{path}: {explain(error)}") from None
        if roster.router.file:
            roster.router.file = str(path.parent / Path(roster.router.file).expanduser())
        if isinstance(model := roster.router.encoder, str):
            folder = path.parent.absolute() / Path(model).expanduser()
            if model.startswith((".", "~")) or folder.is_dir():
                roster.router.encoder = str(folder)
        return roster

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        for name, specialist in self.specialists.items():
            if unknown := set(specialist.hands_to or []) - set(self.specialists):
                raise ValueError(f"{name} hands to {min(unknown)!r}, who is not a specialist")
        return self

    def make_router(self) -> Router:
        """The saved router, or else one that starts from the specialists' examples."""
        phrases = {name: one.examples for name, one in self.specialists.items() if one.examples}
        encoder = self.router.encoder
        if self.router.file:
            router = Router.load(self.router.file, encoder=encoder)
            if not set(router.destinations) & set(self.specialists):
                raise InputError(f"{self.router.file} knows none of this team's specialists")
        elif phrases:
            router = Router.from_phrases(phrases, fallback=None, encoder=encoder)
        else:
            router = Router()
        if self.router.threshold is not None:
            router.threshold = self.router.threshold
        return router
