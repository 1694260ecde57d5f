"""Everyday PyTorch gives the CPU's results on the simulated NPU, and draws no finding."""

import copy
import threading

import pytest
import torch
import torch_npu  # noqa: F401
from torch import nn
from torch.nn import functional as fn

# It outlives torch_npu's shutdown, as a program's globals do.
KEPT = []


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def assert_same(got, expected, tolerance=1e-5):
    torch.testing.assert_close(got, expected, check_device=False, rtol=tolerance, atol=tolerance)


def on_cpu(value):
    return value.cpu() if torch.is_tensor(value) else [on_cpu(part) for part in value]


@pytest.mark.parametrize(
    "source",
    [
        "zeros(2, 3, device=d)",
        "ones(3, dtype=int64, device=d)",
        "full((2, 2), 1.5, device=d)",
        "arange(7, device=d)",
        "linspace(0, 1, 5, device=d)",
        "eye(3, device=d)",
        "tensor([[1, 2], [3, 4]], device=d)",
        "zeros_like(x)",
        "x.clone()",
        "x.t().contiguous()",
        "x.half().float()",
        "x.bfloat16().float()",
        "x.long()",
        "x[1:, ::2] + 1",
        "x[x > 0]",
        "x[x > 9]",
        "x[n]",
        "x[:, n]",
        "x[n, n]",
        "x[n[:, None], n]",
        "x.view(2, 2, 5)[n % 2, :, n]",
        "x[-1, None]",
        "x.index_put((n,), x[:1])",
        "x.index_put((n,), x[:3], accumulate=True)",
        "x.index_put((x > 0,), tensor(0.0, device=d))",
        "x.masked_fill(x < 0, 7)",
        "x.masked_select(x < 0)",
        "(x > 0).nonzero()",
        "where(x > 0)",
        "where(x > 0, x, 0.0)",
        "x.gather(1, n[None])",
        "cat([x, x], 1)",
        "stack([x, -x])",
        "x.repeat(2, 1)",
        "x.tril()",
        "(2 - x) * x / 3 + 1 / x",
        "2 + x**2",
        "n * 2 // 3 % 2",
        "n / 2",
        "x @ x.t()",
        "einsum('ij,kj->ik', x, x)",
        "[x.sum(), x.mean(0), x.std(), x.var(1), x.norm(), x.abs().max(), x.cumsum(1)]",
        "[x.argmax(1), *x.max(0), *x.topk(2), *x.sort()]",
        "[(x > 0).any(), (x > 0).all(1), x.isnan(), isclose(x, x + 1e-9), isin(n, n[:1])]",
        "[x.clamp(0, 1), x.exp(), x.sigmoid(), x.softmax(1), x.log_softmax(0), x.nan_to_num()]",
        "nn.functional.one_hot(n, 4)",
        "nn.functional.normalize(x)",
        "nn.functional.pad(x, (1, 2))",
        "nn.functional.interpolate(x[None, None], scale_factor=2)",
        "nn.functional.interpolate(x[None, None], (7, 3), mode='bilinear')",
    ],
)
def test_an_expression(source):
    x, n = torch.randn(4, 5), torch.tensor([2, 0, 2])
    got, expected = (
        eval(source, vars(torch) | {"d": d, "x": x.to(d), "n": n.to(d)}) for d in ("npu", "cpu")
    )
    assert_same(on_cpu(got), on_cpu(expected))


@pytest.mark.parametrize("x", [torch.arange(6).view(2, 3), torch.linspace(-1, 1, 2000)])
def test_printing(x):
    assert str(x.npu()).replace(" ", "").replace("\n", "") == (
        str(x).replace(" ", "").replace("\n", "")[:-1] + ",device='npu:0')"
    )


def test_random_tensors_follow_the_seed_and_their_distributions():
    normal, uniform = torch.randn(4000, device="npu").cpu(), torch.rand(4000, device="npu").cpu()
    assert abs(normal.mean()) < 0.1 and abs(normal.std() - 1) < 0.1
    assert 0 <= uniform.min() < 0.01 and 0.99 < uniform.max() < 1
    assert set(torch.randint(3, (99,), device="npu").tolist()) == {0, 1, 2}
    assert sorted(torch.randperm(9, device="npu").tolist()) == list(range(9))
    assert torch.tensor([0.0, 1, 0]).npu().multinomial(1).item() == 1
    dropped = fn.dropout(torch.ones(4000, device="npu"), 0.25).cpu()
    assert abs(dropped.mean() - 1) < 0.1 and abs((dropped == 0).float().mean() - 0.25) < 0.05
    assert not torch.equal(torch.randn(4000, device="npu").cpu(), normal)
    torch.manual_seed(0)
    assert torch.equal(torch.randn(4000, device="npu").cpu(), normal)


