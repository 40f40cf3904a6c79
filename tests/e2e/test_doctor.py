"""funnel doctor, on made-up /proc and /sys trees and the test doubles of CUDA and NVML."""

import json
import os
import platform
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from conftest import BUILD
from test_schemas import parsed

BUS_ID = "0000:0A:00.0"
SLOT = "sys/bus/pci/devices/0000:0a:00.0"
BRIDGE = {"sys/bus/pci/devices/0000:00:00.0/vendor": "0x8086\n"}
CARD = {f"{SLOT}/vendor": "0x10de\n", f"{SLOT}/class": "0x030200\n"}
WSL = {"proc/sys/kernel/osrelease": "5.15.167.4-microsoft-standard-WSL2\n"}
GPU = {
    "name": "Card",
    "bus_id": BUS_ID,
    "uuid": "GPU-1234",
    "compute_capability": 90,
    "memory_total": 16 << 30,
    "memory_used": 0,
    "utilization": 0,
    "pcie_generation": 1,
    "pcie_width": 4,
    "max_pcie_generation": 4,
    "max_pcie_width": 16,
}

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="these variables are for x86")


def module(version="580.65.06"):
    return {"proc/driver/nvidia/version": f"NVRM version: NVIDIA UNIX Kernel Module  {version}  X"}


class Doctor:
    def __init__(self, funnel):
        self.funnel = funnel
        self.env = funnel.env
        self.root = funnel.folder / "root"
        for name in [name for name in self.env if name.endswith("_THREADS")]:
            del self.env[name]
        # Without a state it finds no driver, whatever this machine has.
        self.env["LD_LIBRARY_PATH"] = str(BUILD / "tests/nvml-double")

    def pretend(self, files):
        for name, content in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(content)
        self.env["FUNNEL_SYSTEM_ROOT"] = str(self.root)

    def nvml(self, **state):
        file = self.funnel.folder / "nvml.json"
        file.write_text(json.dumps({"driver": "580.65.06", "gpus": [GPU]} | state))
        self.env["NVML_DOUBLE_STATE"] = str(file)

    def __call__(self, *arguments, status=0):
        report = parsed("doctor", self.funnel("doctor", "--json", *arguments, status=status).stdout)
        self.findings = {found["id"]: found["message"] for found in report["findings"]}
        self.links = {link["id"]: link for link in report["gpu_chain"]["links"]}
        return report

    def first_broken(self, *arguments):
        return self("--require", "gpu", *arguments, status=3)["gpu_chain"]["first_broken"]

    def text(self, *arguments):
        return " ".join(self.funnel("doctor", *arguments).stdout.split())


@pytest.fixture
def doctor(funnel):
    return Doctor(funnel)


@pytest.fixture
def healthy(gpu):
    doctor = Doctor(gpu)
    del doctor.env["CUDA_VISIBLE_DEVICES"]
    doctor.pretend(CARD | module())
    doctor.nvml()
    return doctor


def test_without_a_card_the_first_link_is_broken_and_only_require_fails(doctor):
    doctor.pretend(BRIDGE)
    report = doctor()
    assert (report["gpus"], report["storage"]) == ([], None)
    assert report["usable_cores"] == len(os.sched_getaffinity(0))
    assert doctor.links["kernel_driver"]["status"] == "not_checked"
    assert doctor.first_broken() == "pci_device"
    assert "no NVIDIA card" in doctor.funnel("doctor", "--require", "gpu", status=3).stderr


@pytest.mark.parametrize(
    ("value", "hides"), [("", True), ("-1", True), ("0", False), (None, False)]
)
def test_a_hidden_gpu_is_reported_behind_an_earlier_break(doctor, value, hides):
    doctor.pretend(BRIDGE)
    del doctor.env["CUDA_VISIBLE_DEVICES"]
    doctor.env |= {} if value is None else {"CUDA_VISIBLE_DEVICES": value}
    doctor()
    assert ("gpu_hidden" in doctor.findings) == hides
    assert ("set but empty" in doctor.findings.get("gpu_hidden", "")) == (value == "")


