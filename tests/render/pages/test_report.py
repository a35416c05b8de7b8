from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import matplotlib
import pytest

import fitline as fl


@pytest.mark.parametrize("name", ["secret & trial/a.csv", "./secret & trial/*.csv", "{}/secret & trial/a.csv"])
def test_output_for_others_names_lines_by_number_and_files_by_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    lines = ["name,x,y", *(f"P{i},{i},{2 * i + i % 3}" for i in range(30))]
    lines[10:10] = ["Participant Quinn,,", "Total Zed's,3,4"]
    Path("secret & trial").mkdir()
    for file in "a.csv", "b.csv":
        Path("secret & trial", file).write_text("\n".join(["Study of Yara", *lines]))
    fit = fl.lm("y ~ x", name.format(tmp_path))
    fit.report("r.html")
    fit.summary().save("summary.txt")
    fit.audit().save("audit.md")
    saved = [Path(file).read_text("utf-8") for file in ("r.html", "summary.txt", "audit.md")]
    for text in (*saved, fit.summary().to_latex()):
        assert [word for word in ("Quinn", "Zed", "Yara", "secret", tmp_path.name) if word in text] == []
        assert "line 13 of a.csv" in " ".join(text.split())
    assert "Zed" in str(fit.audit())


def test_reports_change_no_setting_of_matplotlib(air, tmp_path, monkeypatch):
    fit, paths, changed = fl.lm("Ozone ~ Temp", air), [tmp_path / "a.html", tmp_path / "b.html"], []
    monkeypatch.setattr(matplotlib.RcParams, "__setitem__", lambda _, key, value: changed.append(key))
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(fit.report, paths))
    assert changed == []
    assert paths[0].read_bytes() == paths[1].read_bytes()
    assert b">Temp</text>" in paths[0].read_bytes()
