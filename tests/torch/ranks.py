"""Two ranks of `torchrun` add their tensors. Without `--fixed`, they disagree on the size."""

import os
import sys

import torch
import torch_npu  # noqa: F401
from torch import distributed

rank = int(os.environ["LOCAL_RANK"])
torch.npu.set_device(rank)
distributed.init_process_group("hccl")
x = torch.full((8,), rank + 1.0, device="npu")
if "--fixed" in sys.argv or rank == 0:
    distributed.all_reduce(x)  # reduces all
else:
    distributed.all_reduce(x[:4])  # reduces half
print(f"rank {rank} has {x.sum().item()}\n", end="", flush=True)
distributed.destroy_process_group()
