"""Times the batches that Keras takes from tf.data inside its own graph, where Python sees no wait.

It does so with steps_per_execution, and older versions always do. A fetch may overlap the previous
step, so the wait is from that step's end until the batch is used. It is added up in variables that
no model owns. That graph is never exported or given to XLA.
"""

from __future__ import annotations

import sys

from ...patching import replace
from ...recorder import RECORDER
from ..tensorflow import is_eager, replicas_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

TRAINER = "keras.src.backend.tensorflow.trainer"
# Under the others, the graph may run on another machine.
LOCAL_STRATEGIES = ("NoneType", "MirroredStrategy", "OneDeviceStrategy")


def length_in_graph(tf: Any, batch: Any) -> Any:
    length = tf.constant(0, tf.float64)
    for part in replicas_of(batch):
        fields = [field for field in tf.nest.flatten(part) if hasattr(field, "shape")]
        field = next((field for field in fields if field.shape.rank), None)
        if field is not None:
            rows = field.nrows() if hasattr(field, "nrows") else tf.shape(field)[0]
            length += tf.cast(rows, tf.float64)
    return length


def make_variable(tf: Any, *shape: int) -> Any:
    """Not by tf.Variable, which tf.function and the strategies intercept."""
    variables = sys.modules["tensorflow.python.ops.resource_variable_ops"]
    with tf.init_scope(), tf.device("CPU:0"):
        return variables.ResourceVariable(
            tf.zeros(shape, tf.float64), trainable=False, name="funnel"
        )


class Stopwatch:
    def __init__(self) -> None:
        self.idle_since: Any = None
        # The seconds waited, the items and the batches.
        self.sums: Any = None
        self.read_so_far = [0.0, 0.0, 0.0]
        # Whether the graph that is being traced has it.
        self.is_in_graph = False

    def begin(self, iterator: Any) -> None:
        self.is_in_graph = False
        if type(getattr(iterator, "_strategy", None)).__name__ in LOCAL_STRATEGIES:
            if self.sums is None:
                tf = sys.modules["tensorflow"]
                self.idle_since, self.sums = make_variable(tf), make_variable(tf, 3)
            self.start([])
            self.is_in_graph = True

    def start(self, after: list[Any]) -> None:
        tf = sys.modules["tensorflow"]
        with tf.device("CPU:0"), tf.control_dependencies(after):
            self.idle_since.assign(tf.timestamp(), read_value=False)

    def stop(self, batch: Any) -> None:
        tf = sys.modules["tensorflow"]
        length, since = length_in_graph(tf, batch), self.idle_since.read_value()
        fields = filter(tf.is_tensor, tf.nest.flatten(batch, expand_composites=True))
        with tf.device("CPU:0"), tf.control_dependencies([since, *fields]):
            self.sums.assign_add(tf.stack([tf.timestamp() - since, length, 1]), read_value=False)

    def read(self) -> tuple[float, int, int]:
        """What has been added since the last time."""
        before, self.read_so_far = self.read_so_far, self.sums.numpy().tolist()
        seconds, items, fetches = (new - old for new, old in zip(self.read_so_far, before))
        return seconds, int(items), int(fetches)


STOPWATCH = Stopwatch()


def tracing_function(depth: int = 1) -> str:
    """The name of the wrapper's caller, if that is Keras building its graph."""
    frame: Any = sys._getframe(1)
    for _ in range(depth):
        frame = frame.f_back or frame
    is_tracing = frame.f_globals.get("__name__") == TRAINER and RECORDER.is_on and not is_eager()
    return str(frame.f_code.co_name) if is_tracing else ""


def wrap_fetch(original: Any) -> Any:
    def fetch(iterator: Any, *arguments: Any, **keys: Any) -> Any:
        is_first = tracing_function() == "multi_step_on_iterator"
        if is_first:
            RECORDER.safely("keras", STOPWATCH.begin, iterator)
        fetched = original(iterator, *arguments, **keys)
        if is_first and STOPWATCH.is_in_graph and original.__name__ == "get_next":
            RECORDER.safely("keras", STOPWATCH.stop, fetched)
        return fetched

    return fetch


def wrap_get_value(original: Any) -> Any:
    def get_value(optional: Any, *arguments: Any, **keys: Any) -> Any:
        batch = original(optional, *arguments, **keys)
        if STOPWATCH.is_in_graph and tracing_function():
            RECORDER.safely("keras", STOPWATCH.stop, batch)
        return batch

    return get_value


def wrap_optional(original: Any) -> Any:
    def __init__(optional: Any, *arguments: Any, **keys: Any) -> None:
        original(optional, *arguments, **keys)
        # Keras puts each step's results into one, by Optional.from_value.
        if STOPWATCH.is_in_graph and tracing_function(depth=2) == "has_next":
            RECORDER.safely("keras", lambda: STOPWATCH.start([*optional._variant_tensor.op.inputs]))

    return __init__


def install(_: Any) -> None:
    for kind in (
        sys.modules["tensorflow.python.data.ops.iterator_ops"].OwnedIterator,
        sys.modules["tensorflow.python.distribute.input_lib"].DistributedIteratorBase,
    ):
        replace(kind, "get_next", wrap_fetch)
        replace(kind, "get_next_as_optional", wrap_fetch)
    optional = sys.modules["tensorflow.python.data.ops.optional_ops"]._OptionalImpl
    replace(optional, "get_value", wrap_get_value)
    replace(optional, "__init__", wrap_optional)
