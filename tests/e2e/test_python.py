"""The python stage as a transform, a dataset and a model."""

import json
import os
import subprocess
import zlib
from itertools import groupby

import numpy
import pytest
from PIL import Image

READ, DECODE = {"stage": "disk_read"}, {"stage": "decode"}
RESIZE, NORMALIZE = {"stage": "resize"}, {"stage": "normalize"}
EMULATED = {"stage": "emulated_gpu", "name": "gpu", "images_per_second": 1e6}

FOLDER = """
        class Folder:
            def __init__(self, root, transform):
                self.samples = [(str(path), int(path.stem)) for path in Path(root).glob("*.jpg")]
                self.loader = lambda path: Image.open(path).convert("RGB")
                self.transform = transform

            def __len__(self):
                return len(self.samples)

            def __getitem__(self, index):
                path, label = self.samples[index]
                return self.transform(self.loader(path)), label
"""
COMPOSE = """
        class Compose:
            def __init__(self, transforms):
                self.transforms = transforms

            def __call__(self, value):
                for transform in self.transforms:
                    value = transform(value)
                return value
"""


def stage_named(result, name, point=0):
    return next(stage for stage in result["points"][point]["stages"] if stage["name"] == name)


def test_bytes_go_in_and_pixels_come_out_unchanged(funnel, python, photos):
    code = """
        def decode(data):
            assert type(data) is bytes
            return Image.open(io.BytesIO(data))

        def look(image):
            note([str(image.dtype), image.shape, zlib.crc32(image)])
            image[:] = 0
            return image
    """
    pipeline = [READ, python(code, "decode"), python(code, "look", name="look"), RESIZE]
    funnel.sweep(pipeline, "--data", photos)
    images = [numpy.asarray(Image.open(file)) for file in photos.iterdir()]
    assert python.notes() == sorted(["uint8", [64, 96, 3], zlib.crc32(image)] for image in images)


@pytest.mark.parametrize(
    ("definition", "keys", "expected"),
    [
        ("def f(x):", {}, "ndarray"),
        ("def f(x: Image.Image):", {}, "Image"),
        ("def f(x):", {"input": "pil"}, "Image"),
        ("def f(x, image_size, scale):", {"arguments": {"scale": 2}}, "ndarray"),
    ],
)
def test_the_input_has_the_type_that_is_asked_for(funnel, python, definition, keys, expected):
    code = definition + "\n note([type(x).__name__, numpy.shape(x)]); return x"
    funnel.sweep([python(code, role="transform", **keys), NORMALIZE])
    assert python.notes() == [[expected, [16, 16, 3]]]


@pytest.mark.parametrize(
    ("returned", "dtype", "sample"),
    [
        ("numpy.arange(6.0).reshape(2, 3).T", "float64", [[0, 3], [1, 4], [2, 5]]),
        ("numpy.array([1.5], 'float16')", "float16", [1.5]),
        ("numpy.array([True, False])", "uint8", [1, 0]),
        ("[3, -4]", "int64", [3, -4]),
        ("Image.new('L', (2, 1), 9)", "uint8", [[9, 9]]),
        ("Image.new('RGB', (1, 1), (1, 2, 3))", "uint8", [[[1, 2, 3]]]),
        ("{'name': 'a', 'image': numpy.int32([7])}", "int32", [7]),
        ("([numpy.int16([7]), numpy.int16([8])], 1)", "int16", [7]),
    ],
)
def test_outputs_are_stacked_for_the_model(funnel, python, returned, dtype, sample):
    code = f"f = lambda x: {returned}\nstep = lambda x: note([str(x.dtype), x.tolist()])"
    funnel.sweep([python(code, role="transform"), python(code, "step", name="model")])
    assert python.notes() == [[dtype, [sample] * 4]]


def test_a_dataset_and_a_model_need_no_config(funnel, python, photos):
    code = """
        def make(root, image_size):
            def fill(image):
                assert image.size == (96, 64)
                return numpy.zeros((3, image_size, image_size), "float32")

            class Marked(Folder):
                def __getitem__(self, index):
                    image, label = super().__getitem__(index)
                    return image + label, label

            return Marked(root, fill)

        def step(batch, labels):
            assert batch.shape == (5, 3, 8, 8) and labels.dtype == "int64"
            assert (batch == labels.reshape(5, 1, 1, 1)).all()
            for label in labels.tolist():
                note(label)
    """
    python(FOLDER + code)
    options = ["--data", photos, "--python", python.program, "-o", funnel.output]
    options += ["--batch-size=5", "--threads=2", "--image-size=8"]
    done = funnel("run", "user.py:make", "--model", "user.py:step", *options)
    assert python.notes() == [0, 1, 2, 3, 4, 5]
    assert "Model: user.py:step on the CPU." in done.stdout
    result = funnel.result()
    names = [stage["name"] for stage in result["points"][0]["stages"]]
    assert names == ["loader", "collate", "model"]
    assert (result["dataset"]["items"], result["dataset"]["path"]) == (6, str(photos))
    assert result["dataset"]["fingerprint"]
    assert "numpy " + numpy.__version__ in stage_named(result, "loader")["facts"]["library"]
    # The workers are Funnel's own, and leave nothing beside the user's files.
    assert not (funnel.folder / "__pycache__").exists()

    result["config"]["measure"]["max_seconds"] = 0.1
    elsewhere = funnel.folder / "photos/again.json"
    elsewhere.write_text(json.dumps(result["config"]))
    funnel("run", elsewhere, "-o", funnel.output)


