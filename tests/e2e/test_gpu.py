"""The unchanged GPU plugins, against the test doubles. No figure here says anything of a GPU."""

import json

import pytest

LOADER = [{"stage": name} for name in ("disk_read", "decode", "resize", "normalize")]
H2D, D2H = {"stage": "h2d"}, {"stage": "d2h"}
GEMM = {"stage": "gemm", "n": 8}
CONV = {"stage": "conv", "filters": 4}
RNN = {"stage": "rnn", "hidden": 6, "steps": 4, "layers": 2}
BRIEF = {"measure": {"max_seconds": 0.02}}


def stages_of(point):
    return {stage["name"]: stage for stage in point["stages"]}


def lanes_of(point):
    return [stage["lane"] for stage in point["stages"]]


@pytest.mark.parametrize(
    ("model", "sweep"),
    [
        (GEMM, {}),
        (CONV, {}),
        ({"stage": "conv", "network": [{"filters": 4, "stride": 2}, {"groups": 2}]}, {}),
        (RNN, {"rnn.cell": ["plain", "lstm", "gru"], "rnn.fused": [True, False]}),
    ],
)
@pytest.mark.parametrize("alone", [True, False])
def test_every_model_passes_its_check_and_leaks_nothing(gpu, model, sweep, alone):
    name = model["stage"]
    sweep = sweep | {
        "image_size": 8,
        f"{name}.precision": ["fp32", "tf32", "fp16", "bf16"],
        f"{name}.mode": ["inference", "training"],
    }
    result = gpu.sweep([model] if alone else [H2D, model, D2H], sweep=sweep, **BRIEF)
    for point in result["points"]:
        facts = stages_of(point)[name]["facts"]
        assert facts["self_check"].startswith("passed")
        assert facts["precision"] == point["params"][f"{name}.precision"]
        assert facts["input"] == ("random data" if alone else "the batch")
        assert facts["device"] == "Funnel CUDA test double"
        assert facts["library"].startswith(("cuDNN 9.", "cuBLAS 1"))
    report = gpu.cuda_report()
    assert not any(report["live"].values())
    assert report["blocking_sync"]


@pytest.mark.parametrize("model", [GEMM, CONV, RNN])
def test_a_model_reads_another_in_any_precision(gpu, model):
    precisions = ["fp32", "fp16", "bf16"]
    pipeline = [model | {"name": "first"}, model | {"name": "second", "steps": 2}]
    if model != RNN:
        del pipeline[1]["steps"]
    sweep = {"first.precision": precisions, "second.precision": precisions}
    for point in gpu.sweep(pipeline, sweep=sweep, **BRIEF)["points"]:
        assert stages_of(point)["second"]["facts"]["input"] == "the batch"


@pytest.mark.parametrize(
    ("pipeline", "function", "what"),
    [
        ([GEMM], "cublasGemmEx", "the output"),
        ([H2D, GEMM], "cublasLtMatrixTransform", "the output"),
        ([H2D, CONV], "cudnnTransformTensor", "the output"),
        ([CONV], "cudnnConvolutionForward", "the output"),
        ([CONV], "cudnnConvolutionBackwardData", "the input's gradient"),
        ([CONV], "cudnnConvolutionBackwardFilter", "the weights' gradient"),
        ([RNN], "cudnnRNNForward", "the output"),
        ([RNN], "cudnnRNNBackwardData_v8", "the input's gradient"),
        ([RNN], "cudnnRNNBackwardWeights_v8", "the weights' gradient"),
        ([H2D], "cudaMemcpyAsync", "data changed"),
    ],
)
def test_a_wrong_result_is_never_timed(gpu, pipeline, function, what):
    gpu.env["CUDA_DOUBLE_WRONG"] = function
    *copies, last = pipeline
    settings = {} if last == H2D else {"mode": "training", "precision": "bf16"}
    (point,) = gpu.sweep([*copies, last | settings], status=1)["points"]
    assert f"failed its self-check, so it was not timed: {what}" in point["error"]
    assert point["measured"] is None


@pytest.mark.parametrize("memory", ["pinned", "pageable"])
@pytest.mark.parametrize("copy", ["h2d", "d2h"])
def test_a_copy_uses_the_memory_that_it_names(gpu, copy, memory):
    (point,) = gpu.sweep([{"stage": copy, "memory": memory}])["points"]
    stage = stages_of(point)[copy]
    assert stage["counters"]["bytes"] == 3 * 16 * 16 * 4
    assert stage["gigabytes_per_second"] > 0
    copied = gpu.cuda_report()["bytes"]
    assert copied[f"{copy}_{memory}"] > 0
    assert copied[f"{copy}_{'pinned' if memory == 'pageable' else 'pageable'}"] == 0
    assert "GB/s" in gpu.last.stdout


def test_copies_overlap_the_model_unless_told_not_to(gpu):
    gpu.env["CUDA_DOUBLE_DELAY_US"] = "2000"
    for overlap, lanes in [(True, [0, 1, 2]), (False, [0, 0, 0])]:
        pipeline = [H2D | {"overlap": overlap}, GEMM, D2H | {"overlap": overlap}]
        assert lanes_of(gpu.sweep(pipeline)["points"][0]) == lanes
        assert (gpu.cuda_report()["most_busy_streams"] > 1) == overlap


