"""A JAX loop with Optax, on photos that Grain's threads decode."""

import itertools
from pathlib import Path
from typing import Any

import common
import grain
import jax
import jax.numpy as jnp
import numpy as np
import optax
from PIL import Image

CAUSE, FUNCTIONS = "loader", ["load_photo"]
BATCH, SIDE, CLASSES = 16, 32, 10
OPTIMIZER = optax.adam(1e-3)


def load_photo(entry: tuple[int, Path]) -> dict[str, Any]:
    index, path = entry
    with Image.open(path) as photo:
        pixels = np.asarray(photo.convert("RGB").resize((SIDE, SIDE)), np.float32) / 255
    return {"image": pixels, "label": index % CLASSES}


def loss(weights: Any, batch: Any) -> Any:
    hidden = jax.nn.relu(batch["image"].reshape(BATCH, -1) @ weights["hidden"])
    logits = hidden @ weights["output"]
    return optax.softmax_cross_entropy_with_integer_labels(logits, batch["label"]).mean()


@jax.jit  # type: ignore[untyped-decorator]
def train_step(weights: Any, state: Any, batch: Any) -> tuple[Any, Any]:
    updates, state = OPTIMIZER.update(jax.grad(loss)(weights, batch), state)
    return optax.apply_updates(weights, updates), state


def main() -> None:
    options = common.arguments(__doc__)
    source = grain.MapDataset.source(list(enumerate(common.list_photos(options.photos))))
    photos = source.shuffle(seed=0).repeat().map(load_photo)
    reading = grain.ReadOptions(num_threads=2, prefetch_buffer_size=2 * BATCH)
    batches = photos.to_iter_dataset(reading).batch(BATCH)
    if options.cached:
        batches = itertools.repeat(next(iter(batches)))
    random = np.random.default_rng(0)
    weights = {
        "hidden": jnp.asarray(random.normal(0, 0.02, (SIDE * SIDE * 3, 64))),
        "output": jnp.asarray(random.normal(0, 0.02, (64, CLASSES))),
    }
    state = OPTIMIZER.init(weights)
    clock = common.Clock(options)
    for batch in clock.timed(batches):
        weights, state = jax.block_until_ready(train_step(weights, state, batch))
        if clock.step(BATCH):
            break
    clock.report(CAUSE, FUNCTIONS, map(np.asarray, weights.values()))


if __name__ == "__main__":
    main()
