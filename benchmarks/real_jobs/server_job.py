"""A FastAPI server on loopback that classifies photos with ONNX Runtime. It has no loop.

Its client is a child process, which also keeps the clock.
"""

import http.client
import io
import multiprocessing
import os
import socket
import threading
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any

import common

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import onnxruntime
import uvicorn
from fastapi import Body, FastAPI
from PIL import Image

CAUSE, FUNCTIONS = None, ["preprocess"]
SIDE, CLASSES, CONNECTIONS = 64, 10, 4


def make_session() -> Any:
    make, real = onnx.helper, onnx.TensorProto.FLOAT
    weights = np.random.default_rng(0).normal(size=(3 * SIDE * SIDE, CLASSES)).astype(np.float32)
    graph = make.make_graph(
        [
            make.make_node("Flatten", ["image"], ["row"]),
            make.make_node("MatMul", ["row", "weights"], ["scores"]),
        ],
        "classifier",
        [make.make_tensor_value_info("image", real, [1, 3, SIDE, SIDE])],
        [make.make_tensor_value_info("scores", real, [1, CLASSES])],
        [onnx.numpy_helper.from_array(weights, "weights")],
    )
    model = make.make_model(graph, ir_version=9, opset_imports=[make.make_opsetid("", 17)])
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), settings)


def preprocess(upload: bytes) -> Any:
    photo = Image.open(io.BytesIO(upload)).convert("RGB").resize((SIDE, SIDE))
    return (np.asarray(photo, np.float32) / 255).transpose(2, 0, 1)[None]


def make_app() -> Any:
    app, session = FastAPI(telemetry={"auto_configure": False}), make_session()

    @app.post("/classify")  # type: ignore[untyped-decorator]
    def classify(upload: Annotated[bytes, Body(media_type="image/jpeg")]) -> dict[str, int]:
        (scores,) = session.run(None, {"image": preprocess(upload)})
        return {"label": int(scores.argmax())}

    return app


def send_photos(options: Namespace, port: int) -> None:
    uploads = [path.read_bytes() for path in common.list_photos(options.photos)[:64]]
    clock, turn = common.Clock(options), threading.Lock()
    numbers = iter(range(options.steps or 10**9))
    answers = {}

    def keep_asking(_: int) -> None:
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        for number in numbers:
            upload = uploads[number % len(uploads)]
            connection.request("POST", "/classify", upload, {"Content-Type": "image/jpeg"})
            response = connection.getresponse()
            answers[number] = response.read()
            if response.status != 200:
                raise RuntimeError(answers[number])
            with turn:
                if clock.step(1):
                    return

    with ThreadPoolExecutor(CONNECTIONS) as pool:
        list(pool.map(keep_asking, range(CONNECTIONS)))
    clock.report(CAUSE, FUNCTIONS, sorted(answers.items()))


def main() -> None:
    options = common.arguments(__doc__)
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    client = multiprocessing.get_context("fork").Process(
        target=send_photos, args=(options, listener.getsockname()[1]), daemon=True
    )
    client.start()
    server = uvicorn.Server(uvicorn.Config(make_app(), log_level="warning"))

    def stop_after_client() -> None:
        client.join()
        server.should_exit = True

    threading.Thread(target=stop_after_client, daemon=True).start()
    server.run([listener])
    raise SystemExit(client.exitcode)


if __name__ == "__main__":
    main()
