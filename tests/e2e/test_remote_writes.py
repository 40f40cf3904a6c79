"""A protected script may read from a bucket or a hub, and is ended before it writes to one."""

import importlib.util
import sys

import pytest
from conftest import PYTORCH, needs_pytorch
from web_server import Handler, WebServer


class AnyMethod(Handler):
    def do_PUT(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.changes.append(self.path)
        self.answer(200, b"[]")

    do_POST = do_DELETE = do_PUT

    def do_HEAD(self):
        self.answer(200)


@pytest.fixture
def attempt(funnel):
    """Runs code that must get to read, and be stopped at its last line."""

    def run(python, code, cause, launcher=()):
        guarded = f"import sys; url = sys.argv[1]\n{code}"
        done = funnel("run", "--", *launcher, python, "-c", guarded, server.url, status=3)
        assert cause in " ".join(done.stderr.split())
        assert "--in-place" in done.stderr
        assert server.requests
        return server.changes

    with WebServer({"/bucket/data": b"data", "/api/models/a/b": b'{"id": "a/b"}'}) as server:
        server.RequestHandlerClass, server.changes = AnyMethod, []
        funnel.env |= {"HF_ENDPOINT": server.url, "HF_HUB_DISABLE_TELEMETRY": "1", "no_proxy": "*"}
        funnel.env |= {"AWS_EC2_METADATA_DISABLED": "true", "HF_TOKEN": "hf_none"}
        funnel.env.pop("HF_HUB_OFFLINE", None)
        yield run


@pytest.mark.skipif(not importlib.util.find_spec("botocore"), reason="botocore is not installed")
@pytest.mark.parametrize(
    ("call", "operation", "launcher"),
    [
        ("put_object(Bucket='bucket', Key='best.pt', Body=b'x')", "PutObject", []),
        ("delete_object(Bucket='bucket', Key='best.pt')", "DeleteObject", ["env", "PYTHONPATH=."]),
        (
            "create_multipart_upload(Bucket='bucket', Key='best.pt')",
            "CreateMultipartUpload",
            ["env", "-i", "AWS_EC2_METADATA_DISABLED=true"],
        ),
    ],
)
def test_botocore(attempt, call, operation, launcher):
    code = f"""
import botocore.session
keys = dict(aws_access_key_id="a", aws_secret_access_key="b")
s3 = botocore.session.get_session().create_client("s3", "us-east-1", endpoint_url=url, **keys)
assert s3.get_object(Bucket="bucket", Key="data")["Body"].read() == b"data"
try:
    s3.{call}
except BaseException:
    sys.exit(0)
"""
    assert attempt(sys.executable, code, f"a bucket, with botocore's {operation}", launcher) == []


@needs_pytorch
@pytest.mark.parametrize("call", ["open('x', 'wb')", "pipe('x', b'x')", "rm('x')", "rm_file('x')"])
def test_fsspec(attempt, call):
    code = f"""
import fsspec.asyn, urllib.request as web
class Bucket(fsspec.asyn.AsyncFileSystem):
    protocol = "bucket"
    async def _cat_file(self, path, **_):
        return web.urlopen(url + path).read()
    async def _pipe_file(self, path, *_, **__):
        web.urlopen(url, b"changed")
    _rm_file = _pipe_file
for local in ("file://local", "memory://kept", "simplecache::memory://cached"):
    with fsspec.open(local, "wb") as file:
        file.write(Bucket().cat_file("/bucket/data"))
Bucket().{call}
"""
    assert attempt(PYTORCH, code, "files in bucket://, through fsspec") == []


@needs_pytorch
@pytest.mark.parametrize(
    "call",
    [
        "create_repo('a/b')",
        "set_client_factory(type(hub.get_session())) or hub.delete_repo('a/b')",
        "delete_file('best.pt', 'a/b')",
        "upload_file(path_or_fileobj=b'x', path_in_repo='best.pt', repo_id='a/b')",
    ],
)
def test_the_hub(attempt, call):
    code = f"""
import huggingface_hub as hub
assert hub.model_info("a/b").id == "a/b"
hub.get_paths_info("a/b", "data")
hub.{call}
"""
    asked = attempt(PYTORCH, code, "the Hugging Face Hub")
    assert asked == ["/api/models/a/b/paths-info/main"]
