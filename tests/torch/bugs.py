"""Bugs that PyTorch programs have on an NPU. With `--fixed`, each runs as its right twin.

The other arguments name the scenes. A comment marks each line that a finding should name.
"""

import sys

import torch
import torch_npu  # noqa: F401

FIXED = "--fixed" in sys.argv
# A tensor of this size shares its page with the rest of its block.
SIZE = 1000


def wait_stream():
    side = torch.npu.Stream()
    x = torch.ones(SIZE, device="npu")
    y = x * 2  # makes y
    if FIXED:
        side.wait_stream(torch.npu.current_stream())
    with torch.npu.stream(side):
        z = y + 1  # uses y too soon
    torch.npu.synchronize()
    return z.sum().item() == 3 * SIZE


def record_stream():
    side = torch.npu.Stream()
    x = torch.ones(SIZE, device="npu")
    side.wait_stream(torch.npu.current_stream())
    with torch.npu.stream(side):
        y = x + 1  # reads x on the side
    if FIXED:
        x.record_stream(side)
    del x
    other = torch.zeros(SIZE, device="npu")  # takes the memory of x
    torch.npu.synchronize()
    return y.sum().item() == 2 * SIZE and other.sum().item() == 0


def two_side_streams():
    first, second = torch.npu.Stream(), torch.npu.Stream()
    host = torch.ones(SIZE).pin_memory()
    with torch.npu.stream(first):
        x = host.to("npu", non_blocking=True)  # uploads x
    if FIXED:
        second.wait_stream(first)
    with torch.npu.stream(second):
        y = x.neg()  # uses x too soon
    torch.npu.synchronize()
    return y.sum().item() == -SIZE


def capture(x, step):
    graph = torch.npu.NPUGraph()
    torch.npu.synchronize()
    with torch.npu.graph(graph):  # begins
        y = step(x)
    return graph, y


def item_in_capture():
    def step(x):
        total = x.sum()
        return total if FIXED else total.item()  # asks for a number

    x = torch.ones(SIZE, device="npu")
    graph, total = capture(x, step)
    graph.replay()
    return total.item() == SIZE


def cpu_in_capture():
    def step(x):
        y = x + 1
        return y if FIXED else y.cpu()  # asks for a tensor

    x = torch.ones(SIZE, device="npu")
    graph, y = capture(x, step)
    graph.replay()
    return y.cpu().sum() == 2 * SIZE


def replay():
    side, x = torch.npu.Stream(), torch.ones(SIZE, device="npu")
    graph, y = capture(x, lambda x: x * 2)
    side.wait_stream(torch.npu.current_stream())
    with torch.npu.stream(side):
        x.fill_(3)  # gives the graph its input
    if FIXED:
        torch.npu.current_stream().wait_stream(side)
    graph.replay()  # replays too soon
    torch.npu.synchronize()
    return y.sum().item() == 6 * SIZE


def pinned_read():
    x, host = torch.ones(SIZE, device="npu"), torch.zeros(SIZE).pin_memory()
    host.copy_(x, non_blocking=True)  # downloads
    if FIXED:
        torch.npu.current_stream().synchronize()
    total = host.sum()  # reads the download
    torch.npu.synchronize()
    return total == SIZE


def pinned_refill():
    # It is large enough for the CPU's threads to share the fill.
    host = torch.ones(SIZE, SIZE).pin_memory()
    x = host.to("npu", non_blocking=True)  # uploads
    if FIXED:
        torch.npu.current_stream().synchronize()
    host.fill_(2)  # refills the source
    return x[-1].sum().item() == SIZE


for scene in sys.argv[1:]:
    if scene != "--fixed":
        assert globals()[scene]() or not FIXED, scene
        torch.npu.synchronize()
        torch.npu.empty_cache()
