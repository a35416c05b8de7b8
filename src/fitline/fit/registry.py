"""The kinds of model, by the names of their functions."""

from importlib import import_module

from fitline.errors import check_choice
from fitline.fit.model import Model

# Each is a module of `fit.kinds`.
BUILT_IN = ("lm", "glm", "nls", "rlm", "ridge", "pcr", "gls", "sma", "deming", "lmer", "glmer", "gam", "tree")
_registered: dict[str, type[Model]] = {}


def register[Kind: type[Model]](kind: Kind) -> Kind:
    """Lets recipes, the command line and `load` find a kind by its name."""
    _registered[kind.kind] = kind
    return kind


def kind_named(name: str) -> type[Model]:
    """A built-in kind is imported when it is first used."""
    if name not in _registered:
        check_choice("The kind of model", name, [*BUILT_IN, *_registered])
        import_module(f"fitline.fit.kinds.{name}")
    return _registered[name]


def every_kind() -> list[type[Model]]:
    return [kind_named(name) for name in dict.fromkeys([*BUILT_IN, *_registered])]
