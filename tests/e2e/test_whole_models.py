"""--model torch:NAME and FILE.onnx, in the interpreter that FUNNEL_TEST_PYTORCH names."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import PYTORCH, ROOT, needs_pytorch

BRIEF = ("--batch-size=2", "--threads=1", "--image-size=32", "--max-seconds=0.2")

MAKE_MODELS = """
from onnx import TensorProto as T, helper as h, save
def model(file, nodes, *inputs, opset=17, **first):
    inputs = [h.make_tensor_value_info(*each) for each in inputs]
    output = h.make_empty_tensor_value_info("y")
    graph = h.make_graph([h.make_node(*each) for each in nodes], "g", inputs, [output])
    graph.node[0].attribute.extend(h.make_attribute(*each) for each in first.items())
    save(h.make_model(graph, opset_imports=[h.make_opsetid("", opset)], ir_version=8), file)
pool = [("Relu", ["x"], ["r"], "first"), ("GlobalAveragePool", ["r"], ["y"], "second")]
model("open.onnx", pool, ("x", T.FLOAT, ["n", 3, "h", "w"]))
model("fixed.onnx", pool, ("x", T.FLOAT, [1, 3, 32, 32]))
model("large.onnx", pool, ("x", T.FLOAT, ["n", 3, 64, 64]))
model("last.onnx", pool, ("x", T.FLOAT, ["n", 32, 32, 3]))
text = [("ids", T.INT64, ["n", "t"]), ("mask", T.INT64, ["n", "t"])]
model("text.onnx", [("Div", ["ids", "mask"], ["y"])], *text)
half = [("Cast", ["x"], ["h"]), ("Conv", ["h", "h"], ["y"])]
model("bf16.onnx", half, ("x", T.FLOAT, ["n", 3, "h", "w"]), opset=22, to=T.BFLOAT16)
open("cut.onnx", "wb").write(open("open.onnx", "rb").read()[:50])
open("empty.onnx", "wb")
"""


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    subprocess.run([PYTORCH, "-c", MAKE_MODELS], cwd=folder, check=True)
    return folder


def run(funnel, photos, model, *more, python=PYTORCH, status=0):
    flags = ("--model", model, "--python", python, *BRIEF, "-o", funnel.output, *more)
    done = funnel("run", photos, *flags, status=status)
    return " ".join((done.stdout + done.stderr).split())


def model_of(funnel, point=0):
    return funnel.result()["points"][point]["stages"][-1]


@needs_pytorch
def test_a_torch_models_options_can_be_swept(funnel, photos):
    run(funnel, photos, "torch:resnet18", "--set=model.channels_last=false,true")
    assert [model_of(funnel, point)["facts"]["description"] for point in (0, 1)] == [
        "torchvision's whole resnet18, training in fp32, on the CPU",
        "torchvision's whole resnet18, training in fp32, channels-last, on the CPU",
    ]
    assert model_of(funnel)["latency"] is None


@needs_pytorch
def test_a_timm_model_runs_in_inference_with_its_latency(funnel, photos):
    flags = ("--mode=inference", "--set=model.precision=bf16")
    text = run(funnel, photos, "torch:test_resnet", *flags)
    assert "timm's whole test_resnet, inference in bf16" in text
    assert "Latency of a batch in model: median" in text
    assert "augment" not in text


@needs_pytorch
def test_a_training_step_changes_the_weights_and_inference_does_not():
    code = """
import torch
from funnel_bench.worker.torch_model import Step
for training in (True, False):
    step = Step("resnet18", "cpu", training, "auto", False, False, True)
    before = step._model.conv1.weight.clone()
    step(torch.randint(255, [2, 32, 32, 3], dtype=torch.uint8), torch.tensor([0, 5000]))
    print(not torch.equal(before, step._model.conv1.weight))
