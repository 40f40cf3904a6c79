"""A config gives the same sweep however it was typed and saved."""

import re

import pytest

CLEAN = """{
  "name": "café",
  "dataset": {"path": "HOME/été"},
  "pipeline": [
    {"stage": "disk_read"},
    {"stage": "simulate", "cpu_us": 10.5, "threads": 1, "enabled": true}
  ],
  "sweep": {"batch_size": [2, 4], "threads": 1, "simulate.wait_us": 0},
  "measure": {"max_seconds": 0.01, "seed": 7}
}
"""
FORMS = {
    "quotes": lambda text: re.sub(r"(?<=[ \[])([\d.]+|true)(?=[,\]}])", r'" \1"', text).encode(),
    "notepad": lambda text: text.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "windows-1252": lambda text: text.encode("cp1252"),
}


def sweep_of(funnel, content):
    (funnel.folder / "c.json").write_bytes(content)
    funnel("run", "c.json", "-o", funnel.output)
    result = funnel.result()
    # As text, so that 2 and 2.0 differ.
    return str((result["config"], [point["params"] for point in result["points"]]))


@pytest.mark.parametrize("form", FORMS)
def test_the_resolved_config_and_the_params_are_the_clean_files(funnel, form):
    funnel.env["HOME"] = str(funnel.folder)
    (funnel.folder / "été").mkdir()
    (funnel.folder / "été/a.jpg").write_text("x")
    clean = sweep_of(funnel, CLEAN.replace("HOME", str(funnel.folder)).encode())
    assert sweep_of(funnel, FORMS[form](CLEAN.replace("HOME", "~"))) == clean
