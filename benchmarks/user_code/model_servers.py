"""Servers for the benchmarks to load, on loopback: model_servers.py PORT KIND [PLANTED_COST]."""

import io
import os
import sys
from typing import Any

os.environ["OTEL_SDK_DISABLED"] = os.environ["ORT_DISABLE_TELEMETRY"] = "true"

import numpy as np
import uvicorn
from numpy.typing import NDArray

SIDE = 64


def make_session(layers: int) -> Any:
    """A stack of convolutions, on one thread."""
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    random = np.random.default_rng(0)
    shapes = [(32, 32 if layer else 3, 3, 3) for layer in range(layers)]
    weights = [
        numpy_helper.from_array(random.normal(0, 0.06, shape).astype(np.float32), f"w{layer}")
        for layer, shape in enumerate(shapes)
    ]
    nodes = [
        helper.make_node("Conv", [f"x{layer}", f"w{layer}"], [f"x{layer + 1}"], pads=[1] * 4)
        for layer in range(layers)
    ]
    nodes.append(helper.make_node("GlobalAveragePool", [f"x{layers}"], ["y"]))
    given = helper.make_tensor_value_info("x0", TensorProto.FLOAT, ["n", 3, SIDE, SIDE])
    gives = helper.make_tensor_value_info("y", TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, "stack", [given], [gives], weights)
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def serve_fastapi(port: int, planted: str) -> None:
    """Its functions' names give nothing away."""
    from fastapi import FastAPI, Request
    from PIL import Image, ImageFilter

    app, session = FastAPI(), make_session(40 if planted == "model" else 4)

    def first(file: bytes) -> NDArray[np.float32]:
        image = Image.open(io.BytesIO(file))
        image.draft("RGB", (SIDE, SIDE))
        small = image.convert("RGB")
        if planted == "preprocessing":
            small = small.filter(ImageFilter.MedianFilter(5))
        return np.asarray(small.resize((SIDE, SIDE)), np.float32).transpose(2, 0, 1)[None] / 255

    def second(pixels: NDArray[np.float32]) -> list[float]:
        scores: list[float] = session.run(None, {"x0": pixels})[0].ravel().tolist()
        return scores

    async def answer(request: Request) -> object:
        scores = second(first(await request.body()))
        return {"scores": scores * (600 if planted == "json" else 1)}

    app.add_api_route("/answer", answer, methods=["POST"], response_model=None)
    uvicorn.run(app, host="127.0.0.1", port=port, log_level="error")


def serve_kserve(port: int) -> None:
    import kserve

    session = make_session(4)

    class Model(kserve.Model):  # type: ignore[misc]
        def get_input_types(self) -> list[dict[str, object]]:
            return [{"name": "pixels", "datatype": "FP32", "shape": [-1, 3, SIDE, SIDE]}]

        def predict(self, payload: Any, headers: object = None) -> object:
            if isinstance(payload, dict):
                pixels = np.array(payload["instances"], np.float32).transpose(0, 3, 1, 2)
                return {"predictions": session.run(None, {"x0": pixels})[0].tolist()}
            scores = session.run(None, {"x0": payload.get_input_by_name("pixels").as_numpy()})[0]
            output = kserve.InferOutput("scores", list(scores.shape), "FP32", scores)
            return kserve.InferResponse("1", self.name, [output], use_binary_outputs=True)

    # KServe has no setting for this, and would listen on every interface.
    configure = uvicorn.Config.__init__

    def on_loopback(self: object, *arguments: object, **keys: object) -> None:
        configure(self, *arguments, **keys | {"host": "127.0.0.1", "access_log": False})

    uvicorn.Config.__init__ = on_loopback
    model = Model("m")
    model.ready = True
    kserve.ModelServer(port, enable_grpc=False, enable_latency_logging=False).start([model])


def serve_trivially(port: int) -> None:
    async def app(scope: object, receive: Any, send: Any) -> None:
        while (await receive()).get("more_body"):
            pass
        await send({"type": "http.response.start", "status": 200})
        await send({"type": "http.response.body", "body": b"{}"})

    uvicorn.run(app, host="127.0.0.1", port=port, lifespan="off", log_level="error")


def main() -> None:
    port, kind = int(sys.argv[1]), sys.argv[2]
    planted = "".join(sys.argv[3:])
    # KServe parses the command line when it is imported.
    del sys.argv[1:]
    if kind == "fastapi":
        serve_fastapi(port, planted)
    elif kind == "kserve":
        serve_kserve(port)
    else:
        serve_trivially(port)


if __name__ == "__main__":
    main()
