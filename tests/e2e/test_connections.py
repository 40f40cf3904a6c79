"""A protected script reaches another machine only by requests that are seen to be reads.

To Funnel, 127.0.0.2 is another machine.
"""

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


def bucket_at(host):
    with WebServer(FILES, host=host) as server:
        server.RequestHandlerClass, server.changes, server.connections = Bucket, [], 0
        server.ranges = False
        yield server


@pytest.fixture
def far():
    yield from bucket_at("127.0.0.2")


@pytest.fixture
def near():
    yield from bucket_at("127.0.0.1")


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


@pytest.mark.parametrize(
    ("python", "client"),
    [
        pytest.param(sys.executable, URLLIB, id="urllib"),
        *(pytest.param(PYTORCH, LIBRARIES[n], id=n, marks=needs_pytorch) for n in LIBRARIES),
    ],
)
def test_pythons_clients_read_and_log_in_but_do_not_write(start, far, python, client):
    out, said = start([python], client + READ_AND_WRITE, far, status=STOPPED)
    assert (out, far.changes) == ("data\n", ["/latest/api/token"])
    assert "about to send a PUT request to 127.0.0.2. Give --allow-network" in said
    assert "secret" not in said


def test_the_flag_lets_requests_go_and_still_protects_files(funnel, start, far):
    code = URLLIB + "send('POST', url + '/search'); open('written', 'w')"
    start(["env", "-i", sys.executable], code, far, ["--allow-network"])
    assert far.changes == ["/search"]
    assert not (funnel.folder / "written").exists()


@pytest.mark.parametrize(
    "python",
    [[sys.executable, "-I"], ["env", "-u", "LD_PRELOAD", sys.executable, "-I"]],
    ids=["isolated", "as a static program"],
)
def test_a_client_that_is_not_seen_does_not_connect(start, far, python):
    _, said = start(python, URLLIB + READ_AND_WRITE, far, status=STOPPED)
    assert f"was about to connect to 127.0.0.2 port {far.server_port}" in said
    assert "because python" in said
    assert "--allow-network" in said
    assert far.connections == 0


def test_a_socket_of_its_own_is_not_let_through_after_a_read(start, far):
    code = f"""{URLLIB}
send("GET", url + "/bucket/data")
import socket; socket.create_connection({far.server_address})
"""
    start([sys.executable], code, far, status=STOPPED)
    assert far.connections == 1


def test_this_machine_and_datagrams_stay_open(start, near):
    with socket.socket(type=socket.SOCK_DGRAM) as inbox:
        inbox.bind(("127.0.0.2", 0))
        code = f"""{URLLIB}
import socket
send("POST", url + "/generate")
socket.socket(type=socket.SOCK_DGRAM).connect({inbox.getsockname()})
own = socket.create_server(("127.0.1.1", 0))
socket.create_connection(own.getsockname())
socket.create_connection({near.server_address})
"""
        start([sys.executable], code, near)
    assert near.changes == ["/generate"]


def test_a_proxy_on_this_machine_is_a_way_out(funnel, start, near, far):
    funnel.env["http_proxy"] = near.url
    near.files[f"{far.url}/bucket/data"] = b"by proxy"
    out, said = start([sys.executable], URLLIB + READ_AND_WRITE, far, status=STOPPED)
    assert (out, near.changes) == ("by proxy\n", [f"{far.url}/latest/api/token"])
    assert "PUT request to 127.0.0.2" in said
    before = near.connections
    start([sys.executable, "-I"], URLLIB + READ_AND_WRITE, far, status=STOPPED)
    assert near.connections == before


ARROW = """
from pyarrow.fs import S3FileSystem
s3 = S3FileSystem(endpoint_override=url, region="us-east-1", access_key="a", secret_key="b")
s3.delete_file("bucket/data")
"""


@needs_pytorch
def test_arrows_native_client_needs_the_flag(funnel, start, far, near):
    start([PYTORCH], ARROW, far, status=STOPPED)
    funnel.env["AWS_ENDPOINT_URL"] = near.url
    start([PYTORCH], ARROW, near, status=STOPPED)
    assert far.connections == near.connections == 0
    start([PYTORCH], ARROW, far, ["--allow-network"])
    assert far.changes[0] == "/bucket/data"


@needs_pytorch
def test_the_hub_and_fsspec_still_download(funnel, start, far):
    funnel.env |= {"HF_ENDPOINT": far.url, "HF_HOME": str(funnel.folder / "hub")}
    funnel.env.pop("HF_HUB_OFFLINE", None)
    code = """
import fsspec, huggingface_hub.constants, huggingface_hub as hub
assert hub.constants.HF_HUB_DISABLE_XET
print(open(hub.hf_hub_download("a/b", "data")).read())
print(fsspec.filesystem("http").cat_file(url + "/bucket/data").decode())
"""
    assert start([PYTORCH], code, far)[0] == "data\ndata\n"