"""
    folder = ROOT / "python"
    done = subprocess.run([PYTORCH, "-B", "-c", code], cwd=folder, capture_output=True, check=True)
    assert done.stdout.split() == [b"True", b"False"]


@needs_pytorch
def test_an_unknown_name_is_refused_with_a_suggestion(funnel, photos):
    assert 'Did you mean "resnet18"?' in run(funnel, photos, "torch:resnet18x", status=2)


@pytest.mark.parametrize(
    ("model", "status", "cause"),
    [("torch:resnet18", 2, "has no PyTorch"), ("a.onnx", 3, "has no ONNX Runtime")],
)
def test_a_missing_runtime_is_named(funnel, photos, model, status, cause):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "bare"], cwd=funnel.folder)
    (funnel.folder / "a.onnx").touch()
    assert cause in run(funnel, photos, model, python="bare", status=status)


@needs_pytorch
def test_an_onnx_model_names_its_provider_and_each_batch_sizes_latency(funnel, photos, models):
    text = run(funnel, photos, models / "open.onnx", "--batch-size=4")
    model = model_of(funnel)
    assert model["facts"]["provider"] == "CPUExecutionProvider"
    assert (model["facts"]["input"], model["facts"]["nodes_on_cpu"]) == ("the batch", "2")
    assert 0 < model["latency"]["median_us"] <= model["latency"]["p99_us"]
    assert "inference by CPUExecutionProvider on the CPU" in text
    assert "latency of a batch img/s median 99th percentile" in text
    assert "augment" not in text


@needs_pytorch
def test_inputs_that_the_batch_cannot_feed_are_made_up(funnel, models):
    funnel.sweep([{"stage": "onnx", "file": str(models / "text.onnx")}], "--python", PYTORCH)
    assert "mask as int64 [4, 128]" in model_of(funnel)["facts"]["caveat"]


@needs_pytorch
@pytest.mark.parametrize(
    ("file", "cause"),
    [
        ("fixed.onnx", "a fixed batch of 1, not 2. Give --batch-size 1"),
        (
            "large.onnx",
            "[?, 3, 64, 64], but the batch is float32 [2, 3, 32, 32]. Give --image-size 64",
        ),
        ("last.onnx", "normalize.layout=hwc"),
        ("text.onnx", '"use_input": false'),
        ("bf16.onnx", "Could not find an implementation for Conv"),
        ("cut.onnx", "cannot load the model"),
        ("empty.onnx", "cannot load the model"),
        ("gone.onnx", "gone.onnx does not exist"),
    ],
)
def test_a_model_that_cannot_run_is_refused_with_the_cause(funnel, photos, models, file, cause):
    assert cause in run(funnel, photos, models / file, status=2)


@needs_pytorch
def test_a_runtime_for_the_cpu_is_not_passed_off_as_the_gpu(gpu, photos, models):
    assert "onnxruntime-gpu" in run(gpu, photos, models / "open.onnx", status=3)


# ONNX Runtime for the CPU, with a CUDA provider that only notes which libraries it can load.
PROVIDER = r"""
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static struct { void** (*table)(unsigned); void* version; } base, *real;
static void* table[300];
static void* nothing(void) { return 0; }
static void* append(void) {
  FILE* seen = fopen("seen", "w");
  const char* names[] = {"libcudnn.so.9", "libcufft.so.11", "libcufft.so.12"};
  for (int each = 0; each < 3; ++each) {
    void* library = dlopen(names[each], RTLD_NOW);
    fprintf(seen, "%d", library && dlsym(library, "from_pip"));
  }
  fclose(seen);
  return 0;
}
static void** with_provider(unsigned version) {
  memcpy(table, real->table(version), sizeof table);
  table[204] = append;
  table[205] = table[206] = table[208] = nothing;
  return table;
}
void* OrtGetApiBase(void) {
  real = ((void* (*)(void))dlsym(dlopen(getenv("REAL_ORT"), RTLD_NOW), "OrtGetApiBase"))();
  base = *real;
  base.table = with_provider;
  return &base;
}
"""


@pytest.fixture
def onnx_for_gpu(gpu):
    """The stage, on a stand-in for onnxruntime-gpu with NVIDIA's wheels beside it."""
    provider = "onnxruntime/capi/libonnxruntime_providers_cuda.so"
    libraries = {
        "onnxruntime/capi/libonnxruntime.so": PROVIDER,
        provider: "",
        "nvidia/cudnn/lib/libcudnn.so.9": "int from_pip;",
        "nvidia/cufft/lib/libcufft.so.11": "int from_pip;",
        "nvidia/cu13/lib/libcufft.so.12": "int from_pip;",
    }
    files = [gpu.folder / "packages" / name for name in libraries]
    for file, code in zip(files, libraries.values(), strict=True):
        file.parent.mkdir(parents=True, exist_ok=True)
        command = ["cc", "-shared", "-fPIC", f"-Wl,-soname,{file.name}", "-o", file, "-xc", "-"]
        subprocess.run(command, input=code, text=True, check=True)
    (real,) = Path(PYTORCH).parents[1].glob("lib/*/*/onnxruntime/capi/libonnxruntime.so*")
    gpu.env["REAL_ORT"] = str(real)
    return {"stage": "onnx", "backend": "cuda", "library": str(files[0])}