def test_a_card_held_by_nouveau(doctor):
    doctor.pretend(CARD)
    (doctor.root / SLOT / "driver").symlink_to("../../drivers/nouveau")
    assert doctor.first_broken() == "kernel_driver"
    assert "nouveau" in doctor.findings["kernel_driver_missing"]
    (card,) = doctor()["gpus"]
    assert (card["pci_bus_id"], card["name"], card["mig"]) == (BUS_ID, None, None)


def test_wsl_is_sent_to_the_driver_in_windows(doctor):
    doctor.pretend(BRIDGE | WSL)
    assert doctor.first_broken() == "kernel_driver"
    assert "in Windows" in doctor.links["kernel_driver"]["remedy"]
    assert "--gpus all" in doctor.links["kernel_driver"]["remedy"]
    doctor.pretend({"dev/dxg": ""})
    doctor()
    assert doctor.links["kernel_driver"]["status"] == "not_visible"


def test_a_user_who_may_not_open_the_device(doctor):
    doctor.pretend(CARD | module())
    doctor.nvml(init_status=4)
    assert doctor.first_broken() == "kernel_driver"
    assert "gpu_not_permitted" in doctor.findings


def test_mismatched_drivers_give_both_versions(doctor):
    doctor.pretend(CARD | module("570.86.10"))
    doctor.nvml(init_status=18)
    folder = doctor.funnel.folder
    shutil.copy(BUILD / "tests/nvml-double/libnvidia-ml.so.1", folder / "libnvidia-ml.so.999.1.2")
    (folder / "libnvidia-ml.so.1").symlink_to("libnvidia-ml.so.999.1.2")
    (folder / "libcuda.so.1").write_text("")
    doctor.env["LD_LIBRARY_PATH"] = str(folder)
    assert doctor.first_broken() == "user_driver"
    assert "570.86.10" in doctor.links["user_driver"]["detail"]
    assert "999.1.2" in doctor.findings["driver_mismatch"]
    assert "reboot" in doctor.links["user_driver"]["remedy"]
    assert "no_gpu" not in doctor.findings

    doctor.nvml()
    assert doctor.first_broken() == "user_driver"
    assert "does not load" in doctor.findings["user_driver_missing"]


def test_a_whole_chain_names_its_libraries_and_computes(healthy):
    report = healthy("--require", "gpu")
    assert [link["status"] for link in healthy.links.values()] == ["ok"] * 8
    assert healthy.links["kernel_driver"]["version"] == "580.65.06"
    for link, file in [("cuda_runtime", "cudart"), ("cublas", "cublas"), ("cudnn", "cudnn")]:
        assert Path(healthy.links[link]["path"]).name.startswith(f"lib{file}.so")
        assert healthy.links[link]["version"][0].isdigit()
    assert [(gpu["name"], gpu["computed_on"]) for gpu in report["gpus"]] == [("Card", True)]
    assert healthy.funnel.cuda_report()["operations_computed"] > 0


def test_cuda_vouches_for_links_that_cannot_be_seen(gpu):
    doctor = Doctor(gpu)
    del doctor.env["CUDA_VISIBLE_DEVICES"]
    doctor.pretend(BRIDGE)
    (card,) = doctor("--require", "gpu")["gpus"]
    assert (card["name"], card["compute_capability"]) == ("Funnel CUDA test double", "9.0")
    assert doctor.links["pci_device"]["status"] == "not_visible"
    assert doctor.links["kernel_driver"]["status"] == "not_visible"
    assert "nvml_unusable" in doctor.findings


@pytest.mark.parametrize("value", ["", "1", "GPU-99"])
def test_the_variable_is_the_cause_when_all_else_is_there(healthy, value):
    healthy.env |= {"CUDA_VISIBLE_DEVICES": value, "CUDA_DOUBLE_DEVICES": "0"}
    assert healthy.first_broken() == "visible_devices"
    assert "cuda_runtime_unusable" not in healthy.findings


