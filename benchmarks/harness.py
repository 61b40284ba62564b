"""Starts a real server, and loads it over loopback."""

import asyncio
import json
import socket
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import aiohttp
import httpx
import numpy as np


@dataclass(frozen=True)
class Server:
    url: str
    pid: int
    seconds_to_ready: float

    def memory(self, kind: str = "VmRSS") -> int:
        """In MB: VmRSS is resident now, VmHWM at its peak, and RssAnon leaves the mapped tables out."""
        lines = Path(f"/proc/{self.pid}/status").read_text().splitlines()
        return round(int(next(line for line in lines if line.startswith(kind)).split()[1]) * 1024 / 1e6)

    def metrics(self, name: str) -> dict[str, float]:
        lines = httpx.get(f"{self.url}/metrics").text.splitlines()
        pairs = (line.removeprefix(name).rsplit(" ", 1) for line in lines if line.startswith(name))
        return {(labels.split('"') * 2)[1]: float(value) for labels, value in pairs}


@contextmanager
def serving(*flags: str) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url, began = f"http://127.0.0.1:{port}", time.perf_counter()
    command = [sys.executable, "-m", "deixis", "serve", "--port", str(port), *flags]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process, httpx.Client() as client:
        try:
            while not _is_ready(client, url):
                if process.poll() is not None:
                    sys.exit(f"The server stopped. To see why, run: {' '.join(command)}")
                time.sleep(0.1)
            yield Server(url, process.pid, round(time.perf_counter() - began, 1))
        finally:
            process.terminate()


def _is_ready(client: httpx.Client, url: str) -> bool:
    try:
        return client.get(f"{url}/ready").is_success
    except httpx.TransportError:
        return False


@dataclass(frozen=True)
class Call:
    body: bytes
    route: str = "/link"
    expected: int = 200

    @classmethod
    def of(cls, text: str, **options: Any) -> "Call":
        return cls(json.dumps({"text": text, **options}).encode())


@dataclass
class Load:
    seconds: float = 0
    latencies: list[float] = field(default_factory=list)
    statuses: Counter[int] = field(default_factory=Counter)
    surprises: int = 0

    def summary(self) -> dict[str, Any]:
        p50, p99, longest = np.percentile(self.latencies, [50, 99, 100])
        return {
            "per_second": round(len(self.latencies) / self.seconds, 2),
            "p50_ms": round(1000 * p50),
            "p99_ms": round(1000 * p99),
            "longest_ms": round(1000 * longest),
            "statuses": dict(self.statuses),
            "unexpected": self.surprises,
        }


async def drive(server: Server, calls: Iterator[Call], clients: int) -> Load:
    """Each client sends the next call as soon as it has its answer."""
    load, began = Load(), time.perf_counter()

    async def client(session: aiohttp.ClientSession) -> None:
        for call in calls:
            sent = time.perf_counter()
            async with session.post(server.url + call.route, data=call.body) as reply:
                await reply.read()
            load.latencies.append(time.perf_counter() - sent)
            load.statuses[reply.status] += 1
            load.surprises += reply.status not in (call.expected, 429)

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        await asyncio.gather(*(client(session) for _ in range(clients)))
    load.seconds = time.perf_counter() - began
    return load


def send(server: Server, calls: Sequence[Call], clients: int) -> Load:
    return asyncio.run(drive(server, iter(calls), clients))


def for_seconds(seconds: float, draw: Callable[[], Call]) -> Iterator[Call]:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        yield draw()
