"""funnel advise on the user's own script, with the real libraries. What is slow here sleeps."""

import json

import pytest
from conftest import PYTORCH, needs_pytorch
from pictures import picture
from test_probe import plainly, write
from test_schemas import validator
from test_script import run, script

pytestmark = needs_pytorch


def advise(funnel, *arguments):
    result = run(funnel, "--max-seconds=0.6", *arguments, command="advise", timeout=400)
    return result, {fix["id"]: fix for fix in result["advice"]}


def starts(funnel):
    return funnel.last.stderr.count("Start ")


def has_fed_the_loop(fixes):
    return any(fix["measured_speedup"] and not fix["emulated"] for fix in fixes.values())


def test_fixes_are_tried_in_one_start_on_the_loops_own_batches(funnel, notes):
    code = """
        note("validation", DataLoader(Items()).num_workers)
        loader = DataLoader(Items(400, 0.005), 8)
        while True:
            for batch in loader:
                note("batch", batch[0].item())
                time.sleep(0.005)
            note("batch", -1)
    """
    result, fixes = advise(funnel, "--in-place", *script(funnel, code))
    assert fixes["more_threads"]["code"].startswith("job.py:18: DataLoader(..., num_workers=")
    assert fixes["fetch_threads"]["code"].startswith("class Items: __getitems__")
    assert has_fed_the_loop(fixes)
    assert {"persistent_workers", "prefetch"} <= {reason["id"] for reason in result["not_tried"]}
    assert (notes("validation"), starts(funnel)) == ([0], 1)
    epoch, seen = [*range(0, 400, 8), -1], notes("batch")
    assert len(seen) > 2 * len(epoch)
    assert seen == (epoch * len(seen))[: len(seen)]
    validator("result", closed=True).validate(json.loads(funnel.output.read_text()))
    funnel("report", funnel.output, "-o", "job.html")


def test_prefetching_across_epochs_keeps_each_epoch_whole(funnel, notes):
    code = """
        def slow_start(items):
            time.sleep(0.15 * (items[0] == 0))
            return items
        loader = DataLoader(range(8), 1, num_workers=4, persistent_workers=True, collate_fn=slow_start)
        while True:
            note("epoch", [(batch[0], time.sleep(0.02))[0] for batch in loader])
    """  # noqa: E501
    _, fixes = advise(funnel, *script(funnel, code))
    assert "for _ in itertools.count()" in fixes["prefetch_epochs"]["code"]
    assert "failed" not in {fix["verdict"] for fix in fixes.values()}
    assert {tuple(epoch) for epoch in notes("epoch")} == {tuple(range(8))}


def test_a_loop_that_counts_steps_keeps_its_loader_through_short_epochs(funnel, notes):
    code = """
        loader = DataLoader(Items(10, 0.03), 1, num_workers=1, persistent_workers=True)
        batches = iter(loader)
        while True:
            try:
                batch = next(batches)
            except StopIteration:
                with torch.no_grad():
                    note("look", next(iter(loader)).item())
                batches = iter(loader)
                batch = next(batches)
            note("batch", batch.item())
            time.sleep(0.005)
    """
    _, fixes = advise(funnel, "--loop-timeout=60", *script(funnel, code))
    assert "failed" not in {fix["verdict"] for fix in fixes.values()}
    assert has_fed_the_loop(fixes)
    seen = notes("batch")
    assert seen == [step % 10 for step in range(len(seen))]
    assert (set(notes("look")), starts(funnel)) == ({0}, 1)


def test_workers_and_threads_are_not_given_a_shared_handle(funnel, notes):
    (funnel.folder / "data.bin").write_bytes(bytes(range(256)) * 400)
    code = """
        class Records(Items):
            file = open("data.bin", "rb", 0)
            def __getitem__(self, index):
                self.file.seek(index)
                time.sleep(0.003)
                return self.file.read(1)[0] == index % 256
        for batch in DataLoader(Records(), 8):
            note("right", batch.all().item())
            time.sleep(0.005)
    """
    result, fixes = advise(funnel, *script(funnel, code))
    reasons = {reason["id"]: reason["message"] for reason in result["not_tried"]}
    for name in ("more_threads", "fetch_threads"):
        assert "one open handle of data.bin" in reasons[name]
    assert "fix_refused" in funnel.last.stderr
    assert (fixes, set(notes("right"))) == ({}, {True})


@pytest.mark.parametrize(
    ("item", "reason"),
    [
        ("torch.rand(1), torch.utils.data.get_worker_info() is None", "The items differ with more"),
        ("self.chance.random()", "Each worker would give the same items"),
    ],
)
def test_workers_are_not_given_a_dataset_whose_items_they_change(funnel, item, reason):
    code = f"""
        class Changing(Items):
            chance = __import__("random").Random(0)
            def __getitem__(self, index):
                time.sleep(0.003)
                return {item}
        for batch in DataLoader(Changing(), 1):
            time.sleep(0.001)
    """
    result, _ = advise(funnel, *script(funnel, code))
    reasons = {reason["id"]: reason["message"] for reason in result["not_tried"]}
    assert reasons["more_threads"].startswith(reason)


