"""Linking on the page: the highlights, the options, the errors and the copied request."""

import json
import os
import shutil
import subprocess

import pytest
from browsing import (
    MIXED,
    TOWN,
    link,
    linked,
    submit,
)
from playwright.sync_api import expect
from released.stored import Stored
from serving import serving
from tiny_world import SENTENCE


def copied(page, what):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.locator("#wire details").evaluate_all("all => all.forEach(one => (one.open = true))")
    page.get_by_role("button", name=f"Copy the {what}").click()
    expect(page.locator(f"[data-copies={'curl' if what == 'command' else 'json'}]")).to_have_text("Copied")
    return page.evaluate("(window.keptClipboard ?? navigator.clipboard).readText()")


def run_in_shell(command, **variables):
    if not shutil.which("curl"):
        pytest.skip("needs curl on the PATH")
    environment = os.environ | {"no_proxy": "*"} | variables
    return json.loads(
        subprocess.run("sh", input=command.encode(), env=environment, capture_output=True).stdout
    )


def test_highlights_are_right_after_emoji_nest_and_keep_text_as_text(page):
    link(page, f"🎉🎉 <img src=x onerror=alert(1)> it's US$5. {SENTENCE}")
    expect(page.locator('mark[data-type="MONEY"]')).to_have_text("US$5")
    expect(page.locator('mark[data-type="MONEY"] mark')).to_have_text("US")
    assert not page.locator("#marked img").count()
    page.get_by_role("button", name="Balan", exact=True).press("Enter")
    entity = page.locator("#details").get_by_role("link", name="Balan (band)")
    expect(entity).to_have_attribute("href", "https://en.wikipedia.org/wiki/Balan_(band)")
    expect(page.locator("#details").get_by_role("button", name="Use")).to_have_count(2)


@pytest.mark.parametrize("padding", [0, 140_000])
def test_the_copied_command_gives_the_copied_reply(page, padding):
    link(page, f"🎉 it's $HOME `x` \\\nJSON\n{' ' * padding}{SENTENCE}")
    reply = json.loads(copied(page, "reply"))
    assert reply["mentions"][-1]["text"] == "Balan"
    assert run_in_shell(copied(page, "command")) == reply
    expect(page.get_by_text("Offsets count UTF-16 units")).to_be_visible()
    expect(page.locator("#key-note")).to_be_hidden()


def test_copying_works_where_the_browser_offers_no_clipboard(page):
    page.add_init_script("window.keptClipboard = navigator.clipboard; delete Navigator.prototype.clipboard")
    link(page, SENTENCE)
    assert json.loads(copied(page, "reply"))["mentions"][0]["text"] == "Balan"


@pytest.mark.parametrize(
    "script",
    [
        "text.focus(); text.setSelectionRange(12, 17)",
        "document.activeElement.blur();"
        "const { firstChild: node } = marked.querySelector('mark:last-of-type');"
        "getSelection().setBaseAndExtent(node, 0, node, 5)",
    ],
)
def test_a_selection_is_linked_as_a_given_span(page, script):
    link(page, f"🎉 {SENTENCE}")
    page.evaluate(f"() => {{ {script} }}")
    page.get_by_role("button", name="Link selection").click()
    expect(page.locator("#curl")).to_contain_text('"spans"')
    expect(page.locator('mark[aria-pressed="true"]')).to_have_text("band" if "Range(" in script else "Balan")


def test_the_controls_change_the_request_and_errors_are_words(page):
    link(page, SENTENCE)
    page.get_by_label("Threshold").press("End")
    expect(page.locator("#details h2")).to_have_text("No entity")
    page.get_by_label("Threshold").press("Home")
    page.get_by_label("Detector").select_option("hmm")
    page.get_by_text("Candidates").first.click()
    page.locator("#candidates").fill("Balan (town)\nNowhere")
    page.get_by_role("button", name="Link", exact=True).click()
    expect(page.locator("#details h2")).to_have_text("Balan (town)")
    expect(page.get_by_role("alert")).to_contain_text("does not know these candidates: Nowhere")
    assert '"detector":"hmm"' in page.locator("#curl").text_content()
    page.route("**/link/*", lambda route: route.abort())
    page.get_by_role("button", name="Link", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")


def test_it_asks_for_the_key_and_fits_the_screen(page, tiny_linker):
    with serving(tiny_linker, api_key="clé") as client:
        page.goto(str(client.base_url))
        expect(page.get_by_role("alert")).to_contain_text("API key")
        page.keyboard.insert_text("clé")
        page.keyboard.press("Enter")
        expect(page.locator("#status")).to_contain_text("found")
        assert "clé" not in page.locator("#curl").text_content()
        assert "mentions" in run_in_shell(copied(page, "command"), DEIXIS_API_KEY="clé")
        expect(page.locator("#key-note")).to_be_visible()
        assert "clé" not in page.evaluate("JSON.stringify([sessionStorage, localStorage])")
        assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
        page.goto("about:blank")


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "paste a text"), (" \n", "paste a text"), ("a " * 100_001, "over the limit")],
    ids=len,
)
def test_a_text_that_cannot_be_linked_shows_its_message_alone(page, text, message):
    link(page, SENTENCE)
    submit(page, text)
    expect(page.get_by_role("alert")).to_contain_text(message)
    expect(page.locator("#result")).to_be_hidden()
    expect(page.locator("#wire")).to_be_hidden()
    expect(page.locator("#details")).not_to_contain_text("Balan")
    submit(page, SENTENCE)
    expect(page.locator("mark")).to_have_text(["Balan"])
    expect(page.get_by_role("alert")).to_be_hidden()


