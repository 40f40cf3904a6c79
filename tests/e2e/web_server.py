"""A web server on loopback that keeps a log, and misbehaves on request."""

import io
import tarfile
import threading
import urllib.parse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def tar_of(members, compression=""):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode=f"w:{compression}") as tar:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))
    return file.getvalue()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def answer(self, status, body=b"", cut=None, **headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[:cut])
        self.close_connection = cut is not None

    def do_GET(self):
        server = self.server
        with server.lock:
            server.requests.append((self.path, dict(self.headers), self.client_address[1]))
            number = len(server.requests)
        if server.fault(self, number):
            return
        body = server.files.get(urllib.parse.unquote(self.path.partition("?")[0]))
        if body is None:
            self.answer(404)
        elif server.ranges and "range" in self.headers:
            self.answer(206, body[int(self.headers["range"][6:-1]) :], server.cut(number))
        else:
            self.answer(200, body, server.cut(number))


class WebServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, files=(), context=None, host="127.0.0.1"):
        super().__init__((host, 0), Handler)
        if context:
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' if context else ''}://{host}:{self.server_port}"
        self.files, self.requests, self.ranges, self.lock = dict(files), [], True, threading.Lock()
        # By the request's number: whether it was answered in another way, and where to hang up.
        self.fault = lambda handler, number: False
        self.cut = lambda number: None
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def handle_error(self, *_):
        """Funnel hangs up between its slices."""

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
