"""Recordings as people have them.

Those in recordings/ were encoded by ffmpeg, from 0.3 s of noise and then 1.7 s of 440 Hz, at
16 kHz. The lengths here are those that ffmpeg decodes.
"""

import struct

import numpy
import pytest
from conftest import ROOT, read_config

RECORDINGS = ROOT / "tests/e2e/recordings"
SPEECH = ROOT / "configs/speech-training.json"
KEEP = """
    def f(x):
        numpy.save("seen.npy", x)
        return x
"""


def content(name):
    return (RECORDINGS / name).read_bytes()


def wav_from_a_pipe():
    """Its sizes were not known when its header was written."""
    tone = (9000 * numpy.sin(numpy.arange(32000) * 2 * numpy.pi * 440 / 16000)).astype("<i2")
    fields = (b"RIFF", -1, b"WAVEfmt ", 16, 1, 1, 16000, 32000, 2, 16, b"data", -1)
    return struct.pack("<4si8sihhiihh4si", *fields) + tone.tobytes()


@pytest.mark.parametrize(
    ("file", "samples"),
    [
        pytest.param(content("no-header.mp3"), 33408, id="mp3 without a header"),
        pytest.param(content("header.mp3"), 32000, id="mp3 with one"),
        pytest.param(content("no-header.mp3") * 2, 66816, id="joined mp3s"),
        pytest.param(content("no-header.mp3") + b"TAG" + bytes(125), 33408, id="mp3 with a tag"),
        pytest.param(content("no-length.flac"), 32000, id="flac from a pipe"),
        pytest.param(wav_from_a_pipe(), 32000, id="wav from a pipe"),
        pytest.param(content("speech.opus"), 32000, id="opus"),
        pytest.param(content("speech.opus") * 2, 64000, id="chained opus"),
    ],
)
def test_a_recording_is_read_whole(funnel, python, file, samples):
    (funnel.folder / "audio").mkdir()
    (funnel.folder / "audio/a").write_bytes(file)
    read = [{"stage": "disk_read", "include": "*"}, {"stage": "audio_decode"}]
    funnel.sweep([*read, python(KEEP, role="transform")], "--data=audio", sweep={"threads": 1})
    seen = numpy.load(funnel.folder / "seen.npy")
    assert len(seen) == samples
    assert abs(numpy.fft.rfft(seen[-16000:])).argmax() == 440


def test_the_shipped_config_leaves_out_no_recording_silently(funnel):
    (funnel.folder / "audio").mkdir()
    files = {
        "a.MP3": "no-header.mp3",
        "b.Mp3": "header.mp3",
        "c.opus": "speech.opus",
        "d.OGG": "speech.opus",
        "e.Flac": "no-length.flac",
        "f.m4a": "speech.m4a",
        "g.M4A": "speech.m4a",
    }
    for name, source in files.items():
        (funnel.folder / "audio" / name).write_bytes(content(source))
    (funnel.folder / "audio/transcript.txt").write_text("no recording")
    dataset = funnel.sweep(read_config(SPEECH)["pipeline"][:2], "--data=audio")["dataset"]
    assert dataset["items"] == len(files)
    assert [item["path"][-5:] for item in dataset["skipped"]] == ["f.m4a", "g.M4A"]
    assert "it is an MP4 file" in " ".join(funnel.last.stderr.split())


@pytest.mark.parametrize(("include", "items"), [("*.wav", 2), ("*.WAV", 1), ("!(*.WAV)", 2)])
def test_an_ending_in_lower_case_matches_any_case(funnel, include, items):
    (funnel.folder / "audio").mkdir()
    for name in ("a.wav", "b.WAV", "c.flac"):
        (funnel.folder / "audio" / name).write_bytes(b"x")
    result = funnel.sweep([{"stage": "disk_read", "include": include}], "--data=audio")
    assert result["dataset"]["items"] == items
