"""Any text as LaTeX that pdflatex compiles without further packages."""

import re
import unicodedata
from functools import cache

from pylatexenc.latexencode import get_builtin_uni2latex_dict

from fitline.render.table import visible

_OWN = {
    **{char: f"\\{char}" for char in "&%$#_{}"},
    **{char: f"{{{char}}}" for char in "[]*"},  # after a line break, these would be read as its options
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "`": r"\textasciigrave{}",
    '"': r"\textquotesingle{}\textquotesingle{}",
    "−": "$-$",
    "\N{PRIME}": "$'$",
    "″": "$''$",
    "‴": "$'''$",
    "\t": " ",
}
# Of the macros that pylatexenc writes, those that LaTeX has by itself: in text, in the T1 encoding, and in formulas.
_TEXT = set(
    """AE H IJ L O OE ae c i ij l o oe r ss u v enskip ensuremath hspace nolinebreak quad textasciiacute textbaht
    textbrokenbar textbullet textcelsius textcent textcopyright textcurrency textdagger textdaggerdbl textdegree textdiv
    textdong textdownarrow textellipsis textemdash textendash texteuro textexclamdown textflorin textfractionsolidus
    textlangle textleftarrow textlira textlnot textmho textmu textnaira textnumero textohm textonehalf textonequarter
    textopenbullet textparagraph textperiodcentered textpertenthousand textperthousand textpeso textquestiondown
    textquotedblleft textquotedblright textquoteleft textquoteright textrangle textregistered textrightarrow
    textsection textsterling textthreequarters texttimes texttrademark textuparrow textwon textyen""".split()
)
_T1 = set(
    """DH DJ NG TH dh dj k ng th guillemotleft guillemotright guilsinglleft guilsinglright quotedblbase
    quotesinglbase""".split()
)
_MATH = set(
    """Delta Gamma Lambda Omega Phi Pi Psi Sigma Theta Upsilon Xi alpha beta chi delta epsilon eta gamma iota kappa
    lambda mu nu omega phi pi psi rho sigma tau theta upsilon varepsilon varphi varpi varrho varsigma vartheta xi zeta
    Downarrow Leftarrow Leftrightarrow Longleftarrow Longleftrightarrow Longrightarrow Rightarrow Uparrow Updownarrow
    Vert acute aleph angle approx asymp bigcap bigcirc bigcup bigtriangledown bigtriangleup bigvee bigwedge bowtie
    bullet cap cdot cdots circ cong coprod cup dashv ddot ddots diamond dot doteq ell equiv exists flat forall geq gg
    hbar in infty int langle lceil leftrightarrow leq lfloor ll longleftarrow longleftrightarrow longrightarrow mapsto
    mathbf mathit mathsf mathtt mid mp nabla natural nearrow neq ni not notin nwarrow odot oint ominus oplus oslash
    otimes parallel partial perp pm prec preceq prod propto rangle rceil rfloor rightleftharpoons searrow sharp sim
    simeq sqrt star subset subseteq succ succeq sum supset supseteq swarrow times top triangleleft triangleright
    updownarrow vdash vdots vee wedge wp""".split()
)
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327\u0331",
        "`'^~=u.\"rHvdcb",
        strict=True,
    )
)
_MATH_ACCENTS = {"\u0301": "acute", "\u0302": "hat", "\u0303": "tilde", "\u0304": "bar", "\u0307": "dot"}
ABOVE = 230  # Unicode's class of the accents that stand over a letter
_SCRIPTS = {"<sub>": "textsubscript", "<super>": "textsuperscript"}


def escaped(text: str) -> str:
    letters = re.findall(r"(?s).[\u0300-\u036f]*", unicodedata.normalize("NFC", visible(text)))
    return "".join(map(_letter, letters)).replace("--", "-{}-")


@cache
def _letter(letter: str) -> str:
    """One character with its accents. What pdflatex lacks is left to the engines that read Unicode."""
    if code := _spelled(letter):
        return code
    bare = [char for char in unicodedata.normalize("NFKD", letter) if not unicodedata.combining(char)]
    negated = "\u0338" in unicodedata.normalize("NFD", letter)  # without its stroke, a sign would say the opposite
    near = [_spelled(char) for char in bare]
    stand_in = "".join(near) if near and all(near) and not negated else "".join(f"(U+{ord(c):04X})" for c in letter)
    native = "".join(_OWN.get(char, char) for char in letter)
    return rf"{{\ifdefined\Umathchar {native}\else{{}}{stand_in}\fi}}"


def _spelled(letter: str) -> str:
    """Empty if LaTeX has no way to write it."""
    if letter.isascii() or letter in _OWN:
        return _OWN.get(letter, letter)
    if len(letter) == 1 and (code := _scripted(letter) or _from_table(letter)):
        return code
    base, *marks = list(unicodedata.normalize("NFD", letter))
    if not marks or not (code := _spelled(base)):
        return ""
    if "ensuremath" in code and len(marks) == 1 and marks[0] in _MATH_ACCENTS:
        return rf"\ensuremath{{\{_MATH_ACCENTS[marks[0]]}{code}}}"
    above = [mark for mark in marks if unicodedata.combining(mark) == ABOVE]
    if not (code.isalpha() and len(above) <= 1 and set(marks) <= _ACCENTS.keys()):
        return ""
    for mark in reversed(marks):  # an accent above, which Unicode lists last, must sit on the bare letter
        code = rf"\{_ACCENTS[mark]}{{{code}}}"
    return code


def _scripted(char: str) -> str:
    macro = _SCRIPTS.get(unicodedata.decomposition(char).partition(" ")[0])
    inner = [_spelled(one) for one in unicodedata.normalize("NFKC", char)] if macro else []
    return rf"\{macro}{{{''.join(inner)}}}" if inner and all(inner) else ""


def _from_table(char: str) -> str:
    code = get_builtin_uni2latex_dict().get(ord(char), "")
    macros = set(re.findall(r"\\([A-Za-z]+)", code))
    if not code or not macros <= _TEXT | _T1 | _MATH:
        return ""
    if macros & _T1:
        return rf"{{\fontencoding{{T1}}\selectfont{code}}}"
    if macros & _MATH and "ensuremath" not in macros:
        code = rf"\ensuremath{{{code}}}"
    return f"{{{code}}}"
