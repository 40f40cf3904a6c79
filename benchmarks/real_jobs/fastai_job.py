"""fastai's get_preds, with a tiny model on large photos."""

import time

import common
from fastai.vision import all as fastai
from torch_common import image_folder, tiny_model

CAUSE = "loader"
FUNCTIONS = ["load_image"]

options = common.arguments(__doc__)
clock = common.Clock(options)


class Timer(fastai.Callback):  # type: ignore[misc]
    def before_validate(self) -> None:
        self.asked = time.perf_counter()

    def before_batch(self) -> None:
        clock.add_wait(time.perf_counter() - self.asked)

    def after_batch(self) -> None:
        if clock.step(len(self.pred)):
            raise fastai.CancelValidException
        self.asked = time.perf_counter()


fastai.set_seed(0)
folder = image_folder(options, 2048)
files = sorted(folder.glob("*/*.jpg"))
loaders = fastai.ImageDataLoaders.from_path_func(
    folder, files, fastai.parent_label, item_tfms=fastai.Resize(128), bs=32
)
learner = fastai.Learner(loaders, tiny_model())
photos = loaders.test_dl(files)
if options.cached:
    photos = fastai.DataLoader([photos.one_batch()] * len(photos), bs=None)
with learner.no_bar():
    while not clock.is_done:
        predictions, _ = learner.get_preds(dl=photos, cbs=Timer(), reorder=False)
clock.report(CAUSE, FUNCTIONS, [predictions.numpy()])
