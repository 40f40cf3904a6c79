"""Usage: onnx_loop.py FILE [BATCH_SIZE THREADS SECONDS]

With only a file, it exports torchvision's ResNet-18 there. Otherwise it serves that in a plain
loop, with ONNX Runtime's defaults, and prints the rate and the median time of a batch.
"""

import json
import os
import statistics
import sys
import time

import numpy


def export(file: str) -> None:
    import torch
    import torchvision

    example = (torch.zeros(1, 3, 224, 224),)
    names = {"input_names": ["images"], "dynamic_axes": {"images": {0: "batch"}}}
    torch.onnx.export(torchvision.models.resnet18().eval(), example, file, dynamo=False, **names)


def serve(file: str, batch_size: int, threads: int, seconds: int) -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
    batch = {"images": numpy.random.randn(batch_size, 3, 224, 224).astype(numpy.float32)}
    times: list[float] = []
    while sum(times[3:]) < seconds:
        start = time.perf_counter()
        session.run(None, batch)
        times.append(time.perf_counter() - start)
    rate = batch_size / statistics.fmean(times[3:])
    print(json.dumps({"items_per_second": rate, "median_us": 1e6 * statistics.median(times[3:])}))


if __name__ == "__main__":
    if len(sys.argv) == 2:
        export(sys.argv[1])
    else:
        serve(sys.argv[1], *map(int, sys.argv[2:]))
