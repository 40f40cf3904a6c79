"""The stages for audio, against NumPy."""

import wave

import numpy
import pytest
from conftest import ROOT

KEEP = """
    def f(x):
        numpy.save(f"seen-{x.shape}.npy", x)
        return x
"""


def recording(funnel, name, samples):
    """In stereo, with the right channel silent."""
    (funnel.folder / "audio").mkdir(exist_ok=True)
    left = (8000 * numpy.sin(numpy.arange(samples) ** 1.3 / 50)).astype("<i2")
    with wave.open(str(funnel.folder / "audio" / name), "wb") as file:
        file.setparams((2, 2, 16000, 0, "NONE", ""))
        file.writeframes(numpy.stack([left, 0 * left], 1).tobytes())
    return left / 65536


READ = [{"stage": "disk_read", "include": "*.wav"}, {"stage": "audio_decode"}]


def test_features_are_those_of_numpy(funnel, python):
    samples = recording(funnel, "a.wav", 4000)
    funnel.sweep(
        [*READ, {"stage": "spectrogram", "bands": 20}, python(KEEP, role="transform")],
        "--data=audio",
        sweep={"threads": 1},
    )
    frames = numpy.lib.stride_tricks.sliding_window_view(numpy.pad(samples, (0, 400)), 400)[
        :4000:160
    ]
    power = abs(numpy.fft.rfft(frames * numpy.hanning(401)[:400])) ** 2
    corners = 700 * (10 ** numpy.linspace(0, numpy.log10(1 + 8000 / 700), 22) - 1)
    bands = [
        numpy.interp(numpy.arange(201) * 40, corners[at : at + 3], [0, 1, 0]) for at in range(20)
    ]
    expected = power @ numpy.transpose(bands)
    assert numpy.exp(numpy.load(funnel.folder / "seen-(25, 20).npy")) == pytest.approx(
        expected, rel=1e-2, abs=1e-6
    )


def test_clips_are_counted_and_padded(funnel, python):
    # Two whole clips and half of one; a rest of 100 samples and a short recording are left out.
    samples = recording(funnel, "a.wav", 2500)
    recording(funnel, "short.wav", 100)
    (funnel.folder / "audio/broken.wav").write_bytes(b"RIFF and no more")
    clips = {"stage": "clips", "length": 1000, "shortest": 200}
    pipeline = [*READ, clips, {"stage": "pad", "steps": 1000}, python(KEEP, name="model")]
    result = funnel.sweep(pipeline, "--data=audio", sweep={"threads": 1, "batch_size": 3})
    assert [item["path"].rpartition("/")[2] for item in result["dataset"]["skipped"]] == [
        "broken.wav"
    ]
    rows = numpy.load(funnel.folder / "seen-(3, 1000).npy")
    wanted = numpy.pad(samples, (0, 500)).reshape(3, 1000)
    assert all(any(numpy.array_equal(row, one) for one in wanted) for row in rows)
    (point,) = result["points"]
    assert point["item"] == "clip"
    text = " ".join(funnel.last.stdout.split())
    assert "3 recordings" in text
    assert "seconds of audio a second" in text
    assert "Padding is 17% of the batches" in text


def test_the_shipped_config_needs_no_data_and_says_nothing_of_images(funnel):
    done = funnel(
        "run", ROOT / "configs/speech-training.json", "--max-seconds=0.1", "-o", funnel.output
    )
    assert funnel.result()["points"][0]["stages"][-1]["facts"]["input"] == "the batch"
    funnel("report", funnel.output, "-o", "a.md")
    compared = funnel("compare", f"a={funnel.output}", f"b={funnel.output}")
    for text in (done.stdout, done.stderr, compared.stdout, (funnel.folder / "a.md").read_text()):
        assert [word for word in ("img/s", "per image", "size 224", "photo") if word in text] == []
