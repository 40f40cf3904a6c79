"""funnel init and funnel stages."""

import json
import shutil


def test_init_writes_a_commented_config_that_runs_from_anywhere(funnel, photos):
    funnel("init", "photos", "-o", "sweep.json")
    text = (funnel.folder / "sweep.json").read_text()
    assert '"dataset": {"path": "photos"}' in text
    assert "// " in text
    home, funnel.folder = funnel.folder, photos
    flags = ["--batch-size=2", "--threads=1", "--max-seconds=0.1"]
    funnel("run", home / "sweep.json", *flags, "-o", funnel.output)
    assert funnel.result()["dataset"]["items"] == 6


def test_init_keeps_an_existing_file(funnel):
    mine = funnel.folder / "sweep.json"
    mine.write_text("mine")
    assert "--force" in funnel("init", "-o", mine, status=2).stderr
    assert mine.read_text() == "mine"
    funnel("init", "-o", mine, "--force")
    assert mine.read_text() == funnel("init").stdout


def test_init_prints_plain_json(funnel):
    assert json.loads(funnel("init", "--json").stdout)["pipeline"][0]["stage"] == "disk_read"


def test_stages_lists_the_built_in_ones(funnel):
    stages = json.loads(funnel("stages", "--json").stdout)["stages"]
    backends = {stage["name"]: [one["name"] for one in stage["backends"]] for stage in stages}
    assert backends["decode"][:3] == ["opencv", "turbojpeg", "native"]
    expected = {"disk_read", "resize", "augment", "normalize", "simulate", "emulated_gpu"}
    assert expected < set(backends)
    for name in [None, *backends]:
        text = funnel("stages", *filter(None, [name])).stdout
        assert max(map(len, text.splitlines())) <= 80


def test_stages_describes_parameters_and_unavailable_back_ends(funnel):
    assert (
        "cache: auto, cold, warm or direct (default auto)" in funnel("stages", "disk_read").stdout
    )
    text = funnel("stages", "picky", "--plugin-path", funnel.test_plugins).stdout
    assert "picky, back end cpu (the default)" in text
    assert "Unavailable: no NVIDIA driver" in text
    assert 'Did you mean "resize"?' in funnel("stages", "resise", status=2).stderr


def test_a_plugin_that_cannot_load_does_not_hide_the_others(funnel):
    done = funnel("stages", "--json", "--plugin-path", funnel.test_plugins / "odd")
    first = {stage["name"]: stage["backends"][0] for stage in json.loads(done.stdout)["stages"]}
    assert "crashed" in first["crash_on_load"]["reason"]
    assert first["decode"]["available"]


def test_plugins_are_found_in_order_and_never_in_the_working_directory(funnel):
    def library(*arguments):
        stages = json.loads(funnel("stages", "ledger", "--json", *arguments).stdout)["stages"]
        return stages[0]["backends"][0]["library"]

    local = shutil.copy(funnel.test_plugins / "ledger.test.so", funnel.folder)
    funnel.env["FUNNEL_PLUGIN_PATH"] = ":"
    funnel("stages", "ledger", status=2)
    funnel.env["FUNNEL_PLUGIN_PATH"] = f"/nowhere:{funnel.test_plugins}"
    assert library() == str(funnel.test_plugins / "ledger.test.so")
    assert library("--plugin-path", ".") == str(local)
