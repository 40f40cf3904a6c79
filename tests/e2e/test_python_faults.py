"""Python code that is wrong, dies or hangs."""

import signal
from pathlib import Path

import pytest
from conftest import eventually, is_gone

MISBEHAVE = """
    def f(x, how="pass"):
        note(os.getpid())
        note(os.getppid())
        exec(how)
        return x
"""


@pytest.mark.parametrize(
    ("how", "cause"),
    [
        ("1 / 0", 'user.py", line 11, in f\n    exec(how)'),
        ("sys.exit(4)", "raised SystemExit"),
        ("raise OSError('é' * 99999)", "éé\n[...]\néé"),
        ("os._exit(3)", "its Python worker exited with status 3"),
        ("os.kill(os.getpid(), 9)", "its Python worker was killed"),
        ("os.kill(os.getpid(), 11)", "its Python worker crashed: Segmentation fault"),
        ("time.sleep(99) if os.fork() == 0 else os._exit(3)", "exited with status 3"),
        ("time.sleep(999)", "hung"),
    ],
)
@pytest.mark.parametrize("role", ["transform", "model"])
def test_a_fault_costs_one_point_and_leaves_nothing(funnel, python, role, how, cause):
    shared_before = set(Path("/dev/shm").iterdir())
    result = funnel.sweep(
        [python(MISBEHAVE, role=role)],
        sweep={"python.arguments": [{"how": how}, {}]},
        timeout=5 if cause == "hung" else 60,
        status=1,
    )
    failed, passed = result["points"]
    assert (failed["failed_stage"], passed["status"]) == ("python", "ok")
    shown = funnel.last.stderr.partition("\nFailed at ")[2]
    assert " ".join(cause.split()) in " ".join(shown.split())
    assert "funnel_worker" not in shown
    assert all(map(is_gone, python.notes()))
    assert set(Path("/dev/shm").iterdir()) <= shared_before


def test_killing_funnel_kills_the_workers(funnel, python):
    entry = python(MISBEHAVE, role="transform", arguments={"how": "note(0); time.sleep(999)"})
    process = funnel.start("run", funnel.config([entry]))
    eventually(lambda: 0 in python.notes())
    process.send_signal(signal.SIGKILL)
    process.communicate()
    assert eventually(lambda: all(map(is_gone, python.notes())))


def test_data_does_not_pass_through_dev_shm(funnel, python):
    code = """
        def f(x):
            maps = Path("/proc/self/maps").read_text()
            note(["/dev/shm" in maps, "/memfd:" in maps])
            return x
    """
    funnel.sweep([python(code, role="transform"), python(code, name="model")])
    assert python.notes() == [[False, True]]


def test_running_out_of_memory_gives_the_batch_that_fitted(funnel, python):
    code = "def f(x):\n if len(x) > 2: raise RuntimeError('CUDA out of memory.')"
    funnel.sweep([python(code, name="model")], "--batch-size=2,4", status=1)
    assert "The largest batch that fitted is 2." in funnel.last.stdout


def test_a_bad_item_is_named(funnel, python, photos):
    code = """
        class Files:
            def __init__(self, root, strict):
                self.samples, self.strict = sorted(Path(root).iterdir()), strict

            def __len__(self):
                return len(self.samples)

            def __getitem__(self, index):
                if self.strict or self.samples[index].stat().st_size:
                    return Image.open(self.samples[index])
    """
    (photos / "3.jpg").write_bytes(b"")
    sweep = {"python.arguments": [{"strict": True}, {"strict": False}]}
    result = funnel.sweep([python(code, "Files")], "--data", photos, sweep=sweep, status=1)
    assert f"at {photos}/3.jpg, raised UnidentifiedImageError" in result["points"][0]["error"]
    assert [item["path"] for item in result["dataset"]["skipped"]] == [f"{photos}/3.jpg"]


@pytest.mark.parametrize(
    ("returned", "after", "cause"),
    [
        ("object()", [], "it gave a object"),
        ("b'abc'", [], 'set "gives": "bytes"'),
        ("x / 2", [{"stage": "resize"}], "it gave float64 16×16×3, where an image is expected"),
    ],
)
def test_an_output_that_does_not_fit_is_explained(funnel, python, returned, after, cause):
    entry = python(f"f = lambda x: {returned}", role="transform")
    assert cause in funnel.sweep([entry, *after], status=1)["points"][0]["error"]


def test_a_model_cannot_change_its_batch(funnel, python):
    result = funnel.sweep([python("def f(x): x /= 255", name="model")], status=1)
    assert "change a copy" in result["points"][0]["error"]


@pytest.mark.parametrize(
    ("code", "keys", "cause"),
    [
        ("", {"function": "user.py"}, "function must be FILE.py:NAME"),
        ("", {"function": "other.py:f"}, "other.py does not exist"),
        ("flip = 1", {"function": "user.py:filp"}, 'Did you mean "flip"?'),
        ("f = 1", {}, "cannot be called"),
        ("def f(:", {}, "SyntaxError"),
        ("import no_such_package", {}, "Activate your environment"),
        ("f = lambda a, b: a", {}, "missing a required argument: 'b'"),
        ("f = lambda a: a", {"arguments": {"c": 1}}, "unexpected keyword argument 'c'"),
        ("f = lambda a: a", {"arguments": [1]}, "arguments must be an object"),
        ("class f: pass", {}, "Name an instance"),
        ("f = lambda a: a", {"role": "dataset"}, "returned a str, not a dataset"),
        ("f = lambda a: []", {"role": "dataset"}, "is empty"),
        ("", {"interpreter": "python9"}, "python9 is neither a program nor"),
        ("", {"interpreter": "false"}, "exited with status 1 before the code was loaded"),
    ],
)
def test_a_mistake_is_found_before_measuring(funnel, python, code, keys, cause):
    dataset = {"synthetic": {"count": 1, "width": 8, "height": 8}}
    config = funnel.config([python(code, role="transform") | keys], dataset=dataset)
    assert cause in funnel("run", config, "-o", funnel.output, status=2).stderr
    assert not funnel.output.exists()
