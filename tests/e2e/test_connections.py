"""A protected script reaches a server outside itself only by requests that are seen to be reads."""

import select
import socket
import sys

import pytest
from conftest import PYTORCH, needs_pytorch
from test_remote_writes import AnyMethod
from web_server import WebServer

STOPPED = 125
FILES = {"/bucket/data": b"data", "/a/b/resolve/main/data": b"data"}


class Bucket(AnyMethod):
    def setup(self):
        self.server.connections += 1
        super().setup()

    def do_DELETE(self):
        self.server.changes.append(self.path)
        self.answer(204)

    def do_HEAD(self):
        self.send_response(200)
        for name, value in {"Content-Length": 4, "ETag": "e", "X-Repo-Commit": 40 * "a"}.items():
            self.send_header(name, value)
        self.end_headers()


@pytest.fixture
def outside():
    with WebServer(FILES) as server:
        server.RequestHandlerClass, server.changes, server.connections = Bucket, [], 0
        server.ranges = False
        yield server


@pytest.fixture
def start(funnel):
    def run(python, code, server, flags=(), status=0):
        job = [*python, "-c", f"import sys; url = sys.argv[1]\n{code}", server.url]
        done = funnel("watch", "--threads=1", *flags, "--", *job, status=status)
        return done.stdout, " ".join(done.stderr.split())

    funnel.env = {key: value for key, value in funnel.env.items() if "_proxy" not in key.lower()}
    funnel.env["AWS_EC2_METADATA_DISABLED"] = "true"
    return run


URLLIB = """
from urllib.request import Request, urlopen
def send(method, url): return urlopen(Request(url, method=method)).read()
"""
# Each of the others keeps its connection open from one request to the next.
SESSION = """
import {0}
session = {0}.{1}()
def send(method, url): return session.request(method, url).content
"""
ASYNC = """
import asyncio, {0}
loop = asyncio.new_event_loop()
async def make(): return {0}.{1}()
session = loop.run_until_complete(make())
async def ask(method, url): return await (await session.request(method, url)).{2}()
def send(method, url): return loop.run_until_complete(ask(method, url))
"""
LIBRARIES = {
    "requests": SESSION.format("requests", "Session"),
    "httpx": SESSION.format("httpx", "Client"),
    "httpx2": SESSION.format("httpx2", "Client"),
    "async httpx": ASYNC.format("httpx", "AsyncClient", "aread"),
    "aiohttp": ASYNC.format("aiohttp", "ClientSession", "read"),
}
READ_AND_WRITE = """
print(send("GET", url + "/bucket/data").decode(), flush=True)
send("PUT", url + "/latest/api/token")
send("PUT", url + "/bucket/best.pt?signature=" + "se" + "cret")
"""
OWN_SERVER = """
import http.server, multiprocessing
class Own(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.send_response(200), self.end_headers(), self.wfile.write(b"own")
own = http.server.HTTPServer(("127.0.0.1", 0), Own)
multiprocessing.get_context("fork").Process(target=own.serve_forever, daemon=True).start()
own.socket.close()
print(send("POST", f"http://localhost:{own.server_port}/generate").decode(), flush=True)
"""
CLIENTS = [
    pytest.param(sys.executable, URLLIB, id="urllib"),
    *(pytest.param(PYTORCH, LIBRARIES[n], id=n, marks=needs_pytorch) for n in LIBRARIES),
]


@pytest.mark.parametrize(("python", "client"), CLIENTS)
def test_pythons_clients_read_and_log_in_but_write_only_to_the_job(start, outside, python, client):
    out, said = start([python], client + OWN_SERVER + READ_AND_WRITE, outside, status=STOPPED)
    assert (out, outside.changes) == ("own\ndata\n", ["/latest/api/token"])
    assert f"about to send a PUT request to 127.0.0.1 port {outside.server_port}," in said
    assert "because python" in said
    assert "--allow-network" in said
    assert "secret" not in said


@pytest.mark.parametrize(
    ("method", "path"), [("PUT", "/bucket/token"), ("DELETE", "/paths-info/a")]
)
def test_a_write_is_not_taken_for_a_question_by_its_path(start, outside, method, path):
    code = f"{URLLIB}send('POST', url + '/oauth/token'); send('{method}', url + '{path}')"
    _, said = start([sys.executable], code, outside, status=STOPPED)
    assert f"about to send a {method} request" in said
    assert outside.changes == ["/oauth/token"]


def test_the_flag_lets_requests_go_and_still_protects_files(funnel, start, outside):
    code = URLLIB + "send('POST', url + '/search'); open('written', 'w')"
    start(["env", "-i", sys.executable], code, outside, ["--allow-network"])
    assert outside.changes == ["/search"]
    assert not (funnel.folder / "written").exists()


@pytest.mark.parametrize(
    "python",
    [[sys.executable, "-I"], ["env", "-u", "LD_PRELOAD", sys.executable, "-I"]],
    ids=["isolated", "as a static program"],
)
def test_a_client_that_is_not_seen_does_not_connect(start, outside, python):
    _, said = start(python, URLLIB + READ_AND_WRITE, outside, status=STOPPED)
    assert f"was about to connect to 127.0.0.1 port {outside.server_port}" in said
    assert "because python" in said
    assert "--allow-network" in said
    assert outside.connections == 0


def test_a_socket_of_its_own_is_not_let_through_after_a_read(start, outside):
    code = f"""{URLLIB}
send("GET", url + "/bucket/data")
import socket; socket.create_connection({outside.server_address})
"""
    start([sys.executable], code, outside, status=STOPPED)
    assert outside.connections == 1


