"""What a user can cause, and the phrases that the messages share."""

from collections.abc import Collection, Iterable, Sequence
from numbers import Real

from fitline.spelling import option_name

LISTED = 8  # more items than this make a message hard to read
QUOTED_LENGTH = 60


class FitlineError(Exception):
    """The base of every error that input can cause. Its message names the cause and the way out."""


class FormulaError(FitlineError):
    """A formula or a hypothesis cannot be read, or does not suit the data's columns."""


class DataError(FitlineError):
    """The data cannot be read or used as they are."""


class ModelError(FitlineError):
    """The model cannot answer what was asked of it."""


class OptionError(FitlineError):
    """An argument has a value that the function does not take."""


class FitlineWarning(UserWarning):
    """A note on a result that is a plain frame, and so cannot carry notes itself."""


def listing(items: Iterable[object], total: int | None = None) -> str:
    """'a, b and c', cut short when long. `total` is the full count, where `items` are only the first."""
    words = [str(item) for item in items]
    rest = (total or len(words)) - min(len(words), LISTED)
    words = words[:LISTED] + ([f"{rest:,} more"] if rest else [])
    return " and ".join([", ".join(words[:-1]), words[-1]]) if len(words) > 1 else "".join(words)


def counted(count: int, noun: str) -> str:
    """'1 row', '2 rows'."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves names further on as they are."""
    return text[0].upper() + text[1:]


def quoted(text: object) -> str:
    """A user's value in quotes, with control characters spelled out and a long one cut short."""
    text = str(text)
    return repr(text if len(text) <= QUOTED_LENGTH else text[:QUOTED_LENGTH] + "…")


def nearest(word: str, known: Collection[str], noun: str) -> str:
    """A sentence that offers the known name closest to `word`, or else lists them."""
    from difflib import get_close_matches

    folded = {name.casefold(): name for name in known}
    if close := get_close_matches(word.casefold()[:200], folded, n=1):
        return f"Did you mean {quoted(folded[close[0]])}?"
    return f"The {noun} are {listing(map(quoted, known))}." if known else f"There are no {noun}."


def check_choice(name: str, value: object, choices: Sequence[object]) -> None:
    """Refuse a value that is none of the choices."""
    if not any(isinstance(value, str | Real | None) and value == choice for choice in choices):
        raise OptionError(f"{option_name(name)} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def check_level(level: object) -> None:
    """Refuse a confidence level that is not a share."""
    if isinstance(level, Real) and 0 < float(level) < 1:
        return
    percent = isinstance(level, Real) and 1 < float(level) < 100
    hint = f" For {level}%, write {float(str(level)) / 100:g}." if percent else ""
    raise OptionError(f"{option_name('level')} must be a share between 0 and 1, such as 0.95, not {level!r}.{hint}")
