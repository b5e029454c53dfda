"""The base of every group of settings."""

from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from pc_enhance.errors import ConfigError

SettingsT = TypeVar("SettingsT", bound="Settings")


class Settings(BaseModel):
    """A frozen group of settings that rejects unknown names."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    @classmethod
    def checked(cls: type[SettingsT], /, **values: Any) -> SettingsT:
        """Build from `values`, or raise a one-line ConfigError that names each bad setting."""
        try:
            return cls(**values)
        except ValidationError as error:
            raise ConfigError("; ".join(map(_describe, error.errors()))) from None


def _describe(problem: Any) -> str:
    message = problem["msg"].removeprefix("Value error, ")
    if not problem["loc"]:
        return message
    name = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        return f"{name}: no such setting"
    if problem["type"] == "missing":
        return f"{name}: a value is needed"
    return f"{name}: {message[0].lower()}{message[1:]}, not {problem['input']!r}"
