"""Serves a folder on loopback, and prints its port. Usage: FOLDER DELAY_SECONDS BYTES_PER_SECOND

The delay comes before each answer. All connections share the bandwidth, and zero sets no limit.
"""

import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

FOLDER, DELAY, RATE = Path(sys.argv[1]), float(sys.argv[2]), float(sys.argv[3])
CHUNK = 1 << 15


class Link:
    def __init__(self) -> None:
        self.lock, self.free_at = threading.Lock(), 0.0

    def wait_for(self, size: int) -> None:
        with self.lock:
            # A thread that woke a little late keeps its turn.
            due = self.free_at = max(self.free_at, time.monotonic() - 0.003) + size / RATE
        time.sleep(max(due - time.monotonic(), 0))


LINK = Link()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_: object) -> None:
        pass

    def do_GET(self) -> None:
        due = time.monotonic() + DELAY
        path = FOLDER / Path(self.path).name
        start, size = int(self.headers.get("range", "bytes=0-")[6:-1]), path.stat().st_size
        self.send_response(206 if "range" in self.headers else 200)
        self.send_header("Content-Length", str(size - start))
        with path.open("rb") as file:
            time.sleep(max(due - time.monotonic(), 0))
            self.end_headers()
            for offset in range(start, size, CHUNK if RATE else size):
                count = min(CHUNK if RATE else size, size - offset)
                if RATE:
                    LINK.wait_for(count)
                self.connection.sendfile(file, offset, count)

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()


if __name__ == "__main__":
    ThreadingHTTPServer.request_queue_size = 256
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(server.server_port, flush=True)
    server.serve_forever()
