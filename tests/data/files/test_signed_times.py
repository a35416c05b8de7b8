import datetime as dt

import openpyxl
import pytest
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH

import fitline as fl


@pytest.mark.parametrize("epoch", [WINDOWS_EPOCH, MAC_EPOCH])
def test_a_negative_time_keeps_its_sign(tmp_path, epoch):
    hours, book = [-30, -2, -0.5, 0, 3, 26], openpyxl.Workbook()
    book.epoch, sheet = epoch, book.active
    sheet["B3"], sheet["C3"] = "balance", "y"
    for row, hour in enumerate(hours, 4):
        sheet.cell(row, 2, hour / 24).number_format = "h:mm"
        sheet.cell(row, 3, hour)
    book.save(tmp_path / "a.xlsx")
    assert fl.read(tmp_path / "a.xlsx")["balance"].to_list() == [dt.timedelta(hours=hour) for hour in hours]
