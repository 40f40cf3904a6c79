"""Nothing that Funnel stores, reports or suggests holds a secret."""

import json
import os
import re
import shlex
import subprocess
import sys

import pytest
from conftest import BUILD, ROOT

sys.path.insert(0, str(ROOT / "python"))
import funnel_bench

PYTORCH = os.environ.get("FUNNEL_TEST_PYTORCH")
# Not every secret looks like one.
WORD, PIN, TOKEN = "zebraquilt", "80417263", "hf_Zq8Wm3Kx7Lp2Vn9Rt4Bc"
URL = f"postgres://me:{WORD}@db/x?sslkey={TOKEN}"

# As typed, and as kept.
ARGUMENTS = [
    (f"--hf-token={TOKEN} --api-key {WORD}", "--hf-token=<hidden> --api-key <hidden>"),
    (f"--password {PIN} --pin={PIN} --seed 7", "--password <hidden> --pin=<hidden> --seed 7"),
    (f"--use-auth --pin {PIN} --pin-memory 1", "--use-auth --pin <hidden> --pin-memory 1"),
    (f"--token --{TOKEN} --key -{WORD}", "--token <hidden> --key <hidden>"),
    (f"-p{WORD} -p{PIN} -p {PIN} -k{WORD}", "-p<hidden> -p<hidden> -p <hidden> -k<hidden>"),
    (f"--no-auth -p {PIN} PGPASS={PIN}", "--no-auth <hidden> <hidden> PGPASS=<hidden>"),
    (f"-pin {PIN} -j4 -lr 1e-3 -b 32", "-p<hidden> <hidden> -j4 -lr 1e-3 -b 32"),
    (f"db.password={PIN} +db.user={WORD} lr=0.1", "db.password=<hidden> +db.user=<hidden> lr=0.1"),
    (f"DB.PASSWORD {PIN} --opt=pwd={PIN}", "<hidden> <hidden> --opt=pwd=<hidden>"),
    (f"{WORD} {WORD}== /{TOKEN} 4111111111111111", "<hidden> <hidden> <hidden> <hidden>"),
    (f"--db {URL} https://hooks.test/{WORD}.py", "--db <hidden> <hidden>"),
    (shlex.join(["--db", json.dumps({"url": URL, "n": 1})]), "--db <hidden>"),
    (f"python -c 'login(\"{WORD}\")' -m {WORD}", "python -c <hidden> -m <hidden>"),
    (f"sh -c 'login {WORD} train.py'", "sh -c <hidden>"),
    (f"env KEY={WORD} python3 -m a.b", "env KEY=<hidden> python3 -m a.b"),
    ("/data/ILSVRC2012 --config a.yaml --amp true", "/data/ILSVRC2012 --config a.yaml --amp true"),
]
EVERY_WORD = [word for typed, _ in ARGUMENTS for word in shlex.split(typed)]


def assert_clean(*texts):
    for text in texts:
        assert text
        # Markdown may put a backslash into the start of the token.
        assert not re.findall(f"{WORD}|{PIN}|{TOKEN[3:]}", text)


def reports_of(funnel, *files):
    names = [f"report.{ending}" for ending in ("html", "md", "csv")]
    printed = [funnel("report", *files, "-o", name, "--json") for name in names]
    return [(funnel.folder / name).read_text() for name in names] + [
        done.stdout + done.stderr for done in printed
    ]


def earlier_result(funnel, name, command, error=None):
    """As the last release stored a script's result."""
    document = json.loads((ROOT / "tests/stored_results/version-1-script.json").read_text())
    result = document["funnel"]
    result["command"], result["config"]["command"] = ["funnel", "run", "--", *command], command
    if error:
        result["points"].append({"params": {"threads": 9}, "status": "failed", "error": error})
        result["advice"][0]["remark"] = error
    (funnel.folder / name).write_text(json.dumps(document))
    return name


def work_differs(funnel, *files):
    text = funnel("compare", *files, "--json").stdout
    assert_clean(text, funnel("compare", *files).stdout)
    return '"pipeline_differs"' in text or '"The command ' in text


@pytest.mark.parametrize(("typed", "kept"), ARGUMENTS)
def test_a_recording_keeps_only_what_is_plainly_harmless(funnel, typed, kept):
    funnel("watch", "-o", "w.json", "--", "true", "train.py", *shlex.split(typed))
    assert json.loads((funnel.folder / "w.json").read_text())["command"] == [
        "true",
        "train.py",
        *kept.split(),
    ]


