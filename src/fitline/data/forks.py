"""polars' threads do not survive a fork, and a child that hands them work waits for ever."""

import os
import re
from contextlib import suppress
from pathlib import Path

from fitline.errors import FitlineError

FORKED = (
    "This process was forked after polars had started its threads, so this would hang. Start the workers with spawn, "
    'as in multiprocessing.get_context("spawn").Pool().'
)
_POLARS_THREAD = re.compile(rb"polars-\d|async-executor")

_asked = _started = _lost = False


def require_threads() -> None:
    """To be called before polars reads a file or runs a query. Much else needs no threads, and works in any child."""
    global _asked
    if _lost:
        raise FitlineError(FORKED)
    _asked = True


def _before_fork() -> None:
    global _started
    threads = list(Path("/proc/self/task").glob("*/comm"))  # Linux also shows what the caller's own code has started
    _started = any(map(_is_of_polars, threads)) if threads else _asked


def _is_of_polars(thread: Path) -> bool:
    with suppress(OSError):  # it has just ended
        return bool(_POLARS_THREAD.match(thread.read_bytes()))
    return False


def _in_child() -> None:
    global _lost
    _lost = _lost or _started


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
