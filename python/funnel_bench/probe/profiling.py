"""Records a few of the loop's steps with PyTorch's profiler. Funnel reads the trace from a folder.

A recording goes through these: a step whose Python calls are counted, a step in which the profiler
warms up, and the steps that count.
"""

from __future__ import annotations

import atexit
import json
import os
import sys
import time
import warnings
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import gpu, stacks
from .batches import Epoch
from .loops import own_rank
from .patching import has_instances, replace
from .recorder import RECORDER, now, raise_if_the_jobs, thread_id
from .steps import MARKS

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

# Each costs the job memory, and time to save. With more than this, stacks are left out.
MOST_PYTHON_CALLS = 300_000
MOST_ATTEMPTS = 2
# Once its time is up, a recording gets this long to finish a step.
GRACE_SECONDS = 15
# Of funnel watch. It is a count, so that all ranks begin together.
WARM_UP_BATCHES = 10
# An optimiser that has not stepped for this many batches does not tell where a step ends.
MOST_ACCUMULATED = 256
WATCH_SECONDS = 45
OWN_PROFILER = "The job runs a profiler of its own."


def profiler_classes() -> list[Any]:
    torch = sys.modules["torch"]
    old = torch.autograd.profiler
    return [torch.profiler.profile, old.profile, old.emit_nvtx]


def has_own_profiler() -> bool:
    """One with a schedule is not yet running, and would fail to start beside another."""
    monitoring = getattr(sys, "monitoring", None)
    return bool(
        sys.getprofile()
        or (monitoring and monitoring.get_tool(monitoring.PROFILER_ID))
        or os.environ.keys() & {"CUDA_INJECTION64_PATH", "ROCP_TOOL_LIBRARIES", "KINETO_USE_DAEMON"}
        or has_instances(*profiler_classes())
    )


def is_capturing() -> bool:
    """Starting or stopping the profiler waits for the GPU, which spoils a CUDA graph's capture."""
    cuda = sys.modules["torch"].cuda
    return bool(cuda.is_initialized() and cuda.is_current_stream_capturing())


def users_files() -> list[str]:
    modules = [one for one in list(sys.modules.values()) if type(one) is type(sys)]
    files = {vars(module).get("__file__") for module in modules}
    files.update(frame.f_code.co_filename for frame in stacks.callers() if stacks.is_users(frame))
    probe = str(Path(__file__).parent)
    return [
        file
        for file in files
        if isinstance(file, str) and stacks.is_users_file(file) and not file.startswith(probe)
    ]


@contextmanager
def quietly() -> Iterator[None]:
    """What the profiler has to say is not the job's output."""
    is_set = "KINETO_LOG_LEVEL" in os.environ
    os.environ.setdefault("KINETO_LOG_LEVEL", "6")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        if not is_set:
            del os.environ["KINETO_LOG_LEVEL"]


class CallCounter:
    def __init__(self) -> None:
        # A call and its return are two.
        self.events = 0

    def __call__(self, *_: object) -> None:
        self.events += 1
        if self.events > MOST_PYTHON_CALLS:
            self.stop()

    def stop(self) -> None:
        if sys.getprofile() is self:
            sys.setprofile(None)