def test_a_running_process_shows_none(funnel):
    command = [sys.executable, "-c", f"while True: '{WORD}'", "ipykernel", *EVERY_WORD]
    with subprocess.Popen(command, env=os.environ | {"HF_TOKEN": TOKEN}) as job:
        try:
            done = funnel("watch", "--pid", job.pid, "--duration=1", "-o", "w.json", "--trace=t")
            listed = json.loads(funnel("watch", "--json").stdout)["processes"]
        finally:
            job.kill()
    files = [(funnel.folder / name).read_text() for name in ("w.json", "t")]
    (own,) = (one["command"] for one in listed if one["pid"] == job.pid)
    assert_clean(done.stdout + done.stderr, own, *files, *reports_of(funnel, "w.json"))


def test_an_earlier_recording_is_cleaned_and_its_suggestion_does_not_run(funnel):
    recording = json.loads((ROOT / "tests/stored_outputs/watch.json").read_text())
    recording["command"] = ["touch", "started", *EVERY_WORD]
    recording["next_command"] = "funnel advise -- " + shlex.join(recording["command"])
    (funnel.folder / "w.json").write_text(json.dumps(recording))
    page, *others = reports_of(funnel, "w.json")
    assert_clean(page, *others)
    suggested = re.search("funnel (advise -- [^<]*)", page)[1]
    words = shlex.split(suggested.replace("&#60;", "<").replace("&#62;", ">"), comments=True)
    assert words[:5] == ["advise", "--", "touch", "<hidden>", "--hf-token=<hidden>"]
    assert "Put yours back" in funnel(*words, status=2).stderr


def test_an_earlier_result_is_cleaned(funnel):
    error = f"The script ended with status 1. Its output ends with:\nKEY={WORD}\n{PIN}"
    old = earlier_result(funnel, "old.json", ["python", "train.py", *EVERY_WORD], error)
    other = earlier_result(funnel, "other.json", ["python", "other.py", f"--token={TOKEN}"])
    reports = reports_of(funnel, old)
    assert_clean(*reports, *reports_of(funnel, old, other))
    assert "The script ended with status 1." in reports[0]
    assert work_differs(funnel, old, other)


def test_a_short_secret_leaves_no_digest_to_guess_from(funnel):
    def differs(*options):
        files = (
            earlier_result(funnel, f"{index}.json", ["python", "train.py", option])
            for index, option in enumerate(options)
        )
        return work_differs(funnel, *files)

    assert not differs("--pin=1234", "--pin=4321")
    assert not differs("--db=mysql://me:one@db/x", "--db=mysql://me:t/w?o@db/x")
    assert differs("--db=mysql://me:one@db/x", "--db=mysql://me:one@db/y")
    assert not differs("PIN=1234 python a.py", "PIN=4321 python a.py")
    assert not differs('--db={"pin": 1234}', '--db={"pin": 4321}')
    assert differs("login --pin 1234; python a.py", "login --pin 1234; python b.py")
    assert differs("--arch=resnet", "--arch=vit")


def test_a_script_that_fails_stores_none(funnel):
    code = f"import sys; print(sys.argv, '{WORD}'); sys.exit(3)"
    arguments = ["-o", funnel.output, "--json", "--", sys.executable, "-c", code, *EVERY_WORD]
    done = funnel("run", *arguments, status=1)
    assert "<hidden>" in done.stderr.partition("output ends with:")[2]
    assert TOKEN not in done.stderr
    assert_clean(done.stdout, funnel.output.read_text(), *reports_of(funnel, funnel.output))
    assert "status 3" in funnel.result()["points"][0]["error"]


@pytest.mark.skipif(not PYTORCH, reason="FUNNEL_TEST_PYTORCH is not set")
def test_a_script_that_trains_is_the_same_as_in_an_earlier_result(funnel):
    (funnel.folder / "train.py").write_text(
        "import time, torch\n"
        "class Slow:\n"
        "    def __len__(self): return 150\n"
        "    def __getitem__(self, index): return time.sleep(0.02) or index\n"
        "for batch in torch.utils.data.DataLoader(Slow()): pass\n"
    )
    command = [PYTORCH, "train.py", *EVERY_WORD]
    watched = funnel("watch", "-o", "w.json", "--trace=t", "--", *command)
    assert f"funnel advise -- {PYTORCH} train.py '--hf-token=<hidden>'" in watched.stderr
    funnel("run", "--max-seconds=0.5", "-o", funnel.output, "--", *command)
    assert_clean(watched.stderr, *(file.read_text() for file in funnel.folder.glob("[wto]*")))
    assert not work_differs(funnel, earlier_result(funnel, "old.json", command), funnel.output)
    changed = earlier_result(funnel, "old.json", [*command[:-1], "maybe"])
    assert work_differs(funnel, changed, funnel.output)


