"""Web and mail addresses and file paths, in which no detector looks for names."""

import re

import regex

URL_START = (
    r"(?:(?i:https?|ftp)|\b[a-z][a-z0-9]{1,9}):(?:\\?/){2}|\b(?i:www)\.(?=\w)"
    # With no path, a domain is often a company's name.
    r"|(?<![\w.@-])(?:[a-z0-9-]{1,63}+\.){1,4}(?:com|org|net|edu|gov)(?=/\w)"
)
URL_CHARACTER = r"[\w~/#@$&+=%]"
# Legal in a URL, but also used to separate it from the next word. What follows decides.
SEPARATOR = r"(?:[,;*–—]|--|\.\.)"
MORE_OF_A_URL = r"[\d.,-]{0,40}+(?:[\w.&+-]{0,64}?(?:[_=]|%[0-9A-Fa-f]{2})|[a-z0-9-]{0,64}+(?:/|\.)[a-z])"
BRACKETED = r"\([\w.,'&%+-]{0,100}+\)"
URL = (
    rf"(?:{URL_START})(?:{URL_CHARACTER}++|\\/|\.\./|{SEPARATOR}(?={MORE_OF_A_URL})|--(?=\p{{Ll}})"
    rf"|(?!{SEPARATOR})(?:-|[.:!?]{{1,3}}(?={URL_CHARACTER}|[-(]\w)|['’](?=\w))"
    rf"|(?<=_){BRACKETED}|{BRACKETED}(?=\.?{URL_CHARACTER})|\[[\w:]{{0,100}}+\])*+"
)
MAIL_ADDRESS = r"(?<![\w.+%-])[\w.+%-]{1,64}+@(?:\w{1,63}+(?:-\w{1,63}+){0,9}+\.){1,9}\w{1,63}+"
ADDRESS = regex.compile(f"{URL}|{MAIL_ADDRESS}")
FOLDER = r"[\w.$~-]{1,80}+"
PATH = regex.compile(
    r"(?<![^\s\"'`(\[=])(?:"
    # Windows, where a folder but not the last part may have spaces.
    rf"(?:[A-Za-z]:|\\|%\w{{1,20}}%)\\(?:{FOLDER}(?: {FOLDER}){{0,2}}+\\)*+(?:{FOLDER})?"
    rf"|(?:~|\.\.?|/{FOLDER})(?:/{FOLDER})++"
    # A host. With fewer parts, a domain is often a company's name.
    r"|(?:[a-z0-9-]{1,63}+\.){2,9}+(?:com|org|net|io|local|internal)\b"
    rf"|mailto:|{MAIL_ADDRESS}:/?{FOLDER}(?:/{FOLDER})*+)"
)
# A quick test that spares most texts the full pattern.
ADDRESS_PREFILTER = re.compile(r"@|:\\?/|\.(?:(?:com|org|net|edu|gov)/|(?<=[Ww]{3}\.))")


def without_addresses(text: str) -> str:
    """Replace each character of an address with a tab, so offsets hold and no name crosses it."""
    return ADDRESS.sub(lambda match: "\t" * len(match[0]), text) if ADDRESS_PREFILTER.search(text) else text


def without_paths(text: str) -> str:
    """As `without_addresses`, for file paths and host names."""
    return PATH.sub(lambda match: "\t" * len(match[0]), text)
