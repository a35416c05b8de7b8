"""A document as Markdown, HTML, LaTeX or Word. In each, a user's text stays text."""

import html
import io
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from fitline.errors import OptionError
from fitline.render.table import Document, Note, Table, as_text, for_others, visible

SUFFIXES = {".txt": "text", ".md": "markdown", ".html": "html", ".tex": "latex", ".docx": "word"}
PAGE_POINTS, CELL_PADDING = 432, 12
FONT_POINTS = (5, 11)
LETTER_WIDTH = 0.68  # as a share of the font's size, in the widest font that LibreOffice substitutes
WRAPPED_LETTERS = 24  # longer words and sentences may take further lines, which a number must not
_NUMBER = re.compile(r"[-<(\[ ]*[\d.][-\d.,e+*)\] ]*")


def format_of(path: str | Path) -> str:
    if (suffix := Path(path).suffix.lower()) not in SUFFIXES:
        raise OptionError(f"The output must end in one of {', '.join(SUFFIXES)}, but it is {path}.")
    return SUFFIXES[suffix]


def as_bytes(document: Document, format: str) -> bytes:
    document = for_others(document)
    if format == "word":
        return as_word(document)
    start = '<meta charset="utf-8">\n' if format == "html" else ""
    return f"{start}{TEXT_FORMATS[format](document)}\n".encode()


def _blocks(document: Document) -> Iterator[Table | list[str]]:
    """Tables, and paragraphs as their lines."""
    for is_line, parts in groupby(document, lambda part: isinstance(part, str) and part not in ("", "---")):
        if is_line:
            yield [visible(str(part)).strip() for part in parts]
            continue
        for part in parts:
            if isinstance(part, Table):
                yield part
            elif not isinstance(part, str):
                yield [visible(f"Note: {part.text}" if isinstance(part, Note) else part.text)]


def _rows(table: Table) -> list[list[str]]:
    return [[visible(cell).strip() for cell in row] for row in (table.header, *zip(*table.columns, strict=True))]


def as_markdown(document: Document) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|$&~#])", r"\\\1", text)

    def table(value: Table) -> str:
        header, *rows = [list(map(escaped, row)) for row in _rows(value)]
        rule = [":--" if side == "<" else "--:" for side in value.align]
        return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))

    return "\n\n".join(
        table(one) if isinstance(one, Table) else "  \n".join(map(escaped, one)) for one in _blocks(document)
    )


def as_html(document: Document) -> str:
    def escaped(text: str) -> str:
        return html.escape(text).replace("$", "<span>$</span>")  # a notebook would typeset what lies between two

    def table(value: Table) -> str:
        lines = []
        for at, row in enumerate(_rows(value)):
            tag = "td" if at else "th"
            rule = ";border-top:1px solid #888" if at - 1 in value.rules else ""
            cells = zip(row, ("left" if side == "<" else "right" for side in value.align), strict=True)
            lines.append(
                "<tr>"
                + "".join(f'<{tag} style="text-align:{side}{rule}">{escaped(cell)}</{tag}>' for cell, side in cells)
                + "</tr>"
            )
        return "\n".join(
            [f'<div class="table"><table><thead>{lines[0]}</thead><tbody>', *lines[1:], "</tbody></table></div>"]
        )

    return "\n".join(
        table(one) if isinstance(one, Table) else f"<p>{'<br>'.join(map(escaped, one))}</p>"
        for one in _blocks(document)
    )


def latex_text(text: str) -> str:
    from fitline.render.latex import escaped

    return escaped(re.sub(r"(?<![e\d])-", "−", text) if _NUMBER.fullmatch(text) else text)


def as_latex(document: Document) -> str:
    def table(value: Table) -> str:
        lines = [r"\noindent\begin{tabular}{" + value.align.replace("<", "l").replace(">", "r") + "}", r"\toprule"]
        for at, row in enumerate(_rows(value)):
            if at - 1 in (0, *value.rules):
                lines.append(r"\midrule")
            start = "{}" if row[0].startswith("(") else ""  # or the rule above would take it for its option
            lines.append(start + " & ".join(map(latex_text, row)) + r" \\")
        return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])

    parts = (
        table(one) if isinstance(one, Table) else r"\noindent " + " \\\\\n".join(map(latex_text, one))
        for one in _blocks(document)
    )
    return "% Needs \\usepackage{booktabs}\n" + "\n\n\\smallskip\n".join(parts)


def _fitted_to_page(rows: Sequence[Sequence[str]], align: str) -> tuple[float, list[float]]:
    """The size of font, in half points as Word needs, at which the table fits, and its columns' widths."""
    longest = [max(map(len, cells)) or 1 for cells in zip(*rows, strict=True)]
    letters = [
        min(count, WRAPPED_LETTERS) if side == "<" else count for count, side in zip(longest, align, strict=True)
    ]
    fitting = (PAGE_POINTS - CELL_PADDING * len(letters)) / (LETTER_WIDTH * sum(letters))
    size = min(max(int(2 * fitting) / 2, FONT_POINTS[0]), FONT_POINTS[1])
    return size, [CELL_PADDING + count * LETTER_WIDTH * size for count in letters]


def as_word(document: Document) -> bytes:
    import docx
    from docx.enum.text import WD_ALIGN_PARAGRAPH
    from docx.oxml import OxmlElement
    from docx.oxml.ns import qn
    from docx.shared import Pt

    file = docx.Document()
    file.core_properties.author = file.core_properties.comments = ""
    for block in _blocks(document):
        if not isinstance(block, Table):
            file.add_paragraph("\n".join(block))
            continue
        rows = _rows(block)
        table = file.add_table(len(rows), len(block.header))
        columns, (size, widths) = list(table.columns), _fitted_to_page(rows, block.align)
        for column, width in zip(columns, widths, strict=True):
            column.width = Pt(width)
        for at, (row, texts) in enumerate(zip(table.rows, rows, strict=True)):
            edges = ["top"] if at in (0, 1) or at - 1 in block.rules else []
            if at == len(rows) - 1:
                edges.append("bottom")
            for cell, text, side, column in zip(row.cells, texts, block.align, columns, strict=True):
                paragraph, cell.width = cell.paragraphs[0], column.width
                paragraph.paragraph_format.space_before = paragraph.paragraph_format.space_after = Pt(1)
                run = paragraph.add_run(text)
                run.bold, run.font.size = not at, Pt(size)
                paragraph.alignment = WD_ALIGN_PARAGRAPH.LEFT if side == "<" else WD_ALIGN_PARAGRAPH.RIGHT
                borders = OxmlElement("w:tcBorders")  # python-docx has no call for a cell's borders
                borders.extend(OxmlElement(f"w:{edge}", {qn("w:val"): "single", qn("w:sz"): "6"}) for edge in edges)
                cell._tc.get_or_add_tcPr().append(borders)
        file.add_paragraph()
    file.save(content := io.BytesIO())
    return content.getvalue()


TEXT_FORMATS = {"text": as_text, "markdown": as_markdown, "html": as_html, "latex": as_latex}