@needs_pytorch
def test_the_provider_finds_pips_libraries_where_the_system_has_none(gpu, onnx_for_gpu, models):
    gpu.env.pop("LD_LIBRARY_PATH", None)
    system = subprocess.check_output(["/sbin/ldconfig", "-p"], text=True)
    names = ("libcudnn.so.9", "libcufft.so.11", "libcufft.so.12")
    gpu.sweep([onnx_for_gpu | {"file": str(models / "open.onnx")}])
    assert (gpu.folder / "seen").read_text() == "".join(str(int(n not in system)) for n in names)


@needs_pytorch
def test_a_model_with_no_kernel_for_the_cpu_reaches_the_gpus_provider(gpu, onnx_for_gpu, models):
    # The stand-in has no such kernel either.
    gpu.start("run", gpu.config([onnx_for_gpu | {"file": str(models / "bf16.onnx")}])).communicate()
    assert (gpu.folder / "seen").exists()


# Has PyTorch's calls for a GPU run on the CPU.
PRETEND = """
import contextlib, torch
class OnCpu(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        swap = lambda each: "cpu" if isinstance(each, torch.device) else each
        return function(*map(swap, args), **{k: swap(v) for k, v in (kwargs or {}).items()})
OnCpu().__enter__()
for name, answer in [("is_available", True), ("device_count", 1), ("set_device", None),
                     ("get_device_capability", (6, 0)), ("get_device_name", "no real GPU"),
                     ("Stream", 1), ("stream", contextlib.nullcontext()), ("synchronize", None),
                     ("is_current_stream_capturing", False)]:
    setattr(torch.cuda, name, lambda *_, answer=answer: answer)
"""


@needs_pytorch
def test_on_a_gpu_inference_works_on_the_calls_own_batch_and_training_on_the_last():
    code = """
from funnel_bench.worker.torch_model import Step
for training in (False, True):
    step, seen = Step("resnet18", "cuda:0", training, "fp32", False, False, True), []
    step._model.register_forward_pre_hook(lambda _, given: seen.append(int(given[0].max())))
    for value in range(3):
        step(torch.full([2, 3, 32, 32], value), torch.tensor([0, 1]))
    print(seen)
"""
    command = [PYTORCH, "-B", "-c", PRETEND + code]
    done = subprocess.run(command, cwd=ROOT / "python", capture_output=True, check=True)
    assert done.stdout.splitlines() == [b"[0, 1, 2]", b"[0, 0, 1]"]


@needs_pytorch
@pytest.mark.parametrize("given", ["the batch", "random data"])
def test_the_gpus_step_takes_a_batch_from_the_host_or_a_shape_from_the_device(gpu, photos, given):
    (gpu.folder / "sitecustomize.py").write_text(PRETEND)
    gpu.env["PYTHONPATH"] = str(gpu.folder)
    model = {"stage": "torch", "network": "resnet18", "mode": "inference", "interpreter": PYTORCH}
    copy = [{"stage": "h2d"}] if given == "random data" else []
    gpu.sweep([*copy, model])
    model = model_of(gpu)
    assert (model["backend"], model["facts"]["input"]) == ("cuda", given)
    assert model["facts"]["description"].endswith("channels-last, on no real GPU")
    assert model["device_us"] > 0


def test_with_a_gpu_and_pytorch_the_default_model_is_whole(gpu):
    """A stand-in for a Python whose PyTorch sees a GPU, and for one whose does not."""
    python = gpu.folder / "python3"
    gpu.env["PATH"] = f"{gpu.folder}:{gpu.env['PATH']}"
    for status, stages in [(0, ["normalize", "torch"]), (1, ["h2d", "conv"])]:
        python.write_text(f"#!/bin/sh\nexit {status}\n")
        python.chmod(0o755)
        pipeline = json.loads(gpu("init", "--json").stdout)["pipeline"]
        assert [entry["stage"] for entry in pipeline[-2:]] == stages
        assert pipeline[-1]["network"] == "resnet50"
