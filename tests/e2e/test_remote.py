"""stream_read and object_read, on local shards and against servers on loopback."""

import json
import shutil
import subprocess
import time

import pytest
from web_server import WebServer, self_signed, tar_of

MODEL = {"stage": "emulated_gpu", "name": "model", "images_per_second": 1e6}
SECRET = "Signature=s3cr3t"


def members(shard, count=12, size=3000):
    items = {
        f"{shard}-{index}.jpg": f"{shard}-{index} ".encode().ljust(size, b"%c" % (97 + index))
        for index in range(count)
    }
    return items | {"notes.txt": b"no item", f"._{shard}.jpg": b"no", ".cache/a.jpg": b"no"}


def seen_by(python):
    code = """
        def f(data):
            assert len(data) == 3000 and len(set(data[8:])) == 1
            note(data.split()[0].decode())
            return numpy.zeros(1)
    """
    return python(code, role="transform")


@pytest.fixture
def server(funnel):
    funnel.env["no_proxy"] = "127.0.0.1"
    files = {f"/s-{shard}.tar": tar_of(members(shard)) for shard in range(3)}
    with WebServer(files | {f"/a b/é{index}.jpg": b"x" * 999 for index in range(40)}) as running:
        yield running


def read(funnel, stage, location, *stages, **keys):
    source = stage if isinstance(stage, dict) else {"stage": stage}
    return funnel.sweep([source, *stages, MODEL], "--data", location, **keys)


def refused(funnel, stage, location, status=2):
    done = funnel(
        "run", funnel.config([{"stage": stage}, MODEL]), "--data", location, status=status
    )
    assert "s3cr3t" not in done.stderr + done.stdout
    return " ".join(done.stderr.split())


EVERY_ITEM = sorted(f"{shard}-{index}" for shard in range(3) for index in range(12))


@pytest.mark.parametrize("shuffle", [0, 5])
def test_local_shards_of_any_compression(funnel, python, shuffle):
    (funnel.folder / "shards").mkdir()
    for shard, kind in enumerate(["gz", "xz", "bz2"]):
        (funnel.folder / f"shards/{shard}.tar.{kind}").write_bytes(tar_of(members(shard), kind))
    source = {"stage": "stream_read", "shuffle": shuffle}
    result = read(
        funnel, source, "shards", seen_by(python), sweep={"threads": 4}, measure={"max_seconds": 1}
    )
    assert python.notes() == EVERY_ITEM
    assert result["points"][0]["stages"][0]["workers"] == 3
    assert "3 shards for 4 workers" in " ".join(funnel.last.stderr.split())
    assert result["traffic"]["requests"] == 0


@pytest.mark.skipif(not shutil.which("zstd"), reason="there is no zstd to compress with")
def test_a_zstd_shard(funnel):
    (funnel.folder / "a.tar").write_bytes(tar_of(members(0)))
    subprocess.run(["zstd", "-q", funnel.folder / "a.tar"], check=True)
    assert read(funnel, "stream_read", "a.tar.zst")["dataset"]["skipped"] == []


def test_a_damaged_shard_is_named_and_the_others_are_read(funnel):
    (funnel.folder / "0.tar").write_bytes(tar_of(members(0))[:9000])
    (funnel.folder / "1.tar").write_bytes(tar_of(members(1)))
    result = read(
        funnel, {"stage": "stream_read", "shuffle": 0}, "{0..1}.tar", sweep={"threads": 1}
    )
    (skipped,) = result["dataset"]["skipped"]
    assert skipped["path"].endswith("0.tar, item 3")


def test_shards_of_other_data_need_include(funnel):
    (funnel.folder / "a.tar").write_bytes(tar_of({"a.npy": b"1", "b.npy": b"2"}))
    assert 'set "include". One is a.npy' in refused(funnel, "stream_read", "a.tar")
    result = read(funnel, {"stage": "stream_read", "include": "*.npy"}, "a.tar")
    assert result["points"][0]["item"] == "item"
    assert not any(
        word in funnel.last.stdout + funnel.last.stderr for word in ("img/s", "image", "size 16")
    )


@pytest.mark.parametrize("ranges", [True, False])
def test_a_dropped_connection_is_taken_up_where_it_broke(funnel, python, server, ranges):
    server.ranges = ranges
    server.cut = lambda number: 7000 if number % 3 == 1 else None
    result = read(
        funnel,
        "stream_read",
        server.url + "/s-{0..2}.tar",
        seen_by(python),
        measure={"max_seconds": 1},
    )
    assert python.notes() == EVERY_ITEM
    assert result["dataset"]["skipped"] == []
    assert 0 < result["traffic"]["retries"] < result["traffic"]["requests"]
    assert "the connection was dropped" in " ".join(funnel.last.stderr.split())


