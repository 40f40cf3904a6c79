"""Runs under mpirun, on this machine's shared memory and loopback."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from conftest import BUILD, eventually, is_gone
from test_schemas import check_result

MPIRUN = [
    *("mpirun", "--allow-run-as-root", "--oversubscribe", "--quiet"),
    *("--mca", "btl", "self,vader", "--mca", "pml", "ob1", "--mca", "oob_tcp_if_include", "lo"),
    *("--mca", "plm", "isolated"),
]
WAIT = {"stage": "simulate", "wait_us": 1000}
needs_mpi = pytest.mark.skipif(
    not (BUILD / "lib/funnel/mpi/funnel-mpi.so").exists() or not shutil.which("mpirun"),
    reason="built without MPI",
)


def start(funnel, ranks, binding="none"):
    """Each rank has its own arguments, among which NAME=VALUE sets a variable."""
    command = [*MPIRUN, "--bind-to", binding]
    for rank, arguments in enumerate(ranks):
        variables = [word for word in map(str, arguments) if word.split("=")[0].isupper()]
        command += [":"] * (rank > 0) + ["-n", "1", "env", *variables, funnel.program, "run"]
        command += [word for word in map(str, arguments) if word not in variables]
        command += ["-o", funnel.output]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=funnel.folder, env=funnel.env, text=True, **pipes)


def finish(process, status=0):
    out, err = process.communicate(timeout=120)
    assert process.returncode == status or (status is None and process.returncode != 0), err
    return " ".join(out.split()), " ".join(err.split())


def on_host(funnel, name):
    """The variable that gives a rank another host name."""
    folder = funnel.folder / name / "proc/sys/kernel"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "hostname").write_text(name + "\n")
    return f"FUNNEL_SYSTEM_ROOT={funnel.folder / name}"


def warnings_of(result):
    return {warning["id"]: warning["message"] for warning in result["warnings"]}


@needs_mpi
@pytest.mark.parametrize("count", [2, 4])
def test_shares_are_disjoint_and_complete(funnel, photos, count):
    pipeline = [{"stage": "disk_read"}, {"stage": "witness"}]
    config = funnel.config(pipeline, dataset={"path": str(photos)})
    finish(start(funnel, [[config, f"--set=witness.log=seen{rank}"] for rank in range(count)]))
    logs = [(funnel.folder / f"seen{rank}").read_text().splitlines() for rank in range(count)]
    shares = [{int(line.split()[0]) for line in log} for log in logs]
    assert sorted(item for share in shares for item in share) == list(range(6))
    assert max(map(len, shares)) - min(map(len, shares)) <= 1

    check_result(funnel.output, closed=True)
    result = funnel.result()
    (point,) = result["points"]
    rates = [rank["measured"]["items_per_second"] for rank in point["ranks"]]
    assert [rank["local_rank"] for rank in result["ranks"]] == list(range(count))
    assert point["measured"]["items_per_second"] == pytest.approx(sum(rates))
    assert point["scaling"]["paced"]["items_per_second"] == pytest.approx(count * min(rates))
    assert sum(rank["cores"] for rank in result["ranks"]) == pytest.approx(
        result["machine"]["usable_cores"], abs=1e-3
    )
    assert result["machine"]["usable_cores"] <= len(os.sched_getaffinity(0))


@needs_mpi
@pytest.mark.parametrize("count", [2, 4])
def test_a_slowed_rank_is_named_in_the_summary_and_the_report(funnel, count):
    pipeline = [WAIT, {"stage": "simulate", "name": "sick"}]
    config = funnel.config(pipeline, {"threads": 1}, measure={"max_seconds": 1.5})
    ranks = [[config, on_host(funnel, f"node{rank // 2}")] for rank in range(count)]
    ranks[-1].append("--set=sick.wait_us=30000")
    out, _ = finish(start(funnel, ranks))
    straggler = f"The straggler is rank {count - 1} on node{count // 2 - 1}"
    assert straggler in out
    assert f"{count} ranks on {count // 2} host" in out
    result = funnel.result()
    assert result["points"][0]["scaling"]["stragglers"][0] == count - 1
    assert result["points"][0]["bottleneck"]["stage"] == "sick"
    assert "sick.wait_us is 30000" in warnings_of(result)["ranks_configs_differ"]
    for report in ("report.md", "report.html"):
        funnel("report", funnel.output, "-o", report)
        assert straggler in (funnel.folder / report).read_text()
    assert f"▶ rank {count - 1} on" in (funnel.folder / "report.html").read_text()


@needs_mpi
def test_a_straggler_decides_the_best_point_and_trips_the_gate(funnel):
    """Its second thread adds little to the total, and doubles the pace."""
    model = {"stage": "emulated_gpu", "images_per_second": 200}
    config = funnel.config([WAIT, model], {"threads": [1, 2], "batch_size": 1})
    out, _ = finish(start(funnel, [[config], [config, "--set=simulate.wait_us=200000"]]))
    assert "(emulated) at batch 1, 2 threads" in out
    document = json.loads(funnel.output.read_text())
    document["context"]["date"] = "another day"
    for point in document["funnel"]["points"]:
        point["scaling"]["stragglers"] = []
    (funnel.folder / "base.json").write_text(json.dumps(document))
    gate = ("compare", "base.json", funnel.output, "--fail-if-slower=50", "--json")
    compared = funnel(*gate, status=1).stdout
    assert "at a straggler's pace" in compared
    assert "would hold synchronous training to" in compared


@needs_mpi
def test_ranks_repeat_resume_and_compare_with_a_plain_run(funnel):
    pipeline = [WAIT, {"stage": "emulated_gpu", "images_per_second": 1e4}]
    funnel.sweep(pipeline)
    plain = funnel.output.rename(funnel.folder / "plain.json")
    arguments = ["config.json", "--repeat=2", "--resume", "--json"]
    out, _ = finish(start(funnel, [arguments] * 2))
    runs = json.loads(out)["funnel"]["points"][0]["runs"]
    assert len(runs) == 2
    finish(start(funnel, [arguments] * 2))
    assert funnel.result()["points"][0]["runs"] == runs
    assert "ranks was 2, and is now 3" in finish(start(funnel, [arguments] * 3), status=2)[1]
    compared = funnel("compare", plain, funnel.output).stdout
    assert "2 ranks on 1 host" in compared
    assert "-x2" in compared
    assert "more cores" not in compared


@needs_mpi
def test_close_points_are_measured_again_by_all_ranks(funnel):
    config = funnel.config(
        [{"stage": "emulated_gpu", "images_per_second": 200}], {"threads": [1, 2]}
    )
    finish(start(funnel, [[config]] * 2))
    assert [len(point["ranks"]) for point in funnel.result()["points"]] == [2, 2]


@needs_mpi
@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
def test_the_launchers_binding_is_reported(funnel):
    out, _ = finish(start(funnel, [[funnel.config([WAIT])]], binding="hwthread"))
    assert "bound to 1 CPU" in out
    result = funnel.result()
    assert result["ranks"][0]["cpus"].isdigit()
    assert "--bind-to none" in warnings_of(result)["ranks_bound"]


@needs_mpi
def test_a_child_has_its_own_gpu_and_none_of_the_launchers_variables(funnel, python):
    entry = python(
        """
        def f(image):
            theirs = [name for name in os.environ if name.startswith(("OMPI_", "PMI", "SLURM"))]
            maps = Path(f"/proc/{os.getppid()}/maps").read_text()
            note([os.environ["CUDA_VISIBLE_DEVICES"], theirs, "libmpi" in maps])
            return image
    """,
        role="transform",
    )
    ranks = [
        [funnel.config([WAIT, entry]), "CUDA_VISIBLE_DEVICES=5,7", "SLURM_CPUS_PER_TASK=1"]
    ] * 2
    finish(start(funnel, ranks))
    assert python.notes() == [["5", [], False], ["7", [], False]]


@needs_mpi
def test_a_rank_that_lacks_the_dataset_is_named(funnel, photos):
    config = funnel.config([{"stage": "disk_read"}])
    (funnel.folder / "empty").mkdir()
    for folder in ("missing", "empty"):
        ranks = [[config, "--data", photos], [config, "--data", folder, on_host(funnel, "node1")]]
        _, err = finish(start(funnel, ranks), status=2)
        assert "rank 1 on node1: " in err
        assert folder in err
        assert not funnel.output.exists()


@needs_mpi
def test_ranks_that_would_run_other_points_are_refused(funnel):
    config = funnel.config([WAIT])
    _, err = finish(start(funnel, [[config], [config, "--batch-size=9"]]), status=2)
    assert "would run size 16, batch 9, 2 threads where rank 0" in err


def faulty(funnel, how, faulty_rank=1, timeout=60):
    """Two ranks, of which one goes wrong at the second of three points."""
    entry = {"stage": "misbehave", "pid_file": "pids"}
    config = funnel.config([WAIT, entry], timeout=timeout)
    ranks = [[config, on_host(funnel, f"node{rank}")] for rank in range(2)]
    for rank, arguments in enumerate(ranks):
        arguments.append(f"--set=misbehave.how=not,{how},print")
        arguments.append(f"--set=misbehave.only_while={'.' if rank == faulty_rank else 'never'}")
    return start(funnel, ranks)


@needs_mpi
@pytest.mark.parametrize(
    ("how", "rank", "cause"), [("crash", 1, "crashed"), ("throw", 0, "widget"), ("hang", 1, "hung")]
)
def test_a_stage_that_fails_on_one_rank_costs_one_point(funnel, how, rank, cause):
    finish(faulty(funnel, how, rank, timeout=2 if how == "hang" else 60), status=1)
    points = funnel.result()["points"]
    assert [point["status"] for point in points] == ["ok", "failed", "ok"]
    assert points[1]["error"].startswith(f"misbehave: rank {rank} on node{rank}: ")
    assert cause in points[1]["error"]


def stuck_rank(funnel):
    """The process of the rank whose child hangs, and that child's processes."""
    file = funnel.folder / "pids"
    pids = eventually(lambda: file.exists() and file.read_text().split())
    return int(Path(f"/proc/{pids[0]}/stat").read_text().rpartition(")")[2].split()[1]), pids


