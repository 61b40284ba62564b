"""The text of web pages, PDFs and Word files. Their libraries are in the `documents` extra."""

import io
import logging
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec

from deixis._shared.errors import InputError
from deixis._shared.text_files import File, check_unpacked_size, read_bytes

LIBRARIES = ("docx", "pypdfium2", "trafilatura", "w3lib")
# pdfium's mark for a hyphen at the end of a line, which it joins to the next.
LINE_END_HYPHEN = re.compile("[\x02\ufffe](.?)", re.S)
LIGATURE = re.compile("[\ufb00-\ufb06]")
# The container of .doc files, and of encrypted .docx files.
COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
# Copies of text that stands elsewhere: a text box for older programs, and where moved text once was.
WORD_COPIES = (
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",
    "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}moveFrom",
)


@cache
def has_extra() -> bool:
    return all(map(find_spec, LIBRARIES))


def extract_text(file: File, kind: str) -> str:
    content = read_bytes(file)
    try:
        return EXTRACTORS[kind](content, file)
    except (InputError, ImportError):
        raise
    # The libraries raise errors of every kind on a damaged file.
    except Exception as error:
        raise InputError(f"{file} is damaged, or is no {kind.upper()} file: {error}") from error


def _html_text(content: bytes, file: File) -> str:
    import lxml.html
    from lxml.etree import strip_tags
    from w3lib.encoding import html_to_unicode

    # It warns that its downloader, which is not used here, lacks SOCKS.
    with warnings.catch_warnings(action="ignore"):
        import trafilatura

    encoding, page = html_to_unicode(None, content)
    if "\ufffd" in page and "\ufffd".encode() not in content:
        raise InputError(f"{file} is not the {encoding} text that it claims to be. Save it as UTF-8.")
    # Given a string, trafilatura turns down a fragment of a page.
    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True)
    tree = lxml.html.document_fromstring(page.encode(), parser)
    # In a short page it would break the line at each of these.
    strip_tags(tree, "b", "em", "i", "mark", "strong", "u")
    text = trafilatura.extract(tree, include_comments=False)
    if not text:
        raise InputError(f"{file} has no main text. If a script writes it, save the page from a browser.")
    return text


def _pdf_text(content: bytes, file: File) -> str:
    import pypdfium2
    from pypdfium2.raw import FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY, FPDF_PAGEOBJ_IMAGE

    try:
        pdf = pypdfium2.PdfDocument(content)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY):
            raise InputError(f"{file} is encrypted. Save a copy without the password.") from error
        raise
    pages, scanned, size = [], [], 0
    with pdf:
        for page in pdf:
            pages.append(page.get_textpage().get_text_bounded().strip())
            if not pages[-1] and any(page.get_objects([FPDF_PAGEOBJ_IMAGE])):
                scanned.append(str(len(pages)))
            page.close()
            check_unpacked_size(file, size := size + len(pages[-1]))
    if not any(pages):
        raise InputError(f"{file} has no text. If it is a scan, run it through OCR first.")
    if scanned:
        logging.getLogger("deixis").warning(
            "%s: pages that are only a picture were not read, and may need OCR: %s", file, ", ".join(scanned)
        )
    text = "\n".join(pages).replace("\r\n", "\n")
    text = LINE_END_HYPHEN.sub(lambda match: match[1] if match[1].islower() else f"-{match[1]}", text)
    return LIGATURE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)


def _word_text(content: bytes, file: File) -> str:
    import docx
    from docx.opc.constants import RELATIONSHIP_TYPE
    from docx.oxml.ns import qn
    from docx.oxml.parser import parse_xml
    from lxml.etree import strip_elements

    if content.startswith(COMPOUND_FILE):
        raise InputError(f"{file} is encrypted, or in Word's old format. Save it as .docx, with no password.")
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        # Pictures hardly pack, and should not count.
        check_unpacked_size(file, sum(part.file_size - part.compress_size for part in archive.infolist()))
    document = docx.Document(io.BytesIO(content))
    notes = (
        parse_xml(relation.target_part.blob)
        for kind in (RELATIONSHIP_TYPE.FOOTNOTES, RELATIONSHIP_TYPE.ENDNOTES)
        for relation in document.part.rels.values()
        if relation.reltype == kind
    )
    # Unlike `document.paragraphs`, this reaches tables, text boxes, content controls and tracked insertions.
    paragraphs: dict[object, list[str]] = {}
    for part in (document.element, *notes):
        strip_elements(part, *WORD_COPIES)
        for run in part.iter(qn("w:r")):
            paragraphs.setdefault(next(run.iterancestors(qn("w:p")), run), []).append(run.text)
    text = "\n\n".join(filter(str.strip, map("".join, paragraphs.values())))
    if not text:
        raise InputError(f"{file} has no text.")
    return text


EXTRACTORS: dict[str, Callable[[bytes, File], str]] = {
    "html": _html_text,
    "pdf": _pdf_text,
    "docx": _word_text,
}