def test_objects_keep_their_connections_and_are_counted(funnel, server):
    result = read(
        funnel, "object_read", server.url + "/a b/é{0..40}.jpg", measure={"max_seconds": 1}
    )
    assert [item["path"].rpartition("/")[2] for item in result["dataset"]["skipped"]] == ["é40.jpg"]
    found = [path for path, _, _ in server.requests if not path.endswith("40.jpg")]
    assert result["traffic"] == {
        "requests": len(server.requests),
        "retries": 0,
        "bytes": 999 * len(found),
    }
    assert len({port for _, _, port in server.requests}) == 2
    assert f"made {len(server.requests):,} requests" in " ".join(funnel.last.stdout.split())


def test_latency_is_named(funnel, server):
    server.fault = lambda *_: time.sleep(0.05)
    (point,) = read(funnel, "object_read", server.url + "/a b/é{0..39}.jpg")["points"]
    assert point["bottleneck"]["resource"] == "network"
    assert "The limit is latency" in funnel.last.stdout


def test_sizing_counts_the_bytes_of_a_local_copy(funnel, server):
    server.fault = lambda *_: time.sleep(0.02)
    config = funnel.config([{"stage": "object_read"}, MODEL], measure={"max_seconds": 0.05})
    funnel("advise", config, "--data", server.url + "/a b/é{0..39}.jpg", "-o", funnel.output)
    sizing = funnel.result()["sizing"]
    assert "local_copy" in sizing["fix_ids"]
    needs = sizing["after_fixes"]
    assert needs["disk_bytes_per_second"] == pytest.approx(999 * needs["reads_per_second"], 0.01)


def test_a_signed_urls_query_reaches_only_its_own_server(funnel, server):
    with WebServer(server.files) as other:
        server.fault = lambda handler, _: (
            not handler.answer(302, Location=other.url + handler.path.partition("?")[0])
        )
        url = server.url.replace("//", "//user:s3cr3t@") + "/s-{0..2}.tar?" + SECRET
        read(funnel, "stream_read", url)
        assert "s3cr3t" not in funnel.output.read_text()
        funnel.sweep([{"stage": "stream_read"}, MODEL], dataset={"path": url})
        assert all(path.endswith(SECRET) for path, _, _ in server.requests)
        assert other.requests
        assert not any(
            "?" in path or "Authorization" in headers for path, headers, _ in other.requests
        )
    funnel("report", funnel.output, "-o", "a.html")
    for text in (
        funnel.output.read_text(),
        (funnel.folder / "a.html").read_text(),
        funnel.last.stdout,
        funnel.last.stderr,
    ):
        assert "s3cr3t" not in text
    assert "use object_read or stream_read" in refused(funnel, "disk_read", url)


@pytest.mark.parametrize(
    ("answer", "status", "cause", "requests"),
    [
        (403, 2, "access was refused (HTTP 403)", [1]),
        (503, 1, "throttles the requests (HTTP 503)", [7, 8]),
        (500, 1, "answered HTTP 500", [5]),
        (404, 2, "does not exist", [20]),
    ],
)
def test_a_refusal_has_a_clear_outcome_and_bounded_retries(
    funnel, server, answer, status, cause, requests
):
    server.fault = lambda handler, _: not handler.answer(answer)
    assert cause in refused(funnel, "object_read", server.url + "/{0..999}.jpg?" + SECRET, status)
    assert len(server.requests) in requests


def test_certificates_are_checked(funnel):
    funnel.env["no_proxy"] = "127.0.0.1"
    with WebServer({"/a.jpg": b"x"}, self_signed(funnel.folder)) as server:
        assert "certificate is not trusted" in refused(funnel, "object_read", server.url + "/a.jpg")
        funnel.env["AWS_CA_BUNDLE"] = str(funnel.folder / "cert.pem")
        assert read(funnel, "object_read", server.url + "/a.jpg")["points"][0]["status"] == "ok"


def test_s3_credentials_do_not_follow_a_redirect(funnel, server):
    with WebServer() as other:
        server.fault = lambda handler, _: not handler.answer(307, Location=other.url + "/")
        funnel.env |= {
            "AWS_ENDPOINT_URL": server.url,
            "AWS_ACCESS_KEY_ID": "id",
            "AWS_SECRET_ACCESS_KEY": "s3cr3t",
            "AWS_SESSION_TOKEN": "s3cr3t",
        }
        assert "HTTP 307" in refused(funnel, "object_read", "s3://bucket/a")
        assert other.requests == []


def test_the_default_pipeline_streams_remote_shards(funnel, server):
    for path, stage in (("/s-{0..2}.tar?a=b", "stream_read"), ("/{0..2}.jpg", "object_read")):
        config = json.loads(funnel("init", "--json", server.url + path).stdout)
        assert config["pipeline"][0] == {"stage": stage}
    assert server.requests == []