def test_a_dataset_feeds_native_stages(funnel, python, photos):
    code = "f = lambda root: [(path.read_bytes(), 1) for path in Path(root).iterdir()]"
    model = {"stage": "conv", "backend": "onednn"}
    result = funnel.sweep([python(code), DECODE, RESIZE, NORMALIZE, model], "--data", photos)
    assert result["dataset"]["items"] == 6


def test_a_dataset_of_its_own_is_not_passed_off_as_the_given_one(funnel, python, photos):
    entry = python("f = lambda: numpy.zeros((9, 2))")
    result = funnel.sweep([entry], dataset={"synthetic": {"count": 1, "width": 8, "height": 8}})
    dataset = result["dataset"]
    assert (dataset["items"], dataset["path"], dataset["synthetic"]) == (9, None, False)
    result = funnel.sweep([entry], "--data", photos)
    assert "dataset_unused" in [warning["id"] for warning in result["warnings"]]


def test_no_item_of_a_large_dataset_is_warmed_by_an_earlier_slice(funnel, python):
    code = """
        class Huge:
            def __len__(self):
                return 10**12

            def __getitem__(self, index):
                note(index)
                time.sleep(0.001)
                return [1]

        f = Huge()
    """
    dataset = {"synthetic": {"count": 1, "width": 8, "height": 8}}
    funnel.sweep([python(code), EMULATED], "--batch-size=2,4", dataset=dataset)
    # The check for a slow first touch fetches its items three times in a row, on purpose.
    fetched = [index for index, _ in groupby((funnel.folder / "notes").read_text().split())]
    assert len(fetched) > 100
    # Each measurement first looks at eight items, which its warm-up fetches again. Close points are
    # measured twice.
    assert len(fetched) - len(set(fetched)) <= 2 * 2 * 8


def test_items_are_freed_together_as_in_a_dataloader(funnel, python):
    code = """
        import weakref

        class Items:
            made = []

            def __len__(self):
                return 100

            def __getitem__(self, index):
                item = numpy.zeros(4)
                self.made = [weakref.ref(item), *(each for each in self.made if each() is not None)]
                note(len(self.made))
                return item

        f = Items()
    """
    funnel.sweep([python(code), EMULATED], "--threads=1")
    assert python.notes() == list(range(1, 17))


def test_a_compose_is_timed_part_by_part(funnel, python, photos):
    code = """
        class Jitter:
            def __call__(self, image):
                time.sleep(0.1)
                return image

        def crop(image):
            return image.crop((0, 0, 8, 8))

        unused = Compose([numpy.flipud])

        def f(root):
            return Folder(root, Compose([crop, Compose([Jitter(), numpy.asarray]), numpy.copy]))
    """
    entry = python(FOLDER + COMPOSE + code, name="loader")
    result = funnel.sweep([entry, EMULATED], "--data", photos)
    parts = stage_named(result, "loader")["parts_us"]
    assert set(parts) == {
        "read and decode",
        "crop",
        "Jitter",
        "asarray",
        "copy",
        "Funnel's hand-over",
    }
    assert sum(parts.values()) <= stage_named(result, "loader")["wall_us"] * 1.001
    assert result["points"][0]["bottleneck"]["part"]["name"] == "Jitter"
    assert "Costliest part: Jitter, " in funnel.last.stdout


def test_each_worker_is_a_process_and_the_code_is_loaded_once(funnel, python):
    code = """
        note(["loaded", os.getpid()])

        def f(x):
            note(["ran", os.getpid()])
            return x
    """
    funnel.sweep([python(code, role="transform")], "--threads=3")
    assert [what for what, _ in python.notes()] == ["loaded", "ran", "ran", "ran"]
    (funnel.folder / "notes").unlink()
    funnel.sweep([python(code, role="transform")], "--threads=1,2")
    assert [what for what, _ in python.notes()].count("loaded") == 1


def test_the_workers_cpu_time_counts(funnel, python):
    code = """
        def f(x):
            end = time.process_time() + 0.004
            while time.process_time() < end:
                pass
            return x
    """
    result = funnel.sweep([python(code, role="transform")])
    stage = stage_named(result, "python")
    assert min(stage["cpu_us"], stage["loaded_cpu_us"]) >= 4000


