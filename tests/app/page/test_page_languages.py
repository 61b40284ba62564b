"""The page's language, warnings, context and unlinked names."""

from browsing import link, linked, pick
from playwright.sync_api import expect
from tiny_world import SENTENCE


def test_each_example_shows_its_language_and_warnings(page):
    link(page, SENTENCE)
    expect(page.locator("#text-language")).to_have_text("in English")
    expect(page.locator("#warnings")).to_be_hidden()
    page.on("dialog", lambda dialog: dialog.accept())
    for example, name in (("Deutsch", "German"), ("Français", "French"), ("Español", "Spanish")):
        page.get_by_role("button", name=example).click()
        expect(page.locator("#text-language")).to_have_text(f"in {name}")
        expect(page.locator("#warnings")).to_contain_text(f"The text is in {name}")
    page.locator("#language").select_option("English")
    expect(page.locator("#text-language")).to_have_text("in English")
    expect(page.locator("#warnings")).to_be_hidden()


def test_the_context_is_sent_and_kept(page):
    link(page, SENTENCE)
    page.locator("#context-field summary").click()
    page.locator("#context").fill("A band.")
    page.locator("#link").click()
    expect(page.locator("#curl")).to_contain_text('"context":"A band."')
    page.reload()
    linked(page)
    expect(page.locator("#context")).to_be_visible()
    expect(page.locator("#curl")).to_contain_text('"context":"A band."')


def test_unlinked_names_are_listed_until_they_are_picked(page):
    link(page, SENTENCE * 2)
    expect(page.locator("#unlinked-field")).to_be_hidden()
    page.locator("#threshold").fill("1")
    expect(page.locator("#unlinked-names").get_by_role("button")).to_have_text(["Balan"])
    pick(page, "Balan", "Balan (town)")
    expect(page.locator("#unlinked-field")).to_be_hidden()
