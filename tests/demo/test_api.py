import pytest
from gradio_client import Client
from gradio_client.exceptions import AppError

from demo.models import Models
from nlp import Matcher


@pytest.fixture(scope="module")
def client(served):
    return Client(served.local_url, verbose=False, analytics_enabled=False)


def test_it_listens_on_loopback(served):
    assert served.server.config.host == "127.0.0.1"


def test_match(client):
    answer = client.predict("怎么还花呗", "花呗如何还", api_name="/match")
    assert answer["probability"] == pytest.approx(
        Matcher.load().match("怎么还花呗", "花呗如何还").probability
    )


def test_generate(client, wells):
    answer = client.predict("The", length=30, seed=1, api_name="/generate")
    assert answer == wells.generate("The", 30, seed=1)
    assert client.predict("The", api_name="/generate").startswith("The")


def test_a_visitor_cannot_name_a_folder_or_pass_the_limits(client, toy_matcher, tmp_path):
    toy_matcher.save(tmp_path / "m")
    with pytest.raises(AppError):
        client.predict("a", "b", str(tmp_path / "m"), api_name="/match")
    with pytest.raises(AppError, match="at most"):
        client.predict("a" * 30_000, api_name="/generate")


def test_the_owners_model_is_offered_first_and_hides_no_other(toy_matcher, tmp_path):
    toy_matcher.save(tmp_path / "atec")
    names = list(Models.open([str(tmp_path / "atec")]).matchers)
    assert names[0] == "atec (yours)"
    assert "atec" in names