@pytest.mark.parametrize("function", ["cublasGemmEx", "cudnnConvolutionForward"])
def test_a_wrong_result_breaks_the_last_link(healthy, function):
    healthy.env["CUDA_DOUBLE_WRONG"] = function
    assert healthy.first_broken() == "computation"
    assert "self-check" in healthy.findings["computation_failed"]


def test_an_old_driver_or_card_gets_its_own_remedy(healthy):
    healthy.env["CUDA_DOUBLE_FAIL"] = "cudaGetDeviceCount:1:35"
    healthy.pretend(module("470.57.02"))
    assert healthy.first_broken() == "cuda_runtime"
    assert "Driver 470 is too old" in healthy.links["cuda_runtime"]["remedy"]

    del healthy.env["CUDA_DOUBLE_FAIL"]
    healthy.env["CUDA_DOUBLE_CC"] = "37"
    healthy.nvml(gpus=[GPU | {"compute_capability": 37}])
    assert healthy.first_broken() == "cuda_runtime"
    assert "older than Maxwell" in healthy.links["cuda_runtime"]["remedy"]


def test_a_build_without_cuda_does_not_condemn_the_gpu(healthy):
    copy = healthy.funnel.folder / "copy"
    shutil.copytree(BUILD / "bin", copy / "bin", ignore=shutil.ignore_patterns("funnel?*"))
    (copy / "lib/funnel").mkdir(parents=True)
    shutil.copy(BUILD / "lib/funnel/h2d.cuda.so", copy / "lib/funnel")
    healthy.funnel.program = copy / "bin/funnel"
    chain = healthy("--require", "gpu", status=3)["gpu_chain"]
    assert (chain["works"], chain["first_broken"]) == (None, None)
    assert healthy.links["cuda_runtime"]["status"] == "not_checked"
    assert "built without CUDA" in healthy.findings["gpu_unchecked"]
    assert "The GPU could not be checked" in healthy.text()


def test_a_plugin_that_does_not_load_breaks_only_its_link(healthy):
    (healthy.funnel.folder / "conv.cudnn.so").write_text("not a library")
    assert healthy.first_broken("--plugin-path", ".") == "cudnn"
    assert healthy.links["cublas"]["status"] == "ok"
    assert healthy.links["computation"]["status"] == "not_checked"


def test_mig_has_no_utilisation_and_only_a_loaded_link_is_judged(doctor):
    doctor.pretend(CARD | module())
    doctor.nvml(gpus=[GPU | {"mig": 1}])
    assert doctor()["gpus"][0]["utilization_percent"] is None
    text = doctor.text()
    assert "utilisation unavailable under MIG" in text
    assert "0%" not in text
    for utilization, judged in [(0, False), (95, True)]:
        doctor.nvml(gpus=[GPU | {"utilization": utilization}])
        assert doctor()["gpus"][0]["under_load"] == judged
        assert ("pcie_narrow" in doctor.findings) == judged


