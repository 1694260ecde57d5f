"""Compares two pretrained models on the CPU and on `npu`. It needs timm and transformers.

Each time is the least CPU time of three runs, of all of the process's threads together.
"""

import time

import timm
import torch
import torch_npu  # noqa: F401
from transformers import AutoModelForCausalLM, AutoTokenizer

DEVICES = ("cpu", "npu")


def top_five(device):
    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval().to(device)
    noise = torch.randn(1, 3, 14, 14, generator=torch.Generator().manual_seed(0))
    image = torch.nn.functional.interpolate(noise, 224, mode="bicubic")
    return lambda: model(image.to(device)).topk(5).indices[0].tolist()


def greedy_tokens(device):
    name = "distilbert/distilgpt2"
    model = AutoModelForCausalLM.from_pretrained(name).eval().to(device)
    prompt = AutoTokenizer.from_pretrained(name)("The capital of France is", return_tensors="pt")
    options = {"max_new_tokens": 20, "do_sample": False, "pad_token_id": model.config.eos_token_id}
    return lambda: model.generate(**prompt.to(device), **options)[0, -20:].tolist()


def measure(run):
    times = []
    for _ in range(3):
        start = time.process_time()
        result = run()
        times.append(time.process_time() - start)
    return result, min(times)


torch.set_num_threads(1)
torch.set_grad_enabled(False)
# torch_npu's own threads are only started by the first use of `npu`, so the CPU goes first.
tasks = (top_five, greedy_tokens)
on_cpu, on_npu = ([measure(task(device)) for task in tasks] for device in DEVICES)
for task, (expected, cpu), (got, npu) in zip(tasks, on_cpu, on_npu):
    print(f"{task.__name__}: {got}; {npu:.3f} s, which is {npu / cpu:.1f} times {cpu:.3f} s")
    assert got == expected, expected
