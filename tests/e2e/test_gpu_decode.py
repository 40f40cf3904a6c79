"""decode's back end nvjpeg, against the test double. No figure here says anything of a GPU."""

import numpy
import pytest
from conftest import needs_nvjpeg
from pictures import decibels, picture, pixels_of
from PIL import Image, ImageOps

pytestmark = needs_nvjpeg

READ, NVJPEG = {"stage": "disk_read"}, {"stage": "decode", "backend": "nvjpeg"}
SIDE = 40
SAVER = """
def f(batch, labels):
    for tensor, label in zip(batch, labels):
        if not os.path.exists(f"{label}.npy"):
            numpy.save(f"{label}.npy", tensor)
"""


def save(folder, *kinds):
    """Each file has a folder, and so a label, of its own."""
    files = []
    for label, (name, mode, options) in enumerate(kinds):
        files.append(folder / f"data/{label:02}/{name}")
        files[-1].parent.mkdir(parents=True)
        picture(150 + label, 101, label).convert(mode).save(files[-1], quality=95, **options)
    return files


def turned(orientation):
    exif = Image.Exif()
    exif[274] = orientation
    return "a.jpg", "RGB", {"exif": exif.tobytes()}


def tensors_from(gpu, python, *stages):
    pipeline = [READ, *stages, python(SAVER, name="model", input="array")]
    sweep = {"image_size": SIDE, "threads": 1}
    result = gpu.sweep(pipeline, "--data=data", sweep=sweep, measure={"max_seconds": 0.3})
    files = sorted(gpu.folder.glob("*.npy"))
    tensors = {int(file.stem): numpy.load(file) for file in files}
    for file in files:
        file.unlink()
    return result, tensors


@pytest.mark.parametrize(
    ("capability", "algorithm"), [("90", "BACKEND_HARDWARE"), ("75", "BACKEND_GPU_HYBRID")]
)
def test_every_kind_of_file_matches_pillow(gpu, python, capability, algorithm):
    gpu.env["CUDA_DOUBLE_CC"] = capability
    files = save(
        gpu.folder,
        *map(turned, range(1, 9)),
        ("a.jpg", "L", {}),
        ("a.jpg", "RGB", {"progressive": True}),
        ("a.jpg", "CMYK", {}),
        ("a.png", "RGB", {}),
    )
    result, tensors = tensors_from(gpu, python, NVJPEG, {"stage": "d2h"})
    for label, file in enumerate(files):
        right = ImageOps.exif_transpose(Image.open(file)).convert("RGB")
        assert decibels(pixels_of(tensors[label]), right.resize((SIDE, SIDE), Image.BILINEAR)) > 34
    (decode,) = (stage for stage in result["points"][0]["stages"] if stage["name"] == "decode")
    assert decode["facts"]["algorithm"] == algorithm
    assert decode["facts"]["self_check"].startswith("passed")
    assert not any(gpu.cuda_report()["live"].values())


@pytest.mark.parametrize(("capability", "on_cpu"), [("90", 1), ("75", 0)])
def test_the_split_and_the_cpus_time_are_reported(gpu, capability, on_cpu):
    gpu.env["CUDA_DOUBLE_CC"] = capability
    save(gpu.folder, ("a.jpg", "RGB", {"progressive": True}))
    decode = gpu.sweep([READ, NVJPEG], "--data=data")["points"][0]["stages"][-1]
    assert decode["counters"]["decoded_on_cpu"] == on_cpu
    assert (decode["parts_us"]["the CPU's decoder"] > 0) == on_cpu
    assert ("passed 100% of the files to the CPU" in " ".join(gpu.last.stdout.split())) == on_cpu