def test_a_small_container_on_a_large_host(doctor):
    topology = "sys/devices/system/cpu/cpu{}/topology/thread_siblings_list"
    doctor.pretend(
        {
            "proc/self/cgroup": "0::/job\n",
            "proc/self/mountinfo": "1 0 0:1 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n"
            "2 0 0:2 / /dev/shm rw - tmpfs shm rw,size=65536k\n",
            "proc/meminfo": "MemTotal: 8000000 kB\nMemAvailable: 4000000 kB\n",
            "sys/fs/cgroup/job/cpu.max": "50000 100000\n",
            "sys/devices/system/cpu/online": "0-4095\n",
            "sys/devices/system/node/online": "0-1\n",
            "sys/devices/system/node/node0/cpulist": "0-2047\n",
            "sys/devices/system/node/node1/cpulist": "2048-4095\n",
        }
        | {topology.format(cpu): "0-4095\n" for cpu in os.sched_getaffinity(0)}
    )
    report = doctor()
    cpu = report["cpu"]
    assert (report["usable_cores"], cpu["host_cpus"], cpu["physical_cores"]) == (0.5, 4096, 1)
    assert cpu["numa_nodes"][1] == {"id": 1, "cpus": "2048-4095"}
    assert report["memory"]["total_bytes"] == 8_192_000_000
    assert report["memory"]["shm_bytes"] == 64 << 20
    assert "--shm-size" in doctor.findings["small_shm"]
    assert "narrow_affinity" in doctor.findings
    assert ("cpu_quota" in doctor.findings) == (cpu["affinity_cpus"] > 1)

    doctor.pretend({"sys/fs/cgroup/job/cpuset.cpus.effective": cpu["affinity"]})
    doctor.env |= {"OMP_NUM_THREADS": "8,2", "MKL_NUM_THREADS": "1", "SECRET": "x"}
    variables = doctor()["variables"]
    assert (variables["OMP_NUM_THREADS"], variables["MKL_NUM_THREADS"]) == ("8,2", "1")
    assert "SECRET" not in variables
    assert doctor.findings["oversubscribed"].startswith("With OMP_NUM_THREADS=8,2, each")
    assert not {"narrow_affinity", "cpu_quota"} & doctor.findings.keys()


@on_x86
@pytest.mark.parametrize(
    ("name", "variable", "value"),
    [
        ("oneDNN", "DNNL_MAX_CPU_ISA", "SSE41"),
        ("OpenCV", "OPENCV_CPU_DISABLE", "AVX512-SKX,AVX2,FP16,AVX"),
        ("libjpeg-turbo", "JSIMD_FORCENONE", "1"),
    ],
)
def test_the_libraries_say_which_vector_instructions_they_use(doctor, name, variable, value):
    def library():
        return next(one for one in doctor()["cpu"]["libraries"] if one["name"] == name)

    if " avx2 " not in Path("/proc/cpuinfo").read_text():
        pytest.skip("this CPU has no AVX2")
    unlimited = library()
    assert Path(unlimited["path"]).exists()
    assert "vectors_unused" not in doctor.findings
    doctor.env[variable] = value
    limited = library()
    assert limited["limited_by"] == [variable]
    if name != "libjpeg-turbo":  # which does not tell
        assert limited["vector_instructions"] not in (unlimited["vector_instructions"], None)
    assert doctor.findings["vectors_unused"].startswith(name)
    assert f"Unset {variable}" in doctor.findings["vectors_unused"]


def fill(folder, count=3):
    folder.mkdir(parents=True)
    for index in range(count):
        (folder / f"{index}.bin").write_bytes(os.urandom(50_000))


def file_system_of(folder):
    command = ["stat", "--file-system", "--format=%T", folder]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def test_fresh_files_are_read_from_the_disk_once_each(doctor, tmp_path):
    if file_system_of(tmp_path) not in ("ext2/ext3", "xfs"):
        pytest.skip("cold reads cannot be relied on here")
    data = tmp_path / "data"
    fill(data / "a/b", count=1)
    fill(tmp_path / "neighbour")
    (data / "a/loop").symlink_to(data)
    (data / "above").symlink_to(tmp_path)
    (data / "empty").touch()
    os.mkfifo(data / "pipe")
    for path in (data, data / "a/b/0.bin"):
        storage = doctor("--data", path)["storage"]
        if "storage_silent" in doctor.findings:
            pytest.skip("the disk is too busy")
        read = storage["read"]
        assert (read["cache_observed"], read["files"], read["bytes"]) == ("cold", 1, 50_000)
        assert read["bytes_per_second"] is not None


def test_a_read_from_memory_gets_no_speed(doctor):
    if file_system_of("/dev/shm") != "tmpfs":
        pytest.skip("/dev/shm is not in memory")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        fill(Path(folder) / "data")
        storage = doctor("--data", folder)["storage"]
        assert "came from memory" in doctor.text("--data", folder)
    read = storage["read"]
    assert (storage["kind"], read["cache_observed"]) == ("memory", "warm")
    assert read["bytes_per_second"] is read["unverified_bytes_per_second"] is None