def test_photos_get_funnels_decoder_and_a_smaller_copy(funnel, notes):
    (funnel.folder / "photos/all").mkdir(parents=True)
    picture(1600, 1200).save(funnel.folder / "photos/all/0.jpg")
    code = """
        from torchvision import datasets, transforms as T
        def seen(image):
            note("native", "_funnel_recipe" in vars(image))
            return image
        STEPS = T.Compose([T.RandomResizedCrop(64, scale=(0.5, 1)), seen, T.PILToTensor()])
        photos = datasets.ImageFolder("photos", STEPS)
        for batch in DataLoader(photos, 4, sampler=[0] * 99_999, num_workers=2):
            time.sleep(0.01)
    """
    _, fixes = advise(funnel, *script(funnel, code))
    assert "DecodeRandomCrop(64, scale=(0.5, 1)).image" in fixes["native_decode"]["code"]
    assert "ImageFolder(..., loader=load)" in fixes["native_decode"]["code"]
    assert fixes["boost"]["code"].startswith("funnel boost -- ")
    assert fixes["native_decode"]["code"] in fixes["boost"]["code"]
    assert fixes["boost"]["verdict"] != "failed"
    assert "can change predictions" in fixes["pre_resize"]["message"]
    photos = funnel.folder / "photos/all"
    assert fixes["pre_resize"]["code"].startswith(f"funnel prepare {photos} {photos}-88 --size 88")
    assert fixes["pre_resize"]["verdict"] != "failed"
    assert set(notes("native")) == {False, True}
    assert [path.name for path in (funnel.folder / "photos").iterdir()] == ["all"]


def test_grains_sample_is_seen_whole_before_it_is_prepared(funnel):
    write(funnel, "plan", '{"loop": ""}')
    funnel.env |= {"FUNNEL_PROBE_TRIAL": ".", "PYTHONPATH": str(funnel.source / "python")}
    code = """
        import grain, itertools, json
        from funnel_bench.probe.trial.sources.grain import source_of
        shuffled = grain.MapDataset.source(range(5000)).shuffle(seed=0)
        source = source_of(shuffled.to_iter_dataset(grain.ReadOptions(0, 0)))
        print(json.dumps([list(itertools.islice(source.start({"pre_resize": 0}, 0), count))
                          for count in (72, 1000)]))
    """
    write(funnel, "job.py", code)
    listed, tried = json.loads(plainly(funnel, PYTORCH, "job.py").stdout)
    assert set(listed) == set(tried)
    assert len(set(tried)) == 64
    assert tried[:72] == listed


def test_a_hand_written_get_batch_is_the_loader_and_a_failed_rerun_is_told(funnel, notes):
    code = """
        def get_batch(split):
            time.sleep(0.02)
            return torch.zeros(16, 1).numpy()
        if os.environ["FUNNEL_PROBE_TRIAL"].endswith("2"):
            sys.exit(7)
        model = torch.nn.Linear(1, 1)
        optimizer = torch.optim.SGD(model.parameters())
        for step in range(10**6):
            model(torch.from_numpy(get_batch("train"))).sum().backward()
            time.sleep(0.02)
            optimizer.step()
            if threading.active_count() > 1:
                break
    """
    result, _ = advise(funnel, *script(funnel, code))
    assert [stage["name"] for stage in result["points"][0]["stages"]][:2] == ["loader", "step"]
    reasons = {reason["id"]: reason["message"] for reason in result["not_tried"]}
    assert reasons["background_batches"] == "The time ran out before its turn."
    assert "ended with status 7" in " ".join(funnel.last.stderr.split())
    assert (starts(funnel), result["settled"]) == (2, False)
    assert "Not settled" in funnel.last.stdout


def test_a_model_rate_stands_in_for_a_step_that_is_too_slow_here(funnel):
    code = """
        for step, batch in enumerate(DataLoader(Items(seconds=0.005), 1, num_workers=1)):
            time.sleep(999 * (step > 8))
    """
    result, fixes = advise(funnel, "--model-rate=500", *script(funnel, code))
    loader, step = result["points"][0]["stages"][:2]
    assert (step["items_per_second"], step["emulated"]) == (500, True)
    assert loader["items_per_second"] <= 200
    assert result["sizing"]["emulated"] and result["sizing"]["cores_to_feed_gpu"] > 0
    assert fixes["more_threads"]["emulated"]


def test_trainer_is_advised_in_its_own_words(funnel):
    code = """
        import transformers
        class Model(torch.nn.Linear):
            def forward(self, labels):
                time.sleep(0.005)
                return {"loss": super().forward(labels.float()[:, None]).sum()}
        class Rows(Items):
            def __getitem__(self, index):
                return {"labels": super().__getitem__(index)}
        settings = transformers.TrainingArguments(
            "out", per_device_train_batch_size=1, save_strategy="no", report_to="none", use_cpu=True
        )
        transformers.Trainer(Model(1, 1), settings, train_dataset=Rows(seconds=0.03)).train()
    """
    funnel.env.update(HF_HUB_OFFLINE="1", OMP_NUM_THREADS="1")
    _, fixes = advise(funnel, *script(funnel, code))
    assert "--dataloader_num_workers " in fixes["more_threads"]["code"]
    assert fixes["more_threads"]["verdict"] != "failed"


def test_a_serial_map_of_tf_data_is_made_parallel(funnel):
    code = """\
        import time, tensorflow as tf
        def read(index):
            time.sleep(0.005)
            return index
        def load(index):
            return tf.numpy_function(read, [index], tf.int64)
        for batch in tf.data.Dataset.range(10**6).map(load).batch(4):
            time.sleep(0.001)
    """
    write(funnel, "job.py", code)
    result, fixes = advise(funnel, "--", PYTORCH, "job.py")
    assert [stage["name"] for stage in result["points"][0]["stages"]][:2] == ["loader", "step"]
    assert fixes["parallel_map"]["code"] == (
        "job.py:7: .map(..., num_parallel_calls=tf.data.AUTOTUNE)"
    )
    assert fixes["prefetch"]["code"].startswith("job.py:7: dataset = dataset.prefetch(")
