"""What is no data, stalled connections, and the caps on a run's traffic, by the server's count."""

import contextlib
import threading

import pytest
from web_server import WebServer, tar_of

MODEL = {"stage": "emulated_gpu", "name": "model", "images_per_second": 1e6}
LOGIN = b"\n<!DOCTYPE html><html><body>Sign in</body></html>"
LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"a" * 64 + b"\nsize 9\n"
NO_DATA = [
    pytest.param(LOGIN, "a web page", id="login"),
    pytest.param(LOGIN * 500, "a web page", id="long login"),
    pytest.param(LFS, "a Git LFS pointer", id="lfs"),
    pytest.param(b"", "empty", id="empty"),
    pytest.param(b'{"message": "expired"}', "a server's error", id="json"),
    pytest.param(b"<Error><Code>AccessDenied</Code></Error>", "a server's error", id="xml"),
]
SHARD = tar_of({f"{index}.jpg": b"x" * 3000 for index in range(12)})
PATHS = {"stream_read": "/{0..99}.tar", "object_read": "/{0..99}.jpg"}
STAGES = pytest.mark.parametrize("stage", PATHS)


@pytest.fixture
def server(funnel):
    funnel.env["no_proxy"] = "127.0.0.1"
    files = {f"/{n}.tar": SHARD for n in range(100)} | {
        f"/{n}.jpg": b"x" * 2000 for n in range(100)
    }
    with WebServer(files) as running:
        running.released = threading.Event()
        yield running
        running.released.set()


def run(funnel, server, stage, *arguments, status, between=(), command="run", **keys):
    """Gives what it said."""
    config = funnel.config([{"stage": stage}, *between, MODEL], **keys)
    data = ("--data", server.url + PATHS[stage])
    done = funnel(command, config, *data, "-o", funnel.output, *arguments, status=status)
    return " ".join(done.stderr.split())


def always(server, body):
    server.fault = lambda handler, _: not handler.answer(200, body)


@pytest.mark.parametrize(("body", "cause"), [*NO_DATA, (b"\1\2" * 999, "is no tar shard")])
def test_what_is_no_shard_is_refused_at_once(funnel, server, body, cause):
    always(server, body)
    said = run(funnel, server, "stream_read", status=2, sweep={"batch_size": [1, 2, 4]})
    assert cause in said
    assert ".tar is no tar shard" in said
    assert len(server.requests) <= 2


@pytest.mark.parametrize(("body", "cause"), NO_DATA)
def test_objects_that_are_no_data_are_refused(funnel, server, body, cause):
    always(server, body)
    assert cause in run(funnel, server, "object_read", status=2)
    assert len(server.requests) == 20


def test_a_redirect_to_a_login_page_is_refused_whatever_the_name(funnel, server):
    server.files["/login"] = LOGIN
    server.fault = lambda handler, _: (
        handler.path != "/login" and not handler.answer(302, Location="/login")
    )
    config = funnel.config([{"stage": "object_read"}, MODEL])
    assert "a web page" in funnel("run", config, "--data", server.url + "/{0..9}", status=2).stderr
    assert len(server.requests) <= 40


def test_one_placeholder_among_objects_is_skipped_and_named(funnel, server):
    server.files["/1.jpg"] = LFS
    config = [{"stage": "object_read"}, MODEL]
    (item,) = funnel.sweep(config, "--data", server.url + "/{0..2}.jpg")["dataset"]["skipped"]
    assert (item["path"][-6:], "Git LFS" in item["reason"]) == ("/1.jpg", True)


@pytest.mark.parametrize(("body", "cause"), NO_DATA)
@pytest.mark.parametrize(
    ("stage", "ending"), [("stream_read", "tar"), ("disk_read", "tar"), ("disk_read", "jpg")]
)
def test_local_files_that_are_no_data_are_refused(funnel, stage, ending, body, cause):
    (funnel.folder / "data").mkdir()
    for name in "ab":
        (funnel.folder / f"data/{name}.{ending}").write_bytes(body)
    said = funnel("run", funnel.config([{"stage": stage}, MODEL]), "--data=data", status=2).stderr
    assert cause in " ".join(said.split())


@pytest.mark.parametrize("body", [SHARD[:2000], tar_of({})], ids=["cut", "no members"])
def test_shards_without_a_whole_item_are_not_asked_for_again_and_again(funnel, server, body):
    always(server, body)
    assert "empty or damaged" in run(funnel, server, "stream_read", status=2)
    assert len(server.requests) <= 40


