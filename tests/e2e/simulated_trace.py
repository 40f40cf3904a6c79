"""Plays a host and a GPU's streams, and writes what PyTorch's profiler would. Times are in µs."""

import json
from contextlib import contextmanager


class Job:
    def __init__(self, rank=None):
        self.now = 1e6
        self.streams = {}
        self.events = []
        self.rank = rank
        self.line = None
        self.step_ends = []

    def event(self, category, name, start, end, pid=1, tid=1, **arguments):
        where = {"pid": pid, "tid": tid, "ts": start, "dur": end - start}
        self.events.append({"ph": "X", "cat": category, "name": name, **where, "args": arguments})

    @contextmanager
    def span(self, category, name, **arguments):
        start = self.now
        yield
        self.event(category, name, start, self.now, **arguments)

    def call(self, name, line):
        """Of Python, from that line of the caller."""
        return self.span("python_function", name, CallFrom=f"caller.py:{line}")

    @contextmanager
    def step(self):
        with self.span("user_annotation", f"ProfilerStep#{len(self.step_ends)}"):
            yield
        self.step_ends.append(max(self.streams.values()))

    def work(self, micros):
        self.now += micros

    def load(self, micros):
        with self.span("user_annotation", "enumerate(DataLoader)#_Iter.__next__"):
            self.work(micros)

    def launch(self, micros, name="gemm", stream=7, after=None, category="kernel", gpu=0):
        """`after` is a stream whose work so far this one waits for."""
        link = len(self.events) + 1
        start = max(self.now + 8, *(self.streams.get(one, 0) + 1 for one in (stream, after)))
        self.streams[stream] = start + micros
        self.event(category, name, start, start + micros, gpu, stream, correlation=link)
        with self.span("cpu_op", "aten::mm"):
            with self.span("cuda_runtime", "cudaLaunchKernel", correlation=link):
                self.work(5)
            self.work(15)

    def item(self, line):
        with (
            self.call("<built-in method item of Tensor object at 0x7f00>", line),
            self.span("cpu_op", "aten::item"),
            self.span("cuda_runtime", "cudaStreamSynchronize", correlation=len(self.events) + 1),
        ):
            self.now = max(self.now, *self.streams.values()) + 4

    def step_seconds(self):
        return (self.step_ends[-1] - self.step_ends[0]) / (len(self.step_ends) - 1) / 1e6

    def text(self):
        ranks = {"rank": self.rank, "world_size": 3} if self.rank is not None else {}
        devices = [{"id": 0, "name": "Simulated"}]
        document = {"deviceProperties": devices, "distributedInfo": ranks}
        return json.dumps(document | {"traceEvents": self.events}, indent=1)


def run(body, steps=5, **keys):
    job = Job(**keys)
    with job.span("python_function", "train.py(3): train"):
        for _ in range(steps):
            with job.step():
                body(job)
    return job
