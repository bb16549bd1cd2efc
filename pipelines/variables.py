"""The variables that a pipeline declares, beside those that every pipeline has."""

from collections.abc import Mapping
from typing import Annotated, Literal, TypeAlias

from msgspec import Meta

from console.errors import RefusedError
from console.kinds import Name, Spec
from engine.errors import LoadError
from engine.inbox import check_path
from integrations.pov.variables import LABELS, check_variables
from pipelines.variable_text import check_name
from runs.runnables import COMMON_VARIABLES, Variable

MAX_VARIABLES = 100
MAX_VALUE_CHARACTERS = 10_000


class Custom(Spec, frozen=True, kw_only=True):
    type: Literal["text", "list", "file"] = "text"
    label: Annotated[str, Meta(max_length=200)] = ""
    required: bool = False
    default: str = ""
    values: Annotated[tuple[Name, ...], Meta(max_length=1000)] = ()

    def asked(self, name: str) -> Variable:
        return Variable(
            name,
            f"{self.label} ({name})" if self.label else name,
            choices={value: value for value in self.values},
            when_empty="Choose one" if self.required else "None",
            is_required=self.required,
            is_file=self.type == "file",
            operators_give="nothing" if self.type == "text" else "anything",
        )

    def check_value(self, name: str, value: str) -> None:
        if self.required and not value:
            raise RefusedError(f"{self.asked(name).label} is required. Give it a value.", name)
        if len(value) > MAX_VALUE_CHARACTERS or "\0" in value:
            raise RefusedError(f"{name} holds at most {MAX_VALUE_CHARACTERS:,} characters, and no NUL.", name)
        if value and self.type == "list" and value not in self.values:
            raise RefusedError(f'{name} must be one of {", ".join(self.values)}, not "{value}".', name)
        if value and self.type == "file":
            try:
                check_path(value)
            except LoadError as error:
                raise RefusedError(f"{name}: {error}", name) from None


Declared: TypeAlias = Mapping[str, str | Custom]  # a bare text is the default


def built_in() -> list[str]:
    return [*LABELS, *COMMON_VARIABLES]


def customs(declared: Declared) -> dict[str, Custom]:
    own = ((name, each) for name, each in declared.items() if name not in built_in())
    return {name: Custom(default=each) if isinstance(each, str) else each for name, each in own}


def defaults_of(declared: Declared) -> dict[str, str]:
    return {name: value for name, it in declared.items() if (value := it if isinstance(it, str) else it.default)}


def check_declared(declared: Declared) -> None:
    for name in built_in():
        if isinstance(declared.get(name), Custom):
            raise RefusedError(f"Every pipeline has {name}, so it takes only a value.", "variables")
    if len(own := customs(declared)) > MAX_VARIABLES:
        raise RefusedError(f"A pipeline can have at most {MAX_VARIABLES} variables of its own.", "variables")
    for name, custom in own.items():
        check_name(name, "variables")
        if (custom.type == "list") != bool(custom.values):
            reason = "is a list, so it needs values" if custom.type == "list" else "has values, which only a list can"
            raise RefusedError(f"{name} {reason}.", "variables")
        if custom.default:
            try:
                custom.check_value(name, custom.default)
            except RefusedError as refusal:
                raise RefusedError(f"The default of {refusal}", "variables") from None
    check_variables(defaults_of(declared), custom=own)
