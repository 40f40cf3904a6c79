"""Small jobs on JAX, Grain and Keras's other back ends, for test_adapters_jax.py."""

import copy
import inspect
import os
import pickle
import sys
import weakref
from functools import partial

import grain
import jax
import jax.numpy as jnp
import numpy as np
from forked_cases import case, run_cases

# Keras imports these if they are there, which takes seconds.
sys.modules.update(dict.fromkeys(["tensorflow", "pandas", "matplotlib", "sklearn"]))
ROWS = np.arange(66, dtype=np.float32).reshape(22, 3) / 66


def loss(weights, rows):
    return jnp.square(rows @ weights).mean()


def descend(weights, rows):
    return weights - 0.1 * jax.grad(jax.jit(loss))(weights, rows)


@case
def training():
    weights = jax.jit(lambda: jnp.ones((3, 5)))()
    step, evaluate = jax.jit(descend, donate_argnums=0), jax.jit(loss)
    for length in (4, 4, 4, 6, 7):
        weights = step(weights, ROWS[:length])
        jnp.add(weights, 1)
    return weights.tolist(), [float(evaluate(weights, ROWS[:9])) for _ in range(3)]


@case
def scanned():
    @jax.jit
    def epoch(weights, batches):
        return jax.lax.scan(lambda each, rows: (descend(each, rows), None), weights, batches)[0]

    weights = jnp.ones((3, 5))
    for _ in range(3):
        weights = epoch(weights, ROWS.reshape(2, 11, 3))
    return weights.tolist()


@case
def inference():
    weights, predict = {"w": jnp.ones((3, 5))}, jax.jit(lambda w, key, x: x @ w["w"])
    keys = jax.random.split(jax.random.PRNGKey(0), 4)
    return [predict(weights, key, jnp.asarray(ROWS[:6])).tolist() for key in keys]


@case
def gradients_only():
    weights, gradient = jnp.ones((3, 5)), jax.jit(jax.grad(loss))
    for _ in range(3):
        weights = weights - gradient(weights, jnp.asarray(ROWS[:6]))
    return weights.tolist()


@case
def compiled_anew():
    return [float(jax.jit(lambda x: x.sum())(ROWS[:6])) for _ in range(3)]


@case
def function_stays_usable():
    import cloudpickle

    class Scaler:
        @partial(jax.jit, static_argnums=0)
        def scale(self, x):
            return 2 * x

    function, arguments = jax.jit(loss), (jnp.ones((3, 5)), ROWS)
    pickled = cloudpickle.dumps(function)
    assert b"funnel_probe" not in pickled
    values = [
        function.lower(*arguments).compile()(*arguments),
        function.eval_shape(*arguments),
        function.trace(*arguments).jaxpr,
        jax.grad(function)(*arguments),
        jax.vmap(function, (None, 0))(*arguments),
        jax.jit(function)(*arguments),
        jax.jit(static_argnums=0)(lambda n: jnp.ones(n))(2),
        jax.pmap(jnp.sum)(ROWS[None]),
        jax.pmap(lambda x: x.sum())(ROWS[None]),
        pickle.loads(pickled)(*arguments),
        copy.deepcopy(function)(*arguments),
        Scaler().scale(1.0),
        inspect.signature(function),
        (function.__name__, function.__doc__, function.__module__, function.__wrapped__ is loss),
        isinstance(function, type(jnp.tanh)),
        isinstance(function, jax.stages.Wrapped),
        weakref.ref(function)() is function,
        function.clear_cache(),
    ]
    return list(map(str, values))


@case
def debugging():
    jax.config.update("jax_debug_nans", True)
    jax.config.update("jax_disable_jit", True)
    inner = jax.jit(loss)
    outer = jax.jit(lambda rows: inner(jnp.ones((3, 5)), rows) + inner(jnp.ones((3, 5)), rows))
    return [float(outer(ROWS[:6])) for _ in range(3)]


@case
def grain_datasets():
    rows = grain.MapDataset.source(ROWS).shuffle(seed=1)
    prefetched = grain.experimental.ThreadPrefetchIterDataset(
        rows.to_iter_dataset().batch(8), prefetch_buffer_size=2
    )
    seen = [batch.tolist() for _ in range(2) for batch in prefetched]
    iterator = iter(rows.batch(10))
    state = iterator.get_state()
    next(iterator)
    iterator.set_state(state)
    seen += [batch.tolist() for batch in iterator]
    seen += [row.tolist() for row in rows[:2]]
    return seen, repr(type(iterator))


@case
def grain_loader():
    from absl import flags

    flags.FLAGS.mark_as_parsed()
    loader = grain.DataLoader(
        data_source=list(ROWS),
        sampler=grain.samplers.IndexSampler(22, grain.sharding.NoSharding(), num_epochs=1),
        operations=[grain.transforms.Batch(8)],
        worker_count=1,
    )
    return [batch.tolist() for batch in loader]


def fit_keras(backend):
    os.environ["KERAS_BACKEND"] = backend
    import keras

    class Rows(keras.utils.PyDataset):
        def __len__(self):
            return 3

        def __getitem__(self, index):
            rows = ROWS[8 * index : 8 * index + 8]
            return rows, rows[:, :1]

    keras.utils.set_random_seed(1)
    model = keras.Sequential([keras.Input([3]), keras.layers.Dropout(0.2), keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    model.fit(Rows(), epochs=2, shuffle=False, verbose=0)
    predictions = model.predict(ROWS, batch_size=20, verbose=0)
    model.compile("sgd", "mse", steps_per_execution=2)
    model.fit(ROWS, ROWS[:, :1], batch_size=9, verbose=0)
    return predictions.tolist(), [weight.tolist() for weight in model.get_weights()]


@case
def keras_on_jax():
    return fit_keras("jax")


@case
def keras_on_torch():
    return fit_keras("torch")


if __name__ == "__main__":
    run_cases()
