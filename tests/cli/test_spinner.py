import io
import sys
import threading

import click
import pytest

from fitline.cli import spinner
from fitline.data import progress


class Terminal(io.StringIO):
    def __init__(self):
        super().__init__()
        self.counting = threading.Event()

    def isatty(self):
        return True

    def write(self, text):
        written = super().write(text)
        if "fold 1 of 3" in text:
            self.counting.set()
        return written


@pytest.mark.parametrize("output", [io.StringIO, Terminal])
def test_rows_written_while_progress_shows_reach_standard_output(monkeypatch, output):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(spinner, "PATIENCE", 0)
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    monkeypatch.setattr(sys, "stdout", rows := output())
    with click.Context(click.Command("augment")), spinner.spinner():
        for fold in progress.steps(range(3), "fold"):
            assert terminal.counting.wait(60)
            spinner.make_way()
            sys.stdout.write(f"row,{fold}\n")
    assert rows.getvalue() == "row,0\nrow,1\nrow,2\n"
    assert "row," not in terminal.getvalue()


def test_only_the_outer_loop_is_counted():
    shown = [progress.step for _ in progress.steps("ab", "fold") for _ in progress.steps("xyz", "model")]
    assert (shown, progress.step) == (["fold 1 of 2"] * 3 + ["fold 2 of 2"] * 3, "")
