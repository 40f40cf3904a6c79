"""Plain PyTorch on images in memory. A ResNet in float32 is the cause."""

import common
import torch
from torch.utils.data import DataLoader, TensorDataset
from torch_common import CLASSES, weights_of
from torchvision.models import resnet

parser = common.parser(__doc__)
parser.add_argument("--precision", choices=["bf16"], help="an edit that funnel advise may ask for")
parser.add_argument("--channels-last", action="store_true", help="another such edit")
parser.add_argument("--compile", action="store_true", help="another such edit")
options = parser.parse_args()

torch.manual_seed(0)
images = TensorDataset(torch.rand(1024, 3, 96, 96), torch.randint(CLASSES, [1024]))
loader = DataLoader(images, batch_size=16, shuffle=True)
model = resnet.ResNet(resnet.BasicBlock, [1, 1, 1, 1], CLASSES)
if options.channels_last:
    model.to(memory_format=torch.channels_last)
if options.compile:
    model.compile()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
clock = common.Clock(options)
while not clock.is_done:
    for batch, labels in clock.timed(loader):
        optimizer.zero_grad()
        with torch.autocast("cpu", torch.bfloat16, enabled=bool(options.precision)):
            output = model(batch)
        torch.nn.functional.cross_entropy(output.float(), labels).backward()
        optimizer.step()
        if clock.step(len(labels)):
            break
clock.report("step", ["<module>"], weights_of(model))
