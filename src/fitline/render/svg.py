"""A figure as SVG for a page, made without a change to matplotlib's settings, which all threads share."""

import hashlib
import io
from typing import Any

from matplotlib.backends.backend_mixed import MixedModeRenderer
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.figure import Figure

from fitline.render.arrangement import POINTS_AN_INCH

IMAGE_DPI = 130


class _PageRenderer(RendererSVG):
    """Does what the settings svg.fonttype = none and svg.hashsalt would: text stays text, and ids repeat."""

    def _draw_text_as_path(self, *arguments: Any, **options: Any) -> None:
        self._draw_text_as_text(*arguments, **options)  # type: ignore[no-untyped-call]

    def _make_id(self, type: str, content: object) -> str:
        return type + hashlib.sha256(str(content).encode()).hexdigest()[:10]


def as_svg(figure: Figure) -> str:
    """The svg element alone. The figure is left at SVG's resolution."""
    content, (width, height) = io.StringIO(), figure.get_size_inches()
    figure.set_dpi(POINTS_AN_INCH)
    metadata: Any = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    points = width * POINTS_AN_INCH, height * POINTS_AN_INCH
    vector = _PageRenderer(*points, content, image_dpi=IMAGE_DPI, metadata=metadata)  # type: ignore[no-untyped-call]
    renderer: Any = MixedModeRenderer(figure, width, height, IMAGE_DPI, vector)  # type: ignore[no-untyped-call]
    figure.draw(renderer)
    renderer.finalize()
    text = content.getvalue()
    return text[text.index("<svg") :]
