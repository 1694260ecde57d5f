"""Calls an operator that the simulated NPU does not compute, by the interface that is named."""

import sys

import torch
import torch_npu  # noqa: F401

x = torch.eye(3, device="npu")
if sys.argv[1] == "aclnn":
    print(x.inverse().cpu())
else:
    torch.npu.set_compile_mode(jit_compile=True)
    print(x.erfinv().cpu())
