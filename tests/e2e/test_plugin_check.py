"""funnel plugin check: one test for each fault, and no alarm for a sound plugin."""

import json
import shutil
import subprocess
import wave

import pytest
from conftest import BUILD, ROOT
from web_server import WebServer, tar_of

ON_THE_GPU = ("cuda", "cudnn", "cublas", "nvjpeg")
NEED_PYTHON_PACKAGES = ("python", "torch", "onnx")
BUILT_IN = sorted(
    file
    for file in (BUILD / "lib/funnel").glob("*.so")
    if file.name.split(".")[1] not in ON_THE_GPU and not file.name.startswith(NEED_PYTHON_PACKAGES)
)
ALL_PASSED = dict.fromkeys(["load", "parameters", "calls", "input", "output", "memory"], "passed")


def check(funnel, plugin, *arguments, status=0):
    funnel.last = funnel(
        "plugin", "check", funnel.test_plugins / plugin, "--json", *arguments, status=status
    )
    return json.loads(funnel.last.stdout)


def statuses(report):
    return {one["id"]: one["status"] for one in report["checks"]}


def fault(funnel, plugin, *arguments):
    """The only finding, with the trial that showed it."""
    report = check(funnel, plugin, *arguments, status=1)
    [finding] = report["findings"]
    assert report["status"] == statuses(report)[finding["check"]] == "failed"
    assert finding["remedy"]
    return finding | ({} if finding["trial"] is None else report["trials"][finding["trial"]])


def sloppy(funnel, how, backend="sample"):
    return fault(funnel, f"sloppy.{backend}.so", "--set", f"sloppy.how={how}")


def misbehave(funnel, how, *arguments):
    return fault(funnel, "misbehave.test.so", "--set", f"misbehave.how={how}", *arguments)


def flawed(funnel, flaw, *options, stage="flawed"):
    plugin = funnel.folder / f"{stage}.c.so"
    command = ["cc", "-shared", "-fPIC", "-I", ROOT / "harness/include", "-o", plugin]
    command += [f"-DFLAW_{flaw}", f'-DSTAGE="{stage}"', ROOT / "tests/test_plugins/flawed.c"]
    subprocess.run([*command, *options], check=True)
    return plugin


@pytest.mark.parametrize("plugin", BUILT_IN, ids=lambda file: file.name)
def test_a_built_in_plugin_passes(funnel, plugin):
    stage = plugin.name.partition(".")[0]
    with wave.open(str(funnel.folder / "a.wav"), "wb") as recording:
        recording.setparams((1, 2, 8000, 0, "NONE", ""))
        recording.writeframes(bytes(8000))
    (funnel.folder / "a.tar").write_bytes(tar_of({"a.jpg": b"1" * 99, "b.jpg": b"2" * 99}))
    funnel.env["no_proxy"] = "127.0.0.1"
    with WebServer({"/a": b"x" * 99}) as server:
        data = {"audio_decode": "a.wav", "stream_read": "a.tar", "object_read": server.url + "/a"}
        options = ["--data", data[stage]] if stage in data else []
        options += ["--set", f"request.url={server.url}"] if stage == "request" else []
        report = check(funnel, plugin, *options)
    assert statuses(report) == ALL_PASSED
    assert all(trial["calls"] > 0 and not trial["refusal"] for trial in report["trials"])


def test_it_tries_several_sizes_threads_and_every_kind_of_input(funnel):
    trials = check(funnel, "shared_copy.test.so")["trials"]
    assert {trial["params"]["threads"] for trial in trials} == {1, 2, 4}
    assert {trial["params"]["image_size"] for trial in trials} == {32, 61, 224}
    assert {trial["input"] for trial in trials} >= {
        "an image (uint8 61×61×3)",
        "an image (uint8 ?×?×3)",
        "a tensor (float32 3×61×61)",
        "encoded bytes (uint8 ?)",
    }


@pytest.mark.parametrize("habit", ["random", "padded", "cache", "slow_scratch"])
def test_what_only_looks_like_a_fault_passes(funnel, habit):
    report = check(funnel, "sloppy.sample.so", "--set", f"sloppy.how={habit}", "--image-size=61")
    assert statuses(report) == ALL_PASSED


@pytest.mark.parametrize(
    "plugin", ["numbers.c.so", "sloppy.batch.so", "shared_copy.test.so", "odd/older.c.so"]
)
def test_other_kinds_of_stage_pass(funnel, plugin):
    assert statuses(check(funnel, plugin, "--image-size=61")) == ALL_PASSED