def test_a_network_mount_with_nothing_to_read(doctor, tmp_path):
    (tmp_path / "data").mkdir()
    doctor.pretend({"proc/self/mountinfo": f"1 0 0:9 / {tmp_path}/data rw - nfs4 server:/ rw\n"})
    storage = doctor("--data", "data")["storage"]
    assert (storage["file_system"], storage["kind"], storage["read"]) == ("nfs4", "network", None)
    assert "nothing_read" in doctor.findings


@pytest.mark.parametrize(
    ("disk", "model", "flags", "kind"),
    [
        ("pci/nvme0n1", "Samsung SSD 980", "fpu", "local"),
        ("pci/nvme0n1", "Samsung SSD 980", "fpu hypervisor", "unknown"),
        ("pci/nvme0n1", "Amazon EC2 NVMe Instance Storage", "fpu hypervisor", "local"),
        ("pci/nvme0n1", "Amazon Elastic Block Store", "fpu hypervisor", "network"),
        ("vmbus/sda", "Virtual Disk", "fp", "unknown"),
        ("virtio1/vda", "", "fp", "unknown"),
        ("host2/session1/sdb", "LUN", "fpu", "network"),
        ("rbd/0/rbd0", "", "fpu", "network"),
    ],
)
@pytest.mark.parametrize("top", ["{disk}/part1", "virtual/dm-0"])
def test_a_disk_is_local_only_if_that_is_known(doctor, top, disk, model, flags, kind):
    doctor.pretend(
        {
            "proc/self/mountinfo": "1 0 8:1 / / rw - ext4 /dev/root rw\n",
            "proc/cpuinfo": f"flags : {flags}\n",
            f"sys/devices/{disk}/device/model": model,
            f"sys/devices/{disk}/part1/partition": "1",
        }
    )
    links = {
        "sys/dev/block/8:1": top.format(disk=disk),
        "sys/devices/virtual/dm-0/slaves/part1": f"{disk}/part1",
    }
    for link, target in links.items():
        (doctor.root / link).parent.mkdir(parents=True)
        (doctor.root / link).symlink_to(doctor.root / "sys/devices" / target)
    storage = doctor("--data", ".")["storage"]
    assert (storage["kind"], storage["model"]) == (kind, model or None)


def test_a_pattern_of_shards_is_sampled_through_its_folder(doctor, tmp_path):
    fill(tmp_path / "shards", count=2)
    assert doctor("--data", "shards/{0..1}.bin")["storage"]["path"].endswith("shards")


def test_a_file_that_was_read_in_part_gets_no_time(doctor, tmp_path):
    (tmp_path / "large.tar").write_bytes(b"x" * (65 << 20))
    assert "ms a file" not in doctor.text("--data", "large.tar")


def test_storage_that_never_answers_is_given_up_on(doctor, tmp_path):
    # Nothing writes to the pipe, so the question about the disk's model hangs.
    model = "sys/dev/block/8:0/device/model"
    doctor.pretend({"proc/self/mountinfo": "1 0 8:0 / / rw - ext4 /dev/sda rw\n", model: ""})
    (doctor.root / model).unlink()
    os.mkfifo(doctor.root / model)
    assert doctor("--data", tmp_path)["storage"]["read"] is None
    assert "storage_silent" in doctor.findings


def test_bad_input_exits_2(funnel):
    os.mkfifo(funnel.folder / "pipe")
    assert "gone" in funnel("doctor", "--data", "gone", status=2).stderr
    assert "neither a folder nor a file" in funnel("doctor", "--data", "pipe", status=2).stderr
    assert "only gpu" in funnel("doctor", "--require", "tpu", status=2).stderr
    assert "gone" in funnel("doctor", "--plugin-path", "gone", status=2).stderr