def test_queued_work_is_charged_to_the_stage_that_queued_it(gpu):
    # The double computes only when the host waits. The product is 33 million operations and the
    # copy after it 64 bytes, so CPU time shows who waited, however busy the machine is.
    pipeline = [GEMM | {"m": 256, "n": 256, "k": 256, "use_input": False}, D2H]
    (point,) = gpu.sweep(pipeline, sweep={"batch_size": 15})["points"]
    assert point["bottleneck"]["stage"] == "gemm"
    assert stages_of(point)["gemm"]["cpu_us"] > stages_of(point)["d2h"]["cpu_us"]


def test_the_default_pipeline_ends_on_the_gpu(gpu, photos):
    gpu("run", photos, "--batch-size=1", "--threads=1", "--image-size=8", "-o", gpu.output)
    h2d, model = gpu.result()["points"][0]["stages"][-2:]
    assert (h2d["stage"], model["stage"], model["backend"]) == ("h2d", "conv", "cudnn")
    assert model["facts"]["description"].startswith("ResNet-50's convolutions, training in fp16")
    assert '"network": "resnet50"' in gpu("init").stdout


def test_sweeping_the_back_end_gives_one_table(gpu, photos):
    sweep = {"conv.backend": ["onednn", "cudnn"]}
    cpu, card = gpu.sweep([*LOADER, H2D, CONV], "--data", photos, sweep=sweep)["points"]
    assert "h2d" in stages_of(card) and "h2d" not in stages_of(cpu)
    table = gpu.last.stdout.split("speed-up")[1]
    assert "conv on onednn, fp32" in table and "conv on cudnn, fp32" in table
    assert "h2d is left out: conv runs on the CPU." in gpu.last.stdout


def test_running_out_of_memory_gives_the_largest_batch_that_fitted(gpu):
    gpu.env["CUDA_DOUBLE_MEMORY_MB"] = "64"
    sweep = {"batch_size": [2, 4096, 8], "image_size": 64}
    points = gpu.sweep([CONV], sweep=sweep, status=1, **BRIEF)["points"]
    assert [point["status"] for point in points] == ["ok", "failed", "ok"]
    assert points[1]["error"].startswith("conv: out of GPU memory")
    assert "The largest batch that fitted is 8." in gpu.last.stdout


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        ("cublasGemmEx:9:13", "gemm: cublasGemmEx failed: CUBLAS_STATUS_EXECUTION_FAILED"),
        ("cudaEventSynchronize:30:700", "cudaErrorIllegalAddress"),
        ("cublasCreate:1:3", "gemm: out of GPU memory in cublasCreate"),
        ("cudaHostAlloc:2:2", "h2d: out of memory: cannot pin"),
    ],
)
def test_a_driver_error_fails_the_point_with_its_cause(gpu, failure, cause):
    gpu.env["CUDA_DOUBLE_FAIL"] = failure
    (point,) = gpu.sweep([H2D, GEMM], status=1)["points"]
    assert cause in point["error"]


def test_a_copy_follows_its_models_device(gpu):
    gpu.env["CUDA_DOUBLE_DEVICES"] = "2"
    (point,) = gpu.sweep([H2D, GEMM | {"device": 1}, D2H])["points"]
    assert {stage["facts"]["pci_bus_id"] for stage in point["stages"]} == {"0000:0B:00.0"}


@pytest.mark.parametrize(
    ("env", "pipeline", "status", "cause"),
    [
        ({}, [GEMM | {"device": 1}], 3, "there is no GPU 1: CUDA sees 1"),
        ({"CUDA_DOUBLE_CC": "75"}, [GEMM | {"precision": "bf16"}], 3, "has no bf16"),
        ({"CUDA_DOUBLE_CC": "37"}, [GEMM | {"backend": "cublas"}], 3, "is too old"),
        ({"CUDA_DOUBLE_DEVICES": "0"}, [H2D], 3, "no GPU is visible"),
        ({"NVIDIA_TF32_OVERRIDE": "0"}, [GEMM | {"precision": "tf32"}], 3, "overrules tf32"),
        ({"CUDA_DOUBLE_DEVICES": "2"}, [H2D | {"device": 1}, GEMM], 2, "data on device 1"),
        ({}, [*LOADER, CONV], 2, 'Did you mean to put "h2d" between them?'),
        ({}, [*LOADER, D2H], 2, "d2h takes data in device memory"),
    ],
)
def test_what_cannot_run_is_refused_before_measuring(gpu, env, pipeline, status, cause):
    gpu.env |= env
    assert cause in gpu("run", gpu.config(pipeline), status=status).stderr


