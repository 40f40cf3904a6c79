"""Runs the cases of the modules that it is given, and saves all that a job could see of each.

Usage: recording.py FILE MODULE... The tests run it with and without funnel boost, and compare.
"""

import hashlib
import importlib
import os
import pickle
import random
import sys
import warnings
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import numpy
from PIL import Image


def packed(array):
    """The test's own numpy may be too old to unpickle it."""
    return array.dtype.str, array.shape, array.tobytes()


def described(item):
    """As lists, plain values and packed arrays."""
    kind = type(item).__name__
    if isinstance(item, Image.Image):
        return [kind, item.mode, list(item.size), repr(item.info), packed(numpy.array(item))]
    if isinstance(item, numpy.ndarray):
        return [kind, list(item.strides), item.flags.writeable, packed(item)]
    if isinstance(item, numpy.generic):
        return item.item()
    if hasattr(item, "stride"):
        return [kind, list(item.stride()), packed(item.numpy())]
    if isinstance(item, Mapping):
        return [kind, *([key, described(part)] for key, part in item.items())]
    return [kind, *map(described, item)] if isinstance(item, (list, tuple)) else item


def attempt(action, *arguments):
    try:
        return action(*arguments)
    except Exception as error:
        return f"{type(error).__name__}: {error}"


def counts():
    """By event, from the records of funnel boost."""
    file, found = os.environ.get("FUNNEL_BOOST_TALLY"), Counter()
    content = Path(file).read_bytes() if file else b""
    for start in range(0, len(content), 256):
        event = content[start + 8 : start + 256].split(b"\n")[0].decode()
        found[event] += int.from_bytes(content[start : start + 8], sys.byteorder)
    return found


def record(case):
    torch = sys.modules.get("torch")
    random.seed(1)
    if torch:
        torch.manual_seed(1)
    before = counts()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        seen = described(case())
    state = repr(random.getstate()).encode() + (
        bytes(torch.get_rng_state().numpy()) if torch else b""
    )
    told = sorted(str(one.message) for one in caught if "fork()" not in str(one.message))
    return [seen, told, hashlib.sha256(state).hexdigest()], counts() - before


if __name__ == "__main__":
    modules = [importlib.import_module(name) for name in sys.argv[2:]]
    cases = {
        name: case
        for module in modules
        for name, case in vars(module).items()
        if name.startswith("case_")
    }
    Path(sys.argv[1]).write_bytes(
        pickle.dumps({name: record(case) for name, case in cases.items()})
    )
