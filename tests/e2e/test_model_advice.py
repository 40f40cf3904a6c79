"""funnel advise on the model of a script whose step is the limit. Its cost is a set CPU time."""

import re

from conftest import needs_pytorch
from test_script import run, script
from test_script_advice import starts

pytestmark = needs_pytorch
IDS = ("channels_last", "lower_precision", "compile")

MODEL = """
    torch.set_num_threads(1)
    torch.ops.mkldnn._is_mkldnn_bf16_supported = lambda: True
    def is_channels_last(tensor):
        return tensor.is_contiguous(memory_format=torch.channels_last)
    @torch.compiler.disable
    def compute(seconds):
        end = time.thread_time() + seconds
        while time.thread_time() < end:
            pass
    def use_compiler(seconds, real=torch.compile):
        def backend(graph, inputs):
            time.sleep(seconds)
            return graph
        torch.compile = lambda function: real(function, backend=backend)
    class Net(torch.nn.Conv2d):
        def __init__(self):
            super().__init__(3, 4, 2)
    images = torch.rand(2, 3, 4, 4)
"""


def advise(funnel, code, *options, seconds=0.3):
    job = script(funnel, MODEL + code)
    result = run(funnel, f"--max-seconds={seconds}", *options, *job, command="advise", timeout=400)
    reasons = {reason["id"]: reason["message"] for reason in result["not_tried"]}
    return result, {fix["id"]: fix for fix in result["advice"]}, reasons


def place_of(funnel, text):
    lines = (funnel.folder / "job.py").read_text().splitlines()
    return f"job.py:{[text in line for line in lines].index(True) + 1}: "


def test_the_model_is_tried_in_bf16_and_compiled_and_a_fault_never_reaches_the_script(
    funnel, notes
):
    code = """
    use_compiler(2)
    class Viewing(Net):
        def forward(self, images):
            output = super().forward(images).view(2, -1)
            compute(0.005 if output.dtype == torch.bfloat16 else 0.05)
            return output
    network = Viewing()
    for batch in DataLoader(range(10**6), 2):
        try:
            output = network(images)
            output.sum().backward()
            note("step", [str(output.dtype), is_channels_last(network.weight)])
        except Exception:
            note("step", ["raised"])
    """
    result, fixes, _ = advise(funnel, code)
    assert [step["id"] for step in result["combination"]["steps"]] == ["lower_precision"]
    assert fixes["lower_precision"]["code"].splitlines() == [
        place_of(funnel, "network(images)") + "in place of the call of network:",
        'with torch.autocast("cpu", torch.bfloat16):',
        "    output = network(...)",
        "output = output.float()",
    ]
    assert {fixes[name]["changes"] for name in IDS} == {"numbers"}
    assert fixes["channels_last"]["verdict"] == "failed"
    fault = place_of(funnel, ".view(") + "The model raised RuntimeError"
    assert fault in fixes["channels_last"]["message"]
    assert "network.compile()" in fixes["compile"]["code"]
    assert int(re.search(r"Compiling took (\d+) s", fixes["compile"]["message"])[1]) >= 2
    assert {tuple(step) for step in notes("step")} == {("torch.float32", False)}
    assert starts(funnel) == 1


def test_a_failed_backward_pass_and_an_endless_compile_leave_the_other_fix(funnel, notes):
    code = """
    use_compiler(9999)
    class Fussy(Net):
        def forward(self, images):
            output = super().forward(images)
            if output.dtype == torch.bfloat16:
                output.register_hook(lambda _: 1 / 0)
            compute(0.005 if is_channels_last(self.weight) else 0.05)
            return output
    class Agent:
        def __init__(self):
            self.policy = Fussy()
            self.optimizer = torch.optim.Adam(self.policy.parameters())
        def learn(self):
            self.policy(images).view(-1).sum().backward()
            self.optimizer.step()
            state = self.optimizer.state[self.policy.weight]["exp_avg"]
            note("orders", [is_channels_last(self.policy.weight), is_channels_last(state)])
    agent = Agent()
    while True:
        agent.learn()
    """
    result, fixes, _ = advise(funnel, code, seconds=0.1)
    assert [step["id"] for step in result["combination"]["steps"]] == ["channels_last"]
    once, each_step = fixes["channels_last"]["code"].splitlines()
    assert once.startswith("self.policy.to(memory_format=torch.channels_last)")
    assert each_step == place_of(funnel, "self.policy(images)") + "output = output.contiguous()"
    assert "The backward pass raised ZeroDivisionError" in fixes["lower_precision"]["message"]
    assert "within 4 s, so the gain was not measured" in fixes["compile"]["message"]
    assert {tuple(pair) for pair in notes("orders")} == {(False, False), (True, True)}


def test_what_the_job_uses_already_is_not_tried(funnel):
    code = """
    use_compiler(0)
    class Tuned(Net):
        def forward(self, images):
            with torch.autocast("cpu", torch.bfloat16):
                compute(0.02)
                return super().forward(images)
    model = Tuned().to(memory_format=torch.channels_last)
    loss_of = torch.compile(lambda output: output.sum())
    for batch in DataLoader(range(10**6), 2):
        loss_of(model(images)).backward()
    """
    _, fixes, reasons = advise(funnel, code)
    assert not fixes
    assert all(reasons[name].endswith(" already.") for name in IDS)


def test_a_job_that_keeps_its_checkpoints_keeps_its_numbers(funnel):
    code = """
    model = Net()
    model.register_forward_hook(lambda *_: compute(0.02))
    for batch in DataLoader(range(10**6), 2):
        model(images).sum().backward()
    """
    _, fixes, reasons = advise(funnel, code, "--in-place")
    assert not fixes
    assert all(reasons[name].startswith("With --in-place") for name in IDS)
