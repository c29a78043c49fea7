import re
import zipfile

import pandas as pd
from playwright.sync_api import expect

import timeseries
from eval import SAMPLES

expect.set_options(timeout=60_000)


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).locator("visible=true").click()


def upload(page, button, path):
    with page.expect_file_chooser() as chooser:
        page.locator(f"#{button}").click()
    chooser.value.set_files(path)


def download(page, name):
    with page.expect_download() as started:
        press(page, name)
    return started.value.path()


def test_match(visit, write):
    page = visit()
    verdict = page.locator("#verdict")
    press(page, "A paraphrase")
    expect(verdict).to_contain_text("Same meaning")
    expect(verdict.locator(".for").first).to_be_visible()
    page.get_by_label("Sentence B").fill("<u>今天天气😀</u>")
    press(page, "Compare")
    expect(verdict).to_contain_text("<u>今天天气😀</u>")
    expect(verdict.locator("u")).to_have_count(0)
    page.get_by_label("Sentence A").fill("")
    press(page, "Compare")
    expect(verdict).to_contain_text("Text A is empty")

    upload(page, "pairs", write("a,b,note\n你好,你好,<u>x</u>\n退货,天气,y\n"))
    expect(page.locator("#scored")).to_contain_text("1 of 2 pairs match")
    scored = pd.read_csv(download(page, "Download the scored file"))
    assert scored[["note", "is_match"]].to_numpy().tolist() == [["<u>x</u>", True], ["y", False]]


def test_search_and_duplicates(visit, write):
    press(page := visit(), "Search", "tab")
    press(page, "A shop's FAQ")
    expect(page.locator("#hits .answer")).to_contain_text("邮")
    page.get_by_label("Your question").fill("世界上最高的山是哪座")
    press(page, "Ask")
    expect(page.locator("#hits")).to_contain_text("No answer")
    press(page, "Customers' questions")
    expect(page.locator("#groups")).to_contain_text("how can I reset my password")
    assert "kept_text" in pd.read_csv(download(page, "Download the duplicates"))
    page.get_by_role("button", name="Settings").locator("visible=true").click()
    upload(page, "option-against", write("how can I reset my password\n", "known.txt"))
    expect(page.locator("#option-against")).to_have_text("Table to compare against · known.txt")
    press(page, "Look for duplicates again")
    expect(page.locator("#groups .group")).to_have_count(1)


def test_prose_streams_and_stops_and_a_poem_has_its_acrostic(visit, wells):
    press(page := visit(), "Continue", "tab")
    text = page.locator("#written .text")
    press(page, "At dawn the Martians")
    expect(text).to_contain_text("At dawn the Martians")
    press(page, "Stop")
    page.wait_for_timeout(1000)
    stopped = text.text_content()
    page.wait_for_timeout(500)
    assert text.text_content() == stopped
    assert len(stopped) < 620
    page.get_by_role("button", name="Settings").locator("visible=true").click()
    expect(page.get_by_label("Seed").locator("visible=true")).to_have_value("")
    page.get_by_label("Seed").locator("visible=true").fill("1")
    press(page, "Write")
    expect(page.locator("#written .odds")).to_be_visible()
    assert text.text_content() == wells.generate("At dawn the Martians", 600, seed=1)
    press(page, "Next?")
    expect(text).to_have_text("At dawn the Martians")
    expect(page.locator("#written .odds kbd").first).to_have_text("␣")
    press(page, "Poem", "tab")
    press(page, "新年快乐")
    expect(text).to_have_text(re.compile(r"^新.{6}，\s年.{6}。\s快.{6}，\s乐.{6}。"))


