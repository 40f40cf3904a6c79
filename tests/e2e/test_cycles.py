"""The probe's itertools.cycle does what Python's own does."""

import pytest
from conftest import PYTORCH, ROOT, needs_pytorch
from test_probe import PYTHONS, plainly, watch, write

USES = """\
import abc, copy, itertools, pickle, threading, warnings, weakref
from itertools import cycle, islice
warnings.simplefilter("ignore")

def show(call):
    try:
        print(call())
    except Exception as error:
        print(type(error).__name__)

class Named(cycle, abc.ABC):
    def __init__(self, items, name=""):
        self.name = name

class Rows:
    "Can be pickled in the middle of a pass."
    def __init__(self):
        self.left = [3, 2, 1]
    def __iter__(self):
        return self
    def __next__(self):
        if not self.left:
            raise StopIteration
        return self.left.pop()

for kind in (cycle, Named):
    for make in (lambda: "abc", lambda: map(abs, [1, 2, 3]), Rows, lambda: (n for n in (1, 2))):
        for taken in range(8):
            for twin in (copy.copy, copy.deepcopy, lambda c: pickle.loads(pickle.dumps(c))):
                made = kind(make())
                list(islice(made, taken))
                show(lambda: (type(twin(made)) is kind, list(islice(twin(made), 7)), next(made)))
show(lambda: (Named(Rows(), name="a").name, Named("ab", name="b").name))
show(lambda: (isinstance(cycle(Rows()), itertools.cycle), repr(cycle(Rows())).split()[0], cycle))
for use in ("cycle[int]", "cycle()", "cycle(1)", "cycle('a', 'b')", "cycle(iterable='a')",
            "cycle.__doc__", "list(cycle(iter(int, 0)))", "weakref.ref(cycle('a'))"):
    show(lambda: eval(use))

shared, taken = cycle(map(abs, range(1000))), []
threads = [threading.Thread(target=lambda: taken.extend(islice(shared, 5000))) for _ in range(4)]
[thread.start() for thread in threads], [thread.join() for thread in threads]
print(len(taken), len(set(taken)), len(set(islice(shared, 1000))))

made = cycle(Rows() for _ in range(2))
item = weakref.ref(next(made))
del made
print(item())
"""


@pytest.mark.parametrize("python", filter(None, PYTHONS))
def test_a_cycle_of_other_things_is_as_without_funnel(funnel, python):
    write(funnel, "job.py", USES)
    watch(funnel, python, "job.py")
    expected = plainly(funnel, python, "job.py").stdout
    assert expected.endswith("20000 1000 1000\nNone\n")
    assert funnel.last.stdout == expected


NOTEBOOK = f"""\
import copy, itertools, pickle, sys
sys.path.insert(0, "{ROOT}/python")
import torch
from funnel_bench import probe

def traced():
    def scale(x):
        return [x * factor for _, factor in zip(range(3), itertools.cycle((2, 3)))]
    torch._dynamo.reset()
    return [x.item() for x in torch.compile(scale, backend="eager", fullgraph=True)(torch.ones(1))]

def ahead(made):
    twin = pickle.loads(pickle.dumps(made)) if sys.version_info < (3, 14) else "abab"
    return "".join(itertools.islice(twin, 4))

before = itertools.cycle("ab")
if sys.argv[1] == "before":
    traced()
with probe.Running({{}}):
    during = itertools.cycle(map(str, "ab"))
    print(traced(), ahead(before))
    batches = itertools.cycle(torch.utils.data.DataLoader(range(3)))
    taken = [next(batches).item() for _ in range(5)]
    twin = copy.deepcopy(batches) if sys.version_info < (3, 14) else batches
    print(taken + [next(twin).item() for _ in range(7)])
print(traced(), ahead(during))
"""


@needs_pytorch
@pytest.mark.parametrize("first_compiled", ["before", "during"])
def test_cycles_compile_and_pickle_as_the_probe_comes_and_goes(funnel, first_compiled):
    done = plainly(funnel, PYTORCH, "-c", NOTEBOOK, first_compiled)
    same = "[2.0, 3.0, 2.0] abab"
    assert done.stdout.splitlines() == [same, str([0, 1, 2] * 4), same], done.stderr
