"""Plugins of the first release still run, and today's header only extends that release's."""

import re

import pytest
from conftest import BUILD, ROOT

FIRST = (ROOT / "tests/first_interface/frozen/funnel/plugin.h").read_text()
TODAY = (ROOT / "harness/include/funnel/plugin.h").read_text()
PLUGINS = BUILD / "tests/test-plugins/first"
VERSION = "FUNNEL_INTERFACE_VERSION"


def parsed(header):
    """Each struct's fields, as declared, and each constant's value."""
    code = re.sub(r"/\*.*?\*/", "", header, flags=re.DOTALL)
    structs = {
        name: ["".join(field.split()) for field in body.split(";")[:-1]]
        for name, body in re.findall(r"struct (\w+) \{(.*?)\}", code, re.DOTALL)
    }
    constants = re.findall(r"(FUNNEL_\w+) = (\w+)", code) + re.findall(r"#define (\w+) (\S+)", code)
    return structs, dict(constants)


def breaks(header):
    """What, of the first header, this one does not keep."""
    (first_structs, first_constants), (structs, constants) = parsed(FIRST), parsed(header)
    rise = int(constants.pop(VERSION)) - int(first_constants.pop(VERSION))
    broken = [name for name, value in first_constants.items() if constants.get(name) != value]
    for name, fields in first_structs.items():
        now = structs.get(name, [])
        # Four reserved bytes may be given a name.
        kept = [
            new == old or (old == "uint32_treserved" and new.startswith("uint32_t"))
            for old, new in zip(fields, now, strict=False)
        ]
        if kept != [True] * len(fields) or (len(now) > len(fields) and rise <= 0):
            broken.append(name)
    return broken


def test_todays_header_only_extends_the_first():
    assert breaks(TODAY) == []


@pytest.mark.parametrize(
    ("old", "new", "broken"),
    [
        ("FUNNEL_SKIP = 1", "FUNNEL_SKIP = 9", "FUNNEL_SKIP"),
        ('"funnel.memory/1"', '"funnel.memory/2"', "FUNNEL_EXTENSION_MEMORY"),
        ("double min;", "int64_t min;", "funnel_param"),
        ("int64_t label);", "int32_t label);", "funnel_host"),
        ("uint64_t fd_offset;", "", "funnel_buffer"),
        ("} funnel_call;", "int64_t more; } funnel_call;", "funnel_call"),
    ],
)
def test_a_break_would_be_noticed(old, new, broken):
    assert breaks(FIRST.replace(old, new)) == [broken]


def test_a_struct_may_grow_with_the_version():
    later = FIRST.replace("} funnel_call;", "int64_t more; } funnel_call;")
    assert breaks(later.replace(f"#define {VERSION} 1", f"#define {VERSION} 2")) == []


@pytest.mark.parametrize("language", ["c", "cpp"])
def test_they_pass_the_check(funnel, language):
    text = funnel("plugin", "check", PLUGINS / f"first.{language}.so").stdout
    assert "not checked" not in text


def test_they_are_told_and_heard_in_a_sweep(funnel):
    pipeline = [
        {"stage": "first", "backend": "c", "name": "reader", "count": 3, "mood": "wild"},
        {"stage": "first", "backend": "cpp"},
    ]
    result = funnel.sweep(pipeline, "--plugin-path", PLUGINS)
    reader, *_, model = result["points"][0]["stages"]
    told = {"batch_size": "4", "workers": "2", "gain": "0.5", "name": "reader", "mood": "wild"}
    assert reader["facts"].pop("plugin_digest")
    assert reader["facts"] == told
    assert model["counters"] == {"corners": 1}
    assert (result["dataset"]["items"], result["dataset"]["fingerprint"]) == (3, "first")
    [skipped] = result["dataset"]["skipped"]
    assert (skipped["path"], skipped["reason"]) == ("item zero", "always skipped")
    assert "first_warning" in [warning["id"] for warning in result["warnings"]]