@needs_mpi
@pytest.mark.parametrize("rank", [0, 1])
def test_a_killed_rank_ends_the_run_with_a_valid_file(funnel, rank):
    process = faulty(funnel, "fork", rank)
    pid, children = stuck_rank(funnel)
    os.kill(pid, signal.SIGKILL)
    _, err = finish(process, status=None)
    eventually(lambda: all(map(is_gone, children)))
    check_result(funnel.output, closed=True)
    result = funnel.result()
    assert (result["complete"], [point["status"] for point in result["points"]]) == (False, ["ok"])
    assert rank == 0 or "no answer from rank 1 on node1" in err


@needs_mpi
def test_a_rank_that_falls_silent_is_named_and_not_waited_for(funnel):
    process = faulty(funnel, "fork", timeout=3)
    os.kill(stuck_rank(funnel)[0], signal.SIGSTOP)
    assert "no answer from rank 1 on node1 for 8 s" in finish(process, status=None)[1]
    result = funnel.result()
    assert "rank 1 on node1" in warnings_of(result)["rank_lost"]
    assert result["points"][0]["status"] == "ok"


@pytest.mark.parametrize(
    "variables",
    [
        {"OMPI_COMM_WORLD_SIZE": "4", "OMPI_COMM_WORLD_RANK": "2"},
        {"SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "2"},
    ],
)
def test_without_the_module_several_copies_write_nothing(funnel, variables):
    alone = funnel.folder / "bin/funnel"
    alone.parent.mkdir()
    funnel.program = shutil.copy(funnel.program, alone)
    funnel.env |= variables | {"FUNNEL_PLUGIN_PATH": str(BUILD / "lib/funnel")}
    config = funnel.config([WAIT])
    message = funnel("run", config, "-o", funnel.output, status=3).stderr
    assert "rank 2 on " in message
    assert "no MPI module" in message
    for command in (["advise"], ["run", "--budget=1"]):
        assert "several ranks" in funnel(*command, config, "-o", funnel.output, status=2).stderr
    assert not funnel.output.exists()
    funnel.env["FUNNEL_MPI"] = "off"
    assert funnel.sweep([WAIT])["ranks"] == []


@pytest.mark.parametrize(
    "variables",
    [
        {"SLURM_STEP_NUM_TASKS": "1", "SLURM_NTASKS": "1", "PMIX_RANK": "0"},
        {"SLURM_JOB_ID": "7", "SLURM_NTASKS": "8"},
    ],
)
def test_one_task_of_a_slurm_job_is_a_plain_run(funnel, variables):
    funnel.env |= variables | {"SLURM_PROCID": "0"}
    result = funnel.sweep([WAIT])
    assert (result["launcher"], result["points"][0]["ranks"]) == (None, [])
