"""Exits with 0 if the server in this container can link."""

import os
import sys
from http.client import HTTPConnection

connection = HTTPConnection("127.0.0.1", int(os.environ.get("DEIXIS_PORT") or 8000), timeout=8)
connection.request("GET", "/ready")
sys.exit(connection.getresponse().status != 200)
