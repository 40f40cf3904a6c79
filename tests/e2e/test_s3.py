"""Against SeaweedFS on loopback, which checks signatures. The objects go in by its own API."""

import http.client
import io
import json
import os
import socket
import subprocess
import urllib.parse
from contextlib import ExitStack

import pytest
from conftest import eventually
from PIL import Image
from test_remote import read, refused
from web_server import tar_of

WEED = os.environ.get("FUNNEL_TEST_SEAWEEDFS")
pytestmark = pytest.mark.skipif(not WEED, reason="FUNNEL_TEST_SEAWEEDFS is not set")
KEYS = {"AWS_ACCESS_KEY_ID": "funnel", "AWS_SECRET_ACCESS_KEY": "s3cr3t/+key"}
NAMES = [f"my photos/crème {index} a+b&c=(d)~.jpg" for index in range(1100)]


def free_ports(count):
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [one.getsockname()[1] for one in sockets]


def ask(port, method, path, body=None):
    connection = http.client.HTTPConnection("127.0.0.1", port)
    try:
        connection.request(method, urllib.parse.quote(path), body)
        return connection.getresponse().status
    except OSError:
        return 0
    finally:
        connection.close()


@pytest.fixture(scope="module")
def endpoint(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weed")
    key = dict(zip(("accessKey", "secretKey"), KEYS.values(), strict=True))
    identity = {"name": "funnel", "credentials": [key], "actions": ["Admin", "Read", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    parts = [
        f"{part}.port{grpc}"
        for part in ("master", "volume", "filer", "s3")
        for grpc in ("", ".grpc")
    ]
    ports = dict(zip(parts, free_ports(len(parts)), strict=True))
    command = [
        WEED,
        "server",
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
        f"-dir={folder}",
        "-s3",
        f"-s3.config={folder}/s3.json",
        "-s3.port.iceberg=0",
        "-master.telemetry=false",
        "-master.raftHashicorp",
        "-master.volumeSizeLimitMB=16",
        "-volume.minFreeSpace=0",
        "-volume.max=32",
    ]
    server = subprocess.Popen(
        command + [f"-{name}={port}" for name, port in ports.items()],
        cwd=folder,
        env={"HOME": str(folder)},
        stderr=subprocess.DEVNULL,
    )
    try:
        photo = io.BytesIO()
        Image.new("RGB", (24, 24)).save(photo, "JPEG")
        shard = tar_of({f"{index}.jpg": photo.getvalue() for index in range(9)})
        objects = dict.fromkeys([*NAMES, "my photos 2/other.jpg"], photo.getvalue()) | {
            f"shards/é {index}.tar": shard for index in range(2)
        }
        for name, content in objects.items():
            eventually(
                lambda name=name, content=content: (
                    ask(ports["filer.port"], "PUT", f"/buckets/data/{name}", content) == 201
                )
            )
        eventually(lambda: ask(ports["s3.port"], "GET", "/data/") == 403)
        yield f"http://127.0.0.1:{ports['s3.port']}"
    finally:
        server.kill()
        server.wait()


@pytest.fixture
def s3(funnel, endpoint):
    funnel.env = {name: value for name, value in funnel.env.items() if not name.startswith("AWS_")}
    funnel.env |= {
        "AWS_ENDPOINT_URL": endpoint,
        "HOME": str(funnel.folder),
        "no_proxy": "127.0.0.1",
    }
    (funnel.folder / ".aws").mkdir()
    return funnel


def test_every_page_of_awkward_names_is_listed_and_read(s3):
    s3.env |= KEYS
    result = read(s3, "object_read", "s3://data/my photos", {"stage": "decode"})
    assert (result["dataset"]["items"], result["dataset"]["skipped"]) == (len(NAMES), [])
    assert "s3cr3t" not in s3.output.read_text()


@pytest.mark.parametrize(
    ("prefix", "stage"),
    [
        ("shards/", "stream_read"),
        ("shards/é {0..1}.tar", "stream_read"),
        ("my photos/", "object_read"),
    ],
)
def test_the_default_pipeline_suits_the_prefix(s3, prefix, stage):
    s3.env |= KEYS
    s3(
        "run",
        f"s3://data/{prefix}",
        "--threads=2",
        "--batch-size=4",
        "--max-seconds=0.1",
        "-o",
        s3.output,
    )
    assert s3.result()["points"][0]["stages"][0]["stage"] == stage
    assert s3.result()["dataset"]["skipped"] == []


@pytest.mark.parametrize(
    ("file", "text"),
    [
        (
            "credentials",
            "\ufeff[other]\r\naws_access_key_id=x\r\n[work]\r\n# a note\r\n"
            "aws_access_key_id = funnel\r\nAWS_SECRET_ACCESS_KEY=s3cr3t/+key\r\n",
        ),
        (
            "config",
            "[profile  work]\ns3 =\n  max_queue_size = 5\n"
            "credential_process = cat 'the keys.json'\n",
        ),
    ],
)
def test_credentials_from_a_profile(s3, file, text):
    (s3.folder / ".aws" / file).write_text(text)
    (s3.folder / "the keys.json").write_text(
        '{"Version": 1, "AccessKeyId": "funnel", "SecretAccessKey": "s3cr3t/+key"}'
    )
    s3.env["AWS_PROFILE"] = "work"
    assert read(s3, "stream_read", "s3://data/shards")["points"][0]["status"] == "ok"


@pytest.mark.parametrize(
    ("variables", "location", "cause"),
    [
        (KEYS | {"AWS_SECRET_ACCESS_KEY": "s3cr3t-wrong"}, "data/shards", "SignatureDoesNotMatch"),
        (KEYS | {"AWS_ACCESS_KEY_ID": "nobody"}, "data/shards", "InvalidAccessKeyId"),
        ({}, "data/shards", "No credentials were found"),
        ({"AWS_PROFILE": "none"}, "data/shards", 'no AWS profile "none"'),
        (KEYS, "missing/shards", "There is no bucket missing"),
        (KEYS, "data/nothing", "there is no object at s3://data/nothing"),
    ],
)
def test_mistakes(s3, variables, location, cause):
    s3.env |= variables
    assert cause in refused(s3, "stream_read", f"s3://{location}")
