"""Keras's fit, on a tf.data pipeline that decodes photos. It cannot time its own wait."""

import os
from typing import Any

import common

OPTIONS = common.arguments(__doc__)
os.environ |= {"KERAS_BACKEND": "tensorflow", "KERAS_HOME": str(OPTIONS.scratch)}
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")

import keras  # noqa: E402
import tensorflow as tf  # noqa: E402

# load_photo runs as a graph, in TensorFlow's own threads.
CAUSE, FUNCTIONS = "loader", ["load_photo"]
BATCH, SIDE, CLASSES, STEPS_PER_EPOCH = 16, 64, 10, 50


def load_photo(path: Any, label: Any) -> tuple[Any, Any]:
    image = tf.io.decode_jpeg(tf.io.read_file(path), channels=3)
    return tf.image.resize(image, (SIDE, SIDE), antialias=True) / 255, label


def make_batches() -> Any:
    count = BATCH * STEPS_PER_EPOCH
    paths = [str(path) for path in common.list_photos(OPTIONS.photos, count)[:count]]
    labels = [index % CLASSES for index in range(count)]
    photos = tf.data.Dataset.from_tensor_slices((paths, labels)).shuffle(count)
    batches = photos.map(load_photo, num_parallel_calls=tf.data.AUTOTUNE).batch(BATCH)
    if OPTIONS.cached:
        batches = tf.data.Dataset.from_tensors(next(iter(batches))).repeat(STEPS_PER_EPOCH)
    return batches.prefetch(tf.data.AUTOTUNE)


def main() -> None:
    keras.utils.set_random_seed(0)
    model = keras.Sequential(
        [
            keras.Input((SIDE, SIDE, 3)),
            keras.layers.Conv2D(8, 3, strides=2, activation="relu"),
            keras.layers.GlobalAveragePooling2D(),
            keras.layers.Dense(CLASSES),
        ]
    )
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    clock = common.Clock(OPTIONS)

    class Stop(keras.callbacks.Callback):  # type: ignore[misc]
        def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
            self.model.stop_training = clock.step(BATCH)

    model.fit(make_batches(), epochs=1_000_000, shuffle=False, callbacks=[Stop()], verbose=0)
    clock.report(CAUSE, FUNCTIONS, model.get_weights())


if __name__ == "__main__":
    main()
