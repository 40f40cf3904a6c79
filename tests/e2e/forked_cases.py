"""Runs a script's cases with and without the probe, and gives the probe's events for each.

Each case runs in a fork of one process, since imports take longest.
"""

import json
import os
import socket
import subprocess
import sys
import threading
import time
import traceback
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
CASES = {}


def case(function):
    CASES[function.__name__] = function
    return function


def run_cases():
    """In the script: those that its arguments name, or all."""
    for name in sys.argv[1:] or CASES:
        if os.fork() == 0:
            start = time.monotonic_ns()
            try:
                outcome = {"value": CASES[name]()}
            except Exception:
                outcome = {"error": traceback.format_exc()}
            print(json.dumps({"case": name, "start": start, **outcome}), flush=True)
            if recorder := sys.modules.get("funnel_probe.recorder"):
                recorder.RECORDER.send()
            os._exit(0)
        os.wait()


@dataclass
class Outcome:
    plain: dict
    watched: dict
    # By a loop's key and the kind of event: the seconds and the items of each.
    events: dict = field(default_factory=lambda: defaultdict(list))
    notes: dict = field(default_factory=lambda: defaultdict(dict))

    def of_kind(self, kind):
        return [events for (_, found), events in self.events.items() if found == kind]

    def items(self, kind):
        """For each loop, the items of each event."""
        return [[items for _, items in events] for events in self.of_kind(kind)]

    def frameworks(self):
        return {self.notes["loops"][key]["framework"] for key, _ in self.events if key}

    def check(self):
        assert "error" not in self.plain, self.plain["error"]
        assert "error" not in self.watched, self.watched["error"]
        assert self.watched["value"] == self.plain["value"]
        assert not self.notes["problems"]
        return self


def outcomes_of(python, script, folder, *names):
    def run(**variables):
        variables |= {"KERAS_HOME": str(folder), "CUDA_VISIBLE_DEVICES": ""}
        command = [python, "-B", HERE / script, *names]
        done = subprocess.run(
            command, cwd=folder, env=os.environ | variables, capture_output=True, timeout=500
        )
        assert done.returncode == 0, done.stderr.decode()
        lines = [line for line in done.stdout.splitlines() if line.startswith(b'{"case"')]
        return {line["case"]: line for line in map(json.loads, lines)}

    plain, messages = run(), []
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as inbox:
        inbox.bind("")
        received = iter(lambda: inbox.recv(1 << 20), b"")
        reader = threading.Thread(target=messages.extend, args=[map(json.loads, received)])
        reader.start()
        try:
            site = str(HERE.parents[1] / "python/funnel_bench/probe/site")
            paths = os.pathsep.join(filter(None, [site, os.environ.get("PYTHONPATH")]))
            watched = run(PYTHONPATH=paths, FUNNEL_PROBE_SOCKET=inbox.getsockname()[1:].decode())
        finally:
            inbox.shutdown(socket.SHUT_RD)
            reader.join()

    outcomes = {name: Outcome(plain[name], watched[name]) for name in plain}
    outcome = next(iter(outcomes.values()))
    for message in messages:
        for kind, _, key, start, end, items in message["events"]:
            outcome = [one for one in outcomes.values() if one.watched["start"] <= start][-1]
            outcome.events[key, kind].append(((end - start) / 1e9, items))
        for topic in ("debug", "problems"):
            outcome.notes[topic] |= message.get(topic, {})
        # A loop may be announced in a message with no event to tell its case by.
        for one in outcomes.values():
            one.notes["loops"] |= message.get("loops", {})
    return outcomes


def watch_job(funnel, python, name, photos, steps):
    """Gives what Funnel has seen of one of the real jobs, and what the job says itself."""
    job = [python, "-B", funnel.source / f"benchmarks/real_jobs/{name}_job.py"]
    job += [photos, funnel.folder / "scratch", "--steps", str(steps)]
    done = funnel("watch", "-o", funnel.output, "--", *job, timeout=300)
    truth = json.loads(done.stdout.splitlines()[-1])
    return json.loads(funnel.output.read_text()), truth, job


def digest_of(job):
    output = subprocess.run(job, capture_output=True, check=True, timeout=300).stdout
    return json.loads(output.splitlines()[-1])["digest"]