SETTINGS = {"split": "train", "n": 3, "db": {"url": URL, "pin": int(PIN)}, "x": [TOKEN]}
TAKES_ANY = "def f(batch, **arguments): pass"


def test_a_stages_arguments_are_hidden_and_the_config_does_not_run_without_them(funnel, python):
    result = funnel.sweep([python(TAKES_ANY, role="model", arguments=SETTINGS)])
    assert_clean(funnel.output.read_text(), *reports_of(funnel, funnel.output))
    kept = result["config"]["pipeline"][0]["arguments"]
    assert (kept["split"], kept["n"], kept["db"]["pin"]) == ("train", 3, "<hidden>")
    (funnel.folder / "again.json").write_text(json.dumps(result["config"]))
    assert "Put yours back" in funnel("run", "again.json", status=2).stderr


def test_points_that_differ_only_in_a_secret_stay_apart_and_resume(funnel, python):
    values = [SETTINGS | {"password": WORD + end} for end in "ab"]
    entry = python(TAKES_ANY, role="model")
    swept = {"sweep": {"python.arguments": values}}
    first, second = funnel.sweep([entry], **swept)["points"]
    assert first["params"] != second["params"]
    assert_clean(funnel.output.read_text(), *reports_of(funnel, funnel.output))
    assert funnel.sweep([entry], "--resume", **swept)["points"] == [first, second]

    # As the last release stored it.
    document = json.loads(funnel.output.read_text())
    stored = json.loads(json.dumps(values).replace(URL, "postgres://db/x"))
    document["funnel"]["config"]["sweep"]["python.arguments"] = stored
    for point, value in zip(document["funnel"]["points"], values, strict=True):
        text = json.dumps(value, separators=(",", ":"))
        point["params"]["python.arguments"] = point["workload"]["python.arguments"] = text
    funnel.output.write_text(json.dumps(document))
    assert_clean(*reports_of(funnel, funnel.output))
    assert funnel.sweep([entry], "--resume", **swept)["points"] == [first, second]

    values[0]["x"] = [TOKEN + "0"]
    funnel.sweep([entry], "--resume", status=2, **swept)
    assert "python.arguments was" in funnel.last.stderr


def test_a_warning_names_its_point_without_the_secret(funnel):
    document = json.loads((ROOT / "tests/stored_results/version-1.json").read_text())
    value = json.dumps({"login": WORD + "7"})
    document["funnel"]["points"][0]["params"]["python.arguments"] = value
    message = f"It drifted at python.arguments={value}."
    document["funnel"]["warnings"] = [{"id": "speed_drifted", "message": message}]
    funnel.output.write_text(json.dumps(document))
    reports = reports_of(funnel, funnel.output)
    assert "It drifted at python.arguments={&#34;login" in reports[0]
    assert_clean(*reports)


@pytest.mark.parametrize("form", [["--set", "{}"], ["--set={}"]])
def test_a_value_of_set_is_hidden(funnel, python, form):
    setting = "python.arguments=" + json.dumps({"login": TOKEN, "note": f'see "{URL}"'})
    words = [word.replace("{}", setting) for word in form]
    result = funnel.sweep([python(TAKES_ANY, role="model")], *words, "--set=python.input=array")
    assert_clean(funnel.output.read_text())
    assert result["command"][-1] == "--set=python.input=array"


def test_an_exception_is_shown_and_not_stored(funnel, python, monkeypatch):
    entry = python(f"def f(batch): raise KeyError('{WORD}')", role="model")
    (point,) = funnel.sweep([entry], status=1)["points"]
    assert WORD in funnel.last.stderr
    assert point["error"].startswith("python: raised KeyError")
    assert_clean(funnel.output.read_text())
    monkeypatch.setenv("PATH", f"{BUILD / 'bin'}:{os.environ['PATH']}")
    with pytest.raises(funnel_bench.Failed, match=WORD):
        funnel_bench.run(funnel.config([entry]), progress=False)


def test_a_plugin_that_repeats_its_parameter_does_not_leak_it(funnel):
    entry = {"stage": "reporter", "level": 1, "layers": {"api_key": WORD}}
    pipeline = [{"stage": "disk_read"}, {"stage": "decode"}, {"stage": "resize"}, entry]
    result = funnel.sweep(pipeline, dataset={"synthetic": {"count": 4, "width": 32, "height": 32}})
    assert '{"api_key":"<hidden>"}' in result["points"][0]["stages"][3]["facts"]["params"]
    assert_clean(funnel.output.read_text())
