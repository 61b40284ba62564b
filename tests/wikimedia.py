"""Dumps as Wikimedia writes them, and a local server that is laid out like its own."""

import gzip
import hashlib
import json
import re
import threading
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

COLUMNS = {
    "page": ["page_id", "page_namespace", "page_title", "page_is_redirect", "page_random", "page_lang"],
    "page_props": ["pp_page", "pp_propname", "pp_value", "pp_sortkey"],
    "redirect": ["rd_from", "rd_namespace", "rd_title", "rd_interwiki", "rd_fragment"],
    "langlinks": ["ll_from", "ll_lang", "ll_title"],
}
JOBS = {"page": "pagetable", "page_props": "pagepropstable", "redirect": "redirecttable"}
ESCAPES = {
    b"\\": b"\\\\",
    b"'": b"\\'",
    b'"': b'\\"',
    b"\n": b"\\n",
    b"\r": b"\\r",
    b"\0": b"\\0",
    b"\x1a": b"\\Z",
}


def literal(value):
    if not isinstance(value, str | bytes):
        return b"NULL" if value is None else str(value).encode()
    value = value.encode() if isinstance(value, str) else value
    for plain, escaped in ESCAPES.items():
        value = value.replace(plain, escaped)
    return b"'%s'" % value


def sql(table, rows, one_line=False, rows_per_statement=7):
    name, line_break = table.encode(), b"" if one_line else b"\n"
    definitions = "".join(f"  `{column}` varbinary(255) NOT NULL DEFAULT '',\n" for column in COLUMNS[table])
    head = f"-- MariaDB dump\nCREATE TABLE `{table}` (\n{definitions}  KEY `k` (`a`,`b`)\n) ENGINE=InnoDB;\n"
    parts = [head.encode()]
    values = [b"(%s)" % b",".join(map(literal, row)) for row in rows]
    for low in range(0, len(values), rows_per_statement):
        listed = (b"," + line_break).join(values[low : low + rows_per_statement])
        parts.append(b"INSERT INTO `%s` VALUES%s%s;\n" % (name, line_break or b" ", listed))
    return b"".join([*parts, b"/*!40103 SET TIME_ZONE=@OLD_TIME_ZONE */;\n-- Dump completed\n"])


class Wiki:
    def __init__(self):
        self.rows = {table: [] for table in JOBS}
        self.clicks = []

    def article(self, page_id, title, qid=None, description=None, views=0, **marks):
        self.rows["page"].append((page_id, 0, title.replace(" ", "_"), 0, 0.5, None))
        properties = {"wikibase_item": qid and f"Q{qid}", "wikibase-shortdesc": description, **marks}
        self.rows["page_props"] += [
            (page_id, *item, None) for item in properties.items() if item[1] is not None
        ]
        if views:
            self.click("other-search", title, views, "external")

    def redirect(self, title, target, fragment="", wiki=""):
        page_id = 90_000 + len(self.rows["page"])
        self.rows["page"].append((page_id, 0, title.replace(" ", "_"), 1, 0.5, None))
        self.rows["redirect"].append((page_id, 0, target.replace(" ", "_"), wiki, fragment))

    def langlink(self, page_id, language, title):
        self.rows.setdefault("langlinks", []).append((page_id, language, title))

    def click(self, source, target, count=10, kind="link"):
        self.clicks.append(f"{source}\t{target}\t{kind}\t{count}\n".replace(" ", "_"))

    def publish(self, root, day="20260201", status="done"):
        publish_tables(
            root, day, {table: gzip.compress(sql(table, rows)) for table, rows in self.rows.items()}, status
        )
        publish_clickstream(root, "2026-01", "".join(self.clicks))


def publish_tables(root, day, contents, status="done"):
    folder = root / "enwiki" / day
    folder.mkdir(parents=True)
    jobs = {"articlesdump": {"status": "waiting", "updated": ""}}
    for table, content in contents.items():
        name = f"enwiki-{day}-{table}.sql.gz"
        (folder / name).write_bytes(content)
        facts = {
            "size": len(content),
            "url": f"/enwiki/{day}/{name}",
            "sha1": hashlib.sha1(content).hexdigest(),
        }
        jobs[JOBS.get(table, f"{table}table")] = {
            "status": status,
            "files": {name: facts if status == "done" else {}},
        }
    (folder / "dumpstatus.json").write_text(json.dumps({"jobs": jobs, "version": "0.8"}))


def publish_clickstream(root, month, lines):
    folder = root / "other" / "clickstream" / month
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"clickstream-enwiki-{month}.tsv.gz").write_bytes(gzip.compress(lines.encode()))


class Handler(SimpleHTTPRequestHandler):
    """The server's `faults` lists, by the end of a path, what goes wrong with each GET of it in turn."""

    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        waiting = next((faults for end, faults in self.server.faults.items() if self.path.endswith(end)), [])
        fault = waiting.pop(0) if waiting else None
        path = Path(self.translate_path(self.path))
        if isinstance(fault, int):
            self.reply(fault, b"", {"Retry-After": "7"} if fault == 429 else {})
        elif path.is_file():
            self.send_file(path.read_bytes(), fault)
        else:
            super().do_GET()

    def send_file(self, content, fault):
        asked = fault != "no ranges" and re.fullmatch(r"bytes=(\d+)-", self.headers.get("Range", ""))
        start = int(asked[1]) if asked else 0
        body = content[start:-20] + bytes(20) if fault == "corrupt" else content[start:]
        headers = {"Content-Range": f"bytes {start}-{len(content) - 1}/{len(content)}"} if asked else {}
        self.reply(206 if asked else 200, body, headers, sent=100 if fault == "cut" else None)

    def reply(self, status, body, headers, sent=None):
        self.send_response(status)
        for header in (headers | {"Content-Length": len(body)}).items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body[:sent])

    def log_message(self, *_):
        pass


@contextmanager
def serving_dumps(root):
    with ThreadingHTTPServer(("127.0.0.1", 0), lambda *call: Handler(*call, directory=root)) as server:
        server.root, server.url = root, f"http://127.0.0.1:{server.server_port}"
        server.faults, server.requests = {}, []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
