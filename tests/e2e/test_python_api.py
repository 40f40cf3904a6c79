"""The module funnel_bench, in a script and in a notebook."""

import json
import os
import signal
import subprocess
import sys
import textwrap

import nbclient
import nbformat
import pytest
from conftest import BUILD, PYTORCH, ROOT, eventually, needs_pytorch

sys.path.insert(0, str(ROOT / "python"))
import funnel_bench

QUICK = {"batch_size": 4, "image_size": 16, "max_seconds": 0.1, "progress": False}


@pytest.fixture(autouse=True)
def surroundings(funnel, monkeypatch):
    funnel.env["PATH"] = f"{BUILD / 'bin'}:{funnel.env['PATH']}"
    funnel.env |= {"PYTHONPATH": str(ROOT / "python"), "PYTHONDONTWRITEBYTECODE": "1"}
    for name, value in funnel.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(funnel.folder)


def test_a_result_follows_its_json(photos, funnel):
    lines = []
    options = QUICK | {"progress": lines.append, "set": {"decode.scaled": [False, True]}}
    result = funnel_bench.run(photos, threads=[1, 2], model_rate=5e4, output="a.json", **options)
    stored = json.loads((funnel.folder / "a.json").read_text())["funnel"]
    assert result.to_dict() == stored
    assert result.points[3].bottleneck.stage == stored["points"][3]["bottleneck"]["stage"]
    assert {point.params["decode.scaled"] for point in result.points} == {False, True}
    assert [line for line in lines if "4/4" in line]
    assert "Slowest stage" in repr(result)
    assert "data:image/svg+xml" in result._repr_html_()
    assert not hasattr(result, "pints")

    table = funnel_bench.load("a.json").to_pandas()
    rates = [point["measured"]["items_per_second"] for point in stored["points"]]
    assert list(table["items_per_second"]) == rates
    assert sorted(table["threads"]) == [1, 1, 2, 2]
    assert (table["decode.wall_us"] > 0).all()


def test_nothing_is_saved_unless_asked(photos, funnel):
    before = set(funnel.folder.iterdir())
    result = funnel_bench.run(photos, threads=1, **QUICK)
    assert set(funnel.folder.iterdir()) == before
    result.report("-page.html")
    assert "Slowest stage" in (funnel.folder / "-page.html").read_text()


def test_advise_and_compare(funnel):
    def config(rate):
        return funnel.config([{"stage": "emulated_gpu", "images_per_second": rate}])

    slow = funnel_bench.advise(config(100), label="slow", **QUICK)
    assert "batch_size" in [fix.id for fix in [*slow.advice, *slow.not_tried]]
    funnel_bench.run(config(2000), label="fast", output="fast.json", **QUICK)
    comparison = funnel_bench.compare(slow, "fast.json", price={"slow": 1, "fast": 2})
    assert list(comparison.to_pandas()["label"]) == ["fast"]
    text = " ".join(repr(comparison).split())
    assert "Cheapest: fast. That rests on an emulated rate." in text
    assert "faster (emulated)" in text
    with pytest.raises(funnel_bench.Failed, match="fail-if-slower") as caught:
        funnel_bench.compare("fast.json", slow, fail_if_slower=10)
    assert caught.value.result.comparisons[0].label == "slow"


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: funnel_bench.run("absent"), "absent"),
        (lambda: funnel_bench.run(threads=0), "threads"),
        (lambda: funnel_bench.run(treads=2), "--treads"),
        (lambda: funnel_bench.run(command="python a.py"), "list of words"),
        (lambda: funnel_bench.load("absent.json"), "absent.json"),
        (lambda: funnel_bench.load(ROOT / "README.md"), "README.md"),
    ],
)
def test_bad_input_raises_with_the_cause(call, words):
    with pytest.raises(funnel_bench.BadInput, match=words):
        call()


def test_a_missing_gpu_has_its_own_exception(funnel):
    with pytest.raises(funnel_bench.Unavailable):
        funnel_bench.run(funnel.config([{"stage": "conv", "backend": "cudnn"}]), **QUICK)


