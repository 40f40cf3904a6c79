"""Steps that watch and run record on real PyTorch, with no edit."""

import json

from conftest import PYTORCH, needs_pytorch

pytestmark = needs_pytorch

PRELUDE = """\
import sys, torch
torch.set_num_threads(1)
model = torch.nn.Sequential(torch.nn.Conv2d(3, 16, 3), torch.nn.ReLU(), torch.nn.Conv2d(16, 16, 3))
optimizer = torch.optim.Adam(model.parameters())
images = torch.ones(1, 3, 48, 48).expand(4 * int(sys.argv[1]), -1, -1, -1)
loader = torch.utils.data.DataLoader(images, batch_size=4)
def train(batch, updates=True):
    model(batch).square().mean().backward()
    if updates:
        optimizer.step()
        optimizer.zero_grad()
"""


def watched(funnel, loop, batches=40):
    (funnel.folder / "train.py").write_text(PRELUDE + loop)
    options = ["--gpu-steps", 3, "-o", funnel.output]
    run = funnel("watch", *options, "--", PYTORCH, "train.py", batches)
    return json.loads(funnel.output.read_text()), run.stdout, " ".join(run.stderr.split())


def test_watch_splits_a_step_of_accumulated_batches_and_leaves_the_job_as_it_was(funnel):
    seen, output, verdict = watched(
        funnel,
        "for index, batch in enumerate(loader):\n"
        "    train(batch, index % 16 == 15)\n"
        "print(sys.getprofile(), torch.autograd._profiler_enabled())\n",
        batches=130,
    )
    steps = seen["step_time"]
    assert (steps["steps"], seen["gpu_time"], seen["loop"]["steps"]) == (3, None, 130)
    assert all(steps["shares"][part] > 0 for part in ("forward", "backward", "optimizer"))
    assert {"aten::conv2d", "aten::convolution_backward"} <= {
        operator["name"] for operator in steps["operators"]
    }
    assert steps["recording_slowdown"] > 0
    assert output == "None False\n"
    assert "In a step:" in verdict
    assert "USDT" not in verdict
    funnel("report", funnel.output, "-o", "page.html")
    assert "A typical step" in (funnel.folder / "page.html").read_text()


def test_a_profiler_that_the_job_starts_meanwhile_gets_its_own_trace(funnel):
    seen, _, verdict = watched(
        funnel,
        "for index, batch in enumerate(loader):\n"
        "    if index == 12:\n"
        "        with torch.profiler.profile() as profiler:\n"
        "            train(batch)\n"
        "        profiler.export_chrome_trace('own.json')\n"
        "    train(batch)\n",
    )
    assert seen["step_time"] is None
    assert "runs a profiler of its own" in verdict
    own = funnel("report", "own.json").stdout
    assert "no GPU events" in own
    assert "backward pass" in own


def test_a_failure_to_record_does_not_reach_the_job(funnel):
    seen, output, verdict = watched(
        funnel,
        "torch.profiler.profile.export_chrome_trace = None\n"
        "for batch in loader:\n"
        "    train(batch)\n"
        "print('done')\n",
    )
    assert (seen["step_time"], output) == (None, "done\n")
    assert "No steps were recorded. PyTorch's profiler raised TypeError." in verdict


def test_watch_says_so_if_the_steps_have_no_operators(funnel):
    loop = "import time\ndel optimizer\nfor batch in loader:\n    time.sleep(0.02)\n"
    seen, _, verdict = watched(funnel, loop, batches=20)
    assert seen["step_time"] is None
    assert "next to no PyTorch operators" in verdict


def test_run_records_a_loop_with_no_loader(funnel):
    (funnel.folder / "train.py").write_text(PRELUDE + "while True:\n    train(images[:4])\n")
    funnel("run", "--max-seconds", 0.5, "-o", funnel.output, "--", PYTORCH, "train.py", 1)
    (point,) = funnel.result()["points"]
    assert point["step_time"]["shares"]["backward"] > 0
    assert point["step_time"]["shares"]["data_wait"] == 0