def test_a_request_under_way_shows(page):
    link(page, SENTENCE)
    held = []
    page.route("**/link", lambda route: held.append(route))
    with page.expect_request("**/link"):
        submit(page, SENTENCE * 2)
    expect(page.get_by_role("progressbar")).to_be_in_viewport()
    expect(page.locator("#status")).to_have_text("Linking…")
    held[0].continue_()
    expect(page.locator("mark")).to_have_count(2)
    expect(page.get_by_role("progressbar")).to_be_hidden()


def test_the_main_entities_come_by_salience_and_a_type_filters_them_and_the_text(page, tiny_linker):
    link(page, MIXED)
    summary = tiny_linker.link(MIXED, summary=True).entities
    expect(page.locator("#main-entities button")).to_have_text([item.entity.title for item in summary])
    page.get_by_label("Type", exact=False).first.select_option("Organization")
    wanted = [item for item in summary if "Organization" in item.entity.types]
    expect(page.locator("#main-entities button")).to_have_text([item.entity.title for item in wanted])
    expect(page.locator("mark:not(.filtered)")).to_have_count(sum(len(item.mentions) for item in wanted))
    page.locator("#main-entities button").last.click()
    expect(page.locator("#details h2")).to_have_text(wanted[-1].entity.title)


def test_the_type_filter_is_in_the_counts_and_in_the_copied_request(page):
    link(page, f"{TOWN}It cost $5.")
    page.get_by_label("Type").first.select_option("Place")
    expect(page.locator("#status")).to_contain_text("1 of 2 found, 1 linked")
    expect(page.locator("#json")).to_contain_text("Balan")
    reply = json.loads(copied(page, "reply"))
    assert [mention["text"] for mention in reply["mentions"]] == ["Balan"]
    assert run_in_shell(copied(page, "command")) == reply


def test_concepts_are_disabled_with_a_hint_where_they_do_not_apply(page, tmp_path):
    link(page, SENTENCE)
    page.get_by_label("Concepts").check()
    expect(page.locator("#curl")).to_contain_text('"concepts":true')
    for detector in ("hmm", "rules"):
        page.get_by_label("Detector").select_option(detector)
        expect(page.locator("#curl")).to_contain_text(detector)
        expect(page.get_by_label("Concepts (only with bert)")).to_be_disabled()
        expect(page.get_by_role("alert")).to_be_hidden()
    page.get_by_label("Detector").select_option("bert")
    expect(page.locator("#curl")).to_contain_text('"concepts":true')
    with serving(Stored.unpack("format1", tmp_path / "released").load("bundle")) as client:
        page.goto(str(client.base_url))
        linked(page)
        expect(page.get_by_label("Concepts (this model finds none)")).to_be_disabled()


def test_highlights_say_when_they_are_stale(page):
    link(page, SENTENCE)
    page.locator("#text").press_sequentially("x")
    expect(page.locator("#stale")).to_be_visible()
    page.locator("#text").press("Backspace")
    expect(page.locator("#stale")).to_be_hidden()
    page.locator("#text").fill(MIXED)
    page.get_by_role("button", name="Update").click()
    expect(page.locator("mark")).to_have_count(4)
    expect(page.locator("#stale")).to_be_hidden()


EXAMPLE_LINKS = {
    "News": "Emmanuel Macron|Friedrich Merz|Strasbourg|European Parliament|Ukraine|Emmanuel Macron|Reuters"
    "|Airbus|Siemens",
    "Namesakes": "Mercury (planet)|Sun|NASA|Apple Inc.|Microsoft|Nasdaq|Jordan|Israel",
    "Sport": "Liverpool F.C.|FC Barcelona|Anfield|UEFA Champions League|Jürgen Klopp",
    "Lower case": "Tokyo|Radiohead|Kyoto",
    "Deutsch": "Friedrich Merz|Brussels|Ursula von der Leyen|Ukraine|Friedrich Merz|Volkswagen|Spain",
    "Français": "Emmanuel Macron|Brazil|Marseille|London|Le Monde|Airbus|Renault|China",
    "Español": "Pedro Sánchez|New York City|United Nations|Real Madrid CF|Seville|Kylian Mbappé",
}
EXAMPLE_LANGUAGES = {"Deutsch": "de", "Français": "fr", "Español": "es"}


def test_every_example_in_its_languages_is_linked_rightly_by_the_packaged_model(page, client):
    languages = client.get("/info").json()["languages"]
    page.goto(str(client.base_url))
    expect(page.locator("#examples button")).to_have_text(list(EXAMPLE_LINKS))
    for name, titles in EXAMPLE_LINKS.items():
        if EXAMPLE_LANGUAGES.get(name, "en") not in languages:
            continue
        page.get_by_role("button", name=name, exact=True).click()
        linked(page)
        names = page.locator('mark:not([data-type="DATE"], [data-type="MONEY"])')
        assert "|".join(names.evaluate_all("all => all.map(one => one.title.split(': ')[1])")) == titles
