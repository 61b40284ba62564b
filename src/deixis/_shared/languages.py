"""The codes of languages, as requests give them and replies report them."""

import re

from deixis._shared.errors import InputError

AUTO = "auto"
ENGLISH = "en"
_ISO_639_1 = """aa ab ae af ak am an ar as av ay az ba be bg bh bi bm bn bo br bs ca ce ch co cr cs cu cv cy
da de dv dz ee el en eo es et eu fa ff fi fj fo fr fy ga gd gl gn gu gv ha he hi ho hr ht hu hy hz ia id ie ig
ii ik io is it iu ja jv ka kg ki kj kk kl km kn ko kr ks ku kv kw ky la lb lg li ln lo lt lu lv mg mh mi mk ml
mn mr ms mt my na nb nd ne ng nl nn no nr nv ny oc oj om or os pa pi pl ps pt qu rm rn ro ru rw sa sc sd se sg
sh si sk sl sm sn so sq sr ss st su sv sw ta te tg th ti tk tl tn to tr ts tt tw ty ug uk ur uz ve vi vo wa wo
xh yi yo za zh zu"""
# The other codes that detection gives. They are those of the languages' Wikipedias.
_OTHERS = """als arz ast azb bar bcl bpy bxr cbk ceb ckb diq dsb dty eml frr gom hif hsb ilo jbo krc lez lmo
lrc mai mhr min mrj mwl myv mzn nah nap nds new pam pfl pms pnb rue sah scn sco tyv vec vep vls war wuu xal
xmf yue"""
LANGUAGES = tuple(sorted([*_ISO_639_1.split(), *_OTHERS.split()]))
# A language tag or a locale's name: the code, and then a script, a region or an encoding.
_TAG = re.compile(r"([a-z]{2,3})(?:[-_.][a-z0-9]{1,8}){0,6}")


def known_code(given: object) -> str | None:
    """The code of a tag such as "DE", "de-AT" or "en_US", or `AUTO`. None for anything else."""
    tag = given.strip().lower() if isinstance(given, str) else ""
    if tag == AUTO:
        return AUTO
    match = _TAG.fullmatch(tag)
    return match[1] if match and match[1] in LANGUAGES else None


def unknown_code_problem(given: object) -> str:
    return f"{given!r:.40} is not a known code. Give auto, or one of: {' '.join(LANGUAGES)}"


def language_code(given: object) -> str:
    if code := known_code(given):
        return code
    raise InputError(f"language: {unknown_code_problem(given)}")
