"""funnel boost and funnel_bench.boost(): the job, the checks and the report."""

import json
import signal
import subprocess
import sys
import textwrap

import pytest
from conftest import BUILD, PYTORCH, ROOT, needs_pytorch
from pictures import picture

PRELUDE = """\
import json, os, sys, numpy
from PIL import Image
def small(name="a.jpg"):
    return numpy.array(Image.open(name).convert("RGB").resize((40, 30)))
"""


@pytest.fixture
def job(funnel):
    picture(400, 300).save(funnel.folder / "a.jpg")
    picture(40, 40).save(funnel.folder / "a.png")

    def command(code, python=sys.executable):
        (funnel.folder / "job.py").write_text(PRELUDE + textwrap.dedent(code))
        return python, "-B", "job.py"

    return command


def entry_of(funnel):
    [entry] = json.loads(funnel.output.read_text())["boosted"]
    return entry


def test_the_job_keeps_its_output_files_and_status(funnel, job):
    code = """
        for _ in range(2001): small()
        small("a.png")
        print("done", sys.argv[1:])
        open("kept", "w").close()
        sys.exit(7)
    """
    done = funnel("boost", "-o", funnel.output, "--", *job(code), "--check", status=7)
    assert done.stdout == "done ['--check']\n"
    assert (funnel.folder / "kept").exists()
    assert "Funnel sped up 2,001 of 2,002 images." in done.stderr
    assert "the file is PNG, not JPEG" in done.stderr
    assert entry_of(funnel) == {
        "what": "decode and Image.resize",
        "items": 2001,
        "fell_back": 1,
        "checked": 6,
        "reasons": {"the file is PNG, not JPEG": 1},
        "mismatch": None,
    }


@pytest.mark.parametrize(("flags", "first_bad"), [([], 2), (["--check"], 9)])
def test_a_mismatch_gives_the_original_and_switches_it_off(funnel, job, flags, first_bad):
    code = f"""
        right = small()
        native = sys.modules["funnel_transform.native"]
        for number in range(2, 21):
            if number == {first_bad}:
                native.decode = lambda content, geometry, out, **_: out.fill(0) or True
            assert numpy.abs(small() - right.astype(int)).max() <= 1
    """
    done = funnel("boost", *flags, "-o", funnel.output, "--", *job(code))
    assert done.stderr.count("funnel: switched off decode and Image.resize") == 1
    entry = entry_of(funnel)
    assert (entry["items"], entry["fell_back"]) == (first_bad - 1, 21 - first_bad)
    assert "dB" in entry["mismatch"]


def test_only_scaled_reaches_the_decoder_and_says_what_it_may_change(funnel, job):
    code = """
        small()
        native = sys.modules["funnel_transform.native"]
        decode = native.decode
        native.decode = lambda *given, **keys: print(keys["scaled"]) or decode(*given, **keys)
        small()
    """
    for flags in ([], ["--scaled"]):
        done = funnel("boost", *flags, "--", *job(code))
        assert done.stdout == f"{bool(flags)}\n"
        assert ("change predictions" in " ".join(done.stderr.split())) == bool(flags)


def test_it_says_early_that_nothing_is_sped_up_and_counts_for_a_killed_job(funnel, job):
    code = """
        for _ in range(40): small("a.png")
        sys.stdin.read()
    """
    with funnel.start("boost", "-o", funnel.output, "--", *job(code), stdin=subprocess.PIPE) as run:
        assert "nothing has been sped up so far: the file is PNG" in run.stderr.readline()
        run.send_signal(signal.SIGTERM)
        assert run.wait() == 128 + signal.SIGTERM
        assert "Nothing was sped up" in run.stderr.read()
    assert entry_of(funnel)["fell_back"] >= 32


def test_bad_commands(funnel):
    assert "give a command" in funnel("boost", status=2).stderr
    assert "after --" in funnel("boost", "python", status=2).stderr
    assert "no-such-program" in funnel("boost", "--", "no-such-program", status=127).stderr
    assert "PYTHONPATH" in funnel("boost", "--", "true").stderr
    funnel.output.write_text('{"mine": 1}')
    funnel("boost", "-o", funnel.output, "--", "touch", "ran", status=125)
    assert funnel.output.read_text() == '{"mine": 1}'
    assert not (funnel.folder / "ran").exists()


@needs_pytorch
def test_opencvs_caller_is_not_trusted_once_its_file_has_changed(funnel, job):
    code = """
        import cv2
        text = "import cv2\\ndef load():\\n    image = cv2.imread('a.jpg')\\n    return {}\\n"
        open("loads.py", "w").write(text.format("image if cv2.resize else 0"))
        import loads
        open("loads.py", "w").write(text.format("cv2.resize(image, (9, 9))"))
        print(type(loads.load()).__name__)
    """
    assert funnel("boost", "--", *job(code, PYTORCH)).stdout == "ndarray\n"


def from_python(funnel, command):
    funnel.env["PATH"] = f"{BUILD / 'bin'}:{funnel.env['PATH']}"
    funnel.env["PYTHONPATH"] = str(ROOT / "python")
    done = subprocess.run(
        command, cwd=funnel.folder, env=funnel.env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done


def test_from_python_it_starts_late_and_stops(funnel, job):
    code = """
        import funnel_bench
        before = small(), dict(os.environ)
        with funnel_bench.boost() as first:
            small()
            later = Image.open("a.jpg").convert("RGB")
        assert dict(os.environ) == before[1]
        assert (numpy.array(later.resize((40, 30))) == before[0]).all()
        small()
        funnel_bench.boost(quiet=True)
        second = funnel_bench.boost(check=True)
        for _ in range(9): small()
        print([(entry["items"], entry["checked"]) for entry in first.boosted + second.boosted])
    """
    done = from_python(funnel, job(code))
    assert done.stdout == "[(1, 1), (9, 9)]\n"
    assert "sped up 1 of 1 image." in done.stderr
    assert "sped up 9 of 9 images." in done.stderr


@needs_pytorch
def test_from_python_it_reaches_spawned_workers(funnel, job):
    code = """
        import torch
        class Photos:
            def __len__(self): return 32
            def __getitem__(self, index): return small()
        if __name__ == "__main__":
            import funnel_bench
            boost = funnel_bench.boost()
            keys = {"num_workers": 1, "multiprocessing_context": "spawn"}
            loader = torch.utils.data.DataLoader(Photos(), 16, **keys)
            print([tuple(batch.shape) for batch in loader], boost.boosted[0]["items"])
    """
    done = from_python(funnel, job(code, PYTORCH))
    assert done.stdout == "[(16, 30, 40, 3), (16, 30, 40, 3)] 32\n"
    assert "reused memory: 1." in done.stderr
