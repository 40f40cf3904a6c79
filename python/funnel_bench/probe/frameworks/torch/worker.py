"""A DataLoader's worker process: its time for each batch, and its memory."""

from __future__ import annotations

import sys
from time import thread_time_ns

from ... import batches
from ...recorder import RECORDER, now

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def memory_bytes() -> tuple[int, int]:
    """What it has written to and shares with no other, apart from batches in transit; and all."""
    with open("/proc/self/smaps_rollup") as file:  # noqa: PTH123
        sizes = {words[0]: words[1] for words in map(str.split, file)}
    private = max(0, int(sizes["Private_Dirty:"]) - int(sizes.get("Pss_Shmem:", 0)))
    return 1024 * private, 1024 * int(sizes["Anonymous:"])


class Worker:
    def __init__(self) -> None:
        self.is_fetching = False
        self.next_memory = 0.0

    def tell(self, key: str, index: int, time: int) -> None:
        if time < self.next_memory:
            return
        if not self.next_memory:
            # What a fork server's child arranged for its exit while it imported has been dropped.
            RECORDER.sends_at_exit = False
        cpu, self.next_memory = thread_time_ns(), float("inf")
        RECORDER.note("worker", {"key": key, "index": index})
        try:
            RECORDER.note("worker", {"memory": memory_bytes()})
        except OSError:
            return
        # The kernel walks every page for it, so a large process is read less often.
        self.next_memory = time + max(1e9, 300 * (thread_time_ns() - cpu))

    def wrap_fetch(self, original: Any) -> Any:
        def fetch(fetcher: Any, index: Any) -> Any:
            info = getattr(sys.modules["torch.utils.data._utils.worker"], "_worker_info", None)
            key = info and not self.is_fetching and batches.process_config().get(batches.LOADER_KEY)
            if not key or not RECORDER.is_on:
                return original(fetcher, index)
            RECORDER.safely("torch", self.tell, key, getattr(info, "id", 0), now())
            RECORDER.send_if_due(now())
            start, self.is_fetching = now(), True
            try:
                batch = original(fetcher, index)
            finally:
                self.is_fetching = False
            RECORDER.add("fetch", key, start, now())
            return batch

        return fetch
