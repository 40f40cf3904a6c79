"""funnel run --endpoint URL -- COMMAND: starting a server, watching it and stopping it."""

import socket
import sys

import pytest
from conftest import PYTORCH, ROOT, needs_pytorch
from model_server import ModelServer
from test_schemas import check_result


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def serve(funnel, port, kind, *options, status=0, python=sys.executable):
    """Gives what it said."""
    command = [python, "-B", ROOT / "tests/e2e/small_server.py", port, kind]
    options = ("--endpoint", f"http://127.0.0.1:{port}/", "-o", funnel.output, *options)
    done = funnel("run", "photos", *options, "--", *command, status=status)
    return " ".join((done.stdout + done.stderr).split())


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.parametrize(
    ("kind", "function", "serialised_by"),
    [
        ("preprocessing", "preprocess", "gil"),
        ("json", "do_POST", None),
        ("model", "run_model", None),
    ],
)
def test_the_limit_is_named(funnel, photos, port, kind, function, serialised_by):
    threads = 1 if kind == "json" else 4
    said = serve(funnel, port, kind, f"--threads={threads}", "--max-seconds=2")
    (point,) = funnel.result()["points"]
    assert (point["server"]["work"], point["server"]["serialised_by"]) == (kind, serialised_by)
    assert point["functions"][0]["name"] == function
    assert point["server"]["gpu"]["state"] == "not_used"
    assert f"above all in {function} (small_server.py:" in said
    assert not is_listening(port)
    assert not (funnel.folder / "written-by-server").exists()
    check_result(funnel.output, closed=True)


def test_a_busy_gpu_is_the_limit(funnel, photos, port):
    if not (funnel.build / "tests/nvml-double").exists():
        pytest.skip("built without the double of NVML")
    funnel.env["LD_LIBRARY_PATH"] = str(funnel.build / "tests/nvml-double")
    funnel.env["NVML_DOUBLE_STATE"] = str(funnel.folder / "nvml.json")
    said = serve(funnel, port, "gpu", "--threads=2", "--max-seconds=1.5", "--in-place")
    assert "The model limits it: the GPU is busy 95% of the time." in said
    assert "GPU: computing." in said


@needs_pytorch
def test_a_blocked_event_loop(funnel, photos, port):
    said = serve(funnel, port, "event_loop", "--threads=2", "--max-seconds=2", python=PYTORCH)
    assert funnel.result()["points"][0]["server"]["serialised_by"] == "event_loop"
    assert "holds the server's event loop" in said


def test_it_waits_for_the_model_and_keeps_one_server_for_all_runs(funnel, photos, port):
    serve(funnel, port, "loading", "--threads=1,2", "--max-seconds=0.2", "--repeat=2", "--in-place")
    assert [point["requests"]["failed"] for point in funnel.result()["points"]] == [0, 0]
    assert (funnel.folder / "written-by-server").exists()
    assert not is_listening(port)


def test_another_server_at_the_address_is_not_measured(funnel, photos):
    with ModelServer() as other:
        said = serve(funnel, other.server_port, "model", "--in-place", status=2)
        assert other.posts == []
    assert "something already listens" in said
    assert not (funnel.folder / "written-by-server").exists()


def test_a_server_that_dies_ends_the_run(funnel, photos, port):
    said = serve(funnel, port, "dying", "--max-seconds=1", status=1)
    assert "the server's command has ended" in said
    assert "out of luck" in said


def test_a_command_that_never_listens(funnel, photos, port):
    options = ("run", "photos", "--endpoint", f"http://127.0.0.1:{port}/")
    done = funnel(*options, "--start-timeout=0.3", "--", "sleep", "60", status=1)
    assert "not ready" in done.stderr
    assert "ended with status 1" in " ".join(
        funnel(*options, "--", "false", status=1).stderr.split()
    )
    assert f"127.0.0.1:{port}" in funnel(*options, status=3).stderr


def test_a_failed_servers_output_is_shown_without_secrets(funnel, photos, port):
    funnel.env |= {"HF_TOKEN": "from-the-environment", "TENANT": "in-a-variable"}
    lines = [
        "loading with from-the-environment",
        "tenant in-a-variable, account in-a-header",
        "POST /predict?sig=in-a-query HTTP/1.1",
        "Namespace(api_key='in its settings', port=8000)",
        "{'authorization': 'Bearer sent-to-it'}",
        "cannot reach postgres://me:in-a-url@db/models",
        "NoCredentialsError: Unable to start, exit code: 137",
    ]
    (funnel.folder / "said").write_text("\n".join(lines) + "\n")
    (funnel.folder / "serve.sh").write_text('cat said; echo "given $2"; exit 1')
    options = ["--endpoint", f"http://127.0.0.1:{port}/", "--header", "X-Tenant: $TENANT"]
    options += ["--header", "X-Account: Id in-a-header"]
    command = ["sh", "serve.sh", "--password", "on-the-line"]
    said = funnel("run", "photos", *options, "--", *command, status=1).stderr
    assert said.partition("output ends with:\n")[2].splitlines()[:8] == [
        "loading with <hidden>",
        "tenant <hidden>, account <hidden>",
        "POST /predict?sig=<hidden> HTTP/1.1",
        "Namespace(api_key='<hidden>', port=8000)",
        "{'authorization': 'Bearer <hidden>'}",
        "cannot reach postgres://db/models",
        lines[-1],
        "given <hidden>",
    ]
