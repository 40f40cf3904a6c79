"""A script in a peer's environment that answers requests, one line of JSON each."""

import json
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from suite.bench import Bench, Json

ROOT = Path(__file__).resolve().parents[2]
Ask = Callable[[Json], Json]


def python_with_pytorch(bench: Bench) -> str:
    if bench.pytorch:
        return str(bench.pytorch.absolute())
    script = ROOT / "benchmarks/install-libraries"
    return subprocess.run([script], stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def peer(bench: Bench, *arguments: object) -> AbstractContextManager[Ask]:
    return peer_in(python_with_pytorch(bench), *arguments)


@contextmanager
def peer_in(python: str, *arguments: object, under: Sequence[object] = ()) -> Iterator[Ask]:
    """One process for all requests, since it takes seconds to start."""
    command = list(map(str, [*under, python, "-B", *arguments]))
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:

        def ask(request: Json) -> Json:
            assert process.stdin and process.stdout
            print(json.dumps(request), file=process.stdin, flush=True)
            answer: Json = json.loads(process.stdout.readline() or '{"error": "it stopped"}')
            if "error" in answer:
                raise RuntimeError(f"{arguments[0]} failed on {request}: {answer['error']}")
            return answer

        yield ask
