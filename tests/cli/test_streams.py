import os
import subprocess
import sys
from pathlib import Path

import pytest

from fitline import cli

TEXT = "g,x,y\nŁódź,1,2\nKöln,2,3.5\nŁódź,3,7\nKöln,4,9\n"


@pytest.fixture
def path(tmp_path):
    (tmp_path / "in.csv").write_text(TEXT, "utf-8")
    return tmp_path / "in.csv"


def run(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.run([sys.executable, "-m", "fitline", *arguments], **pipes | options)


def test_redirected_output_is_utf8(path):
    assert "Łódź".encode() in run("augment", path, "y ~ x", env=os.environ | {"PYTHONIOENCODING": "cp1252"}).stdout


def test_standard_input_is_never_replaced(path):
    with path.open("rb") as file:
        for given in {"stdin": file}, {"input": path.read_bytes()}:
            assert b"is the input" in run("augment", "-", "y ~ x", "-o", path, **given).stderr
    assert path.read_text("utf-8") == TEXT


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("command", ["fit", "augment"])
def test_a_full_disk_is_one_line(path, command):
    with Path("/dev/full").open("wb") as full:
        done = run(command, path, "y ~ x", stdout=full)
    assert (done.returncode, done.stderr) == (2, b"Error: Cannot write the output: No space left on device.\n")


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_file_that_cannot_grow_is_refused(path, name):
    resource = pytest.importorskip("resource")
    output = path.with_name(name)
    done = run(
        "augment", path, "y ~ x", "-o", output, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99))
    )
    assert done.stderr.startswith(b"Error: Cannot write")
    assert list(path.parent.iterdir()) == [path]


def test_click_is_told_to_leave_patterns_alone(monkeypatch):
    given = {}
    monkeypatch.setattr(cli.command, "main", given.update)
    monkeypatch.setattr(cli.gc, "freeze", lambda: None)
    cli.main()
    assert given["windows_expand_args"] is False
