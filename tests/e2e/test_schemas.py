"""The published JSON Schemas, against real files."""

import functools
import json

import jsonschema
import pytest
from conftest import ROOT, read_config


@functools.cache
def validator(name, closed=False):
    """A closed one also refuses keys that the schema does not list."""

    def close(node):
        if closed and "type" in node and isinstance(node.get("properties"), dict):
            node.setdefault("additionalProperties", False)
        return node

    # With the result's definitions beside its own, nothing has to be fetched.
    text = (ROOT / f"schemas/{name}.schema.json").read_text().replace("result.schema.json#", "#")
    schema = json.loads(text, object_hook=close)
    if name not in ("result", "config"):
        schema["$defs"] = validator("result", closed).schema["$defs"] | schema.get("$defs", {})
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


def parsed(name, text):
    """A command's JSON, every key of which must be in its schema."""
    document = json.loads(text)
    validator(name, closed=True).validate(document)
    return document


def check_result(path, closed):
    document = json.loads(path.read_text())
    validator("result", closed).validate(document)
    if document["funnel"].get("method") != "script":
        validator("config").validate(document["funnel"]["config"])


def test_the_shipped_configs_and_stored_results_follow_them(funnel):
    for path in [*ROOT.glob("configs/*.json"), *ROOT.glob("examples/templates/*/*.json")]:
        validator("config").validate(read_config(path))
    validator("config").validate(json.loads(funnel("init", "--json").stdout))
    for path in [*ROOT.glob("results/examples/*.json"), *ROOT.glob("tests/stored_results/*.json")]:
        check_result(path, closed=False)
    for name in ("watch", "processes"):
        parsed("watch", (ROOT / f"tests/stored_outputs/{name}.json").read_text())
    with pytest.raises(jsonschema.ValidationError, match="unheard_of"):
        parsed(
            "watch",
            '{"functions": [{"name": "", "file": "", "line": 1, "process": "main", '
            '"share": 1, "unheard_of": 1}]}',
        )


def test_the_schema_lists_every_key_of_a_new_result(funnel, photos):
    pipeline = [{"stage": stage} for stage in ("disk_read", "decode", "augment", "emulated_gpu")]
    funnel.sweep(pipeline, "--repeat=2", "--price=1", "--data", photos, **{"$schema": "x.json"})
    check_result(funnel.output, closed=True)
    funnel.sweep([{"stage": "misbehave", "how": "throw"}], status=1)
    check_result(funnel.output, closed=True)


def test_and_every_key_about_a_gpu(gpu):
    (gpu.folder / "nvml.json").write_text(json.dumps({"gpus": [{"bus_id": "0000:0A:00.0"}]}))
    gpu.env["NVML_DOUBLE_STATE"] = str(gpu.folder / "nvml.json")
    gpu.env["LD_LIBRARY_PATH"] = str(gpu.build / "tests/nvml-double")
    result = gpu.sweep([{"stage": "gemm", "backend": "cublas", "m": 4, "n": 4, "k": 4}])
    assert result["points"][0]["gpus"]
    check_result(gpu.output, closed=True)


@pytest.mark.parametrize(
    "keys",
    [
        {"pipeline": []},
        {"pipeline": [{"name": "a"}]},
        {"pipeline": [{"stage": "simulate", "name": "A b"}]},
        {"pipeline": [{"stage": "simulate", "threads": 0}]},
        {"pipeline": [{"stage": "simulate", "funnel_x": 1}]},
        {"dataset": {"path": ".", "synthetic": {}}},
        {"sweep": {"threads": [1, 2000]}},
        {"sweep": {"thread": 1}},
        {"sweep": {"batch_size": []}},
        {"measure": {"max_seconds": 0}},
        {"pipline": []},
    ],
)
def test_the_schema_and_the_program_refuse_the_same_configs(funnel, keys):
    config = {"pipeline": [{"stage": "simulate"}]} | keys
    (funnel.folder / "bad.json").write_text(json.dumps(config))
    funnel("run", "bad.json", status=2)
    assert not validator("config").is_valid(config)
