import gzip
import zipfile

import pandas as pd
import pytest

from rnnkit import InputError
from rnnkit.io.table import open_table
from rnnkit.io.text import read_text
from rnnkit.limits import Limits, limited

SMALL = Limits(size=100_000, line=1000, rows=500, columns=20, cells=900)
FRAME = pd.DataFrame({"text": [f"{'word ' * 150}{i}" for i in range(300)], "n": 1})


def test_a_small_file_that_unpacks_large_is_refused(tmp_path):
    (tmp_path / "x.csv.gz").write_bytes(gzip.compress(FRAME.to_csv().encode()))
    with zipfile.ZipFile(tmp_path / "x.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.csv", FRAME.to_csv())
    FRAME.to_excel(tmp_path / "x.xlsx")
    FRAME.to_parquet(tmp_path / "x.parquet")
    FRAME.assign(text=FRAME.text[0]).to_parquet(tmp_path / "repeated.parquet")
    for path in tmp_path.iterdir():
        assert path.stat().st_size < SMALL.size
        assert len(open_table(path, ["text"]).read()) == 300
        with limited(SMALL), pytest.raises(InputError, match="once unpacked"):
            open_table(path).read()
    with limited(SMALL), pytest.raises(InputError, match="once unpacked"):
        read_text(tmp_path / "x.csv.gz")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n" + "x" * 5000, "has a line past"),
        ("a,b\n" * 600, "500 rows"),
        ("a," * 30 + "b\n", "20 columns"),
        ("a,b,c\n" * 400, "900 cells"),
    ],
)
def test_each_limit_is_named(write, text, message):
    with limited(SMALL), pytest.raises(InputError, match=message):
        open_table(write(text)).read()