@pytest.mark.parametrize(
    ("flaw", "name", "words"),
    [
        ("missing_symbol", "missing_symbol", "defined_nowhere"),
        ("no_entry", "missing_symbol", "funnel_plugin_entry"),
        ("newer", "newer_interface", "built for plugin interface"),
        ("misnamed", "wrong_name", "another.c.so"),
        ("bad_default", "bad_parameter_table", "the default of level"),
        ("reserved_key", "bad_parameter_table", "threads"),
        ("crash_on_load", "crash", "Segmentation fault"),
    ],
)
def test_a_plugin_that_does_not_load(funnel, flaw, name, words):
    found = fault(funnel, f"odd/{flaw}.c.so")
    assert found["id"] == name
    assert words in found["message"]
    assert "passed" not in statuses(json.loads(funnel.last.stdout)).values()


def test_a_missing_library(funnel):
    library = funnel.folder / "libgone.so"
    command = ["cc", "-shared", "-fPIC", "-o", library, "-x", "c", "-"]
    subprocess.run(command, input=b"void defined_nowhere(void) {}", check=True)
    plugin = flawed(funnel, "MISSING_SYMBOL", "-L", funnel.folder, "-lgone")
    found = fault(funnel, plugin)
    assert (found["id"], found["message"].split(":")[0]) == ("missing_library", "libgone.so")
    funnel.env["LD_LIBRARY_PATH"] = str(funnel.folder)
    check(funnel, plugin, "--image-size=8")


def test_a_missing_cpp_symbol_is_made_readable(funnel):
    plugin = flawed(funnel, "MISSING_SYMBOL", "-Ddefined_nowhere=_ZN5tools5blendEi")
    assert "tools::blend(int)" in fault(funnel, plugin)["message"]


def test_a_file_that_is_no_plugin(funnel):
    assert fault(funnel, ROOT / "examples/mirror.c")["id"] == "not_a_plugin"


def test_a_plugin_for_another_processor(funnel):
    content = bytearray((funnel.test_plugins / "numbers.c.so").read_bytes())
    content[18:20] = b"\x02\x00"  # e_machine: SPARC
    (funnel.folder / "numbers.c.so").write_bytes(content)
    assert fault(funnel, funnel.folder / "numbers.c.so")["id"] == "not_a_plugin"


def test_a_name_that_could_never_be_found(funnel):
    assert fault(funnel, flawed(funnel, "NONE", stage="My-Stage"))["id"] == "wrong_name"


def test_a_bad_declaration(funnel):
    assert fault(funnel, flawed(funnel, "TAKES_NOTHING"))["id"] == "bad_declaration"


def test_a_range_that_no_value_fits(funnel):
    found = fault(funnel, flawed(funnel, "EMPTY_RANGE"), "--image-size=8")
    assert found["id"] == "bad_parameter_table"
    assert "from 1 to 0" in found["message"]


def test_a_parameter_that_is_read_but_not_declared(funnel):
    assert misbehave(funnel, "unknown_param")["id"] == "bad_parameter_table"


@pytest.mark.parametrize("backend", ["sample", "batch"])
def test_a_changed_input(funnel, backend):
    found = sloppy(funnel, "change_input", backend)
    assert found["id"] == "changed_input"
    assert "1 of 3,072 bytes, the first at offset 5" in found["message"]


@pytest.mark.parametrize("backend", ["sample", "batch"])
def test_one_unwritten_byte(funnel, backend):
    found = sloppy(funnel, "last_byte", backend)
    assert found["id"] == "unwritten_output"
    assert "1 of 3,072 bytes, the first at offset 3071" in found["message"]


def test_no_output_at_all(funnel):
    assert misbehave(funnel, "no_output")["id"] == "unwritten_output"


def test_a_write_past_the_end(funnel):
    found = sloppy(funnel, "overrun")
    assert found["id"] == "output_overrun"
    assert "wrote 3 bytes" in found["message"]


def test_a_shape_other_than_the_declared_one(funnel):
    found = misbehave(funnel, "wrong_shape")
    assert found["id"] == "wrong_shape"
    assert "1×7×3" in found["message"]


def test_a_shape_that_is_wrong_only_when_not_square(funnel):
    found = sloppy(funnel, "transpose")
    assert (found["id"], found["input"]) == ("wrong_shape", "an image (uint8 ?×?×3)")


def test_a_batch_of_the_wrong_size(funnel):
    found = sloppy(funnel, "short_batch", "batch")
    assert found["id"] == "wrong_shape"
    assert "for a batch of 3" in found["message"]


@pytest.mark.parametrize("how", ["leak", "leak_mapped", "log"])
def test_growing_memory(funnel, how):
    assert sloppy(funnel, how)["id"] == "growing_memory"


@pytest.mark.parametrize("callback", ["configure", "create", "process"])
def test_a_crash_is_placed(funnel, callback):
    found = misbehave(funnel, "crash", "--set", f"misbehave.in={callback}")
    assert found["id"] == "crash"
    assert "Segmentation fault" in found["message"]
    assert callback in found["message"]
    assert statuses(json.loads(funnel.last.stdout))["memory"] == "not_checked"


