"""s3://, gs:// and hf://: their names, settings and refusals, against stand-ins on loopback."""

import email.utils
import json
import time
from collections import Counter
from urllib.parse import unquote

import pytest
from store_servers import Bucket, Hub, refuse
from test_remote import read, refused
from web_server import WebServer, tar_of

SHARD = tar_of({f"{index}.jpg": b"x" * 3000 for index in range(12)})
PHOTOS = [f"train/a b/é{index}.jpg" for index in range(5)]
SHARDS = [f"shards/s-{index}.tar" for index in range(3)]
HIDDEN = ["train/._0.jpg", "train/.ipynb_checkpoints/0.jpg", "shards/.old/s.tar", ".kept/0.jpg"]
OBJECTS = {
    key: SHARD if key.endswith(".tar") else b"x" * 999
    for key in [*PHOTOS, *SHARDS, *HIDDEN, "val-x/0.jpg"]
} | {f"train-x/{index}.tar": SHARD for index in range(9)}
KEYS = {"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "s3cr3t"}
ROOTS = pytest.mark.parametrize("root", ["s3://data", "gs://data", "hf://datasets/me/data"])


@pytest.fixture
def bucket(funnel):
    ours = ("AWS_", "HF_", "HUGGING_", "CLOUDSDK_", "XDG_")
    funnel.env = {name: value for name, value in funnel.env.items() if not name.startswith(ours)}
    with Bucket(OBJECTS) as server:
        # By the proxy, a request that went astray would stay on loopback too.
        funnel.env |= dict.fromkeys(
            ["AWS_ENDPOINT_URL", "STORAGE_EMULATOR_HOST", "https_proxy"], server.url
        )
        funnel.env |= {"HOME": str(funnel.folder), "no_proxy": "127.0.0.1,localhost"}
        yield server


@pytest.fixture
def hub(funnel, bucket):
    with Hub(OBJECTS, bucket) as server:
        funnel.env["HF_ENDPOINT"] = server.url
        yield server


def keys_read(bucket):
    paths = (unquote(path.partition("?")[0]) for path, _, _ in bucket.requests)
    return sorted({path.removeprefix("/data")[1:] for path in paths} - {""})


def headers_named(server, name):
    return {headers.get(name) for _, headers, _ in server.requests}


def write_profile(funnel, text):
    (funnel.folder / ".aws").mkdir()
    (funnel.folder / ".aws/config").write_text(text)


@ROOTS
@pytest.mark.parametrize(
    ("name", "stage", "keys"),
    [
        ("train", "object_read", PHOTOS),
        ("shards/", "stream_read", SHARDS),
        ("shards/s-", "stream_read", SHARDS),
        ("shards/s-1.tar", "stream_read", SHARDS[1:2]),
        ("sh*/s-?.tar", "stream_read", SHARDS),
        (".kept", "object_read", [".kept/0.jpg"]),
    ],
)
def test_what_a_name_stands_for(funnel, bucket, hub, root, name, stage, keys):
    config = json.loads(funnel("init", "--json", f"{root}/{name}").stdout)
    assert config["pipeline"][0] == {"stage": stage}
    dataset = read(funnel, stage, f"{root}/{name}")["dataset"]
    assert dataset["path"] == f"{root}/{name}"
    assert dataset["total_bytes"] == sum(len(OBJECTS[key]) for key in keys)
    assert set() < set(keys_read(bucket)) <= set(keys)


@ROOTS
def test_a_name_is_not_taken_for_a_longer_folders(funnel, hub, root):
    assert f"no object at {root}/val" in refused(funnel, "object_read", f"{root}/val")


@pytest.mark.parametrize("stage", ["disk_read", "stream_read"])
def test_hidden_folders_are_left_out_of_local_shards(funnel, python, stage):
    (funnel.folder / "shards/.old").mkdir(parents=True)
    (funnel.folder / "shards/.old/a.tar").write_bytes(tar_of({"a.jpg": b"hidden"}))
    members = {"./a.jpg": b"kept", ".b/a.jpg": b"hidden", "c/.d/a.jpg": b"hidden"}
    (funnel.folder / "shards/a.tar").write_bytes(tar_of(members))
    code = """
        def f(data):
            note(data.decode())
            return numpy.zeros(1)
    """
    read(funnel, stage, "shards", python(code, role="transform"))
    assert python.notes() == ["kept"]


@pytest.mark.parametrize("name", ["s-1.tar", "s-{1,2}.tar"])
def test_named_shards_need_no_right_to_list(funnel, bucket, name):
    bucket.fault = lambda handler, _: "?" in handler.path and refuse(handler, 403, "AccessDenied")
    assert read(funnel, "stream_read", f"s3://data/shards/{name}")["points"][0]["status"] == "ok"
    assert "AccessDenied" in refused(funnel, "stream_read", "s3://data/shards/")


def test_the_buckets_region_is_followed(funnel, bucket):
    funnel.env |= KEYS
    bucket.fault = lambda handler, number: (
        bucket.list(handler, number)
        if "/eu-west-1/" in handler.headers["authorization"]
        else refuse(handler, 301, "PermanentRedirect", **{"x-amz-bucket-region": "eu-west-1"})
    )
    assert read(funnel, "stream_read", "s3://data/shards")["points"][0]["status"] == "ok"


def test_a_profile_is_read_as_aws_reads_it(funnel, bucket):
    write_profile(
        funnel,
        f"""
[profile "my work"]
region: eu-north-1
aws_access_key_id: mine
aws_secret_access_key = s3cr3t:=
services = local
s3 =
  region = nested
  addressing_style = virtual
[services local]
s3 =
  # endpoint_url = {bucket.url}/old
  endpoint_url = http://localhost:{bucket.server_port}
sts =
  endpoint_url = {bucket.url}/sts
""",
    )
    del funnel.env["AWS_ENDPOINT_URL"]
    funnel.env["AWS_PROFILE"] = "my work"
    read(funnel, "stream_read", "s3://data/shards")
    assert headers_named(bucket, "Host") == {f"data.localhost:{bucket.server_port}"}
    for header in headers_named(bucket, "authorization"):
        assert "Credential=mine/" in header
        assert "/eu-north-1/s3/" in header


def install_aws(funnel, script):
    (funnel.folder / "aws").write_text("#!/bin/sh\n" + script)
    (funnel.folder / "aws").chmod(0o755)
    funnel.env["PATH"] = f"{funnel.folder}:{funnel.env['PATH']}"


@pytest.mark.parametrize("setting", ["sso_session = work", "role_arn = a\naws_access_key_id = b"])
def test_the_aws_tool_is_asked_and_kept_from_metadata(funnel, bucket, setting):
    write_profile(funnel, f"[default]\n{setting}\n")
    keys = {"AccessKeyId": "role", "SecretAccessKey": "s3cr3t", "SessionToken": "s3cr3t-token"}
    install_aws(funnel, f"echo $* >asked; env >>asked; echo '{json.dumps(keys)}'")
    funnel.env["AWS_CONTAINER_CREDENTIALS_FULL_URI"] = bucket.url
    read(funnel, "stream_read", "s3://data/shards")
    assert headers_named(bucket, "x-amz-security-token") == {"s3cr3t-token"}
    assert "s3cr3t" not in funnel.output.read_text()
    asked = (funnel.folder / "asked").read_text()
    assert asked.startswith("configure export-credentials\n")
    assert "\nAWS_EC2_METADATA_DISABLED=true\n" in asked
    assert "AWS_CONTAINER" not in asked


def test_a_lapsed_login_matters_only_for_a_private_bucket(funnel, bucket):
    write_profile(funnel, "[default]\nsso_session = work\n")
    install_aws(funnel, "echo s3cr3t >&2; exit 255")
    assert read(funnel, "stream_read", "s3://data/shards")["points"][0]["status"] == "ok"
    bucket.fault = lambda handler, _: refuse(handler, 403, "AccessDenied")
    assert "aws sso login" in refused(funnel, "stream_read", "s3://data/shards")


@pytest.mark.parametrize(
    ("scheme", "status", "code", "hint"),
    [
        ("s3", 400, "ExpiredToken", "Get new credentials"),
        ("s3", 403, "RequestTimeTooSkewed", "clock"),
        ("s3", 403, "AccessDenied", "AWS_REQUEST_PAYER=requester"),
        ("gs", 401, "AuthenticationRequired", "gcloud auth print-access-token"),
        ("gs", 400, "UserProjectMissing", "CLOUDSDK_BILLING_QUOTA_PROJECT"),
    ],
)
def test_hints(funnel, bucket, scheme, status, code, hint):
    funnel.env |= KEYS | {"CLOUDSDK_AUTH_ACCESS_TOKEN": "s3cr3t"}
    bucket.fault = lambda handler, _: refuse(handler, status, code)
    assert hint in refused(funnel, "stream_read", f"{scheme}://data/shards")
    assert headers_named(bucket, "x-amz-request-payer") == {None}


@pytest.mark.parametrize(
    ("scheme", "header", "value"),
    [("s3", "x-amz-request-payer", "requester"), ("gs", "x-goog-user-project", "mine")],
)
def test_a_reader_can_agree_to_pay(funnel, bucket, scheme, header, value):
    funnel.env |= KEYS | {"AWS_REQUEST_PAYER": "requester"}
    funnel.env |= {"CLOUDSDK_AUTH_ACCESS_TOKEN": "s3cr3t", "CLOUDSDK_BILLING_QUOTA_PROJECT": "mine"}
    read(funnel, "stream_read", f"{scheme}://data/shards")
    assert headers_named(bucket, header) == {value}


def test_googles_token_does_not_follow_a_redirect(funnel, bucket):
    funnel.env["CLOUDSDK_AUTH_ACCESS_TOKEN"] = "s3cr3t"
    with WebServer() as other:
        bucket.fault = lambda handler, _: refuse(handler, 307, "s3cr3t", Location=other.url)
        assert "HTTP 307" in refused(funnel, "stream_read", "gs://data/shards")
        assert other.requests == []
    assert headers_named(bucket, "authorization") == {"Bearer s3cr3t"}


@pytest.mark.parametrize("name", ["data", "old", "data@refs/pr/3", "data@a%2Fb"])
def test_the_hub_alone_gets_its_token_and_resolves_each_file_once(funnel, bucket, hub, name):
    hub.revision = name.partition("@")[2].replace("/", "%2F") or "main"
    funnel.env["HF_TOKEN"] = "s3cr3t"
    sweep = {"threads": 1, "batch_size": [2, 4]}
    result = read(funnel, "stream_read", f"hf://datasets/me/{name}/shards", sweep=sweep)
    assert headers_named(hub, "authorization") == {"Bearer s3cr3t"}
    assert headers_named(bucket, "authorization") == {None}
    resolved = Counter(path for path, _, _ in hub.requests if "/data/resolve/" in path)
    assert set(resolved.values()) == {1}
    assert len(bucket.requests) > len(resolved)
    assert result["traffic"]["retries"] == 0
    assert "s3cr3t" not in funnel.output.read_text() + funnel.last.stdout + funnel.last.stderr


def test_a_file_is_resolved_again_once_its_url_has_expired(funnel, bucket, hub):
    def expire(handler, number):
        hub.signature = "s3cr3t-1" if number < 3 else "s3cr3t-2"
        return not handler.path.endswith(hub.signature) and refuse(handler, 403, "AccessDenied")

    bucket.fault = expire
    location = "hf://datasets/me/data/" + PHOTOS[0]
    assert (
        read(funnel, "object_read", location, sweep={"threads": 1})["points"][0]["status"] == "ok"
    )
    assert sum("/resolve/" in path for path, _, _ in hub.requests) == 2
    bucket.fault = lambda handler, _: refuse(handler, 403, "AccessDenied")
    assert "HTTP 403" in refused(funnel, "object_read", location)


def test_the_hubs_token_is_found_after_a_login(funnel, hub):
    (funnel.folder / ".cache/huggingface").mkdir(parents=True)
    (funnel.folder / ".cache/huggingface/token").write_text("s3cr3t\n")
    assert "starts with hf://datasets/" in refused(funnel, "stream_read", "hf://me/data")
    assert headers_named(hub, "authorization") == {"Bearer s3cr3t"}
    assert "hf://datasets/OWNER/NAME" in refused(funnel, "stream_read", "hf://datasets/me")


def test_the_hub_cannot_redirect_to_a_file(funnel, hub):
    (funnel.folder / "list.json").write_text("[]")
    target = f"file://{funnel.folder}/list.json"
    hub.fault = lambda handler, _: refuse(handler, 302, "", Location=target)
    assert "HTTP 302" in refused(funnel, "stream_read", "hf://datasets/me/data")


def test_retry_after_is_heeded(funnel, bucket):
    times = []

    def throttle(handler, number):
        times.append(time.monotonic())
        if number == 1:
            return refuse(handler, 429, "SlowDown", **{"Retry-After": 1})
        return bucket.list(handler, number)

    bucket.fault = throttle
    assert read(funnel, "stream_read", "s3://data/shards")["traffic"]["retries"] == 1
    assert times[1] - times[0] >= 1


def test_retry_after_may_be_a_date(funnel, hub):
    date = email.utils.formatdate(time.time() + 900, usegmt=True)
    hub.fault = lambda handler, _: refuse(handler, 429, "", **{"Retry-After": date})
    said = refused(funnel, "stream_read", "hf://datasets/me/data", status=1)
    assert 780 < int(said.partition("a wait of ")[2].split()[0]) <= 900


@pytest.mark.parametrize("header", [{"Retry-After": 200}, {"RateLimit": '"api";r=0;t=200'}])
def test_a_long_wait_ends_the_run(funnel, hub, header):
    hub.fault = lambda handler, _: refuse(handler, 429, "", **header)
    assert "a wait of 200 s" in refused(funnel, "stream_read", "hf://datasets/me/data", status=1)
    assert "a wait of 200 s" in " ".join(
        funnel("run", "hf://datasets/me/data", status=1).stderr.split()
    )
    assert len(hub.requests) == 2


def test_a_failed_look_up_is_tried_again(funnel):
    funnel.env["no_proxy"] = "*"
    # No query can hold so long a label, so none is sent.
    assert "after 5 tries" in refused(funnel, "object_read", f"http://{'x' * 64}/a.jpg")
