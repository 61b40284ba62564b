import pytest
from hypothesis import given
from hypothesis import strategies as st

from deixis.model.text.addresses import without_addresses, without_paths

ADDRESSES = [
    "https://example.org/a",
    "HTTP://EXAMPLE.ORG/Paris/",
    "www.example.org",
    "ftp://example.org/a/../Paris.txt",
    "pic.example.com/Paris",
    r"https:\/\/example.org\/Paris",
    "https://example.org/wiki/Mercury_(planet)",
    "https://example.org/wiki/Paris,_Texas",
    "https://example.org/wiki/Mexican–American_War",
    "https://example.org/wiki/Moody's_Ratings#São_Paulo",
    "https://example.org:8080/@48.85,2.35,12z/data=Paris?a[]=1&b=Paris,Rome&c=%20;d=2",
    "Victoria.Jordan@example.org",
]
FRAMES = [
    '<a href="{}">{}</a>',
    "<a href='{}'>{}</a>",
    "<a href={}>{}</a>",
    '{{"url":"{}","name":"{}"}}',
    "1,{},{},2",
    "1;{};{}",
    "|{}|{}|",
    "See {}—{} said so.",
    "See {}–{} said so.",
    "See {}--{} said so.",
    "See {}...{} said so.",
    "See {}. {} said so.",
    "[This]({}){}",
    "“{}”{}",
    "{}({})",
]


@pytest.mark.parametrize("frame", FRAMES)
def test_an_address_is_blanked_whole_and_nothing_beside_it(frame):
    for address in ADDRESSES:
        for name in ("New York University", "3M Company", "eBay"):
            if name[0].islower() and "--" in frame:
                continue
            assert without_addresses(frame.format(address, name)) == frame.format("\t" * len(address), name)


def test_a_name_with_a_dot_or_a_slash_is_no_address():
    text = "Amazon.com, Node.js/React, AC/DC and @Paris. Awww.Paris!"
    assert without_addresses(text) == text


@given(st.lists(st.sampled_from([*ADDRESSES, *",.-()'/ "]) | st.text(max_size=3)).map("".join))
def test_every_offset_holds(text):
    assert all(new in (old, "\t") for old, new in zip(text, without_addresses(text), strict=True))


@pytest.mark.parametrize("detector", ["bert", "hmm", "rules"])
def test_each_detector_reads_the_name_after_an_address_and_none_inside(linker, detector):
    found = [
        [
            m.text
            for m in linker.link(frame.format(url, "New York University"), detector=detector).mentions
            if m.entity
        ]
        for frame in FRAMES
        for url in ADDRESSES[:3]
    ]
    assert {name for names in found for name in names} == {"New York University"}
    assert sum(map(bool, found)) >= 0.9 * len(found)


def test_the_hmm_takes_no_bracket_and_no_end_of_a_domain_for_a_name(linker):
    assert linker.link('<a href="www.example.org">see example.org today</a>', detector="hmm").mentions == []


@pytest.mark.parametrize(
    "path",
    [
        "D:\\Program Files\\Oracle\\Java.exe",
        "\\\\Apollo\\Shared\\Kenya",
        "/home/Lincoln/Oslo.txt",
        "~/Pictures/Rome",
        "../Texas",
        "paris.mail.example.com",
        "deploy@example.com:Nile/Sahara.git",
    ],
)
def test_a_path_is_blanked_whole(path):
    assert without_paths(f"See ({path}) in Lima") == f"See ({chr(9) * len(path)}) in Lima"


@pytest.mark.parametrize(
    "text", ["AC/DC and/or Kenya/Uganda/Peru", "Oslo / Bergen /r", "Amazon.com", "A: Chad"]
)
def test_names_around_slashes_and_dots_are_no_path(text):
    assert without_paths(text) == text