def test_objects_that_a_later_stage_skips_are_not_asked_for_again_and_again(funnel, server):
    said = run(funnel, server, "object_read", status=2, between=[{"stage": "decode"}])
    assert "downloaded and then skipped" in said
    assert len(server.requests) < 110


def stall(handler, trickles):
    if trickles:
        handler.send_response(200)
        handler.send_header("Content-Length", 10**6)
        handler.end_headers()
    with contextlib.suppress(OSError):
        while not handler.server.released.wait(0.1):
            handler.wfile.write(b"x" * trickles)
    return True


@STAGES
def test_a_stalled_request_is_made_again(funnel, server, stage):
    server.fault = lambda handler, number: number == 3 and stall(handler, False)
    said = run(funnel, server, stage, status=0, timeout=15)
    assert "the connection stalled" in said
    assert funnel.result()["traffic"]["retries"] >= 1


@pytest.mark.parametrize("trickles", [False, True])
def test_a_server_that_always_stalls_ends_the_run(funnel, server, trickles):
    server.fault = lambda handler, _: stall(handler, trickles)
    said = run(funnel, server, "object_read", status=1, sweep={"batch_size": [1, 2, 4]})
    assert "stalled 3 times in a row" in said
    assert len(server.requests) == 3


@STAGES
def test_the_cap_on_requests_is_for_the_whole_run(funnel, server, stage):
    """Each repeat has a new process, and some requests are retries."""
    server.fault = lambda *_: server.released.wait(0.002)
    server.cut = lambda number: 1500 if number % 50 == 0 else None
    keys = {"sweep": {"threads": 3}, "measure": {"max_seconds": 0.02}}
    arguments = ("--repeat=1000", "--set", f"{stage}.max_requests=2000")
    said = run(funnel, server, stage, *arguments, status=1, **keys)
    assert "its cap of 2,000 requests" in said
    assert f"--set {stage}.max_requests=20000" in said
    result = funnel.result()
    assert len(server.requests) <= result["traffic"]["requests"] == 2000
    assert (result["complete"], result["points"][0]["status"]) == (False, "ok")
    assert len(result["points"][0]["runs"]) > 1


def test_the_cap_on_bytes_keeps_the_points_and_can_be_raised(funnel, server):
    server.fault = lambda *_: server.released.wait(0.002)
    keys = {"sweep": {"image_size": list(range(1, 41))}, "measure": {"max_seconds": 0.02}}
    cap = "object_read.max_gigabytes=0.001"
    assert "cap of 0.001 GB" in run(funnel, server, "object_read", "--set", cap, status=1, **keys)
    assert 500 <= len(server.requests) <= 502
    kept = [point["measured"] for point in funnel.result()["points"]]
    assert 0 < len(kept) < 40
    run(funnel, server, "object_read", "--resume", status=0, **keys)
    result = funnel.result()
    assert [point["measured"] for point in result["points"][: len(kept)]] == kept
    assert "ended_early" not in [warning["id"] for warning in result["warnings"]]


def test_advises_trials_count_towards_the_cap(funnel, server):
    # Latency bounds the point's requests, and gives advise more readers to try.
    server.fault = lambda *_: server.released.wait(0.02)
    cap = ("--set", "object_read.max_requests=100")
    assert "cap of 100" in run(funnel, server, "object_read", *cap, status=1, command="advise")
    assert len(server.requests) <= 100
    result = funnel.result()
    assert (result["complete"], result["points"][0]["status"]) == (False, "ok")


def test_the_caps_are_set_by_default_and_redirects_count(funnel, server):
    server.fault = lambda handler, _: (
        "?" not in handler.path and not handler.answer(302, Location=handler.path + "?again")
    )
    run(funnel, server, "object_read", status=0)
    result = funnel.result()
    source = result["config"]["pipeline"][0]
    assert (source["max_requests"], source["max_gigabytes"]) == (500_000, 100)
    assert result["traffic"]["requests"] == len(server.requests)


def test_images_that_are_left_out_of_shards_and_globs_are_named(funnel):
    (funnel.folder / "a.tar").write_bytes(tar_of({"a.HEIC": b"x", "b.jpg": b"x"}))
    (funnel.folder / "photo-a.HEIC").write_bytes(b"x")
    (funnel.folder / "photo-b.jpg").write_bytes(b"x")
    for stage, data in (("stream_read", "a.tar"), ("disk_read", "a.tar"), ("disk_read", "photo-*")):
        result = funnel.sweep([{"stage": stage}, MODEL], "--data", data)
        warnings = {warning["id"]: warning["message"] for warning in result["warnings"]}
        assert "a.HEIC" in warnings["items_left_out"]
