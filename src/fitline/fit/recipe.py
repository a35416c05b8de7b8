"""How a model is asked for, so that it can be fitted again or written as a line of code."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

# Values that came as a sequence are held in columns of these names.
GIVEN = {"weights": "(weights)", "groups": "(groups)", "order": "(order)"}


@dataclass(frozen=True, slots=True)
class Recipe:
    kind: str  # the name of the function that fits it
    formula: str
    options: Mapping[str, Any] = field(default_factory=dict)
    errors: Mapping[str, Any] = field(default_factory=dict)  # the arguments of `with_errors`, its kind first

    def python(self, data: str = "data") -> str:
        call = f"fl.{self.kind}({', '.join([literal(self.formula), data, *_keywords(self.options)])})"
        if not self.errors:
            return call
        others = {name: value for name, value in self.errors.items() if name != "kind"}
        return f"{call}.with_errors({', '.join([literal(self.errors['kind']), *_keywords(others)])})"


def literal(value: Any) -> str:
    """The value as Python code; for a sequence that the caller gave, a name that stands for it."""
    if isinstance(value, str) and value in GIVEN.values():
        return value.strip("()")
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str | dict) else repr(value)


def _keywords(options: Mapping[str, Any]) -> list[str]:
    return [f"{name}={literal(value)}" for name, value in options.items() if value is not None]
