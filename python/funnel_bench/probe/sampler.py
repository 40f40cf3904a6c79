"""A thread that samples the main thread's stack, and sends the figures now and then."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import _thread
import os
import sys
import time

from .recorder import Recorder
from .stacks import stack_of

# The pause between samples grows with the process's age, since a long run gives enough of them.
LEAST_PAUSE_SECONDS = 0.03
MOST_PAUSE_SECONDS = 0.1
SEND_SECONDS = 0.5
# A thread asks for the GIL only after this long without a switch. At Python's 5 ms, code that lets
# go of it more often is only ever sampled at those places.
SWITCH_SECONDS = 0.0002
PYTHONS_SWITCH_SECONDS = 0.005


def private_bytes() -> int:
    """What this process has written to and shares with no other, apart from batches in transit."""
    with open("/proc/self/smaps_rollup") as file:  # noqa: PTH123
        sizes = {words[0]: words[1] for words in map(str.split, file)}
    return 1024 * max(0, int(sizes["Private_Dirty:"]) - int(sizes.get("Pss_Shmem:", 0)))


class Sampler:
    """It uses _thread, so that a job that lists or joins its threads does not find it."""

    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder

    def start(self) -> None:
        self.main_thread = _thread.get_ident()
        self.stat = f"/proc/self/task/{_thread.get_native_id()}/stat"
        self.next_memory = 0.0
        self.stopping, self.running = _thread.allocate_lock(), _thread.allocate_lock()
        if self.recorder.is_on:
            self.stopping.acquire()
            self.running.acquire()
            try:
                _thread.start_new_thread(self.run, ())
            except RuntimeError:  # no more threads are allowed
                self.stopping.release()

    def stop(self) -> None:
        """A thread that still runs while Python shuts down can abort the process."""
        if self.stopping.locked():
            self.stopping.release()
            self.running.acquire(timeout=2)

    def run(self) -> None:
        try:
            _signal.pthread_sigmask(_signal.SIG_BLOCK, _signal.valid_signals())
            self.sample_until_stopped()
        except Exception:  # the job must not see it
            self.recorder.is_on = False
        finally:
            self.running.release()

    def sample_until_stopped(self) -> None:
        start = last = sent = time.perf_counter()
        turn = 0.0
        while self.recorder.is_on:
            # Uneven, so that it cannot fall into step with the loop. The job's own random numbers
            # must stay as they are.
            turn = (turn + 0.618034) % 1
            pause = min(LEAST_PAUSE_SECONDS + (last - start) / 500, MOST_PAUSE_SECONDS)
            if self.stopping.acquire(timeout=pause * (0.5 + turn)):
                self.stopping.release()
                self.recorder.send()
                return
            now = time.perf_counter()
            self.sample(now - last, now)
            last = now
            self.read_memory()
            self.set_switch_interval()
            if now - sent > SEND_SECONDS:
                self.recorder.send()
                sent = now

    def sample(self, seconds: float, now: float) -> None:
        if self.recorder.phase == "idle":
            return
        file = os.open(self.stat, os.O_RDONLY)
        try:
            stack = stack_of(sys._current_frames().get(self.main_thread), "")
            # Reading gives the GIL back first, so a thread that only waited for that shows as R.
            state = os.read(file, 128).rpartition(b") ")[2][:1].decode()
        finally:
            os.close(file)
        if stack:
            self.recorder.add_sample((*stack[:2], state), seconds)
            self.recorder.add_span(stack[0][0][0], seconds, now, is_sample=True)

    def set_switch_interval(self) -> None:
        """Leaves it alone where the job has set it, or has threads that it would slow."""
        if round(sys.getswitchinterval(), 5) in (SWITCH_SECONDS, PYTHONS_SWITCH_SECONDS):
            alone = self.recorder.worker is not None or _thread._count() <= 1
            sys.setswitchinterval(SWITCH_SECONDS if alone else PYTHONS_SWITCH_SECONDS)

    def read_memory(self) -> None:
        recorder, start = self.recorder, time.perf_counter()
        if recorder.worker is None or start < self.next_memory:
            return
        cpu = time.thread_time()
        try:
            now = private_bytes()
        except OSError:
            self.next_memory = float("inf")
            return
        recorder.memory = (recorder.memory[0] if recorder.memory else now, now)
        # The kernel walks every page for it, so a large process is read less often.
        self.next_memory = start + max(1, 300 * (time.thread_time() - cpu))
