import numpy as np
import pandas as pd
import pytest

from eval import SAMPLES
from nlp.matching.neighbours import Graph, nearest
from rnnkit import InputError

FAQ = SAMPLES / "shop_faq.csv"


@pytest.fixture(scope="module")
def index(general):
    return general.index(FAQ)


def test_hits_are_distinct_entries_with_their_answers_and_lines(index):
    hits = index.search(["密码想不起来了"], k=3)[0]
    assert hits[0].is_match
    assert "重设" in hits[0].answer == hits[0].label
    assert FAQ.read_text("utf-8").splitlines()[hits[0].row - 1].startswith(hits[0].text)
    assert len({hit.label for hit in hits}) == 3
    assert [hit.probability for hit in hits] == sorted(
        (hit.probability for hit in hits), reverse=True
    )
    assert len(index.search("运费", k=99)[0]) == 8


@pytest.mark.parametrize("query", ["明天会下雨吗", "who won the football match", "😀😀"])
def test_an_uncovered_query_gets_no_answer_and_the_nearest_entries(index, query):
    hits = index.search([query])[0]
    assert len(hits) == 5
    assert not any(hit.is_match for hit in hits)


def test_search_is_looser_than_match(general):
    query, entry = "杭州明天天气怎么样", "北京明天天气怎么样"
    assert general.index([entry, "怎么退货"]).search([query])[0][0].is_match
    assert not general.match(query, entry).is_match


def test_an_entry_of_unknown_characters_answers_only_itself(general):
    hits = general.index(["😡", "😀", "你好"]).search(["😀"])[0]
    assert [(hit.text, hit.is_match) for hit in hits[:2]] == [("😀", True), ("😡", False)]


def test_a_short_answer_does_not_merge_its_questions(general):
    faq = pd.DataFrame({"Question": ["Do you ship abroad?", "Can I pay cash?"], "Answer": "Yes"})
    assert [hit.row for hit in general.index(faq).search(["pay with cash"])[0]] == [1, 0]


@pytest.mark.parametrize(
    "text",
    [
        "text,intent\nwhere is my parcel,track\nreset my password,login\n",
        "ID;Category;Question\n1;track;where is my parcel\n2;login;reset my password\n",
        "where is my parcel\ttrack\nreset my password\tlogin\n",
        "text,label,label_text\nwhere is my parcel,0,track\nreset my password,1,login\n",
    ],
)
def test_faq_columns_are_recognised(general, write, text):
    assert general.index(write(text)).search(["I forgot my password"])[0][0].label == "login"


def test_a_saved_index_answers_the_same_and_only_to_its_own_model(general, atec, index, tmp_path):
    path = tmp_path / "faq.index"
    index.save(path)
    general.save(tmp_path / "copy")
    assert type(general).load(tmp_path / "copy").index(path).search("包邮吗") == index.search(
        "包邮吗"
    )
    with pytest.raises(InputError, match="another matcher"):
        atec.index(path)
    path.write_bytes(path.read_bytes()[:-1] + b"?")
    with pytest.raises(InputError, match="damaged"):
        general.index(path)
    with pytest.raises(InputError, match=r"ends in \.index"):
        index.save(tmp_path / "faq.csv")


def test_a_large_index_uses_a_graph_that_is_saved_with_it(general, index, monkeypatch, tmp_path):
    queries = ["退货", "发票怎么开", "包裹在哪"]
    expected = index.search(queries, 2)
    monkeypatch.setattr("nlp.matching.search.EXACT_UP_TO", 5)
    general.index(FAQ).save(tmp_path / "x.index")
    monkeypatch.delattr(Graph, "add")  # opening must not build it again
    loaded = general.index(tmp_path / "x.index")
    assert loaded._ranking.graph
    assert loaded.search(queries, 2) == expected
    assert loaded.search(queries[0], 2) == expected[:1]


def test_exact_neighbours_agree_with_sorting():
    vectors = np.random.default_rng(0).normal(size=(2100, 9)).astype(np.float32)
    rows, _ = nearest(vectors[:300], vectors, 4, -99)
    np.testing.assert_array_equal(rows, np.argsort(-vectors[:300] @ vectors.T)[:, :4])


def test_the_commands(command, write, tmp_path):
    assert command("nlp", "index", FAQ, "--out", tmp_path / "x.index").returncode == 0
    assert "包邮" in command("nlp", "search", tmp_path / "x.index", "邮费多少", "-k", 1).stdout
    assert command("nlp", "search", FAQ, "明天会下雨吗").stdout.startswith("No answer")
    queries = write("id,query\n1,邮费多少\n2,\n3,明天会下雨吗\n", encoding="gbk")
    command("nlp", "search", FAQ, "--queries", queries, "--out", tmp_path / "out.csv")
    out = pd.read_csv(tmp_path / "out.csv", dtype=str, keep_default_na=False)
    assert (out.id.tolist(), out.is_match.tolist()) == (["1", "2", "3"], ["True", "", "False"])


@pytest.mark.parametrize(
    "text",
    [
        "标准问,相似问,答案\n怎么注销账号,不想用了,请联系客服提交申请\n怎么注销账号,删号,\n运费多少,,八元\n",
        "编号,分类,问题,解决方案\n1,账号,怎么改密码,在设置里修改\n2,账号,怎么注销账号,请联系客服提交申请\n",
        "问题,答案,标签\n怎么改密码,在设置里修改,账号\n怎么注销账号,请联系客服提交申请,\n",
    ],
)
def test_the_answer_is_found_in_usual_exports(general, write, text):
    hit = general.index(write(text)).search("怎么注销账号")[0][0]
    assert (hit.is_match, hit.answer) == (True, "请联系客服提交申请")


def test_an_unclear_answer_column_is_asked_for(general, write):
    with pytest.raises(InputError, match="`answer`"):
        general.index(write("category,question,what we say\nlogin,how to log in,use the app\n"))
