"""A model server on loopback that keeps what it is sent."""

import json
import threading
import time
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Post:
    path: str
    headers: Message
    body: bytes
    time: float


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self, status, body=b"", headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        self.server.gets.append(self.path)
        found = self.server.pages.get(self.path)
        self.answer(404 if found is None else 200, json.dumps(found).encode())

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        with self.server.lock:
            self.server.posts.append(Post(self.path, self.headers, body, time.monotonic()))
            number = len(self.server.posts)
        self.answer(*self.server.reply(number))

    def log_message(self, *arguments):
        pass


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 300

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.lock = threading.Lock()
        self.posts, self.gets, self.pages = [], [], {}
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def reply(self, number):
        """The status, and perhaps a body and headers, for the POST with this number."""
        time.sleep(0.005)
        return (200,)

    def handle_error(self, request, client_address):
        pass

    def server_close(self):
        self.closing.set()
        self.shutdown()
        super().server_close()