def test_a_seed_gives_the_crops_and_flips_of_augment(gpu, python):
    save(gpu.folder, *[("a.jpg", "RGB", {})] * 12)
    on_cpu = [{"stage": name} for name in ("decode", "augment", "normalize")]
    _, right = tensors_from(gpu, python, *on_cpu)
    _, got = tensors_from(gpu, python, NVJPEG | {"crop": True, "flip": True}, {"stage": "d2h"})
    # The filters differ. Another crop would give under 20 dB.
    assert min(decibels(pixels_of(got[n]), pixels_of(right[n])) for n in range(12)) > 27


def test_a_damaged_file_is_named_and_the_rest_of_its_batch_is_kept(gpu, python):
    files = save(gpu.folder, *[("a.jpg", "RGB", {})] * 4)
    whole = files[1].read_bytes()
    files[1].write_bytes(whole[: len(whole) // 2] + whole[-2:])
    files[2].write_bytes(b"not a picture")
    result, tensors = tensors_from(gpu, python, NVJPEG, {"stage": "d2h"})
    assert sorted(item["path"][-8:] for item in result["dataset"]["skipped"]) == [
        "01/a.jpg",
        "02/a.jpg",
    ]
    right = Image.open(files[3]).resize((SIDE, SIDE), Image.BILINEAR)
    assert decibels(pixels_of(tensors[3]), right) > 34


@pytest.mark.parametrize("function", ["nvjpegDecodeBatched", "cuLaunchKernel"])
def test_a_wrong_result_is_never_timed(gpu, photos, function):
    gpu.env["CUDA_DOUBLE_WRONG"] = function
    (point,) = gpu.sweep([READ, NVJPEG], "--data", photos, status=1)["points"]
    assert "failed its self-check" in point["error"]


def test_it_and_the_model_count_against_one_gpu(gpu, photos):
    (point,) = gpu.sweep([READ, NVJPEG, {"stage": "conv"}], "--data", photos)["points"]
    (limit,) = (limit for limit in point["limits"] if limit["kind"] == "device")
    assert limit["stages"] == ["decode", "conv"]
    busy = sum(stage["device_us"] for stage in point["stages"][-2:])
    assert limit["items_per_second"] == pytest.approx(1e6 / busy, rel=0.01)


def test_advise_tries_it_in_place_of_the_cpus_stages(gpu, photos):
    loader = [{"stage": name} for name in ("disk_read", "decode", "augment", "normalize", "h2d")]
    loader.insert(1, {"stage": "simulate", "cpu_us": 2000})
    config = gpu.config([*loader, {"stage": "conv", "filters": 1, "stride": 16}])
    gpu("advise", config, "--data", photos, "-o", gpu.output)
    (fix,) = (fix for fix in gpu.result()["advice"] if fix["id"] == "gpu_decode")
    assert fix["measured_speedup"] > 0
    assert fix["settings"]["decode.crop"] == "true"
    assert fix["settings"]["h2d.enabled"] == "false"
    assert "decode_jpeg" in fix["code"] and "DALI" in fix["code"]


def test_advise_tries_a_batch_at_which_the_gpu_decodes_huffman_codes(gpu, photos):
    gpu.env["CUDA_DOUBLE_CC"] = "75"
    config = gpu.config([READ, NVJPEG, {"stage": "conv", "filters": 1, "stride": 16}])
    gpu("advise", config, "--data", photos, "-o", gpu.output)
    (fix,) = (fix for fix in gpu.result()["advice"] if fix["id"] == "batch_size")
    assert fix["settings"] == {"batch_size": "128"}


def test_without_a_gpu_it_is_refused(funnel, photos):
    assert "decode" in funnel("run", funnel.config([READ, NVJPEG]), status=3).stderr


def test_its_time_on_the_gpu_may_overlap_the_models(gpu, photos):
    gpu.env["CUDA_DOUBLE_DELAY_US"] = "20000"
    model = {"stage": "conv", "filters": 2, "kernel": 1}
    (point,) = gpu.sweep([READ, NVJPEG, model], "--data", photos)["points"]
    assert point["status"] == "ok"
    assert gpu.cuda_report()["most_busy_streams"] > 1
