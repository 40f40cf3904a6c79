"""The probe on JAX, Grain and Keras's other back ends, and on jobs that have no loader."""

import pytest
from conftest import PYTORCH, needs_pytorch
from forked_cases import digest_of, outcomes_of, watch_job

pytestmark = needs_pytorch
EPOCH = [8, 8, 6]


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    """Gives a case's events, once its result has been found the same as without the probe."""
    outcomes = outcomes_of(PYTORCH, "jax_cases.py", tmp_path_factory.mktemp("cases"))
    return lambda name: outcomes[name].check()


def test_a_function_that_gets_its_weights_back_gives_the_steps_from_its_second_call(seen):
    assert seen("training").items("optimizer") == [[4, 4, 6, 7]]
    assert seen("training").items("model") == []
    assert seen("training").frameworks() == {"jax"}
    assert not seen("training").notes["debug"]


@pytest.mark.parametrize(
    ("name", "calls"), [("inference", 3), ("gradients_only", 2), ("compiled_anew", 2)]
)
def test_items_are_the_batchs_and_not_those_of_weights_or_keys(seen, name, calls):
    assert seen(name).items("model") == [calls * [6]]


def test_the_batches_of_a_scan_are_not_taken_for_items(seen):
    assert seen("scanned").items("optimizer") == [[0, 0]]


def test_a_compiled_function_can_do_all_that_it_could(seen):
    assert not seen("function_stays_usable").events


def test_debugging_settings_are_named_and_inner_calls_are_no_steps(seen):
    assert set(seen("debugging").notes["debug"]) == {"jax_debug_nans", "jax_disable_jit"}
    assert seen("debugging").items("model") == [[6, 6]]


def test_only_grains_outermost_iterator_is_timed(seen):
    assert seen("grain_datasets").items("batch") == [2 * EPOCH, [10, 10, 10, 2], [0, 0]]
    assert seen("grain_loader").items("batch") == [EPOCH]
    assert seen("grain_loader").frameworks() == {"grain"}


def test_keras_on_jax(seen):
    assert seen("keras_on_jax").items("batch") == [2 * EPOCH, [20, 2], [18, 4]]
    assert [len(marks) for marks in seen("keras_on_jax").of_kind("optimizer")] == [8]
    assert seen("keras_on_jax").frameworks() == {"keras"}


def test_keras_on_torch(seen):
    # Keras first takes one batch to build the model.
    assert seen("keras_on_torch").items("batch")[:3] == [[8], 2 * EPOCH, [20, 2]]
    assert [len(marks) for marks in seen("keras_on_torch").of_kind("optimizer")] == [8]


def test_watching_the_jax_job(funnel, photos):
    watched, truth, job = watch_job(funnel, PYTORCH, "jax", photos, steps=30)
    loop = watched["loop"]
    assert (loop["framework"], loop["steps_from"], loop["steps"]) == ("grain", "loader", 30)
    assert truth["digest"] == digest_of(job)


def test_watching_the_dqn_job(funnel, photos):
    loop = watch_job(funnel, PYTORCH, "dqn", photos, steps=100)[0]["loop"]
    assert (loop["framework"], loop["steps_from"]) == ("stable_baselines3", "optimizer")
    assert loop["steps"] == 100


def test_watching_the_server_job(funnel, photos):
    watched, truth, job = watch_job(funnel, PYTORCH, "server", photos, steps=200)
    assert (watched["loop"], watched["cause"], truth["steps"]) == (None, None, 200)
    assert truth["digest"] == digest_of(job)