def test_forecast_and_evaluate_in_chinese_on_a_phone(visit, write):
    page = visit(locale="zh-CN", viewport={"width": 390, "height": 800}, color_scheme="dark")
    press(page, "预测", "tab")
    press(page, "航空客流")
    expect(page.locator("#backtest .card.yes .answer")).to_have_text("优于简单基线")
    assert page.locator("#backtest .scroll").evaluate("box => box.scrollWidth <= box.clientWidth")
    expect(page.locator("#plot .scatterlayer .trace").first).to_be_attached()
    assert len(pd.read_csv(download(page, "下载预测结果"))) == 24
    upload(page, "series", write("日期,销量\n01/02/2024,1\n03/04/2024,2\n09/05/2024,3\n"))
    expect(page.locator("#backtest")).to_contain_text("请选择“日在月前：是”或“日在月前：否”")
    page.get_by_role("button", name="设置").locator("visible=true").click()
    page.get_by_label("日在月前").locator("visible=true").click()
    press(page, "是", "option")
    press(page, "预测")
    expect(page.locator("#backtest")).not_to_contain_text(re.compile("日在月前|正在处理"))
    press(page, "评估", "tab")
    press(page, "借贷问题")
    report = page.frame_locator("#report iframe").locator("body")
    expect(report).to_contain_text("错得最厉害的例子")
    assert not re.search(r"\b(the|of|is|and|with)\b", report.inner_text())
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_train_on_a_gbk_faq_search_it_and_keep_it_from_others(visit, served, write, tmp_path):
    faq = write((SAMPLES / "shop_faq.csv").read_text("utf-8"), "店铺.csv", "gbk")
    page, stranger = visit(), visit()
    press(page, "Train", "tab")
    upload(page, "train-file", faq)
    expect(page.locator("#training")).to_contain_text("怎么申请退货")
    page.get_by_label("number input for Seconds at most").fill("3")
    press(page, "Start training")
    expect(page.locator("#training")).to_contain_text("店铺 is ready")
    expect(page.locator("#training polyline")).to_be_attached()
    (archive := tmp_path / "copy.zip").write_bytes(
        download(page, "Download the model").read_bytes()
    )
    assert "model.safetensors" in zipfile.ZipFile(archive).namelist()

    press(page, "Search", "tab")
    page.get_by_role("button", name="Settings").locator("visible=true").click()
    expect(page.get_by_label("Model", exact=True).locator("visible=true")).to_have_value("店铺")
    page.get_by_label("Your question").fill("退的钱几天能到")
    upload(page, "faq", faq)
    expect(page.locator("#hits .answer")).to_contain_text("三个工作日")
    served.app.state_holder.session_data.clear()  # as many plain calls of the API would
    page.get_by_label("Your question").fill("邮费多少")
    press(page, "Ask")
    expect(page.locator("#hits .answer")).to_contain_text("邮")

    for tab in (page, stranger):
        tab.reload()
        press(tab, "Train", "tab")
    expect(page.locator("#your-models input[role]")).to_have_value("店铺")
    upload(stranger, "archive", archive)
    expect(stranger.locator("#your-models input[role]")).to_have_value("copy")
    stranger.locator("#your-models input[role]").click()
    expect(stranger.get_by_role("option")).to_have_count(1)


def test_an_error_names_the_chosen_kinds_control_and_a_new_file_clears_the_last_ones(visit, write):
    table = timeseries.sample_table("seattle").to_csv(index=False)
    press(page := visit(), "Train", "tab")
    card = page.locator("#training")
    page.get_by_label("Forecasting").check()
    page.get_by_role("button", name="Settings").locator("visible=true").click()
    inputs, steps = page.get_by_label("Input columns"), page.get_by_label("Steps to validate on")
    inputs.fill("temp_min, wind")
    steps.fill("0")
    upload(page, "train-file", write(table, "first.csv"))
    expect(card).to_contain_text("“Steps to validate on” must be")
    expect(inputs).to_have_value("temp_min, wind")
    upload(page, "train-file", write(table, "second.csv"))
    expect(card).to_contain_text("The file is read")
    expect(inputs).to_have_value("")
    inputs.fill("wind")
    press(page, "Seattle's temperature")
    expect(inputs).to_have_value("")


def test_evaluate_offers_and_names_only_the_chosen_kinds_controls(visit, write):
    press(page := visit(), "Evaluate", "tab")
    page.get_by_role("button", name="Settings").locator("visible=true").click()
    upload(page, "option-faq", SAMPLES / "shop_faq.csv")
    expect(page.locator("#option-faq")).to_have_text("FAQ to search · shop_faq.csv")
    expect(page.get_by_label("Cuts")).to_be_hidden()
    upload(page, "test-file", write(timeseries.airline.load().to_csv(index=False)))
    expect(page.locator("#test-file")).to_contain_text("data.csv")
    press(page, "Evaluate")
    expect(page.locator("#report")).to_contain_text("choose “Kind of model: Forecasting”")
    press(page, "Questions about loans")
    expect(page.locator("#option-faq")).to_have_text("FAQ to search")
    expect(page.locator("#report iframe")).to_be_attached()
    page.get_by_label("Forecasting").check()
    expect(page.get_by_label("Cuts")).to_be_visible()
    expect(page.locator("#option-faq")).to_be_hidden()


def test_a_forecasts_scores_fit_a_phone(visit):
    press(page := visit(viewport={"width": 390, "height": 800}), "Forecast", "tab")
    press(page, "Seattle's temperature")
    expect(scores := page.locator("#backtest .scroll")).to_contain_text("MASE")
    assert scores.evaluate("box => box.scrollWidth <= box.clientWidth")


def test_a_generator_shows_samples_and_stops_early(visit):
    press(page := visit(), "Train", "tab")
    press(page, "Made-up villages")
    expect(page.locator("#training")).to_contain_text("The file is read")
    press(page, "Start training")
    expect(page.locator("#training .sample").first).to_be_visible()
    press(page, "Stop and keep")
    expect(page.locator("#training")).to_contain_text("villages is ready")
    press(page, "Continue", "tab")
    press(page, "Write")
    expect(page.locator("#written")).to_contain_text("of the sample is copied")