class Causal(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.norm, self.qkv = nn.Embedding(9, 16), nn.LayerNorm(16), nn.Linear(16, 48)

    def forward(self, x):
        x = self.norm(self.embed((x[..., 0].abs() * 3).long() % 9))
        q, k, v = self.qkv(x).view(2, 5, 3, 2, 8).permute(2, 0, 3, 1, 4)
        return fn.scaled_dot_product_attention(q, k, v, is_causal=True)


class Decoder(nn.TransformerDecoderLayer):
    def forward(self, x):
        mask = nn.Transformer.generate_square_subsequent_mask(len(x), x.device)
        return super().forward(x, x * 2, mask)


IMAGE, TOKENS = (2, 4, 9, 9), (2, 5, 16)
LAYERS = {
    "mlp": (lambda: nn.Sequential(nn.Linear(16, 8), nn.ReLU(), nn.Linear(8, 3)), TOKENS),
    "activations": (
        lambda: nn.Sequential(nn.SiLU(), nn.LeakyReLU(), nn.PReLU(), nn.ELU(), nn.Tanh()),
        IMAGE,
    ),
    "cnn": (
        lambda: nn.Sequential(
            *(nn.Conv2d(4, 6, 3, padding=(1, 0)), nn.BatchNorm2d(6), nn.ReLU(inplace=True)),
            *(nn.MaxPool2d(3, 2, 1), nn.Dropout(), nn.AdaptiveAvgPool2d(1), nn.Flatten()),
        ),
        IMAGE,
    ),
    "depthwise": (
        lambda: nn.Sequential(
            nn.Conv2d(4, 4, 3, 2, groups=4, bias=False), nn.ReLU6(), nn.AvgPool2d(2)
        ),
        IMAGE,
    ),
    "transposed": (
        lambda: nn.Sequential(nn.ConvTranspose2d(4, 2, 3, 2, 1, 1), nn.GroupNorm(2, 2)),
        IMAGE,
    ),
    "conv1d": (lambda: nn.Sequential(nn.Conv1d(5, 3, 3, dilation=2), nn.MaxPool1d(2)), TOKENS),
    "causal": (Causal, TOKENS),
    "encoder": (lambda: nn.TransformerEncoderLayer(16, 2, 32, batch_first=True), TOKENS),
    "decoder": (lambda: Decoder(16, 2, 32), TOKENS),
}


@pytest.mark.parametrize("name", LAYERS)
def test_inference(name):
    make, shape = LAYERS[name]
    model, x = make().eval(), torch.randn(shape)
    with torch.no_grad():
        expected = model(x)
        assert_same(model.npu()(x.npu()).cpu(), expected, 1e-4)


@pytest.mark.parametrize("loss", ["cross_entropy", "mse_loss"])
@pytest.mark.parametrize("foreach", [None, True])
@pytest.mark.parametrize("optimizer", ["SGD", "AdamW"])
def test_training_follows_the_cpus_losses(optimizer, foreach, loss):
    model = nn.Sequential(
        *(nn.Linear(6, 8), nn.ReLU(), nn.LayerNorm(8), nn.Linear(8, 8), nn.Tanh(), nn.Linear(8, 3))
    )
    x = torch.randn(16, 6)
    y = torch.randint(3, (16,)) if loss == "cross_entropy" else torch.randn(16, 3)
    options = {"momentum": 0.9} if optimizer == "SGD" else {}

    def train(device):
        own, losses = copy.deepcopy(model).to(device), []
        step = getattr(torch.optim, optimizer)(own.parameters(), 0.03, foreach=foreach, **options)
        for _ in range(8):
            step.zero_grad()
            value = getattr(fn, loss)(own(x.to(device)), y.to(device))
            value.backward()
            nn.utils.clip_grad_norm_(own.parameters(), 1.0)
            step.step()
            losses.append(value.item())
        return losses

    losses = train("npu")
    assert losses == pytest.approx(train("cpu"), rel=1e-4) and losses[-1] < losses[0]


def test_a_pinned_loader_and_a_thread_of_ours():
    data = torch.utils.data.TensorDataset(torch.arange(12.0))
    loader = torch.utils.data.DataLoader(data, 4, pin_memory=True, pin_memory_device="npu")
    total = sum(batch.to("npu", non_blocking=True).sum() for (batch,) in loader)
    results = []
    thread = threading.Thread(target=lambda: results.append((total + 1).item()))
    thread.start()
    thread.join()
    assert results == [67]


def test_events_and_a_second_device():
    start, end = (torch.npu.Event(enable_timing=True) for _ in range(2))
    start.record()
    x = torch.ones(4, device="npu") * 2
    end.record()
    end.synchronize()
    assert start.elapsed_time(end) > 0
    assert (x.to("npu:1") + 1).tolist() == [3] * 4
    assert torch.npu.get_device_properties(0).total_memory > 0


def test_a_graph_and_a_tensor_that_are_never_released():
    x, graph = torch.ones(4, device="npu"), torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        y = x * 2
    x.fill_(4)
    graph.replay()
    KEPT.extend([graph, y])
    assert y.tolist() == [8] * 4
