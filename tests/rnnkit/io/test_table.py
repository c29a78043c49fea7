import csv
import gzip
import io
import zipfile

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from rnnkit import InputError
from rnnkit.io.table import open_table
from rnnkit.io.text import read_text

NAMES = ["a", "b", "label"]
ROWS = [
    ["怎么还款", "如何还钱", "1"],
    ["今天天气怎么样", "我要退货", "0"],
    ["NA", "null", "0"],
    ["007", "7", "1"],
]


def joined(separator=",", header=True):
    return "".join(separator.join(row) + "\n" for row in [NAMES] * header + ROWS)


def cells(path, **options):
    return open_table(path, NAMES, **options).read().to_numpy().tolist()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("separator", ",\t;|")
@pytest.mark.parametrize("header", [True, False])
def test_usual_encodings_and_separators(write, encoding, separator, header):
    assert cells(write(joined(separator, header), encoding=encoding)) == ROWS


def test_big5(write):
    assert cells(write("a,b\n密碼忘記了,怎麼辦\n", encoding="big5")) == [["密碼忘記了", "怎麼辦"]]


def test_chinese_that_starts_after_a_long_stretch_of_ascii(write):
    text = "a,b\n" * 100_000 + "请问怎么还款,如何还钱\n"
    assert read_text(write(text, encoding="gbk")) == text


@pytest.mark.parametrize(
    "text",
    [
        joined().replace("\n", "\r\n"),
        joined().replace("\n", "\r"),
        joined().replace("\n", "\n\n"),
        joined().replace("\n", "\n,,\n"),
        joined().replace("\n", ",,\n"),
        joined(", "),
        joined().replace("a,b,label", " A ,B,LABEL"),
        "Questions of May\n\n" + joined(),
        "Questions of May,,\nExported,2024-05-01,\n" + joined(),
        joined() + "\nSource: the help desk\n",
    ],
)
def test_a_file_as_people_save_it(write, text):
    assert cells(write(text)) == ROWS


def test_rows_passed_over_are_counted(write, caplog):
    cells(write("Title\n" + joined() + "\nThe end\n"))
    assert "1 title row" in caplog.text
    assert "1 footer row" in caplog.text


def test_rows_keep_their_line_numbers(write):
    assert open_table(write('a,b\n"x\ny",z\n\nv,w\n'), NAMES).read().index.tolist() == [2, 5]


def test_a_lone_quote_between_tabs_is_text(write):
    rows = [['"', "x", "1"], ["y", 'a 5" disk', "0"], ['"', "z", "1"]]
    assert cells(write("".join("\t".join(row) + "\n" for row in rows), "x.tsv")) == rows


def test_excel_quotes_between_tabs_are_markup(write):
    text = 'a\tb\n"two\nlines"\t"say ""hi"""\nx\ty\n'
    assert cells(write(text, "x.txt", "utf-16")) == [["two\nlines", 'say "hi"'], ["x", "y"]]


def test_a_list_keeps_its_commas(write):
    path = write("one, two\nthree, four\n", "list.txt")
    assert cells(path, may_be_list=True) == [["one, two"], ["three, four"]]


def test_containers(tmp_path):
    (tmp_path / "x.csv.gz").write_bytes(gzip.compress(joined().encode("gbk")))
    with zipfile.ZipFile(tmp_path / "x.zip", "w") as archive:
        archive.writestr("x.csv", joined())
    book = openpyxl.Workbook()
    for row in [["A title"], NAMES, *ROWS]:
        book.active.append(row)
    book.save(tmp_path / "x.xlsx")
    pd.DataFrame(ROWS, columns=NAMES).to_json(tmp_path / "x.json", orient="records", lines=True)
    pd.DataFrame(ROWS, list("wxyz"), NAMES).to_parquet(tmp_path / "x.parquet")
    with zipfile.ZipFile(tmp_path / "book.zip", "w") as archive:
        archive.write(tmp_path / "x.xlsx", "x.xlsx")
    for path in tmp_path.iterdir():
        assert cells(path) == ROWS, path


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows"),
        ("a,b,label\n", "no rows"),
        (joined() + "x,y,z,1\n", "line 6: 4 cells"),
        (joined() + '"x,y,1\nv,w,0\n', "line 6: a quoted cell"),
        ('{"a": 1}\n[2]\n', "line 2: not a JSON object"),
    ],
)
def test_bad_files_name_the_cause(write, text, message):
    with pytest.raises(InputError, match=message):
        cells(write(text))


def test_missing_binary_and_wrongly_named(tmp_path, write):
    (tmp_path / "x.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(50))
    for path, options, message in [
        (tmp_path / "gone.csv", {}, "no file"),
        (tmp_path, {}, "folder"),
        (tmp_path / "x.png", {}, "not a text file"),
        (write("text", "x.xlsx"), {}, "Cannot read"),
        (write("text", "x.xls"), {}, "Save it as .xlsx"),
        (write("text", "x.parquet"), {}, "not a readable Parquet"),
        (write(joined(), encoding="gbk"), {"encoding": "utf-8"}, "`encoding`"),
        (write(joined(), "y.csv"), {"encoding": "klingon"}, "Unknown encoding"),
    ]:
        with pytest.raises(InputError, match=message):
            cells(path, **options)


CELL = st.text('xy中文 ,;"\n0', min_size=1, max_size=8).map(lambda text: f"字{text}")


@given(
    st.lists(st.lists(CELL, min_size=3, max_size=3), min_size=1, max_size=9), st.sampled_from(",;")
)
def test_whatever_csv_writes_comes_back(tmp_path_factory, rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([NAMES, *rows])
    path = tmp_path_factory.mktemp("csv") / "x.csv"
    path.write_bytes(text.getvalue().encode())
    assert cells(path) == rows


@given(st.one_of(st.binary(max_size=60), st.text('ab1,\t"\n{}:', max_size=40).map(str.encode)))
def test_any_bytes_give_a_table_or_an_input_error(tmp_path_factory, data):
    path = tmp_path_factory.mktemp("fuzz") / "x.csv"
    path.write_bytes(data)
    try:
        rows = cells(path)
    except InputError:
        return
    assert rows
