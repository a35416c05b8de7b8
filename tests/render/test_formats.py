import docx

import fitline as fl


def test_word_spells_out_what_xml_cannot_hold(tmp_path):
    fit = fl.lm("y ~ g", {"g": ["a", "b\ufffe\uffff\x01"] * 2, "y": [1.0, 2, 3, 5]})
    fit.summary().save(path := tmp_path / "t.docx")
    cells = [cell.text for table in docx.Document(path).tables for row in table.rows for cell in row.cells]
    assert r"gb\ufffe\uffff\x01" in cells
