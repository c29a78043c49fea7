import re

from playwright.sync_api import expect

expect.set_options(timeout=20_000)


def test_match_by_example_and_by_typing(page):
    verdict = page.locator("#verdict")
    page.get_by_text("怎么修改收货地址").click()
    expect(verdict).to_contain_text("Same meaning")
    page.get_by_label("Sentence B").fill("<b>今天天气😀</b>")
    page.get_by_role("button", name="Compare").click()
    expect(verdict).to_contain_text("Different meaning")
    expect(verdict).to_contain_text("😀")
    page.get_by_label("Sentence A").fill("")
    page.get_by_role("button", name="Compare").click()
    expect(page.get_by_text("Text A is empty")).to_be_visible()


def test_text_streams_from_an_example_and_stops(page):
    page.get_by_role("tab", name="Continue").click()
    text = page.locator("#written textarea")
    page.get_by_role("button", name="At dawn the Martians").click()
    expect(text).to_have_value(re.compile(r"^At dawn the Martians[\s\S]{600}$"))

    page.get_by_role("button", name="Settings").locator("visible=true").click()
    page.get_by_label("number input for Length").fill("5000")
    page.get_by_label("Prompt").fill("Suddenly")
    page.get_by_role("button", name="Write").click()
    expect(text).to_have_value(re.compile(r"^Suddenly[\s\S]{20}"))
    page.get_by_role("button", name="Stop").click()
    page.wait_for_timeout(2000)
    stopped = text.input_value()
    page.wait_for_timeout(700)
    assert text.input_value() == stopped
    assert len(stopped) < 5000
