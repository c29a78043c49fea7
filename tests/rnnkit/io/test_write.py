import json

import openpyxl
import pandas as pd
import pytest

from rnnkit import InputError
from rnnkit.io.write import check_output, with_columns, write_table

FRAME = pd.DataFrame({"text": ["=1+1", "@me", "-3.5", "中文", "{=A1}"], "n": [1, 2, 3, None, 5]})


def test_csv_opens_in_excel_without_formulas(tmp_path):
    write_table([FRAME[:2], FRAME[2:4]], tmp_path / "x.csv")
    assert (tmp_path / "x.csv").read_text(
        "utf-8"
    ) == "\ufefftext,n\n'=1+1,1.0\n'@me,2.0\n-3.5,3.0\n中文,\n"


def test_workbook_and_json_keep_text_as_it_is(tmp_path):
    write_table([FRAME], tmp_path / "x.xlsx")
    column = openpyxl.load_workbook(tmp_path / "x.xlsx").active["A"][1:]
    assert [(cell.value, cell.data_type) for cell in column] == [(t, "s") for t in FRAME.text]
    write_table([FRAME], tmp_path / "x.jsonl")
    lines = (tmp_path / "x.jsonl").read_text("utf-8").splitlines()
    assert [json.loads(line)["text"] for line in lines] == list(FRAME.text)


def test_a_failed_run_leaves_the_old_file(write, tmp_path):
    def failing():
        yield FRAME
        raise InputError("bad row")

    path = write("old")
    with pytest.raises(InputError, match="bad row"):
        write_table(failing(), path)
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_an_input_is_never_the_output(write, tmp_path):
    path = write("a,b")
    with pytest.raises(InputError, match="is an input"):
        check_output(tmp_path / "." / path.name, path)


def test_a_users_column_is_not_replaced():
    assert list(with_columns(FRAME, n=0).columns) == ["text", "n", "n_"]