class StepRecording:
    def __init__(self, folder: Path, key: str, steps: int, most_seconds: float) -> None:
        self.path = folder / str(os.getpid())
        self.key, self.steps, self.deadline = key, steps, time.monotonic() + most_seconds
        self.thread = thread_id()
        self.is_done = False
        self.attempts = 0
        self.updates = MARKS.updates
        # With gradient accumulation, a step is all the batches from one update to the next.
        self.awaits_updates: bool | None = None
        # Since the last step ended.
        self.batches = 0
        self.counter: CallCounter | None = None
        self.profiler: Any = None
        self.has_stacks = False
        self.step_mark: Any = None
        # Of each step that has been recorded whole.
        self.batches_of_steps: list[int] = []
        self.undoings: list[Callable[[], None]] = []
        atexit.register(self.guarded, self.interrupt)
        os.register_at_fork(before=lambda: self.guarded(self.interrupt))

    def guarded(self, action: Callable[..., None], *arguments: Any) -> None:
        """A failure to record never reaches the job."""
        if self.is_done or thread_id() != self.thread:
            return
        try:
            action(*arguments)
        except Exception as error:
            with suppress(Exception):
                self.give_up(f"PyTorch's profiler raised {type(error).__name__}.")
            raise_if_the_jobs(error)

    def note_batch(self, waited: float) -> None:
        """Call it when a batch has come, or in a loop without any at each step."""
        self.guarded(self.advance, waited)
        self.guarded(self.end_if_late)

    def end_if_late(self) -> None:
        if time.monotonic() > self.deadline + GRACE_SECONDS and not is_capturing():
            self.interrupt()
            if not self.is_done:
                self.give_up("The loop's steps take too long.")

    def advance(self, waited: float) -> None:
        torch = sys.modules["torch"]
        if self.profiler and waited:
            with torch.profiler.record_function(f"funnel: waited for data#{1e6 * waited:.0f}"):
                pass
        self.batches += 1
        if self.awaits_updates is None:
            may_train = torch.is_grad_enabled() and has_instances(torch.optim.Optimizer)
            self.awaits_updates = MARKS.updates > 0 or may_train
        self.awaits_updates &= self.batches < MOST_ACCUMULATED
        if (self.awaits_updates and MARKS.updates == self.updates) or is_capturing():
            return
        batches, self.batches, self.updates = self.batches, 0, MARKS.updates
        if self.profiler:
            self.end_step(batches)
        elif self.counter:
            self.start(self.counter)
        elif has_own_profiler():
            self.give_up(OWN_PROFILER)
        else:
            self.step_aside_for_job()
            self.counter = CallCounter()
            sys.setprofile(self.counter)

    def step_aside_for_job(self) -> None:
        """For its own profiler, and for validation or a new epoch, which are no steps."""

        def before(action: Callable[..., None], *given: Any) -> Callable[[Any], Any]:
            def wrap(original: Any) -> Any:
                def __init__(*arguments: Any, **keys: Any) -> None:
                    self.guarded(action, *given)
                    original(*arguments, **keys)

                return __init__

            return wrap

        self.undoings.append(replace(Epoch, "__init__", before(self.interrupt)))
        for kind in profiler_classes():
            self.undoings.append(replace(kind, "__init__", before(self.give_up, OWN_PROFILER)))

    def start(self, counter: CallCounter) -> None:
        torch = sys.modules["torch"]
        self.pause()
        calls = counter.events // 2 * (self.steps + 1)
        self.has_stacks = calls < MOST_PYTHON_CALLS
        gpu.finish_work()
        activities = [torch.profiler.ProfilerActivity.CPU]
        activities += [torch.profiler.ProfilerActivity.CUDA] if torch.cuda.is_initialized() else []
        # Only a verbose trace has the lines of calls.
        config = torch.profiler._ExperimentalConfig(verbose=self.has_stacks)
        with quietly():
            profiler = torch.profiler.profile(
                activities=activities, with_stack=self.has_stacks, experimental_config=config
            )
            profiler.start()
        self.profiler, self.batches_of_steps = profiler, []
        self.step_aside_for_job()
        self.begin_step()

    def begin_step(self) -> None:
        name = f"ProfilerStep#{len(self.batches_of_steps)}"
        self.step_mark = sys.modules["torch"].profiler.record_function(name)
        self.step_mark.__enter__()

    def end_step(self, batches: int) -> None:
        self.step_mark.__exit__(None, None, None)
        self.step_mark = None
        self.batches_of_steps.append(batches)
        recorded = len(self.batches_of_steps) - 1
        if recorded >= self.steps or (recorded and time.monotonic() > self.deadline):
            self.save()
        else:
            self.begin_step()

    def pause(self) -> Any:
        """Leaves the job as it was. Gives the profiler, if one was running."""
        while self.undoings:
            self.undoings.pop()()
        if self.counter:
            self.counter.stop()
        profiler, self.profiler, self.counter = self.profiler, None, None
        if profiler:
            with quietly():
                if self.step_mark:
                    self.step_mark.__exit__(None, None, None)
                profiler.stop()
        return profiler

    def interrupt(self) -> None:
        if self.profiler and len(self.batches_of_steps) > 1:
            self.save()
        elif self.profiler or self.counter:
            self.pause()
            self.attempts += 1
            if self.attempts >= MOST_ATTEMPTS:
                self.give_up("The loop's epochs are too short.")

    def save(self) -> None:
        with quietly():
            self.pause().export_chrome_trace(f"{self.path}.trace")
        whole = self.batches_of_steps[1:]
        self.finish(
            key=self.key,
            steps=len(whole),
            batches_per_step=sum(whole) / len(whole),
            users_files=users_files(),
        )

    def give_up(self, failure: str) -> None:
        try:
            self.pause()
        finally:
            self.finish(failure=failure)

    def finish(self, **note: Any) -> None:
        self.is_done = True
        draft = Path(f"{self.path}.draft")
        text = json.dumps({"rank": own_rank(), **note}, ensure_ascii=False)
        draft.write_bytes(text.encode(errors="replace"))
        draft.replace(f"{self.path}.steps")


class FirstLoop:
    """Under funnel watch --gpu-steps, records the first loop of the main thread to get going."""

    def __init__(self, setting: str) -> None:
        steps, _, folder = setting.partition(":")
        self.steps, self.folder = int(steps), Path(folder)
        self.forget()
        os.register_at_fork(after_in_child=self.forget)

    def forget(self) -> None:
        self.batches: dict[str, int] = {}
        self.recording: StepRecording | None = None

    def __call__(self, key: str, waited: float | None) -> None:
        """A step's mark has no wait."""
        if thread_id() != os.getpid():
            return
        if not self.recording:
            # Where there is a loader, its batches tell the loop.
            is_loop = waited is not None or not Epoch.has_looped
            self.batches[key] = self.batches.get(key, 0) + is_loop
            if self.batches[key] >= WARM_UP_BATCHES:
                self.recording = StepRecording(self.folder, key, self.steps, WATCH_SECONDS)
        elif self.recording.is_done:
            if key == self.recording.key:
                # A whole step has passed since, so the loop is at its own pace again.
                RECORDER.add("warmed_up", key, now(), now())
                RECORDER.on_batch = None
        elif key == self.recording.key:
            self.recording.note_batch(waited or 0)
        else:
            self.recording.guarded(self.recording.end_if_late)
