"""A server for Funnel to start: small_server.py PORT KIND. It needs only the standard library."""

import json
import os
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PORT, KIND = int(sys.argv[1]), sys.argv[2]
READY = time.monotonic() + (1 if KIND == "loading" else 0)
DEATH = time.monotonic() + (1.5 if KIND == "dying" else 600)


def preprocess():
    end = time.thread_time() + 0.02
    while time.thread_time() < end:
        sum(range(2000))


def run_model():
    time.sleep(0.02)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        if time.monotonic() > DEATH:
            print("out of luck", flush=True)
            os._exit(7)
        if KIND == "preprocessing":
            preprocess()
        elif KIND == "json":
            json.dumps([0.123456789] * 50_000)
        else:
            run_model()
        self.send_response(200 if time.monotonic() > READY else 503)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *arguments):
        pass


def serve_on_event_loop():
    import uvicorn

    async def app(scope, receive, send):
        while (await receive()).get("more_body"):
            pass
        run_model()
        await send({"type": "http.response.start", "status": 200})
        await send({"type": "http.response.body"})

    config = uvicorn.Config(app, port=PORT, lifespan="off", log_level="error")
    uvicorn.Server(config).run()


if KIND == "gpu":
    card = {"name": "Card", "bus_id": "0000:0A:00.0", "memory_total": 1 << 30, "memory_used": 0}
    card["processes"] = [{"pid": os.getpid(), "memory": 1 << 26}]
    card |= {"utilization": 95, "process_utilization": [{"pid": os.getpid(), "percent": 95}]}
    Path(os.environ["NVML_DOUBLE_STATE"]).write_text(json.dumps({"gpus": [card]}))
Path("written-by-server").write_text("")
ThreadingHTTPServer.request_queue_size = 64
if KIND == "event_loop":
    serve_on_event_loop()
else:
    ThreadingHTTPServer(("127.0.0.1", PORT), Handler).serve_forever()
