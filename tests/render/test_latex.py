import shutil
import subprocess

import pytest
from pylatexenc.latexencode import get_builtin_uni2latex_dict

from fitline.render.formats import latex_text


@pytest.mark.parametrize(
    ("text", "part"),
    [
        ("CO₂", r"CO\textsubscript{2}"),
        ("m⁻¹", r"\textsuperscript{$-$}\textsuperscript{1}"),
        ("\N{PRIME}", "$'$"),
        ("≈", r"\approx"),
        ("ϵ", r"\epsilon"),
        ("ą", r"\k{a}"),
        ("ệ", r"\d{\^{e}}"),
        ("x\N{COMBINING MACRON}", r"\={x}"),
        ("中", "(U+4E2D)"),
        ("≰", "(U+2270)"),
    ],
)
def test_signs_keep_their_meaning(text, part):
    assert part in latex_text(text)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_any_text_compiles(tmp_path):
    codes = {*range(0x500), *range(0x1D00, 0x2400), *get_builtin_uni2latex_dict(), 0x4E2D, 0xD800, 0xFFFE, 0x1F600}
    texts = [f"{chr(code)}a" for code in sorted(codes)]
    texts += [base + chr(mark) for base in "xβą%₂ 中" for mark in range(0x300, 0x340)]
    body = "\n".join(rf"\begin{{tabular}}{{l}}{latex_text(text)}\\\end{{tabular}}\par" for text in texts)
    (tmp_path / "t.tex").write_text(rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}", "utf-8")
    done = subprocess.run(
        ["pdflatex", "-interaction=nonstopmode", "-draftmode", "t.tex"], cwd=tmp_path, capture_output=True
    )
    assert done.returncode == 0, done.stdout[done.stdout.find(b"\n!") :][:600]
