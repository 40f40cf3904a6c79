"""run, advise and compare. Each keyword is the option of that name, with _ for -."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Iterable, TypedDict, Union

from .program import BadInput, Failed, Progress, call, operand
from .results import Comparison, Result, read, saved_file

if TYPE_CHECKING:
    from typing_extensions import Unpack

Location = Union[str, "os.PathLike[str]"]
Sizes = Union[int, Iterable[int]]


class RunOptions(TypedDict, total=False):
    data: Location
    batch_size: Sizes
    threads: Sizes
    image_size: Sizes
    model: Location
    model_rate: float
    mode: str
    python: Location
    # {"decode.scaled": [False, True]}
    set: Mapping[str, Any]
    plugin_path: Location
    label: str
    price: float
    max_seconds: float
    repeat: int
    budget: float
    loop: str
    loop_timeout: float
    in_place: bool
    allow_network: bool
    resume: bool


class AdviseOptions(RunOptions, total=False):
    sustained: float
    gpus_per_host: int
    hosts: int
    machines: Location
    gpu: str
    size_anyway: bool


def text_of(value: Any) -> str:
    """As it is typed. Several values are swept."""
    if isinstance(value, (str, os.PathLike)):
        return os.fsdecode(value)
    if isinstance(value, (bool, dict)):
        return json.dumps(value)
    return ",".join(map(text_of, value)) if isinstance(value, Iterable) else str(value)


def flags_for(options: Mapping[str, Any]) -> list[str]:
    flags = []
    for key, value in options.items():
        flag = "--" + key.replace("_", "-")
        if isinstance(value, Mapping):
            flags += [f"{flag}={name}={text_of(each)}" for name, each in value.items()]
        elif value is not None and value is not False:
            flags.append(flag if value is True else f"{flag}={text_of(value)}")
    return flags


def sweep(
    name: str,
    target: Location | None,
    command: Sequence[Location],
    output: Location | None,
    progress: Progress,
    options: Mapping[str, Any],
) -> Result:
    if isinstance(command, str):
        raise BadInput('command is a list of words, as in ["python", "train.py"]')
    with tempfile.TemporaryDirectory() as folder:
        file = Path(output or Path(folder, "result.json")).expanduser()
        words = [name, *([operand(target)] if target else []), *flags_for(options)]
        words += [f"--output={file}", *(["--", *map(text_of, command)] if command else [])]
        done = call(words, progress)
        text, saved, _ = done.output.rpartition("\nSaved ")
        if not saved:
            raise done.error()
        result = read(saved_file(file, done.output), text)
    assert isinstance(result, Result)
    if done.status == 0:
        return result
    causes = {point.error: None for point in result.points if point.status == "failed"}
    message = "\n".join(causes) or str(done.error())
    if "[details left out]" in message:
        # The result lacks the traceback, which the program only printed.
        message = done.errors[done.errors.find("\nFailed") + 1 :].strip()
    error = Failed(message)
    error.result = result
    raise error


def run(
    target: Location | None = None,
    *,
    command: Sequence[Location] = (),
    output: Location | None = None,
    progress: Progress = True,
    **options: Unpack[RunOptions],
) -> Result:
    """Sweeps a config, a dataset or FILE.py:NAME, or else the script that `command` starts.

    The result is saved only if `output` is given, and then after every point.
    """
    return sweep("run", target, command, output, progress, options)


def advise(
    target: Location | None = None,
    *,
    command: Sequence[Location] = (),
    output: Location | None = None,
    progress: Progress = True,
    **options: Unpack[AdviseOptions],
) -> Result:
    """As run, and then tries fixes and sizes the machine."""
    return sweep("advise", target, command, output, progress, options)


def compare(
    *results: Result | Location,
    price: Mapping[str, float] | None = None,
    fail_if_slower: float | None = None,
) -> Comparison:
    """Sets results, or their files, against the first. `price` is in dollars an hour, by label."""
    with tempfile.TemporaryDirectory() as folder:
        words = ["compare", *flags_for({"price": price, "fail_if_slower": fail_if_slower})]
        for number, result in enumerate(results, 1):
            file = Path(folder, f"result {number}.json")
            if isinstance(result, Result):
                result.save(file)
            words.append(operand(file if isinstance(result, Result) else result))
        done = call([*words, "--json"])
        if not done.output:
            raise done.error()
        comparison = Comparison(json.loads(done.output), call(words).output)
    if done.status != 0:
        error = Failed(done.errors.strip())
        error.result = comparison
        raise error
    return comparison
