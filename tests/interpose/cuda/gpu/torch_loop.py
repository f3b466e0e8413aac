"""A workload (see check.h): training steps of a small convolutional network."""

import hashlib
import os
import sys

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"

import torch
from torch import nn

torch.manual_seed(0)
torch.backends.cudnn.deterministic = True
model = nn.Sequential(
    nn.Conv2d(3, 32, 3, padding=1), nn.ReLU(), nn.Conv2d(32, 32, 3, stride=2, padding=1), nn.ReLU(),
    nn.Flatten(), nn.Linear(32 * 16 * 16, 1024), nn.ReLU(), nn.Linear(1024, 10),
).cuda()  # fmt: skip
optimizer = torch.optim.Adam(model.parameters(), lr=1e-4)
images, targets = torch.randn(256, 3, 32, 32).cuda(), torch.randn(256, 10).cuda()
start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))

for _ in sys.stdin:
    start.record()
    for _ in range(15):
        optimizer.zero_grad()
        nn.functional.mse_loss(model(images), targets).backward()
        optimizer.step()
    end.record()
    end.synchronize()
    print("seconds", start.elapsed_time(end) / 1e3, flush=True)

weights = b"".join(weight.detach().cpu().numpy().tobytes() for weight in model.parameters())
print("result", hashlib.sha256(weights).hexdigest())
