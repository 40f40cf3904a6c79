"""What a newcomer meets in the shell: completion, and funnel with no argument."""

import shlex
import shutil
import subprocess

import pytest

# zsh's own helpers work only on a terminal, so these stand in for them.
ASK = {
    "bash": 'COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _funnel; printf "%s\\n" "${COMPREPLY[@]}"',
    "zsh": """_files() { :; }; _describe() { print -l -- ${(M)${${(P)2}%%:*}:#$PREFIX*}; }
        words=("$@"); CURRENT=$#; PREFIX=$words[-1]; _funnel""",
}


@pytest.mark.parametrize("shell", ["bash", "zsh"])
@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("funnel co", ["compare", "completion"]),
        ("funnel plugin ''", ["check", "new"]),
        ("funnel run photos --mod", ["--mode", "--model", "--model-rate"]),
        ("funnel plugin new glow --di", ["--dir"]),
        ("funnel run ''", []),
        ("funnel watch --from", []),
        ("funnel watch -- python --js", []),
    ],
)
def test_completion(funnel, shell, typed, offered):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    script = "compdef() { :; }\n" + funnel("completion", shell).stdout + ASK[shell]
    command = [shell, "-c", script, shell, *shlex.split(typed)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (sorted(done.stdout.split()), done.stderr) == (offered, "")


def test_no_argument_gives_three_commands(funnel):
    lines = funnel(status=2).stderr.splitlines()
    assert [line.split()[1] for line in lines if line.startswith("  ")] == [
        "run",
        "watch",
        "advise",
    ]
