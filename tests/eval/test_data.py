import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from eval import data
from eval.data import Data, UnavailableError

BOOK = b"Once upon a time"


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A loopback server that is the catalogue's only source."""
    root = tmp_path / "site"
    root.mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=root))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    entry = f"http://127.0.0.1:{server.server_port}/book.txt", hashlib.sha256(BOOK).hexdigest()
    monkeypatch.setattr(data, "DOWNLOADS", {"text/book.txt": entry})
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield root
    server.shutdown()
    server.server_close()


def test_a_download_is_checked_and_then_cached(site, tmp_path):
    (site / "book.txt").write_bytes(BOOK)
    assert Data(cache=tmp_path / "cache").file("text/book.txt").read_bytes() == BOOK
    (site / "book.txt").unlink()
    assert Data(download=False, cache=tmp_path / "cache").file("text/book.txt").read_bytes() == BOOK


def test_a_wrong_or_missing_download_leaves_nothing(site, tmp_path):
    source = Data(cache=tmp_path / "cache")
    with pytest.raises(UnavailableError, match="Could not download"):
        source.file("text/book.txt")
    (site / "book.txt").write_bytes(BOOK[:5])
    with pytest.raises(UnavailableError, match="checksum"):
        source.file("text/book.txt")
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_a_download_that_is_cut_off_leaves_nothing(site, tmp_path, monkeypatch):
    (site / "book.txt").write_bytes(BOOK)
    monkeypatch.setattr(
        SimpleHTTPRequestHandler, "copyfile", lambda _, old, new: new.write(old.read(5))
    )
    with pytest.raises(UnavailableError, match="Could not download"):
        Data(cache=tmp_path / "cache").file("text/book.txt")
    assert not any(path.is_file() for path in (tmp_path / "cache").rglob("*"))


def test_the_data_folder_comes_first(site, tmp_path):
    (tmp_path / "text").mkdir()
    (tmp_path / "text/book.txt").write_text("mine")
    assert Data(tmp_path).file("text/book.txt").read_text() == "mine"


def test_a_set_with_closed_terms_says_where_to_apply(site):
    with pytest.raises(UnavailableError, match="on application"):
        Data().file("pairs/bq/test.tsv")
