"""How a message names an option or a method: as Python spells it or, while a command runs, as the command does.

A message asks here for each name as it is written. Finished text is never rewritten, since it holds the user's own.
"""

import shlex
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple


class _Commands(NamedTuple):
    running: str
    flags: Mapping[str, Collection[str]]  # of each command


_commands: _Commands | None = None  # for the whole process, since a command's threads write messages too
_COMMAND_OF = {
    "audit": "fitline fit --audit",
    "cross_validate": "fitline cross-validate",
    "glance": "fitline fit --json",
    "importance": "fitline plot --importance",
    "plot_diagnostics": "fitline plot --diagnostics",
    "pruning": "fitline fit --pruning",
    "tidy": "--json",
}


@contextmanager
def in_command(running: str, flags: Mapping[str, Collection[str]]) -> Iterator[None]:
    global _commands
    before, _commands = _commands, _Commands(running, flags)
    try:
        yield
    finally:
        _commands = before


def flag_of(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def python_only(words: str) -> str:
    """For an option that no command has."""
    return words if _commands is None else f"{words} in Python"


def spelled(python: str, flag: str, value: str = "") -> str:
    """One of two spellings. If the running command lacks the flag, it says where the option is to be had."""
    if _commands is None:
        return python
    owners = [command for command, flags in _commands.flags.items() if flag in flags]
    if not owners:
        return python_only(python)
    words = f"{flag} {shlex.quote(value)}" if value else flag
    return words if _commands.running in owners else f"fitline {owners[0]} {words}"


def option(name: str, value: object = ..., *, flag: str = "") -> str:
    """groups= or --groups, and with a value family='poisson' or --family poisson."""
    python = f"{name}=" if value is ... else f"{name}={value!r}"
    return spelled(python, flag or flag_of(name), "" if value is ... or value is True else _argument(value))


def option_name(name: str) -> str:
    """As the subject of a sentence: min_split or --min-split."""
    is_flag = _commands is not None and flag_of(name) in _commands.flags[_commands.running]
    return flag_of(name) if is_flag else name


def reading_option(name: str, value: object = ...) -> str:
    """An option of `read`. Outside a command it has both spellings, since a cluster's worker may be serving one."""
    flag = f"--no-{name}" if value is False else flag_of(name)
    if _commands is None:
        return f"{option(name, value)} in fl.read, or {flag}"
    return flag if value is False else option(name, value)


def method_name(name: str) -> str:
    """drop1() or fitline drop1."""
    return f"{name}()" if _commands is None else _COMMAND_OF.get(name, f"fitline {name}")


def profile_intervals() -> str:
    return spelled("confint(method='profile')", "--profile")


def other_errors(kind: str = "") -> str:
    return spelled(f"with_errors({kind!r})" if kind else "with_errors", "--errors", kind)


def wald_intervals() -> str:
    """The start of a sentence for one who asked for profile intervals."""
    return "Use method='wald'" if _commands is None else "Leave out --profile"


def _argument(value: object) -> str:
    if isinstance(value, Mapping):
        return ",".join(f"{name}={_argument(one)}" for name, one in value.items())
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
