"""funnel watch on fixture proc/ and sys/ trees, with the test double of NVML."""

import csv
import json
import shutil

import pytest
from test_schemas import parsed

JOB, WORKER, OTHER, ON_HOST = 100, 101, 200, 98765
MIB = 1 << 20
CUDA = ["/usr/lib/libcuda.so.580.1", "/env/libcudart.so.13", "/env/libcudnn.so.9"]
TORCH = ["/env/libtorch_cpu.so", "/env/libgomp-a34b.so.1"]
CONTEXT = [*CUDA, "/dev/nvidia-uvm"]
CARD = {"name": "Card", "bus_id": "0000:0A:00.0", "memory_total": 1000 * MIB, "memory_used": 0}


class System:
    def __init__(self, funnel):
        self.funnel = funnel
        self.root = funnel.folder / "system"
        funnel.env["FUNNEL_SYSTEM_ROOT"] = str(self.root)
        funnel.env["LD_LIBRARY_PATH"] = str(funnel.build / "tests/nvml-double")
        funnel.env["NVML_DOUBLE_STATE"] = str(funnel.folder / "nvml.json")
        self.write("sys/devices/system/cpu/online", "0-7\n")
        self.process(OTHER)

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)

    def process(self, pid, maps=(), parent=1, environ=(), command=("python", "train.py")):
        stat = f"{pid} (my (job) 1) S {parent} 0 0 0 0 0 0 0 0 0 0 0 0 0 20 0 1 0 5 0 99999 0\n"
        lines = [f"7f00-7f10 r-xp 00000000 08:01 42    {path}\n" for path in ["/bin/x", *maps]]
        self.write(f"proc/{pid}/stat", stat)
        self.write(f"proc/{pid}/task/{pid}/stat", stat)
        self.write(f"proc/{pid}/status", "Cpus_allowed_list:\t0-7\n")
        self.write(f"proc/{pid}/maps", "".join(lines))
        self.write(f"proc/{pid}/environ", "\0".join(["TOKEN=secret", *environ]))
        self.write(f"proc/{pid}/cmdline", "\0".join(command))

    def gpus(self, *gpus, **keys):
        self.write("proc/driver/nvidia/version", "NVRM version: Kernel Module  580.65.06  X\n")
        state = {"gpus": [CARD | gpu for gpu in gpus]} | keys
        (self.funnel.folder / "nvml.json").write_text(json.dumps(state))

    def watch(self):
        done = self.funnel("watch", "--pid", JOB, "--duration=0.3", "--verbose", "-o", "w.json")
        self.text = " ".join(done.stdout.split())
        saved = (self.funnel.folder / "w.json").read_text()
        assert "secret" not in saved
        document = parsed("watch", saved)
        self.findings = {finding["id"]: finding["message"] for finding in document["findings"]}
        return document


@pytest.fixture
def system(funnel):
    if not (funnel.build / "tests/nvml-double").exists():
        pytest.skip("built without the double of NVML")
    return System(funnel)


def held(*pids):
    return {"processes": [{"pid": pid, "memory": 88 * MIB} for pid in pids]}


def busy(*pids):
    return {"utilization": 95, "process_utilization": [{"pid": pid, "percent": 95} for pid in pids]}


IDLE = {"utilization": 0, "process_utilization": []}


@pytest.mark.parametrize(
    ("state", "maps", "gpu"),
    [
        ("computing", CONTEXT, held(JOB) | busy(JOB)),
        ("computing", CONTEXT, held(JOB) | {"utilization": 95}),
        ("unknown", CONTEXT, held(JOB) | busy(ON_HOST)),
        ("computing", CONTEXT, held(JOB, OTHER) | busy(JOB)),
        ("idle_context", CONTEXT, held(JOB) | IDLE),
        ("idle_context", CONTEXT, held(JOB, OTHER) | busy(OTHER)),
        ("unknown", CONTEXT, held(JOB, OTHER) | {"utilization": 95}),
        ("unknown", CONTEXT, held(JOB, OTHER) | busy(ON_HOST)),
        ("unknown", CONTEXT, held(ON_HOST) | busy(ON_HOST)),
        ("unknown", [], held(ON_HOST) | IDLE),
        ("unknown", [], held(JOB, ON_HOST) | busy(JOB)),
        ("unknown", CONTEXT, held() | IDLE),
        ("unknown", CUDA, IDLE),
        ("libraries_only", CUDA, held(OTHER) | busy(OTHER)),
        ("not_used", [], held(OTHER) | busy(OTHER)),
    ],
)
def test_the_state_follows_the_evidence(system, state, maps, gpu):
    system.process(JOB, maps)
    system.gpus(gpu)
    document = system.watch()
    assert document["gpu"]["state"] == state
    assert (document["gpu"]["next"] is not None) == (state == "unknown")
    if state != "unknown":
        assert (document["bound"] == "gpu") == (state == "computing")


