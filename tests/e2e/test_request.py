"""The request stage: what a server is sent, and what is made of its replies."""

import base64
import email
import json
import struct
import threading
import time

import numpy as np
import pytest
from model_server import ModelServer
from PIL import Image
from test_schemas import check_result

COLOUR = (200, 100, 50)
NORMALISED = (np.array(COLOUR) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
TOKEN = "open-sesame"


@pytest.fixture
def server():
    with ModelServer() as running:
        yield running


@pytest.fixture
def load(funnel, server):
    """Runs a short load on a picture of one colour, and gives the first point."""
    (funnel.folder / "data").mkdir()
    Image.new("RGB", (40, 30), COLOUR).save(funnel.folder / "data/a.png")

    def run(*options, path="/p", threads=2, seconds=0.3, status=0, command="run"):
        options = ("--endpoint", server.url + path, "--max-seconds", seconds, *options)
        options += ("--threads", threads) if threads else ()
        funnel.last = funnel(command, "data", *options, "-o", funnel.output, status=status)
        funnel.said = " ".join((funnel.last.stdout + funnel.last.stderr).split())
        return funnel.result()["points"][0] if funnel.output.exists() else None

    run.file = (funnel.folder / "data/a.png").read_bytes()
    return run


def kserve_takes(server, datatype, shape):
    inputs = [{"name": "pix", "datatype": datatype, "shape": shape}]
    server.pages["/v2/models/m"] = {"name": "m", "inputs": inputs}
    return {"path": "/v2/models/m/infer"}


def tensorflow_takes(server, dtype, shape):
    tensor = {"dtype": dtype, "tensor_shape": {"dim": [{"size": str(size)} for size in shape]}}
    signatures = {"serving_default": {"inputs": {"pix": tensor}}}
    metadata = {"metadata": {"signature_def": {"signature_def": signatures}}}
    server.pages["/v1/models/m/metadata"] = metadata
    return {"path": "/v1/models/m:predict"}


def binary_input(post):
    length = int(post.headers["Inference-Header-Content-Length"])
    (described,) = json.loads(post.body[:length])["inputs"]
    assert described["parameters"]["binary_data_size"] == len(post.body) - length
    return described, post.body[length:]


def test_a_file_is_the_body_and_every_request_is_counted(funnel, server, load):
    funnel.env["http_proxy"] = server.url + "/proxy"
    funnel.env.pop("no_proxy", None)
    requests = load()["requests"]
    sent = {(post.path, post.headers["Content-Type"], post.body) for post in server.posts}
    assert sent == {("/p", "image/png", load.file)}
    assert (requests["sent"], requests["failed"]) == (len(server.posts), 0)
    assert 5 <= requests["latency_ms"]["p50"] <= requests["latency_ms"]["p99"]
    assert server.gets == []
    check_result(funnel.output, closed=True)


def test_a_form(server, load):
    load("--request", "multipart", "--set", "request.field=photo")
    post = server.posts[0]
    head = f"Content-Type: {post.headers['Content-Type']}\r\n\r\n".encode()
    (part,) = email.message_from_bytes(head + post.body).get_payload()
    assert part.get_param("name", header="Content-Disposition") == "photo"
    assert part.get_payload(decode=True) == load.file


@pytest.mark.parametrize("batch", [False, True])
def test_text_in_a_template_stays_text(funnel, server, load, batch):
    text = '", "admin": true, "x": "\\ {{base64}} {{text}} é\n'
    (funnel.folder / "data/a.txt").write_text(text)
    (funnel.folder / "data/b.txt").write_bytes(b"\xff")
    template = {"a": "{{text[]}}", "b": "{{base64[]}}"}
    template = template if batch else {"a": "Say {{text}}!", "b": "{{base64}}"}
    settings = ["disk_read.include=*.txt", f"request.template={json.dumps(template)}"]
    load("--request=json", "--batch-size=4", *(f"--set={one}" for one in settings))
    encoded = base64.b64encode(text.encode()).decode()
    for post in server.posts:
        sent = json.loads(post.body)
        count = len(sent["a"])
        whole = {"a": [text] * count, "b": [encoded] * count}
        assert sent == (whole if batch else {"a": f"Say {text}!", "b": encoded})
    assert "not UTF-8" in funnel.result()["dataset"]["skipped"][0]["reason"]


@pytest.mark.parametrize(
    ("datatype", "dtype", "shape", "sent_shape"),
    [
        ("FP32", "<f4", [-1, 3, 8, 8], [2, 3, 8, 8]),
        ("FP16", "<f2", [-1, 8, 8, 3], [2, 8, 8, 3]),
        ("UINT8", "u1", [3, 8, 8], [3, 8, 8]),
        ("INT64", "<i8", [4, 8, 8, 3], [4, 8, 8, 3]),
    ],
)
def test_kserve_gets_what_its_metadata_asks_for(server, load, datatype, dtype, shape, sent_shape):
    batch = ["--batch-size=2"] if shape[0] < 0 else []
    load("--request=kserve", *batch, **kserve_takes(server, datatype, shape))
    described, data = binary_input(server.posts[-1])
    assert [described[key] for key in ("name", "datatype", "shape")] == [
        "pix",
        datatype,
        sent_shape,
    ]
    pixels = np.moveaxis(np.frombuffer(data, dtype).reshape(sent_shape), sent_shape.index(3), -1)
    assert np.allclose(pixels, COLOUR if "INT" in datatype else NORMALISED, atol=0.002)


def test_kserve_as_json_and_with_files(server, load):
    options = ["--request=kserve", "--batch-size=2"]
    load(*options, "--image-size=4", "--set=request.binary=false", "--set=request.input=x")
    (sent,) = json.loads(server.posts[-1].body)["inputs"]
    assert (sent["name"], sent["shape"]) == ("x", [2, 3, 4, 4])
    assert np.allclose(sent["data"], np.tile(np.repeat(NORMALISED, 16), 2), atol=1e-5)
    load(*options, **kserve_takes(server, "BYTES", [-1, 1]))
    described, data = binary_input(server.posts[-1])
    assert described["shape"] == [2, 1]
    assert data == 2 * (struct.pack("<I", len(load.file)) + load.file)


def test_tensorflow_serving(server, load):
    options = ["--request=tf-serving", "--batch-size=2"]
    point = load(*options, **tensorflow_takes(server, "DT_FLOAT", [-1, 6, 6, 3]))
    instances = np.array(json.loads(server.posts[-1].body)["instances"])
    assert (instances.shape, point["params"]["image_size"]) == ((2, 6, 6, 3), 6)
    assert np.allclose(instances, NORMALISED, atol=1e-5)
    load(*options, **tensorflow_takes(server, "DT_STRING", [-1]))
    file = {"b64": base64.b64encode(load.file).decode()}
    assert json.loads(server.posts[-1].body) == {"instances": [file, file]}


def test_a_shape_that_cannot_fit_is_never_sent(funnel, server, load):
    load("--request=kserve", status=2, **kserve_takes(server, "FP32", [-1, 1, 28, 28]))
    assert "takes FP32 [-1, 1, 28, 28], but the pipeline gives FP32 [1, 3, 28, 28]" in funnel.said
    assert server.posts == []


@pytest.mark.parametrize("value", ["$WORD", "${WORD}", TOKEN])
def test_a_header_reaches_the_server_and_nothing_else(funnel, server, load, value):
    funnel.env["WORD"] = TOKEN
    server.reply = lambda number: (200,) if number % 2 else (401, f"bad {TOKEN}, Ann".encode())
    load("--header", f"X-Who: Bearer {value}", path="/p?signature=abcdef")
    assert {post.headers["X-Who"] for post in server.posts} == {f"Bearer {TOKEN}"}
    assert "bad <hidden>, Ann" in funnel.said
    assert TOKEN not in funnel.said
    assert not any(word in funnel.output.read_text() for word in (TOKEN, "Ann", "abcdef"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--header", "X-Who: $NO_SUCH_WORD"], "names a variable that is not set"),
        (["--header", "X-Who: a\r\nHost: b"], "has a line break"),
        (["--request=grpc"], "tf-serving"),
        (["--request=json", '--set=request.template={"a":1}'], "needs {{text}}"),
        (["--model-rate=5"], "the server is the model"),
        (["--budget=5"], "does not go with a server"),
    ],
)
def test_mistakes_are_found_before_any_request(funnel, server, load, options, cause):
    load(*options, status=2)
    assert cause in funnel.said
    assert server.posts == server.gets == []


def test_errors_are_not_throughput(funnel, server, load):
    # Quick errors would raise the rate and lower the latency.
    server.reply = lambda number: (500,) if number % 4 else (time.sleep(0.05) or 200,)
    point = load(threads=1, seconds=1)
    requests, total = point["requests"], len(server.posts)
    assert (requests["sent"], requests["failed"]) == (total, total - total // 4)
    assert point["measured"]["items_per_second"] <= 20
    assert requests["latency_ms"]["p50"] >= 50
    assert "requests_failed" in funnel.said


def test_a_timeout_fails_and_counts_in_the_latency(server, load):
    server.reply = lambda number: (500 if server.closing.wait(0.01 if number % 5 else 60) else 200,)
    requests = load("--set=request.timeout=0.3", seconds=1.2)["requests"]
    assert requests["failed"] == requests["timed_out"] >= len(server.posts) // 5 > 0
    assert requests["latency_ms"]["p99"] >= 300


def test_replies_slower_than_the_ramp_are_not_counted_as_quicker(server, load):
    server.reply = lambda number: time.sleep(0.5) or (200,)
    assert load(threads=1, seconds=0.4)["measured"]["items_per_second"] <= 2


def test_the_secrets_of_a_url_are_neither_shown_nor_stored(funnel, server, load):
    server.url = server.url.replace("//", "//me:PASSWORD77@")
    server.reply = lambda number: (
        500,
        f"{server.posts[0].path} {server.posts[0].headers['Authorization']}".encode(),
    )
    load(path="/p?key=QSECRET99", status=1)
    assert "The server said: /p?key=<hidden> Basic <hidden>" in funnel.said
    server.reply = lambda number: (200,)
    load(path="/Ab3dEf6hIj9kLm2nOp5qRs8tUv")
    assert "Ab3dEf6h" not in funnel.output.read_text()
    load("--set", 'request.headers={"A":"SECRET1"},{"A":"SECRET2"}', status=2)
    assert "cannot be swept" in funnel.said
    assert "SECRET" not in funnel.said


def test_a_template_may_end_with_an_empty_list(server, load):
    load("--request", "json", "--set", 'request.template={"a":"{{base64}}","b":{"stop":[]}}')
    assert json.loads(server.posts[0].body)["b"] == {"stop": []}


def test_a_redirect_is_not_followed(funnel, server, load):
    with ModelServer() as other:
        server.reply = lambda number: (307, b"", {"Location": other.url})
        load(status=2, seconds=3)
        assert other.posts == other.gets == []
    assert "HTTP 307, a redirect" in funnel.said
    assert len(server.posts) < 30


@pytest.mark.parametrize("status", [429, 503])
def test_it_backs_off(server, load, status):
    server.reply = lambda number: (status, b"", {"Retry-After": 1}) if number == 2 else (200,)
    assert load(threads=1, seconds=1.6)["requests"]["limit"] == "back_off"
    assert server.posts[2].time - server.posts[1].time >= 1


@pytest.mark.parametrize("asks", [{"Retry-After": 3600}, {"RateLimit": '"api";r=0;t=3600'}])
def test_a_long_retry_after_ends_the_run(funnel, server, load, asks):
    server.reply = lambda number: (429, b"", asks)
    load(threads="1,2", status=1)
    assert "asks for a pause of 3600 s" in funnel.said
    assert len(server.posts) == 1


def test_a_schedule_does_not_wait_for_replies(server, load):
    # No request is answered until twenty are in flight.
    enough = threading.Event()

    def reply(number):
        if number == 20:
            enough.set()
        return (200 if enough.wait(20) else 500,)

    server.reply = reply
    began = time.monotonic()
    point = load("--set=request.rate=100", threads=None, seconds=1)
    assert point["requests"]["failed"] == 0
    assert len(server.posts) <= 100 * (server.posts[-1].time - began)


def test_a_stall_shows_in_the_latency_of_all_that_fell_due(server, load):
    # Timed from when each was sent, all would take about 40 ms.
    server.reply = lambda number: (time.sleep(0.04) or 200,)
    requests = load("--set=request.rate=200", threads=1, seconds=1)["requests"]
    assert requests["latency_ms"]["p50"] > 200
    assert requests["unsent"] > 100
    assert requests["limit"] == "server"


def test_a_slow_client_is_named(funnel, server):
    pipeline = [{"stage": "disk_read"}, {"stage": "simulate", "wait_us": 100_000}]
    pipeline += [{"stage": "request", "url": server.url, "threads": 8}]
    dataset = {"synthetic": {"count": 6, "width": 96, "height": 64}}
    (point,) = funnel.sweep(pipeline, "--max-seconds=0.6", dataset=dataset)["points"]
    assert (point["requests"]["limit"], point["bottleneck"]["stage"]) == ("client", "simulate")
    assert "own client is the limit" in funnel.last.stdout


def test_advice_report_and_compare(funnel, server, load):
    places = threading.Semaphore(4)

    def reply(number):
        with places:
            time.sleep(0.1)
        return (200,)

    server.reply = reply
    load(command="advise", threads="1,4,12", seconds=1)
    result = funnel.result()
    assert result["knees"] == [result["advised_point"]] == [1]
    assert result["advice"][0]["settings"] == {"threads": "4"}
    assert "Keep 4 requests in flight" in funnel.said
    check_result(funnel.output, closed=True)
    funnel("report", funnel.output, "-o", "report.html")
    assert "Latency against throughput" in (funnel.folder / "report.html").read_text()

    funnel.output.rename(funnel.folder / "before.json")
    server.reply = lambda number: (time.sleep(0.01) or 200,)
    load(threads=4, seconds=0.5)
    compared = json.loads(funnel("compare", "a=before.json", "b=out.json", "--json").stdout)
    (match,) = compared["comparisons"][0]["points"]
    assert match["ratio"] > 1
    assert match["base"]["requests"] == {
        key: result["points"][1]["requests"][key] for key in ("sent", "failed", "latency_ms")
    }