@pytest.mark.parametrize(
    ("listens_at", "reached_at"),
    [
        ("127.0.0.1", "0.0.0.0"),
        ("0.0.0.0", "127.0.0.2"),
        ("::", "127.0.0.1"),
        ("::1", "::1"),
        ("127.0.0.1", "::ffff:127.0.0.1"),
    ],
)
def test_the_jobs_own_listeners_and_datagrams_stay_open(start, outside, listens_at, reached_at):
    if ":" in listens_at + reached_at and not has_ipv6_loopback():
        pytest.skip("this machine has no IPv6")
    code = f"""
import socket
socket.socket(type=socket.SOCK_DGRAM).connect({outside.server_address})
own = socket.socket(socket.AF_INET6 if ":" in {listens_at!r} else socket.AF_INET)
own.bind(({listens_at!r}, 0))
address = {reached_at!r}, own.getsockname()[1]
try: socket.create_connection(address)
except ConnectionRefusedError: print("not yet")
own.listen()
for _ in range(2):
    socket.create_connection(address).send(b"own")
    print(own.accept()[0].recv(3).decode())
"""
    assert start([sys.executable], code, outside)[0] == "not yet\nown\nown\n"


def has_ipv6_loopback():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


def test_the_same_port_at_another_address_is_not_the_jobs(start, outside):
    code = f"""
import socket
own = socket.create_server(("127.0.0.2", {outside.server_port}))
socket.create_connection(own.getsockname()); print("own", flush=True)
socket.create_connection(("0.0.0.0", {outside.server_port}))
"""
    assert start([sys.executable], code, outside, status=STOPPED)[0] == "own\n"
    assert outside.connections == 0


def test_a_connection_that_outlives_its_listener_stays_outside(start, outside):
    def stop_listening(*_):
        outside.shutdown()
        outside.socket.close()

    outside.fault = stop_listening
    code = f"""
import http.client
kept = http.client.HTTPConnection(*{outside.server_address})
for method in ("GET", "PUT"):
    kept.request(method, "/bucket/data")
    print(kept.getresponse().read().decode(), flush=True)
"""
    out, _ = start([sys.executable], code, outside, status=STOPPED)
    assert (out, outside.changes) == ("data\n", [])


@pytest.mark.parametrize(
    ("name", "flags", "is_stopped"),
    [
        (".s.PGSQL.5432", [], True),
        ("mysqld.sock", [], True),
        ("redis-server.sock", [], True),
        ("docker.sock", [], True),
        ("redis.sock", ["--allow-network"], False),
        ("driver.sock", [], False),
    ],
)
def test_a_well_known_unix_socket_is_a_server_too(funnel, start, outside, name, flags, is_stopped):
    code = f"""
import os, socket
os.mkdir("own")
own = socket.create_server("own/{name}", family=socket.AF_UNIX)
for path in ("own/{name}", "{name}"):
    socket.socket(socket.AF_UNIX).connect(path); print(path, flush=True)
"""
    with socket.create_server(str(funnel.folder / name), family=socket.AF_UNIX) as database:
        out, said = start([sys.executable], code, outside, flags, STOPPED if is_stopped else 0)
        assert bool(select.select([database], [], [], 0)[0]) != is_stopped
    assert out.startswith(f"own/{name}\n")
    assert (f"about to connect to {name}, a server outside the job" in said) == is_stopped


@pytest.mark.parametrize(("display", "left"), [("localhost:10.0", "None"), (":0", ":0")])
def test_a_forwarded_display_is_not_offered(funnel, start, outside, display, left):
    funnel.env["DISPLAY"] = display
    assert (
        start([sys.executable], "import os; print(os.getenv('DISPLAY'))", outside)[0] == left + "\n"
    )


@pytest.mark.parametrize(("python", "client"), [CLIENTS[0], CLIENTS[2]])
def test_a_proxy_is_the_server_that_counts(funnel, start, outside, python, client):
    with socket.socket() as unused:
        unused.bind(("127.0.0.2", 0))
        beyond = f"http://127.0.0.2:{unused.getsockname()[1]}"
        funnel.env["http_proxy"] = outside.url
        outside.files[f"{beyond}/bucket/data"] = b"by proxy"
        code = f"url = {beyond!r}{client}{READ_AND_WRITE}"
        out, said = start([python], code, outside, status=STOPPED)
    assert (out, outside.changes) == ("by proxy\n", [f"{beyond}/latest/api/token"])
    assert f"PUT request to 127.0.0.2 through 127.0.0.1 port {outside.server_port}" in said


ARROW = """
from pyarrow.fs import S3FileSystem
s3 = S3FileSystem(endpoint_override=url, region="us-east-1", access_key="a", secret_key="b")
s3.delete_file("bucket/data")
"""


@needs_pytorch
def test_arrows_native_client_needs_the_flag(funnel, start, outside):
    start([PYTORCH], ARROW, outside, status=STOPPED)
    assert outside.connections == 0
    start([PYTORCH], ARROW, outside, ["--allow-network"])
    assert outside.changes[0] == "/bucket/data"


@needs_pytorch
def test_the_hub_and_fsspec_still_download(funnel, start, outside):
    funnel.env |= {"HF_ENDPOINT": outside.url, "HF_HOME": str(funnel.folder / "hub")}
    funnel.env.pop("HF_HUB_OFFLINE", None)
    code = """
import fsspec, huggingface_hub.constants, huggingface_hub as hub
assert hub.constants.HF_HUB_DISABLE_XET
print(open(hub.hf_hub_download("a/b", "data")).read())
print(fsspec.filesystem("http").cat_file(url + "/bucket/data").decode())
"""
    assert start([PYTORCH], code, outside)[0] == "data\ndata\n"