@pytest.mark.parametrize(
    ("keys", "threads"),
    [({}, "1"), ({"inner_threads": 3}, "3"), ({"role": "model"}, "2")],
)
def test_inner_threads_reach_openmp_and_torch(funnel, python, keys, threads):
    code = """
        sys.modules["torch"] = torch = type(sys)("torch")
        torch.set_num_threads = lambda count: note(str(count))
        note(os.environ["OMP_NUM_THREADS"])
        f = lambda x: x
    """
    funnel.env["OMP_NUM_THREADS"] = "7"
    funnel.sweep([python(code, **{"role": "transform", "input": "array"} | keys)])
    assert python.notes() == [threads]
    assert (funnel.folder / "notes").read_text().count(threads) >= 2


def test_printing_corrupts_nothing(funnel, python):
    code = """
        print("imported")

        def f(x):
            print("{ é")
            os.write(1, b"raw")
            return x
    """
    config = funnel.config([python(code, role="transform")])
    done = funnel("run", config, "--json", "-o", funnel.output)
    assert json.loads(done.stdout)["funnel"]["points"][0]["status"] == "ok"
    assert done.stderr.count("imported") == 1
    assert "{ é" in done.stderr


def test_code_in_a_package_finds_its_neighbours(funnel, python):
    package = funnel.folder / os.fsdecode(b"a \xe9 b") / "pack"
    package.mkdir(parents=True)
    (package / "__init__.py").touch()
    (package / "values.py").write_text("same = lambda x: x")
    (package / "main.py").write_text("import argparse; argparse.ArgumentParser().parse_args()\n")
    with (package / "main.py").open("a") as main:
        main.write("from . import values")
    link = funnel.folder / "config.json"
    funnel.config([python("", role="transform") | {"function": "pack/main.py:values.same"}])
    config = link.rename(package.parent / "config.json")
    funnel("run", config, "-o", funnel.output, "--json")
    assert funnel.result()["points"][0]["status"] == "ok"


def test_a_swept_function_names_its_point_as_typed(funnel, python):
    entry = python("f = g = lambda x: x", role="transform")
    result = funnel.sweep([entry], "--set=python.function=user.py:f,user.py:g")
    assert [point["params"]["python.function"] for point in result["points"]] == [
        "user.py:f",
        "user.py:g",
    ]
    assert result["config"]["sweep"]["python.function"][1] == str(funnel.folder / "user.py:g")


def test_the_active_environment_is_used_and_needs_no_package(funnel, python, photos):
    environment = funnel.folder / "env"
    subprocess.run([python.program, "-m", "venv", "--without-pip", environment], check=True)
    (funnel.folder / "bare.py").write_text("f = lambda data: data")
    entry = {"stage": "python", "function": "bare.py:f"}
    result = funnel.sweep([READ, entry, DECODE], "--data", photos, "--python", "env")
    assert stage_named(result, "python")["facts"]["interpreter"] == str(environment / "bin/python")
    funnel.env["PATH"] = f"{environment}/bin:{funnel.env['PATH']}"
    result = funnel.sweep([READ, entry, DECODE], "--data", photos)
    assert stage_named(result, "python")["facts"]["interpreter"] == str(environment / "bin/python3")


DRIVER = """
    #include <string.h>
    int queued, retained, current, failure;
    int cuDeviceGetCount(int* count) { *count = 2; return 0; }
    int cuDeviceGet(int* device, int ordinal) { *device = ordinal; return 0; }
    int cuDevicePrimaryCtxGetState(int device, int* flags, int* on) { *on = device; return 0; }
    int cuDevicePrimaryCtxRetain(long* context, int device) {
      *context = device + (1L << 40); ++retained; return device != 1;
    }
    int cuDevicePrimaryCtxRelease_v2(int device) { --retained; return 0; }
    int cuCtxPushCurrent_v2(long context) { ++current; return context != 1 + (1L << 40); }
    int cuCtxPopCurrent_v2(long* context) { --current; return 0; }
    int cuCtxSynchronize(void) { queued = !current; return failure; }
    int cuGetErrorName(int error, char** name) { *name = "CUDA_ERROR_ASSERT"; return 0; }
    int cuDeviceGetName(char* name, int size, int device) { strcpy(name, "Fake"); return 0; }
    int cuDeviceGetPCIBusId(char* id, int size, int d) { strcpy(id, "0000:FE:1F.7"); return 0; }
    int launch(int fails) { failure = fails; return queued++ + retained + current; }
"""


def build_driver(funnel):
    driver = funnel.folder / "driver.so"
    command = ["cc", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-o", driver, "-xc", "-"]
    subprocess.run(command, input=DRIVER, text=True, check=True)


def test_a_model_on_a_gpu_is_waited_for(funnel, python):
    build_driver(funnel)
    code = """
        driver = __import__("ctypes").CDLL("./driver.so")

        def f(batch, fails=0):
            note([driver.launch(fails), str(batch.dtype), batch.shape])
    """
    result = funnel.sweep([python(code, name="model")])
    assert python.notes() == [[0, "float32", [4, 3, 16, 16]]]
    assert result["points"][0]["bottleneck"]["resource"] == "gpu"
    assert stage_named(result, "model")["facts"]["device"] == "Fake"
    result = funnel.sweep([python(code, name="model", arguments={"fails": 710})], status=1)
    assert "CUDA_ERROR_ASSERT" in result["points"][0]["error"]
