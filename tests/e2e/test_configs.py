"""The configs that come with Funnel, at small sizes."""

import json
from pathlib import Path

import pytest
from conftest import read_config

CONFIGS = sorted((Path(__file__).resolve().parents[2] / "configs").glob("*.json"))
NEED_A_GPU = {"compare-gpu-instances", "image-training-on-a-gpu", "pinned-against-pageable"}


@pytest.mark.parametrize("path", CONFIGS, ids=lambda path: path.stem)
def test_it_runs(request, funnel, photos, path):
    config = read_config(path)
    config["measure"] = {"max_seconds": 0.01}
    (funnel.folder / "shipped.json").write_text(json.dumps(config))
    command = ["run", "shipped.json", "--batch-size=2", "--image-size=32"]
    command += [] if path.stem == "speech-training" else ["--data", photos]
    if path.stem in NEED_A_GPU:
        funnel(*command, status=3)
        request.getfixturevalue("gpu")
    funnel(*command, "-o", funnel.output)
    assert funnel.result()["config"]["name"] == path.stem
