"""What a page for other readers may say of the input: files by name, lines by number, and no unused cell."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from fitline.data.account import Account
from fitline.data.files.layout import loose
from fitline.data.paths import Input
from fitline.errors import quoted
from fitline.fit.model import Model

_QUOTATION = re.compile(r"""(?<!\w)(sheet )?('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""")
LEFT_OUT = "[not shown]"


class Privacy:
    def __init__(self, fit: Model) -> None:
        used = fit.spec.reader.request
        self._used = {loose(quoted(name)[1:-1]) for name in used}
        self._unused = [name for name in fit.source.names if name not in used]
        self._folder = _folder_pattern(fit.source.inputs)

    def account(self, account: Account) -> Account:
        remarks = [self.sentence(remark) for remark in account.remarks if not self._is_about_unused(remark)]
        return replace(
            account,
            origin=self._folder.sub("", account.origin),
            skipped=[replace(one, text="") for one in account.skipped],
            remarks=remarks,
            doubts=[self.sentence(doubt) for doubt in account.doubts],
        )

    def sentence(self, text: str) -> str:
        """Without folders, and quoting only the names of sheets and of the model's columns."""

        def shown(match: re.Match[str]) -> str:
            return match[0] if match[1] or loose(match[2][1:-1]) in self._used else LEFT_OUT

        return _QUOTATION.sub(shown, self._folder.sub("", text))

    def _is_about_unused(self, remark: str) -> bool:
        return any(name in remark and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", remark) for name in self._unused)


def _folder_pattern(inputs: Iterable[Input]) -> re.Pattern[str]:
    """Matches what stands before an input's name, however much of its folder the user typed."""
    paths = [one for one in inputs if isinstance(one, Path)]
    folders = {part.rstrip("/\\") for path in paths for part in path.parent.parts} | {"", "."}
    names = {path.name for path in paths}
    if not names:
        return re.compile("(?!)")
    folder, name = ("|".join(map(re.escape, sorted(words))) for words in (folders, names))
    return re.compile(rf"(?:(?:{folder}|~[^\s/\\]*)[/\\])+(?={name})")