def test_a_crash_when_closing(funnel):
    assert "destroy or close" in sloppy(funnel, "crash_in_close")["message"]


@pytest.mark.parametrize("backend", ["sample", "batch"])
def test_a_crash_that_takes_two_workers(funnel, backend):
    found = sloppy(funnel, "crash_with_threads", backend)
    assert (found["id"], found["params"]["threads"]) == ("crash", 2)


def test_a_hang(funnel):
    found = misbehave(funnel, "hang", "--timeout=1")
    assert found["id"] == "hang"
    assert "--timeout" in found["remedy"]


def test_a_hang_while_loading(funnel):
    found = fault(funnel, flawed(funnel, "HANG_ON_LOAD"), "--timeout=0.3")
    assert (found["id"], found["check"]) == ("hang", "load")


def test_a_call_that_fails(funnel):
    found = misbehave(funnel, "throw")
    assert found["id"] == "call_failed"
    assert "the widget broke" in found["message"]


def test_missing_hardware_is_not_a_pass(funnel):
    report = check(funnel, "picky.gpu.so", status=3)
    assert report["status"] == statuses(report)["calls"] == "not_checked"
    assert statuses(report)["load"] == "passed"
    assert "no NVIDIA driver" in report["reason"]
    assert "no NVIDIA driver" in funnel.last.stderr


def test_skipping_every_item_is_not_a_pass(funnel):
    arguments = ["--set", "misbehave.how=skip", "--image-size=8"]
    assert "not to my taste" in check(funnel, "misbehave.test.so", *arguments, status=2)["reason"]


def test_a_refused_size_is_named_and_is_no_fault(funnel):
    plugin = funnel.test_plugins / "sloppy.batch.so"
    text = funnel("plugin", "check", plugin, "--set", "sloppy.how=only_small").stdout
    assert "Not tried at size 224" in text
    assert "too large for me" in " ".join(text.split())


def test_output_on_a_device_is_said_to_be_unchecked(funnel):
    report = check(funnel, "upload.test.so", "--image-size=8")
    assert statuses(report) == ALL_PASSED | {"output": "not_checked", "memory": "not_checked"}


def test_input_on_a_device_is_copied_there(gpu):
    report = check(gpu, "sloppy.device.so", "--image-size=8")
    assert statuses(report) == ALL_PASSED | {"input": "not_checked", "memory": "not_checked"}
    assert all(trial["calls"] > 0 for trial in report["trials"])


def test_input_on_a_device_needs_a_gpu(funnel):
    assert "h2d" in check(funnel, "sloppy.device.so", status=3)["reason"]


def test_data_reaches_a_source_and_a_stage_that_takes_bytes(funnel, photos):
    notes = funnel.folder / "notes"
    notes.mkdir()
    (notes / "a.txt").write_text("words")
    for name, words in (("disk_read.posix.so", "notes"), ("decode.opencv.so", "not a JPEG")):
        plugin = BUILD / "lib/funnel" / name
        assert words in check(funnel, plugin, "--data", notes, status=2)["reason"]
        assert statuses(check(funnel, plugin, "--data", photos)) == ALL_PASSED


def test_the_text_gives_the_fault_its_trial_and_a_remedy(funnel):
    shutil.copy(funnel.test_plugins / "sloppy.sample.so", funnel.folder)
    arguments = ["sloppy.sample.so", "--set", "sloppy.how=change_input"]
    text = funnel("plugin", "check", *arguments, status=1).stdout
    assert "FAILED       Leaves its input unchanged" in text
    assert "At size 32, batch 1, 1 thread" in text
    assert "Write to an output from Funnel" in text
    assert text.endswith("1 fault found.\n")
    assert max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--set", "numbers.cuont=3"], 'Did you mean "count"?'),
        (["--set", "numbers.count=many"], "count must be a whole number"),
        (["--set", "count"], "NAME.KEY=V1,V2"),
        (["--set", "numbers.backend=other"], "the file decides"),
        (["--data", "nowhere"], "does not exist"),
        (["--threads", "0"], "from 1 to"),
        (["--timeout", "soon"], "must be a number"),
        (["--timeuot", "3"], 'Did you mean "--timeout"?'),
    ],
)
def test_a_bad_command_line(funnel, arguments, words):
    plugin = funnel.test_plugins / "numbers.c.so"
    assert words in funnel("plugin", "check", plugin, *arguments, status=2).stderr


def test_a_bad_file(funnel):
    assert "does not exist" in funnel("plugin", "check", "absent.c.so", status=2).stderr
    assert "is not a file" in funnel("plugin", "check", ".", status=2).stderr
    assert "required" in funnel("plugin", "check", status=2).stderr
    assert 'Did you mean "check"?' in funnel("plugin", "chekc", status=2).stderr
