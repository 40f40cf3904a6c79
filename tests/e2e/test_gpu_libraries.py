"""Which of NVIDIA's libraries are loaded, and from where, by the loader's own account."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

LOADER = [{"stage": name} for name in ("disk_read", "decode", "resize", "augment", "normalize")]
NVIDIA = re.compile(r"libcuda|libcublas|libcudnn|libnvidia")


def watch_the_loader(funnel):
    """Gives a function that lists the libraries asked for since it was last called."""
    vendors = funnel.folder / "vendors"
    vendors.mkdir()
    (vendors / "card.icd").write_text("libopencl-driver.so\n")
    log = funnel.folder / "loader"
    funnel.env |= {
        "LD_DEBUG": "files",
        "LD_DEBUG_OUTPUT": str(log),
        "OCL_ICD_VENDORS": str(vendors),
    }

    def sought():
        text = ""
        for file in funnel.folder.glob("loader.*"):
            text += file.read_text()
            file.unlink()
        return " ".join(sorted(set(re.findall(r"file=(\S+)", text))))

    return sought


def test_a_pipeline_without_a_gpu_stage_touches_no_gpu(funnel, photos):
    sought = watch_the_loader(funnel)
    for model in [{"stage": "emulated_gpu"}, {"stage": "conv", "backend": "onednn"}]:
        funnel.sweep([*LOADER, model], "--data", photos)
        libraries = sought()
        assert "libopencv_imgproc" in libraries
        assert not NVIDIA.search(libraries)
        assert "libopencl-driver" not in libraries

    # Both would have been seen.
    funnel.sweep([{"stage": "gemm"}])
    assert NVIDIA.search(sought())
    start = (
        "import ctypes as c; c.CDLL('libOpenCL.so.1').clGetPlatformIDs(0, 0, c.byref(c.c_int()))"
    )
    if subprocess.run([sys.executable, "-c", start], env=funnel.env).returncode == 0:
        assert "libopencl-driver" in sought()


def test_without_a_driver_nothing_else_is_tried(funnel):
    sought = watch_the_loader(funnel)
    funnel.sweep([{"stage": "h2d"}, {"stage": "conv"}])
    if "no NVIDIA driver" not in " ".join(funnel.last.stdout.split()):
        pytest.skip("this machine has a driver")
    assert NVIDIA.findall(sought()) == ["libcuda"]


def renamed(library):
    return library.read_bytes().replace(b"libcudnn.so.9\0", b"libcudnX.so.9\0")


@pytest.fixture
def moved(gpu):
    """Describes a back end whose module needs cuDNN by a name that the system does not have."""
    plugins = shutil.copytree(gpu.build / "lib/funnel", gpu.folder / "plugins")
    (module,) = plugins.glob("cuda*/cudnn.so")
    module.write_bytes(renamed(module))

    def cudnn():
        (conv,) = json.loads(gpu("stages", "conv", "--json", "--plugin-path", plugins).stdout)[
            "stages"
        ]
        return next(backend for backend in conv["backends"] if backend["name"] == "cudnn")

    return cudnn


@pytest.mark.parametrize("variable", ["VIRTUAL_ENV", "CONDA_PREFIX", "FUNNEL_CUDA_PATH", "HOME"])
def test_a_library_is_found_in_a_python_environment(gpu, moved, variable):
    assert re.search("libcudnX.so.9 was not found.*FUNNEL_CUDA_PATH", moved()["reason"])
    environment = gpu.folder / "my [env]"
    inside = ".venv" if variable == "HOME" else ""
    folder = environment / inside / "lib/python3.12/site-packages/nvidia/cudnn/lib"
    folder.mkdir(parents=True)
    (module,) = (gpu.build / "lib/funnel").glob("cuda*/cudnn.so")
    listing = subprocess.run(["ldd", module], capture_output=True, text=True, check=True).stdout
    real = Path(re.search(r"libcudnn\.so\.9 => (\S+)", listing)[1])
    for part in real.parent.glob("libcudnn_*.so.9"):
        (folder / part.name).symlink_to(part.resolve())
    (folder / "libcudnX.so.9").write_bytes(renamed(real))
    gpu.env[variable] = str(environment)
    assert moved()["available"]
