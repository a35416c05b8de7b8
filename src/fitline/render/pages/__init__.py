"""Self-contained pages: the report, the explorer and the game. Their templates, style and scripts lie beside this."""

import os
import tempfile
import webbrowser
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path
from typing import Any

from fitline.data.paths import Input
from fitline.data.writing import write_bytes


def page(template: str, **values: Any) -> bytes:
    import jinja2
    from markupsafe import Markup

    def read(name: str) -> str:
        return files(__name__).joinpath(name).read_text("utf-8")

    options: Any = {"autoescape": True, "undefined": jinja2.StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}
    environment = jinja2.Environment(loader=jinja2.FunctionLoader(read), **options)
    text = environment.get_template(template).render(asset=lambda name: Markup(read(name)), **values)
    return text.encode(errors="backslashreplace")  # a file's name need not be valid Unicode


def publish(content: bytes, path: str | os.PathLike[str] | None, inputs: Iterable[Input] = ()) -> str:
    """Write the page. Without a path, it goes to a private temporary folder, and opens in the browser."""
    target = Path(tempfile.mkdtemp(prefix="fitline-"), "page.html") if path is None else path
    write_bytes(target, content, inputs)
    if path is None:
        webbrowser.open(Path(target).as_uri())
    return os.fspath(target)