def test_the_gpus_state_is_recorded_and_another_job_is_pointed_out(gpu):
    idle = {"bus_id": "0000:0B:00.0", "utilization": 0}
    used = {"bus_id": "0000:0A:00.0", "utilization": 80, "throttle_reasons": 4}
    used |= {"sm_clock": 1400, "max_sm_clock": 1900, "pcie_generation": 4, "pcie_width": 16}
    state = gpu.folder / "nvml.json"
    state.write_text(json.dumps({"gpus": [idle, used | {"processes": [{"pid": 1}, {"pid": 2}]}]}))
    gpu.env |= {
        "LD_LIBRARY_PATH": str(gpu.build / "tests/nvml-double"),
        "NVML_DOUBLE_STATE": str(state),
        "CUDA_DOUBLE_DELAY_US": "2000",
    }
    measure = {"max_seconds": 3, "precision_percent": 50}
    (seen,) = gpu.sweep([GEMM], measure=measure)["points"][0]["gpus"]
    assert seen["utilization_percent"] == seen["prior_utilization_percent"] == 80
    assert (seen["throttle_reasons"], seen["memory_clock_mhz"]) == (["power_cap"], None)
    assert "80% utilisation, 1400 of 1900 MHz" in gpu.last.stdout
    warning = " ".join(gpu.last.stderr.split())
    assert "it was 80% busy before the sweep and 2 processes have it open" in warning
    # A run shorter than NVML's window cannot tell its own utilisation.
    (seen,) = gpu.sweep([GEMM])["points"][0]["gpus"]
    assert (seen["utilization_percent"], seen["pcie_width"]) == (None, 16)


def watched_by_nvml(gpu, **card):
    state = gpu.folder / "nvml.json"
    state.write_text(json.dumps({"gpus": [{"bus_id": "0000:0A:00.0"} | card]}))
    gpu.env["LD_LIBRARY_PATH"] = str(gpu.build / "tests/nvml-double")
    gpu.env |= {"NVML_DOUBLE_STATE": str(state), "CUDA_DOUBLE_DELAY_US": "2000"}


def test_the_drivers_reserve_is_not_counted_as_used(gpu):
    watched_by_nvml(gpu, memory_total=1000, memory_used=10, memory_reserved=300)
    assert gpu.sweep([GEMM])["points"][0]["gpus"][0]["memory_used_bytes"] == 10


@pytest.mark.parametrize("others", [[], [1]])
def test_funnels_own_python_worker_is_not_another_job(gpu, python, others):
    watched_by_nvml(gpu)
    code = f"""
        state = json.load(open("nvml.json"))
        pids = [os.getpid(), os.getppid(), *{others}]
        state["gpus"][0]["processes"] = [{{"pid": pid}} for pid in pids]
        json.dump(state, open("nvml.json", "w"))
        def f(batch): pass
    """
    (point,) = gpu.sweep([GEMM, D2H, python(code, name="model")])["points"]
    assert point["gpus"][0]["own_processes"] == 2
    assert ("gpu_shared" in gpu.last.stderr) == bool(others)


@pytest.mark.parametrize(
    ("model", "slow", "chosen"),
    [
        (RNN | {"hidden": 256, "precision": "fp16"}, "STANDARD", "RNN_ALGO_PERSIST_STATIC with"),
        (RNN, "PERSIST", "RNN_ALGO_STANDARD"),
        (CONV, "NHWC", "FMA_MATH in NCHW"),
        (GEMM | {"precision": "tf32"}, "OP_N", "on transposed weights"),
    ],
)
def test_a_layer_runs_in_the_way_that_is_fastest(gpu, model, slow, chosen):
    gpu.env |= {"CUDA_DOUBLE_SLOW": slow, "CUDA_DOUBLE_SKIP_ABOVE_MFLOP": "1"}
    (point,) = gpu.sweep([model], sweep={"image_size": 4})["points"]
    assert chosen in point["stages"][-1]["facts"]["algorithm"]


@pytest.mark.parametrize(
    ("variable", "resource"), [("CUDA_DOUBLE_LAUNCH_US", "cpu"), ("CUDA_DOUBLE_DELAY_US", "gpu")]
)
def test_a_step_that_waits_for_its_launches_is_not_blamed_on_the_gpu(gpu, variable, resource):
    gpu.env[variable] = "3000"
    model = RNN | {"fused": False, "layers": 1, "cell": "plain", "hidden": 2}
    (point,) = gpu.sweep([model], sweep={"batch_size": 1}, measure={"max_seconds": 0.5})["points"]
    assert point["bottleneck"]["resource"] == resource
    assert ("own thread to give it work" in " ".join(gpu.last.stdout.split())) == (
        resource == "cpu"
    )


def test_convolutions_alone_give_a_bound_and_size_no_machine_unless_asked(gpu):
    config = gpu.config([{"stage": "simulate", "cpu_us": 5000}, H2D, CONV], {"image_size": 4})
    text = " ".join(gpu("advise", config, "-o", gpu.output).stdout.split())
    assert "The GPU waits at most" in text
    assert "No machine is sized" in text
    assert gpu.result()["sizing"]["now"] is None
    assert "at most this" in " ".join(gpu("advise", config, "--size-anyway").stdout.split())
