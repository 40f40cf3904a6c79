"""The guides' commands run, and every link leads somewhere, also in an installed copy."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import BUILD, PYTORCH, ROOT
from PIL import Image

BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
GUIDES = [page.name for page in sorted(ROOT.glob("docs/*.md")) if "```console" in page.read_text()]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(root):
    """Each link's page, target and anchor."""
    for page in [root / "README.md", *root.glob("docs/**/*.md")]:
        for link in re.findall(r"\]\(([^)]+)\)", BLOCK.sub("", page.read_text())):
            path, _, anchor = link.partition("#")
            yield page, (page.parent / path).resolve() if path else page, anchor


def broken_links(root):
    return [
        f"{page}: {target}#{anchor}"
        for page, target, anchor in links(root)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]


def test_links():
    assert broken_links(ROOT) == []
    assert set(ROOT.glob("docs/**/*.md")) <= {target for _, target, _ in links(ROOT)}


def test_links_in_an_installed_copy(tmp_path):
    command = ["cmake", "--install", BUILD, "--prefix", tmp_path]
    subprocess.run(command, check=True, capture_output=True)
    shared = tmp_path / "share/funnel"
    assert broken_links(shared) == []
    (shared / "docs/concepts.md").unlink()
    assert broken_links(shared) != []


def workplace(funnel):
    """What the guides assume: photos, a train.py, and funnel on the PATH, with short points."""
    (funnel.folder / "photos/cats").mkdir(parents=True)
    for index in range(8):
        photo = Image.effect_noise((640, 480), 40 + index).convert("RGB")
        photo.save(funnel.folder / f"photos/cats/{index}.jpg")
    (funnel.folder / "train.py").write_text("import time\nwhile time.process_time() < 1: pass\n")
    programs = funnel.folder / "bin"
    programs.mkdir()
    (programs / "funnel").write_text(
        '#!/bin/sh\ncase $1 in run|advise) set -- "$@" --max-seconds=0.05;; esac\n'
        f'exec {shlex.quote(str(funnel.program))} "$@"\n'
    )
    (programs / "funnel").chmod(0o755)
    (programs / "python").symlink_to(sys.executable)
    folders = [programs, *([Path(PYTORCH).parent] if PYTORCH else []), funnel.env["PATH"]]
    return funnel.env | {"PATH": ":".join(map(str, folders)), "PREFIX": str(BUILD)}


@pytest.mark.parametrize("guide", GUIDES)
def test_a_guide_runs_from_top_to_bottom(funnel, guide):
    env = workplace(funnel)
    commands = []
    for language, text in BLOCK.findall((ROOT / "docs" / guide).read_text()):
        if language == "python":
            (funnel.folder / text.split()[1]).write_text(text)
        elif language == "sh":
            commands += text.splitlines()
        elif language == "console":
            commands += [line[2:] for line in text.splitlines() if line.startswith("$ ")]
    if not PYTORCH:
        commands = [command for command in commands if ".py:" not in command]
    # Whether a gate trips depends on timing, but it must give a verdict.
    script = [f"{line} || [ $? = 1 ]" if "--fail-if" in line else line for line in commands]
    assert script
    done = subprocess.run(
        ["sh", "-exc", "\n".join(script)],
        cwd=funnel.folder,
        env=env,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
