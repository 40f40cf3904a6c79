"""The python stage with the real frameworks, in the interpreter that FUNNEL_TEST_PYTORCH names."""

import pytest
from conftest import PYTORCH, needs_pytorch

pytestmark = needs_pytorch


@pytest.mark.parametrize(
    ("code", "parts"),
    [
        (
            "from torchvision.transforms import *\n"
            "f = Compose([Resize(8), RandomApply([ColorJitter(.4)], 1), Resize(4), ToTensor()])",
            {"Resize", "RandomApply(ColorJitter)", "Resize (2)", "ToTensor"},
        ),
        (
            "import torch; from torchvision.transforms.v2 import *\n"
            "f = Compose([ToImage(), Resize(4), ToDtype(torch.float32, scale=True)])",
            {"ToImage", "Resize", "ToDtype"},
        ),
        (
            "import albumentations as A; from albumentations.pytorch import ToTensorV2\n"
            "f = A.Compose([A.Resize(4, 4), A.OneOf([A.Blur()]), A.Normalize(), ToTensorV2()])",
            {"Resize", "OneOf(Blur)", "Normalize", "ToTensorV2"},
        ),
    ],
)
def test_a_librarys_compose_is_timed_part_by_part(funnel, python, code, parts):
    code += "\nimport torch\nstep = lambda x: note([str(x.dtype), x.shape])"
    funnel.env["NO_ALBUMENTATIONS_UPDATE"] = "1"
    pipeline = [python(code, role="transform"), python(code, "step", name="model")]
    result = funnel.sweep(pipeline, "--python", PYTORCH)
    assert set(result["points"][0]["stages"][0]["parts_us"]) == parts | {"Funnel's hand-over"}
    assert python.notes() == [["torch.float32", [4, 3, 4, 4]]]


def test_a_model_that_changes_its_tensor_gets_fresh_data_each_time(funnel, python):
    code = """
        import torch

        f = lambda x: torch.full((3,), 8, dtype=torch.bfloat16)

        def step(batch):
            note([str(batch.dtype), batch.div_(2).sum().item(), torch.get_num_threads()])
    """
    pipeline = [python(code, role="transform"), python(code, "step", name="model")]
    funnel.sweep(pipeline, "--python", PYTORCH)
    assert python.notes() == [["torch.bfloat16", 48, 2]]