def test_a_container_gets_the_devices_figure_apart_and_in_doubt(system):
    system.process(JOB, CONTEXT)
    system.gpus(held(ON_HOST) | busy(ON_HOST) | {"pcie_received_kb": 2000, "pcie_sent_kb": 1})
    document = system.watch()
    assert (document["bound"], document["certain"]) == ("gpu", False)
    assert document["steady"]["gpus"][0]["utilization_percent"] is None
    assert "The whole device, with all its users: utilisation 95%" in system.text
    assert "PCIe 2 MB/s in" in system.text and "--pid=host" in system.text


def test_each_gpu_has_its_state_and_a_workers_context_counts(system):
    system.process(JOB, [*TORCH, "/env/libtorch_cuda.so"])
    system.process(WORKER, CONTEXT, parent=JOB)
    system.gpus(held(OTHER) | busy(OTHER), held(WORKER) | busy(WORKER), held(WORKER) | IDLE)
    document = system.watch()
    states = [device["state"] for device in document["gpu"]["devices"]]
    assert states == ["not_used", "computing", "idle_context"]
    assert document["frameworks"] == ["PyTorch"]
    assert "cpu_only_build" not in system.findings


def test_a_neighbours_work_is_not_the_jobs_and_a_full_gpu_is_not_averaged_away(system):
    system.process(JOB, CONTEXT)
    shares = [{"pid": JOB, "percent": 2}, {"pid": OTHER, "percent": 97}]
    system.gpus(held(JOB, OTHER) | {"utilization": 99, "process_utilization": shares})
    system.watch()
    assert "97 points of that are other processes' work" in system.text
    system.gpus(held(JOB) | {"utilization": 100}, held(JOB) | {"utilization": 3})
    assert system.watch()["bound"] == "gpu"
    assert system.findings.keys() == {"gpus_uneven"}


def test_a_launchers_idleness_says_nothing_of_its_job(system):
    system.process(JOB, command=["/usr/bin/docker", "run", "trainer"])
    assert system.watch()["gpu"]["state"] == "unknown"
    assert "docker alone" in system.text


def test_a_cpu_tool_that_holds_an_opencl_context(system):
    system.process(JOB, ["/usr/lib/libOpenCL.so.1", "/usr/lib/libnvidia-opencl.so.580.1", CUDA[0]])
    system.gpus(held(JOB) | IDLE)
    (device,) = system.watch()["gpu"]["devices"]
    assert (device["opened_by"], device["context_bytes"]) == ("OpenCL", 88 * MIB)
    assert "a context of 88 MiB" in system.text


def test_mig_gives_no_utilisation_and_that_is_not_zero(system):
    system.process(JOB, CONTEXT)
    system.gpus(held(JOB) | {"mig": 1})
    document = system.watch()
    assert document["gpu"]["state"] == "unknown"
    assert document["steady"]["gpus"][0]["device_utilization_percent"] is None
    assert "work could not be seen" in system.text
    assert "unavailable under MIG" in system.text and "0%" not in system.text


@pytest.mark.parametrize(("load", "named"), [(IDLE, False), (busy(JOB), True)])
def test_a_slow_link_is_judged_only_under_load(system, load, named):
    system.process(JOB, CONTEXT)
    link = {"pcie_generation": 1, "max_pcie_generation": 4, "pcie_width": 16, "max_pcie_width": 16}
    system.gpus(held(JOB) | load | link)
    system.watch()
    assert ("pcie_slow" in system.findings) == named


