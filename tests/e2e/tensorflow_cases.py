"""Small jobs on tf.data and Keras, for test_adapters_tensorflow.py."""

import os
import sys
import time

os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", KERAS_BACKEND="tensorflow")
# These are imported if they are there, which takes seconds.
sys.modules.update(dict.fromkeys(["jax", "pandas", "matplotlib", "scipy", "sklearn"]))

import keras  # noqa: E402
import numpy as np  # noqa: E402
import tensorflow as tf  # noqa: E402
from forked_cases import case, run_cases  # noqa: E402

ROWS = np.arange(66, dtype=np.float32).reshape(22, 3) / 66


def samples():
    return tf.data.Dataset.from_tensor_slices((ROWS, ROWS[:, :1]))


def make_model(**settings):
    keras.utils.set_random_seed(1)
    model = keras.Sequential([keras.Input([3]), keras.layers.Dropout(0.2), keras.layers.Dense(1)])
    model.compile("sgd", "mse", **settings)
    return model


def weights_of(model):
    return [weight.tolist() for weight in model.get_weights()]


@case
def python_loop():
    tf.random.set_seed(1)

    def double(x, y):
        return 2 * x, y

    batches = samples().shuffle(22).map(double).batch(8)
    seen = [x.numpy().tolist() for _ in range(2) for x, _ in batches]
    seen += [x.tolist() for x, _ in batches.as_numpy_iterator()]
    seen += [row.numpy().tolist() for row in tf.data.Dataset.from_tensor_slices(ROWS[:2])]
    return seen


@case
def iterator_stays_usable():
    iterator = iter(samples().batch(8))
    checkpoint = tf.train.Checkpoint(iterator=iterator)
    iterator.get_next()
    path = checkpoint.save("iterator")
    second = next(iterator)[0].numpy().tolist()
    checkpoint.restore(path)
    optionals = [iterator.get_next_as_optional() for _ in range(3)]
    again = [optionals[0].get_value()[0].numpy().tolist() for _ in range(2)]
    assert again == [second, second]
    return repr(type(iterator)), [bool(optional.has_value()) for optional in optionals]


@case
def own_graph():
    @tf.function
    def add_up(batches, iterator):
        total = tf.reduce_sum(next(iterator)[0]) + tf.reduce_sum(iterator.get_next()[0])
        total += tf.reduce_sum(iterator.get_next_as_optional().get_value()[0])
        for x, _ in batches:
            total += tf.reduce_sum(x)
        return total

    batches = samples().batch(8)
    totals = [float(add_up(batches, iter(batches))) for _ in range(2)]
    graph = add_up.get_concrete_function(batches, iter(batches)).graph
    operations = [operation.type for operation in graph.get_operations()]
    return totals, operations, add_up.experimental_get_tracing_count()


def two_devices():
    cpu = tf.config.list_physical_devices("CPU")[0]
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
    return tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])


@case
def distributed():
    batches = two_devices().experimental_distribute_dataset(samples().batch(8))
    return [[part.numpy().tolist() for part in x.values] for x, _ in batches]


@case
def fit_and_predict():
    model = make_model()
    validation = samples().take(10).batch(5)
    model.fit(samples().batch(8), validation_data=validation, epochs=2, shuffle=False, verbose=0)
    return weights_of(model), model.predict(ROWS, batch_size=20, verbose=0).tolist()


@case
def fit_in_graph():
    def slowly():
        for x, y in zip(np.split(ROWS, [8, 16]), np.split(ROWS[:, :1], [8, 16]), strict=True):
            time.sleep(0.1)
            yield x, y

    signature = tf.TensorSpec([None, 3]), tf.TensorSpec([None, 1])
    batches = tf.data.Dataset.from_generator(slowly, output_signature=signature)
    model = make_model(steps_per_execution=2, jit_compile=True)
    model.fit(batches, epochs=2, shuffle=False, verbose=0)
    saved = tf.train.list_variables(tf.train.Checkpoint(model=model).save("model"))
    return weights_of(model), saved


@case
def debugging():
    tf.config.run_functions_eagerly(True)
    tf.data.experimental.enable_debug_mode()
    model = make_model(run_eagerly=True)
    tf.debugging.enable_check_numerics()
    model.fit(ROWS, ROWS[:, :1], batch_size=8, verbose=0)
    return weights_of(model)


@case
def single_batches():
    model = make_model()
    return [float(model.train_on_batch(ROWS[:7], ROWS[:7, :1])) for _ in range(3)]


if __name__ == "__main__":
    run_cases()
