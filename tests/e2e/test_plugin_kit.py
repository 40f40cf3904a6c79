"""funnel plugin new, the install and the examples, used as the docs say."""

import json
import re
import shlex
import shutil
import subprocess

import pytest
from conftest import BUILD, ROOT, needs_system_libraries

REFERENCE = (ROOT / "docs/reference/plugins.md").read_text()


def shell(funnel, script, status=0):
    done = subprocess.run(
        ["sh", "-ec", script], cwd=funnel.folder, env=funnel.env, capture_output=True, text=True
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def new(funnel, *arguments):
    return json.loads(funnel("plugin", "new", *arguments, "--json").stdout)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An install that has been moved."""
    folder = tmp_path_factory.mktemp("install")
    command = ["cmake", "--install", BUILD, "--prefix", folder / "made"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return (folder / "made").rename(folder / "moved here")


@pytest.fixture
def installed(funnel, prefix):
    funnel.program = prefix / "bin/funnel"
    return funnel


def test_the_default_sweep_runs_from_a_moved_install(installed, prefix, photos):
    installed("run", photos, "--batch-size=2", "--threads=1", "-o", installed.output)
    assert [point["status"] for point in installed.result()["points"]] == ["ok"]
    for stage in json.loads(installed("stages", "--json").stdout)["stages"]:
        assert all(one["library"].startswith(str(prefix)) for one in stage["backends"])
    assert (prefix / "share/funnel/configs/how-many-threads.json").is_file()


def test_the_install_does_not_lead_back_to_the_checkout(prefix):
    assert [file for file in prefix.rglob("*") if file.is_symlink()] == []
    for file in [*prefix.glob("lib/cmake/Funnel/*"), prefix / "lib/pkgconfig/funnel.pc"]:
        assert str(ROOT) not in file.read_text()
        assert str(BUILD) not in file.read_text()


def test_a_new_project_builds_and_runs_by_the_printed_commands(installed):
    text = installed("plugin", "new", "glow", "--dir", "Jo's stages/one").stdout
    commands = [line for line in text.splitlines() if line.startswith("  ")]
    assert "No fault found" in shell(installed, "\n".join(commands)).stdout
    project = installed.folder / "Jo's stages/one"
    [result] = project.glob("results/*.json")
    for point in json.loads(result.read_text())["funnel"]["points"]:
        assert "glow" in [stage["name"] for stage in point["stages"]]
    assert all(line.strip() in (project / "README.md").read_text() for line in commands[1:])


def test_the_build_folder_serves_as_an_install(funnel):
    made = new(funnel, "glow")
    assert made["files"] == ["CMakeLists.txt", "README.md", "glow.cpp", "glow.json"]
    assert made["dir"] == str(funnel.folder / "glow")
    shell(funnel, "\n".join(made["commands"][:3]))
    funnel("plugin", "check", made["library"], "--image-size=8", "--set", "glow.above=0,255")
    # Unoptimised, the stage would be measured as slow.
    assert (
        "-O3"
        in shell(funnel, "cat glow/build/CMakeFiles/*/flags.make glow/build/*.ninja || :").stdout
    )


@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")
def test_a_cuda_project_builds_and_says_that_it_needs_a_gpu(installed):
    enter, *build, check, run = new(installed, "glow", "--cuda")["commands"]
    shell(installed, "\n".join([enter, *build]))
    assert re.search("passed +Loads", shell(installed, f"{enter}; {check}", status=3).stdout)
    assert "no usable GPU" in shell(installed, f"{enter}; {run}", status=3).stderr


def test_the_commands_use_the_bare_name_only_for_this_program(installed, prefix):
    installed.env["PATH"] = str(prefix / "bin")
    assert new(installed, "one")["commands"][-1] == "funnel run one.json"
    installed.env["PATH"] = f"{BUILD / 'bin'}:{prefix / 'bin'}"
    assert shlex.split(new(installed, "two")["commands"][-1])[0] == str(installed.program)


def test_nothing_is_overwritten(funnel):
    mine = funnel.folder / "README.md"
    mine.write_text("mine")
    (funnel.folder / "glow.cpp").symlink_to("elsewhere")
    error = funnel("plugin", "new", "glow", "--dir", ".", status=2).stderr
    assert "already has README.md and glow.cpp" in error
    assert mine.read_text() == "mine"
    assert {file.name for file in funnel.folder.iterdir()} == {"README.md", "glow.cpp"}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["My-Stage"], "lower-case letter"),
        (["../up"], "lower-case letter"),
        (["a" * 65], "up to 63"),
        (["simulate"], "such as my_simulate"),
        (["collate"], "such as my_collate"),
        (["glow", "--dir", "file"], "is not a folder"),
        (["glow", "--dir", "file/below"], "cannot make the folder"),
        (["glow", "--dir", ""], "not empty"),
        ([], "required"),
    ],
)
def test_a_bad_request_writes_nothing(funnel, arguments, words):
    (funnel.folder / "file").touch()
    assert words in funnel("plugin", "new", *arguments, status=2).stderr
    assert [file.name for file in funnel.folder.iterdir()] == ["file"]


def test_a_program_without_its_templates_says_so(funnel):
    (funnel.folder / "bin").mkdir()
    funnel.program = shutil.copy(funnel.program, funnel.folder / "bin")
    assert "there is no template" in funnel("plugin", "new", "glow", status=1).stderr


def test_the_guide_shows_the_file_that_is_built():
    source = (ROOT / "examples/templates/cpu/my_stage.cpp").read_text()
    assert f"```cpp\n{source}```" in (ROOT / "docs/write-a-stage.md").read_text()


def test_the_examples_build_and_run_by_the_documented_commands(installed, prefix):
    installed.env["PREFIX"] = str(prefix)
    installed.env["PATH"] = f"{prefix / 'bin'}:{installed.env['PATH']}"
    [script] = [
        block for block in re.findall(r"```sh\n(.*?)```", REFERENCE, re.S) if "records" in block
    ]
    assert shell(installed, script).stdout.count("No fault found") == 2
    [file] = installed.folder.glob("results/*.json")
    result = json.loads(file.read_text())["funnel"]
    assert result["dataset"]["items"] == 100
    assert [stage["name"] for stage in result["points"][0]["stages"]][:2] == ["records", "mirror"]

    [script] = [
        block for block in re.findall(r"```sh\n(.*?)```", REFERENCE, re.S) if "words" in block
    ]
    said = shell(installed, script).stdout
    assert (said.count("No fault found"), "words/s" in said) == (4, True)

    error = installed("plugin", "check", "built/records.file.so", status=2).stderr
    assert "--set records.file=VALUE" in error


@pytest.mark.skipif(not shutil.which("pkg-config"), reason="pkg-config is not installed")
def test_pkg_config_finds_the_moved_headers(installed, prefix):
    installed.env["PKG_CONFIG_PATH"] = str(prefix / "lib/pkgconfig")
    flags = shlex.split(shell(installed, "pkg-config --cflags funnel").stdout)
    command = ["cc", "-shared", "-fPIC", *flags, ROOT / "examples/mirror.c", "-o", "mirror.c.so"]
    subprocess.run(command, cwd=installed.folder, check=True)
    installed("plugin", "check", "mirror.c.so", "--image-size=8")


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="dpkg-dev is not installed")
@needs_system_libraries
def test_the_deb_needs_the_plugins_libraries_but_not_nvidias(funnel):
    shell(funnel, shlex.join(["cpack", "--config", str(BUILD / "CPackConfig.cmake"), "-B", "."]))
    depends = shell(funnel, "dpkg-deb --field funnel_*.deb Depends").stdout
    assert all(name in depends for name in ("libc6", "libbenchmark", "libopencv-imgproc"))
    assert not re.search("cuda|cublas|cudnn|nvidia", depends)

    shell(funnel, "dpkg-deb --extract funnel_*.deb root")
    modules = sorted(funnel.folder.glob("root/usr/lib/funnel/cuda*/*.so"))
    assert len(modules) == len(list(BUILD.glob("lib/funnel/cuda*/*.so")))
    for module in modules:
        assert "PATH" not in shell(funnel, shlex.join(["readelf", "-d", str(module)])).stdout
    funnel.program = funnel.folder / "root/usr/bin/funnel"
    assert funnel.sweep([{"stage": "normalize"}])["points"][0]["status"] == "ok"
    if (BUILD / "lib/funnel/funnel-prepare").exists():
        assert "cannot read the source" in funnel("prepare", "a", "b", "--size", 8, status=2).stderr