@pytest.mark.parametrize(
    ("value", "named"), [("", True), ("-1", True), ("1", True), ("0", False), (None, False)]
)
def test_hidden_gpus(system, value, named):
    system.process(JOB, CUDA, environ=[] if value is None else [f"CUDA_VISIBLE_DEVICES={value}"])
    system.process(WORKER, parent=JOB, environ=["CUDA_VISIBLE_DEVICES="])
    system.gpus(held() | IDLE)
    system.watch()
    assert ("gpu_hidden" in system.findings) == named


def test_gpus_that_a_launcher_hides_from_its_child_alone(system):
    system.process(JOB, command=("timeout", "20", "bash"))
    system.process(WORKER, CUDA, parent=JOB, environ=["CUDA_VISIBLE_DEVICES="])
    system.gpus(held() | IDLE)
    system.watch()
    assert "gpu_hidden" in system.findings


def test_a_driver_of_two_versions(system, funnel):
    library = funnel.folder / "libnvidia-ml.so.590.48.01"
    shutil.copy(funnel.build / "tests/nvml-double/libnvidia-ml.so.1", library)
    (funnel.folder / "libnvidia-ml.so.1").symlink_to(library)
    funnel.env["LD_LIBRARY_PATH"] = str(funnel.folder)
    system.process(JOB, CUDA)
    system.gpus(init_status=18)
    assert system.watch()["gpu"]["state"] == "unknown"
    assert "580.65.06" in system.findings["driver_mismatch"]
    assert "590.48.01" in system.findings["driver_mismatch"]


def test_a_cpu_only_pytorch_with_a_small_shm_and_no_driver(system):
    system.process(JOB, TORCH)
    mount = "1 0 0:5 / /dev/shm rw - tmpfs shm rw,size=65536k\n"
    system.write(f"proc/{JOB}/mountinfo", mount)
    document = system.watch()
    assert document["gpu"]["state"] == "not_used"
    assert "cpu_only_build" not in system.findings
    assert "--shm-size" in system.findings["small_shm"]
    assert document["libraries"] == [{"path": TORCH[1], "kind": "openmp"}]
    system.gpus(IDLE)
    system.watch()
    assert "install a CUDA build" in system.findings["cpu_only_build"]


def test_tensorflow_and_onnx_runtime(system, funnel):
    onnx = funnel.folder / "onnxruntime_pybind11_state.so"
    onnx.touch()
    system.process(JOB, [*CONTEXT, "/env/libtensorflow_framework.so.2 (deleted)", onnx])
    system.gpus({"processes": [{"pid": JOB, "memory": 950 * MIB}]} | IDLE)
    assert system.watch()["frameworks"] == ["ONNX Runtime", "TensorFlow"]
    assert {"memory_reserved", "cpu_only_build"} <= system.findings.keys()
    (funnel.folder / "libonnxruntime_providers_cuda.so").touch()
    system.watch()
    assert "cuda_provider_unused" in system.findings and "cpu_only_build" not in system.findings


def test_a_gpu_of_another_make_is_unknown(system):
    system.process(JOB, ["/opt/rocm/libamdhip64.so.6", "/dev/kfd"])
    assert system.watch()["gpu"]["state"] == "unknown"


def test_likely_processes_are_listed_with_notebook_kernels(system, funnel):
    system.process(JOB, TORCH)
    system.process(WORKER, TORCH, parent=JOB)
    system.process(300, parent=JOB, command=["python", "-m", "ipykernel_launcher\x1b[2J"])
    listed = json.loads(funnel("watch", "--json").stdout)["processes"]
    assert [(one["pid"], one["reasons"]) for one in listed] == [
        (JOB, ["PyTorch"]),
        (300, ["notebook kernel"]),
    ]
    assert "\x1b" not in funnel("watch").stdout


def test_report_draws_what_was_saved(system, funnel):
    system.process(JOB, CONTEXT, command=["<script>", "train.py"])
    system.gpus(held(JOB) | busy(JOB))
    summary = system.watch()["summary"]
    for name in ("w.html", "w.md", "w.csv"):
        funnel("report", "w.json", "-o", name)
    page = (funnel.folder / "w.html").read_text()
    assert summary in page and "the job on GPU 0" in page and "<svg" in page
    assert "<script>" not in page + (funnel.folder / "w.md").read_text()
    (row,) = csv.DictReader((funnel.folder / "w.csv").open())
    assert row["gpu0_utilization_percent"] == "95"
    assert "no points" in funnel("compare", "w.json", "w.json", status=2).stderr
