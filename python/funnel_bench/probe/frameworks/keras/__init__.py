"""Keras 3: fit, evaluate and predict, on any back end."""

from . import graph, loop

NAME = "keras"
PATCHES = {
    "keras.src.trainers.epoch_iterator": loop.install_epochs,
    "keras.src.callbacks.callback_list": loop.install_callbacks,
    "keras.src.models.model": loop.install_single_batches,
    "keras.src.backend.tensorflow.trainer": graph.install,
}
