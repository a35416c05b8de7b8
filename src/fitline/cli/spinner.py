"""The line on a terminal that shows that long work goes on."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import click

from fitline.data import progress

PATIENCE = 1.0  # seconds of silence before it appears


@contextmanager
def spinner() -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    done = threading.Event()
    thread = threading.Thread(target=_spin, args=(done,), daemon=True)

    def stop() -> None:
        done.set()
        thread.join()

    click.get_current_context().meta["stop_spinner"] = stop
    thread.start()
    try:
        yield
    finally:
        stop()


def make_way() -> None:
    """End the spinner before results go to the terminal that it draws on."""
    if sys.stdout.isatty() and (stop := click.get_current_context().meta.get("stop_spinner")):
        stop()


def _spin(done: threading.Event) -> None:
    start = time.monotonic()
    if done.wait(PATIENCE):
        return
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner

    line = Spinner("dots", "Working…")
    # By default rich would divert standard output to the terminal, even where it leads to a file.
    with Live(line, console=Console(stderr=True), transient=True, redirect_stdout=False):
        while not done.wait(0.2):
            parts = f"{time.monotonic() - start:.0f} s", progress.described()
            line.update(text=f"Working… {', '.join(filter(None, parts))}")
