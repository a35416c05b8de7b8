"""A word among the first observation's values does not make that row the header."""

import pytest

import fitline as fl


@pytest.mark.parametrize("title", ["", "Spring survey\n"])
@pytest.mark.parametrize(
    ("header", "first", "usual"),
    [
        ("dose,growth", "control,1", "1.5,2"),
        ("x,y", "Inf,3.5", "1.5,2"),
        ("x,y", "3.5,lost", "1.5,2"),
        ("plot,dbh,height", "A,12.5,broken", "B,14.1,9.5"),
    ],
)
def test_the_names_come_from_the_row_above(tmp_path, title, header, first, usual):
    path = tmp_path / "trial.csv"
    path.write_text(title + "\n".join([header, first, *[usual] * 8]) + "\n")
    frame = fl.read(path)
    assert (frame.columns, frame.height) == (header.split(","), 9)


@pytest.mark.parametrize("header", [",dbh,height", "plot,plot,height"])
def test_a_blank_or_repeated_name_does_not_cost_the_header_its_place(tmp_path, header):
    path = tmp_path / "trial.csv"
    path.write_text("\n".join([header, "A,12.5,broken", *["B,14.1,9.5"] * 8]) + "\n")
    frame = fl.read(path)
    assert (frame.columns[-1], frame.height) == ("height", 9)


def test_years_name_columns_below_a_row_of_words(tmp_path):
    path = tmp_path / "yields.csv"
    path.write_text("Farm,Hillside\nplot,2020\n1,3.5\n2,4.5\n3,4.1\n")
    assert fl.read(path).columns == ["plot", "2020"]
