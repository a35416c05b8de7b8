"""What output for other readers may say of the input: files by name, lines by number, and no unused cell."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

from fitline.data.files.layout import loose
from fitline.data.paths import Input
from fitline.data.sources.source import Source
from fitline.errors import quoted
from fitline.render.table import confidential

_QUOTATION = re.compile(r"""(?<!\w)(sheet )?('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""")
LEFT_OUT = "[not shown]"


class Privacy:
    """Gives each sentence on the reading a version for others."""

    def __init__(self, source: Source, used: Collection[str]) -> None:
        self._used = {loose(quoted(name)[1:-1]) for name in used}
        self._unused = [name for name in source.names if name not in used]
        self._folder = _folder_pattern(source.inputs)

    def origin(self, text: str) -> str:
        return confidential(text, self._folder.sub("", text))

    def remark(self, text: str) -> str:
        return confidential(text, "") if self._is_about_unused(text) else self.doubt(text)

    def doubt(self, text: str) -> str:
        """Others see no folder, and no quotation but the names of sheets and of the model's columns."""

        def shown(match: re.Match[str]) -> str:
            return match[0] if match[1] or loose(match[2][1:-1]) in self._used else LEFT_OUT

        return confidential(text, _QUOTATION.sub(shown, self._folder.sub("", text)))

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