def test_a_failed_point_raises_and_keeps_the_others(funnel, python):
    entry = python("def f(batch):\n    assert len(batch) < 8, 'no room'", name="model")
    config = funnel.config([{"stage": "resize"}, entry])
    with pytest.raises(funnel_bench.Failed, match="no room") as caught:
        funnel_bench.run(config, **QUICK | {"batch_size": [4, 8]})
    assert list(caught.value.result.to_pandas()["status"]) == ["ok", "failed"]


@pytest.mark.parametrize("file", sorted(ROOT.glob("tests/stored_results/**/*.json")), ids=str)
def test_stored_results_load(file):
    stored = json.loads(file.read_text())
    rows = stored["timeline"] if "timeline" in stored else stored["funnel"]["points"]
    assert len(funnel_bench.load(file).to_pandas()) == len(rows)


def test_an_interrupt_stops_the_program_and_keeps_its_points(funnel):
    config = funnel.config([{"stage": "simulate"}], sweep={"batch_size": list(range(1, 200))})
    code = f"import funnel_bench; funnel_bench.run({str(config)!r}, output='out.json')"
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE) as script:
        eventually(lambda: funnel.output.exists() and funnel.result()["points"])
        script.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in script.communicate(timeout=60)[1]
    assert not funnel.result()["complete"]
    # The file is refused for as long as another run has it.
    funnel.sweep([{"stage": "simulate"}])


def test_watch_answers_even_if_the_code_raises(capsys):
    before = dict(os.environ), list(sys.meta_path), sys.getswitchinterval()
    with pytest.raises(KeyError), funnel_bench.watch("w.json") as diagnosis:
        sum(range(30_000_000))
        raise KeyError
    assert (dict(os.environ), sys.meta_path, sys.getswitchinterval()) == before
    assert capsys.readouterr().out == repr(diagnosis) != ""
    assert funnel_bench.load("w.json") == diagnosis


@needs_pytorch
@pytest.mark.parametrize("context", ["fork", "spawn"])
def test_watch_sees_a_loader_each_time_and_leaves_pytorch_as_it_was(funnel, context):
    (funnel.folder / "job.py").write_text(
        textwrap.dedent(f"""
        import time, funnel_bench
        from torch.utils.data import DataLoader
        def slow_read():
            time.sleep(0.02)
        class Items:
            def __len__(self):
                return 80
            def __getitem__(self, index):
                slow_read()
                return index
        if __name__ == "__main__":
            original = DataLoader.__iter__
            loader = DataLoader(Items(), 4, num_workers=1, multiprocessing_context={context!r})
            for _ in range(2):
                with funnel_bench.watch() as seen:
                    assert sum(map(sum, loader)) == 3160
                assert seen["loop"]["steps"] == 20 and seen["loop"]["shares"]["data_wait"] > 0.5
                assert DataLoader.__iter__ is original
        """)
    )
    done = subprocess.run([PYTORCH, "job.py"], capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("slow_read (job.py:") == 2


@needs_pytorch
def test_the_example_notebook_runs_in_a_kernel(funnel, monkeypatch):
    kernel = funnel.folder / "kernels/pytorch"
    kernel.mkdir(parents=True)
    command = [PYTORCH, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    (kernel / "kernel.json").write_text(json.dumps({"argv": command, "display_name": "PyTorch"}))
    for name in ("JUPYTER_PATH", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"):
        monkeypatch.setenv(name, str(funnel.folder))
    notebook = nbformat.read(ROOT / "examples/notebook.ipynb", 4)
    nbclient.execute(notebook, kernel_name="pytorch", timeout=300)
    sweep, table, watched, _ = [cell.outputs for cell in notebook.cells if "outputs" in cell]
    assert "data:image/svg+xml" in sweep[-1].data["text/html"]
    assert "decode.wall_us" in table[-1].data["text/html"]
    text = "".join(output.text for output in watched)
    assert "The loop waits for data" in text
    assert "soften (In[3]:" in text
    assert "ipykernel" not in text
    assert "soften" in (funnel.folder / "loop.html").read_text()
