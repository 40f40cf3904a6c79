"""Times an NVIDIA DALI pipeline that does the work of either fast loader on the CPU.

Each line of input is a JSON request, and gets one in answer.
"""

import json
import sys
import time
from typing import Any

from nvidia.dali import Pipeline, fn, types

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
WARM_UP_BATCHES = 4


def build(folder: str, side: int, workers: int, batch_size: int, training: bool = False) -> Any:
    pipeline = Pipeline(batch_size=batch_size, num_threads=workers, device_id=None)
    with pipeline:
        files, labels = fn.readers.file(file_root=folder, shuffle_after_epoch=True)
        decoding = {"device": "cpu", "output_type": types.RGB, "use_fast_idct": True}
        if training:
            images = fn.decoders.image_random_crop(
                files, random_area=[0.08, 1], random_aspect_ratio=[3 / 4, 4 / 3], **decoding
            )
        else:
            images = fn.decoders.image(files, **decoding)
        images = fn.resize(
            images, size=[side, side], interp_type=types.INTERP_LINEAR, antialias=True
        )
        tensors = fn.crop_mirror_normalize(
            images,
            dtype=types.FLOAT,
            mirror=fn.random.coin_flip() if training else 0,
            output_layout="CHW",
            mean=[255 * mean for mean in MEAN],
            std=[255 * std for std in STD],
        )
        pipeline.set_outputs(tensors, labels)
    pipeline.build()
    return pipeline


def rate(seconds: float, **settings: Any) -> float:
    pipeline = build(**settings)
    for _ in range(WARM_UP_BATCHES):
        pipeline.run()
    start, items = time.perf_counter(), 0
    while time.perf_counter() < start + seconds:
        items += len(pipeline.run()[0])
    return items / (time.perf_counter() - start)


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps({"rate": rate(**json.loads(line))}), flush=True)
