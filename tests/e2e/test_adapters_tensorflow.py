"""The probe on tf.data and on Keras with TensorFlow: it counts exactly, and changes nothing."""

import pytest
from conftest import PYTORCH, needs_pytorch
from forked_cases import outcomes_of, watch_job

pytestmark = needs_pytorch
EPOCH = [8, 8, 6]


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    """Gives a case's events, once its result has been found the same as without the probe."""
    outcomes = outcomes_of(PYTORCH, "tensorflow_cases.py", tmp_path_factory.mktemp("cases"))
    return lambda name: outcomes[name].check()


def test_a_python_loop_is_timed_and_single_rows_are_not_taken_for_batches(seen):
    assert seen("python_loop").items("batch") == [2 * EPOCH, EPOCH, [0, 0]]
    assert seen("python_loop").frameworks() == {"tensorflow"}
    assert not seen("python_loop").notes["debug"]


def test_the_functions_that_a_pipeline_maps_are_named(seen):
    loop = seen("python_loop")
    key, _ = next(iter(loop.events))
    assert [name for name, *_ in loop.notes["loops"][key]["graph_functions"]] == ["double"]


def test_an_iterator_can_still_be_saved_and_asked_for_optionals(seen):
    assert seen("iterator_stays_usable").items("batch") == [[8, 8, 8, 6]]
    assert len(seen("iterator_stays_usable").of_kind("end")[0]) == 1


def test_the_users_own_graph_has_the_same_operations(seen):
    assert seen("own_graph").items("batch") == []


def test_a_distributed_batch_is_counted_over_all_devices(seen):
    assert seen("distributed").items("batch") == [EPOCH]


def test_fit_is_marked_as_training_and_validation_and_predict_are_not(seen):
    fit = seen("fit_and_predict")
    assert fit.items("batch") == [2 * EPOCH, 4 * [5], [20, 2]]
    assert fit.items("optimizer") == [2 * EPOCH]
    assert [len(ends) for ends in fit.of_kind("end")] == [2, 2, 1]
    assert fit.frameworks() == {"keras"}


def test_the_wait_inside_the_graph_of_fit_is_seen(seen):
    fit = seen("fit_in_graph")
    assert fit.items("batch") == [[16, 6, 16, 6]]
    # Each batch sleeps for 0.1 s, and no step can overlap the first of an epoch.
    waits = [seconds for seconds, _ in fit.of_kind("batch")[0]]
    assert min(waits[0], waits[2]) > 0.05


def test_train_on_batch_gives_steps(seen):
    assert seen("single_batches").items("optimizer") == [[7, 7, 7]]


def test_debugging_settings_are_named(seen):
    assert set(seen("debugging").notes["debug"]) == {
        "run_eagerly=True",
        "tf.config.run_functions_eagerly(True)",
        "tf.data.experimental.enable_debug_mode()",
        "tf.debugging.enable_check_numerics()",
    }


def test_watching_the_keras_job(funnel, photos):
    watched, truth, _ = watch_job(funnel, PYTORCH, "keras", photos, steps=60)
    assert truth["steps"] == 60
    loop = watched["loop"]
    assert (loop["framework"], loop["steps_from"], loop["steps"]) == ("keras", "loader", 60)
