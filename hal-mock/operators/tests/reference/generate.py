"""Writes cases.jsonl: calls of each operator, with the results that PyTorch gives on the CPU.

A line is the operator's name without `aclnn`, then its arguments. A tensor has `type` and `dims`,
and its elements in row-major order before the call (`in`) or after it (`out`). A scalar has `type`
and `value`. Lists have `list`, `scalars` or `flags`. The tests choose the strides of a tensor that
is not `dense`, and derive the in-place forms.
"""

import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as fn

F16, BF16, F32, F64 = torch.float16, torch.bfloat16, torch.float32, torch.float64
BOOL, U8, I8, I16, I32, I64 = (
    torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64,
)  # fmt: skip
CODES = {F32: 0, F16: 1, I8: 2, I32: 3, U8: 4, I16: 6, I64: 9, F64: 11, BOOL: 12, BF16: 27}
INT4, FRACTAL_NZ, NHWC = 29, 29, 1

Json = dict[str, Any]
Cases = Iterator[tuple[Any, ...]]
Function = Callable[..., Any]


def number(value: float, dtype: torch.dtype) -> float | str:
    """Keeps enough digits to tell a value from its neighbours in the type."""
    if not dtype.is_floating_point:
        return int(value)
    if not math.isfinite(value):
        return str(value)
    digits = {F64: 17, F32: 9}.get(dtype, 5)
    short = float(f"{value:.{digits}g}")
    return int(short) if short.is_integer() and abs(short) < 1e9 else short


def tensor(x: Tensor, field: str = "in") -> Json:
    values = [number(value, x.dtype) for value in x.flatten().tolist()]
    return {"type": CODES[x.dtype], "dims": list(x.shape), field: values}


def out(x: Tensor, dtype: torch.dtype | None = None) -> Json:
    return tensor(x.to(dtype or x.dtype), "out")


def updated(before: Tensor, after: Tensor) -> Json:
    return tensor(before) | out(after, before.dtype)


def scalar(value: float) -> Json:
    dtype = I64 if isinstance(value, int) else F32
    return {"type": CODES[dtype], "value": number(value, dtype)}


def operand(value: Tensor | float | None) -> Json | Tensor | None:
    return scalar(value) if isinstance(value, int | float) else value


def floats(*dims: int, dtype: torch.dtype = F32, low: float = -3, high: float = 3) -> Tensor:
    """Odd multiples of 1/8, which every float type holds exactly and which are never zero."""
    return ((torch.randint(int(low * 4), int(high * 4), dims) * 2 + 1) / 8).to(dtype)


def integers(*dims: int, dtype: torch.dtype = I32, low: int = -9, high: int = 10) -> Tensor:
    return torch.randint(low, high, dims).to(dtype)


def large(*dims: int) -> Tensor:
    """Integers that a double cannot hold."""
    return integers(*dims, dtype=I64) + 2**60


def special() -> Tensor:
    return torch.tensor([0, 1, -2.5, 0.5, math.inf, -math.inf, math.nan])


def functions(names: str, module: object = torch) -> Iterator[tuple[str, Function]]:
    """Each word is an operator, then PyTorch's name if it is not the same in lower case."""
    for word in names.split():
        name, _, theirs = word.partition(":")
        yield name, getattr(module, theirs or name.lower())


def unary() -> Cases:
    for name, f in functions(
        "Acos Acosh Asin Asinh Atan Atanh Cos Cosh Erf Erfc Exp Exp2 Expm1 Log Log10 Log1p Log2 "
        "Reciprocal Rsqrt Sigmoid Sin Sinc Sinh Sqrt Tan Tanh"
    ):
        x = torch.cat([floats(1, 3, low=-1, high=1), floats(2, 3, low=0)])
        yield name, x, out(f(x))
    for name, f in functions("Abs Neg Sign Square Ceil Floor Round Trunc Relu"):
        for x in floats(3, 3, dtype=F16), torch.tensor([[-1.5, 2.5, 0.5]]), integers(2, 3):
            yield name, x, out(f(x))
    for x in integers(5), floats(5, dtype=F64), floats(5, dtype=BF16), floats(), floats(0, 3):
        yield "Exp", x, out(x.exp())
    x = floats(3, 3, low=-5, high=5)
    yield "Frac", x, out(x.frac())
    for name, f in functions("Hardsigmoid Hardswish LogSigmoid Mish Selu Silu", fn):
        yield name, x, out(f(x))
    yield "Gelu", x, out(fn.gelu(x, approximate="tanh"))
    for mode, how in enumerate(["none", "tanh"]):
        yield "GeluV2", x, mode, out(fn.gelu(x, approximate=how))
    for name, f in functions("Celu Hardshrink LeakyRelu:leaky_relu Softshrink", fn):
        yield name, x, scalar(1.5), out(f(x, 1.5))
    for name, f in functions("Hardtanh Softplus Threshold", fn):
        yield name, x, scalar(0.5), scalar(1.5), out(f(x, 0.5, 1.5))
    yield "Elu", x, *map(scalar, [0.5, 2.0, 1.5]), out(torch.ops.aten.elu(x, 0.5, 2.0, 1.5))
    for name, f in functions("IsFinite IsInf IsNegInf IsPosInf Relu Sigmoid"):
        yield name, special(), out(f(special()))
    for x in integers(5), integers(5, dtype=BOOL, low=0, high=2):
        yield "BitwiseNot", x, out(~x)
        yield "LogicalNot", x, out(x.logical_not())


def binary() -> Cases:
    x, y, n = floats(2, 3), floats(3), integers(2, 3)
    divisors = torch.tensor([3, -2, 5], dtype=I32)
    for name, f in functions("Add Sub Rsub"):
        for a, b, alpha in (x, y, 1.5), (large(2, 3), n, 2), (x.half(), floats(2, 1), 1.0):
            yield name, a, b, scalar(alpha), out(f(a, b, alpha=alpha))
        for a, value in (x, 0.75), (large(3), 7), (n, 0.5):
            yield name + "s", a, scalar(value), scalar(2), out(f(a, value, alpha=2))
    for with_tensor, with_scalar, theirs in [
        ("Mul", "Muls", "mul"),
        ("Div", "Divs", "div"),
        ("FloorDivide", "FloorDivides", "floor_divide"),
        ("FmodTensor", "FmodScalar", "fmod"),
        ("RemainderTensorTensor", "RemainderTensorScalar", "remainder"),
        ("ClampMaxTensor", "ClampMax", "clamp_max"),
        ("ClampMinTensor", "ClampMin", "clamp_min"),
    ]:
        f = getattr(torch, theirs)
        for a, b, value in (x, y, -0.75), (n, divisors, -4):
            yield with_tensor, a, b, out(f(a, b))
            yield with_scalar, a, scalar(value), out(f(a, value))
    for first, second in (I8, F16), (F16, BF16), (U8, I8), (I8, I8), (I32, F32), (BOOL, I16):
        a, b = integers(3, 1, dtype=first, low=0, high=99), integers(3, dtype=second, high=99)
        yield "Mul", a, b, out(a * b)
    for mode, how in enumerate([None, "trunc", "floor"]):
        for a, b in (x, y), (n, divisors):
            yield "DivMod", a, b, mode, out(a.div(b, rounding_mode=how))
            yield "DivMods", a, scalar(-2), mode, out(a.div(-2, rounding_mode=how))
    for name, f in functions("Atan2 LogAddExp Maximum Minimum"):
        yield name, x, y, out(f(x, y))
        yield name, special(), special().flip(0), out(f(special(), special().flip(0)))
    for a, b, value in (x.abs(), y, 1.5), (n.long(), torch.tensor([0, 3, 19]), 3):
        yield "PowTensorTensor", a, b, out(a**b)
        yield "PowTensorScalar", a, scalar(value), out(a**value)
        yield "PowScalarTensor", scalar(value), b, out(value**b)
    z = floats(2, 1)
    for name, f in functions("Addcdiv Addcmul"):
        yield name, x, y, z, scalar(0.5), out(f(x, y, z, value=0.5))
    yield "Addcmul", n, divisors, n, scalar(3), out(n.addcmul(divisors, n, value=3))
    yield "Lerp", x, y, z, out(x.lerp(y, z))
    yield "Lerps", x, y, scalar(0.25), out(x.lerp(y, 0.25))
    bounds: list[tuple[str, Any, Any]] = [("Clamp", -1.0, 0.5), ("ClampTensor", y, z)]
    for name, low, high in bounds:
        for pair in (low, high), (None, high), (low, None):
            yield name, x, *map(operand, pair), out(x.clamp(*pair))


def logic() -> Cases:
    a, b = large(2, 3) // 8 * 8 + torch.tensor([-1, 0, 1]), torch.tensor([[2**60], [2**60 - 8]])
    for name, f in functions("Eq Ne Ge Gt Le Lt"):
        yield name + "Tensor", a, b, out(f(a, b))
        yield name + "Tensor", special(), torch.tensor(0.5), out(f(special(), 0.5), F32)
        yield name + "Scalar", special(), scalar(0.5), out(f(special(), 0.5), F32)
        yield name + "Scalar", a[0], scalar(int(a[0, 1])), out(f(a[0], a[0, 1]))
    x, y = torch.tensor([[0, 0.5, 0], [-2, 0, 1]]), torch.tensor([[0.0], [0.25]])
    n, m = integers(2, 3), integers(3)
    for name in "And", "Or", "Xor":
        f = getattr(torch, "logical_" + name.lower())
        yield "Logical" + name, x, y, out(f(x, y), F32)
        f = getattr(torch, "bitwise_" + name.lower())
        yield f"Bitwise{name}Tensor", n, m, out(f(n, m))
        yield f"Bitwise{name}Scalar", n, scalar(5), out(f(n, 5))
    for other in a, a + torch.tensor([0, 0, 1]), a[0]:
        yield "Equal", a, other, out(torch.tensor([a.equal(other)]))


def reductions() -> Cases:
    x, n = floats(3, 2, 5), integers(3, 5)
    for dims, keep in ([0, -1], False), ([1], True), ([], False):
        every = dims or [0, 1, 2]
        yield "ReduceSum", x, dims, keep, F32, out(x.sum(every, keep))
        yield "Mean", x, dims, keep, F32, out(x.mean(every, keep))
        yield "Var", x, dims, not keep, keep, out(x.var(every, not keep, keep))
        for name, f in functions("Amax Amin LogSumExp"):
            yield name, x, dims, keep, out(f(x, every, keep))
        yield "All", x > -2, dims, keep, out((x > -2).all(every, keep))
        yield "Any", x > 2, dims, keep, out((x > 2).any(every, keep))
    for a, dtype in (large(2, 3), I64), (n > 0, I64), (floats(3, 0), F32), (x[0].half(), F32):
        yield "ReduceSum", a, [1], False, dtype, out(a.sum(1, dtype=dtype))
        yield "Cumsum", a, 0, dtype, out(a.cumsum(0, dtype=dtype))
    for a, dtype in (x[0], F32), (n | 1, I64):
        yield "Prod", a, dtype, out(a.prod(dtype=dtype))
        yield "ProdDim", a, 0, True, dtype, out(a.prod(0, True, dtype=dtype))
    for order in 0.0, 1.0, 2.0, 3.0, math.inf, -math.inf:
        norms = torch.linalg.vector_norm(x[0], order, [1], True)
        yield "Norm", x[0], scalar(order), [1], True, out(norms)
    norms = torch.linalg.vector_norm(x.half(), 2, [0], dtype=F32)
    yield "LinalgVectorNorm", x.half(), scalar(2.0), [0], False, F32, out(norms)


def sorting() -> Cases:
    for x in floats(3, 5, dtype=F16), large(3, 3), special().reshape(7, 1):
        for name, f in functions("Max Min"):
            values, positions = f(x, 0, True)
            yield name, x, out(f(x))
            yield name + "Dim", x, 0, True, out(values), out(positions)
            yield "Arg" + name, x, -2, False, out(positions[0], I32)
        for descending in False, True:
            values, positions = x.sort(stable=True, dim=0, descending=descending)
            yield "Sort", x, True, 0, descending, out(values), out(positions)
            yield "Argsort", x, 0, descending, out(positions)
    x = torch.randperm(21).reshape(3, 7).float()
    for largest in False, True:
        yield "Topk", x, 3, -1, largest, True, *map(out, x.topk(3, -1, largest))


def norms() -> Cases:
    x, y, weight, bias, eps = floats(2, 3, 5), floats(2, 3, 5), floats(5), floats(5), 0.01
    for name, f in functions("Softmax LogSoftmax:log_softmax"):
        for a, dim in (x, 1), (x[0].half() * 64, -1), (torch.tensor([1, -math.inf, 2]), 0):
            yield name, a, dim, out(f(a.float(), dim), a.dtype)
    labels = y[0].abs()
    loss = fn.cross_entropy(x[0], labels, reduction="none")
    yield "SoftmaxCrossEntropyWithLogits", x[0], labels, out(loss), out(x[0].softmax(1) - labels)
    results = torch.native_layer_norm(x, [5], weight, bias, eps)
    yield "LayerNorm", x, [5], weight, bias, eps, *map(out, results)
    yield (
        "LayerNorm",
        x,
        [3, 5],
        None,
        None,
        eps,
        out(fn.layer_norm(x, [3, 5], eps=eps)),
        None,
        None,
    )
    image, factors, terms, means = floats(2, 6, 1, 3), floats(6), floats(6), floats(6)
    for gamma, beta in (factors, terms), (None, None):
        results = torch.native_group_norm(image, gamma, beta, 2, 6, 3, 3, eps)
        yield "GroupNorm", image, gamma, beta, 2, 6, 3, 3, eps, *map(out, results)
    variances = floats(6, low=0)
    result = out(fn.batch_norm(image, means, variances, factors, terms, eps=eps))
    saved = {"type": CODES[F32], "dims": [6]}
    statistics = factors, terms, means, variances
    yield "BatchNorm", image, *statistics, False, 0.1, eps, result, saved, saved

    def rms(a: Tensor, gamma: Tensor) -> tuple[Tensor, Tensor]:
        return fn.rms_norm(a, [5], gamma, eps), (a.square().mean(-1, True) + eps).rsqrt()

    yield "RmsNorm", x, weight, eps, *map(out, rms(x, weight))
    yield "GemmaRmsNorm", x, weight, eps, *map(out, rms(x, weight + 1))
    normed, scales = rms(x + y, weight)
    yield "RmsNorm", x + y, weight, eps, out(normed), out(scales.reshape(1, 2, 3))
    yield "AddRmsNorm", x, y, weight, eps, out(normed), out(scales), out(x + y)
    yield "InplaceAddRmsNorm", updated(x, normed), updated(y, x + y), weight, eps, out(scales)
    x = floats(3, 6)
    left, right = x.chunk(2, 1)
    yield "Glu", x.T, 0, out(fn.glu(x.T, 0))
    yield "SwiGlu", x, -1, out(fn.silu(left) * right)
    for mode, how in enumerate(["none", "tanh"]):
        gate = fn.gelu(right, approximate=how)
        yield "GeGlu", x, 1, mode, out(gate * left), out(gate)
        yield "GeGluV3", x, 1, mode, False, out(gate * left), out(gate)
        gate = fn.gelu(left, approximate=how)
        yield "GeGluV3", x, 1, mode, True, out(gate * right), out(gate)


def products() -> Cases:
    for left, right in [
        ([3, 5], [5, 7]),
        ([2, 1, 3, 5], [3, 5, 1]),
        ([5], [2, 5, 3]),
        ([2, 3, 5], [5]),
        ([1, 11], [11, 3]),
        ([17, 2], [2, 3]),
        ([3, 0], [0, 2]),
    ]:
        a, b = floats(*left), floats(*right)
        yield "Matmul", a, b, out(a @ b), 1
    a, b, c, v = floats(3, 5), floats(5, 2), floats(3, 2), floats(5)
    thirds = a / 3
    yield "Mm", thirds, b, out(thirds @ b), 0
    yield "Mm", thirds, b, out(thirds.half().float() @ b), 2
    yield "Mm", a, tensor(b.half()) | {"format": FRACTAL_NZ}, out(a @ b), 2
    yield "Mm", a.bfloat16(), b.bfloat16(), out(a @ b, BF16), 0
    yield "TransMatmulWeight", updated(b.half(), b)
    yield "Mv", a, v, out(a @ v), 1
    yield "Dot", a[0], v, out(a[0] @ v)
    yield "Ger", v, c[0], out(v.outer(c[0]))
    factors = scalar(0.5), scalar(2.0)
    for addend in c, c[0]:
        yield "Addmm", addend, a, b, *factors, out(addend.addmm(a, b, beta=0.5, alpha=2)), 0
    yield "Addmm", c * math.nan, a, b, scalar(0.0), scalar(1.0), out(a @ b), 0
    yield "Addmv", c[:, 0], a, v, *factors, out(c[:, 0].addmv(a, v, alpha=0.5, beta=2)), 0
    result = out(c.addmm(a, b, alpha=0.5, beta=2))
    yield "Gemm", a.T, b, c, 0.5, 2.0, 1, 0, result, 0
    yield "Gemm", a, b.T, c, 0.5, 2.0, 0, 1, result, 0
    a, b, c = floats(2, 3, 5), floats(2, 5, 1), floats(2, 3, 1)
    yield "BatchMatMul", a[:1], b, out(a[:1] @ b), 0
    yield "Baddbmm", c, a, b, *factors, out(c.baddbmm(a, b, beta=0.5, alpha=2)), 0
    a, b = floats(3, 3, low=1), floats(2, 3, 2)
    for flags in (False, False, False), (True, False, True), (True, True, False):
        solution = torch.triangular_solve(b, a, *flags).solution
        yield "TriangularSolve", b, a, *flags, out(solution), out(a.expand(2, 3, 3))


def quantized_products() -> Cases:
    for k, group, is_int4, is_affine in (
        (64, 32, True, False),
        (37, 32, False, True),
        (5, 0, True, True),
    ):
        x, weight = floats(2, k), integers(k, 3, dtype=I8, low=-8, high=8)
        groups = torch.arange(k) // (group or k)
        scales, offsets = floats(2, int(groups[-1]) + 1, 3)
        bias = floats(3)
        result = x @ ((weight + offsets[groups] * is_affine) * scales[groups]) + bias * is_affine
        yield (
            "WeightQuantBatchMatmulV2",
            x.half(),
            tensor(weight) | ({"type": INT4} if is_int4 else {}),
            scales.half(),
            offsets.half() if is_affine else None,
            None,
            None,
            bias.half() if is_affine else None,
            group,
            out(result, F16),
        )


def windows() -> Cases:
    for x, weight, stride, padding, dilation, transposed, extra, groups in [
        (floats(2, 3, 7), floats(3, 1, 4), [1], [0], [1], False, [0], 3),
        (floats(1, 2, 5), floats(2, 3, 3), [3], [0], [1], True, [0], 1),
        (floats(1, 2, 5, 7), floats(3, 2, 3, 2), [2, 1], [1, 0], [1, 2], False, [0, 0], 1),
        (floats(1, 4, 3, 2), floats(4, 1, 2, 3), [2, 1], [1, 1], [2, 1], True, [1, 0], 2),
        (
            floats(1, 1, 3, 3, 3),
            floats(2, 1, 2, 1, 3),
            [1] * 3,
            [0] * 3,
            [1] * 3,
            False,
            [0] * 3,
            1,
        ),
    ]:
        bias = floats(weight.shape[1] * groups if transposed else weight.shape[0])
        call = x, weight, bias, stride, padding, dilation, transposed, extra, groups
        yield "Convolution", *call, out(torch.convolution(*call)), 0
    x = floats(1, 2, 5, 7)
    window = (2, 3), (1, 2), (1, 0), (2, 2)
    for image in x, x[0].half():
        yield "Im2col", image, *window, out(fn.unfold(image, *window))
    for ceil, padded, divisor in (
        (False, True, 0),
        (True, True, 0),
        (True, False, 0),
        (False, True, 5),
    ):
        result = fn.avg_pool2d(x, (2, 3), (2, 3), (1, 1), ceil, padded, divisor or None)
        yield "AvgPool2d", x, [2, 3], [2, 3], [1, 1], ceil, padded, divisor, 0, out(result)
    for ceil in False, True:
        result = fn.max_pool2d(x, (3, 2), 2, (1, 0), ceil_mode=ceil)
        yield "MaxPool", x, [3, 2], [2], 0, [1, 0, 1, 0], [1, 1], ceil, out(result)
    yield "AdaptiveAvgPool2d", x, [3, 2], out(fn.adaptive_avg_pool2d(x, (3, 2)))
    x = floats(1, 2, 3, 5)
    result = fn.interpolate(x, (7, 3))
    yield "UpsampleNearest2d", x, [7, 3], out(result)
    last = {"format": NHWC}
    x, result = x.permute(0, 2, 3, 1), result.permute(0, 2, 3, 1)
    yield "UpsampleNearest2d", tensor(x) | last, [7, 3], out(result) | last


def indexing() -> Cases:
    x, index, table = floats(3, 5), torch.tensor([2, 0], dtype=I32), integers(2, 3, low=0, high=3)
    yield "Embedding", x, table, out(fn.embedding(table, x))
    yield "GatherV2", x, 1, table, out(x[:, table])
    yield "Take", x, table * 7, out(x.take(table.long() * 7))
    for dim, a in (0, x), (1, large(3, 3)):
        source = a.index_select(dim, index) * 2
        yield "IndexSelect", a, dim, index, out(a.index_select(dim, index))
        yield "Gather", a, dim, table, out(a.gather(dim, table.long()))
        yield "IndexCopy", a, dim, index, source, out(a.index_copy(dim, index.long(), source))
        added = a.index_add(dim, index, source, alpha=2)
        yield "IndexAdd", a, dim, index, source, scalar(2), out(added)
        filled = a.index_fill(dim, index.long(), 7)
        yield "IndexFillTensor", a, dim, index.tolist(), scalar(7), out(filled)
    places = torch.tensor([[2, 0, 1], [0, 1, 2]])
    for a, source in (x, floats(3, 3)), (integers(3, 3), integers(2, 3)):
        yield "ScatterAdd", a, 0, table, source, out(a.scatter_add(0, table.long(), source))
        modes: list[Json] = [{}, {"reduce": "add"}, {"reduce": "multiply"}]
        for mode, how in enumerate(modes):
            yield "Scatter", a, 0, places, source, mode, out(a.scatter(0, places, source, **how))
            result = a.scatter(1, places, 3, **how)
            yield "ScatterValue", a, 1, places, scalar(3), mode, out(result)
    mask = torch.tensor([True, False, True])
    for a in floats(2, 3, dtype=F16), large(2, 3):
        changed = updated(a, a.masked_fill(mask, 7))
        yield "InplaceMaskedFillScalar", changed, mask, scalar(7)
        yield "InplaceMaskedFillTensor", changed, mask, torch.tensor(7, dtype=a.dtype)
        yield "SWhere", mask, a, -a[:, :1], out(a.where(mask, -a[:, :1]))


def shapes() -> Cases:
    x, y = floats(2, 3, 2, dtype=F16), floats(2, 1, 2)
    thirds = floats(5) * 20 / 3
    for a, dtype in [(thirds, t) for t in (F16, BF16, F64, I32, I8, BOOL)] + [(large(3), I32)]:
        yield "Cast", a, dtype, out(a, dtype)
    yield "InplaceCopy", updated(x, y.expand_as(x)), y
    for name, value in ("InplaceZero", 0), ("InplaceOne", 1):
        yield name, updated(y, torch.full_like(y, value))
    yield "InplaceFillScalar", updated(y, torch.full_like(y, -math.inf)), scalar(-math.inf)
    yield "InplaceFillTensor", updated(y, torch.full_like(y, 3)), torch.tensor(3)
    for limits in (0.5, 3.0, 0.375), (7, -2, -2), (2**60, 2**60 + 3, 1):
        steps = (
            torch.tensor(range(*limits)) if isinstance(limits[0], int) else torch.arange(*limits)
        )
        yield "Arange", *map(scalar, limits), out(steps)
    yield "Linspace", scalar(-1.0), scalar(2.0), 5, out(torch.linspace(-1, 2, 5))
    yield "Eye", 3, 5, out(torch.eye(3, 5))
    yield "Cat", {"list": [x, y]}, -2, out(torch.cat([x, y], -2))
    yield "Stack", {"list": [x, -x]}, 2, out(torch.stack([x, -x], 2))
    yield "SplitTensor", x, 2, 1, {"list": [out(part) for part in torch.split(x, 2, 1)]}
    yield "SplitWithSize", x, [1, 2], 1, {"list": [out(a) for a in torch.split(x, [1, 2], 1)]}
    yield "Expand", y, [2, -1, 3, 2], out(y.expand(2, -1, 3, 2))
    yield "Flatten", x, 1, out(x.flatten(1))
    yield "Permute", x, [1, -1, 0], out(x.permute(1, 2, 0))
    yield "Repeat", y, [2, 1, 3, 2], out(y.repeat(2, 1, 3, 2))
    yield "RepeatInterleaveInt", y, 3, 12, out(y.repeat_interleave(3))
    yield "RepeatInterleaveIntWithDim", x, 2, 1, 6, out(x.repeat_interleave(2, 1))
    yield "Flip", x, [0, 1], out(x.flip(0, 1))
    yield "Roll", x, [-1, 5], [1, 2], out(x.roll([-1, 5], [1, 2]))
    yield "Roll", x, [5], [], out(x.roll(5))
    x = floats(1, 3, 5)
    yield "Slice", x, -1, -4, 99, 2, out(x[..., -4:99:2])
    for name, f in functions("Tril Triu"):
        for diagonal in -1, 2:
            yield name, x, diagonal, out(f(x, diagonal))
    yield "ConstantPadNd", x, [2, -1, 0, 1], scalar(1.5), out(fn.pad(x, [2, -1, 0, 1], value=1.5))
    for name, mode in (
        ("Circular", "circular"),
        ("Reflection", "reflect"),
        ("Replication", "replicate"),
    ):
        for rank in range(2 if name == "Circular" else 1, 4):
            x, pads = floats(*[1, 2, 2, 3][: rank + 1]), [1, 0, 1, 1, 0, 1][: 2 * rank]
            yield f"{name}Pad{rank}d", x, pads, out(fn.pad(x, pads, mode))


def rotations() -> Cases:
    x, cos, sin = floats(1, 2, 2, 8), floats(1, 2, 1, 8), floats(1, 2, 1, 8)
    even, odd = x[..., ::2], x[..., 1::2]
    a, b, c, d = x.chunk(4, -1)
    modes = [
        (x, torch.cat([-c, -d, a, b], -1)),
        (x, torch.stack([-odd, even], -1).flatten(-2)),
        (x, torch.cat([-b, a, -d, c], -1)),
        (torch.cat([even, odd], -1), torch.cat([-odd, even], -1)),
    ]
    for mode, (plain, turned) in enumerate(modes):
        yield "RotaryPositionEmbedding", x, cos, sin, mode, out(plain * cos + turned * sin)


@dataclass
class Attention:
    """Four heads of queries share two heads of five keys."""

    layout: str
    queries: int = 3
    bias: Tensor | None = None
    mask: Tensor | None = None
    sparse_mode: int = 0
    band: tuple[int, int] = (65535, 65535)
    key_lengths: list[int] | None = None
    version: str = "V2"

    def laid_out(self, x: Tensor, layout: str) -> Tensor:
        by_token = x.transpose(1, 2)
        return {"BNSD": x, "BSND": by_token, "BSH": by_token.flatten(2)}[layout].half()

    def hidden(self) -> Tensor:
        ahead = torch.arange(5) - torch.arange(self.queries)[:, None]
        hidden = torch.zeros(2, 1, self.queries, 5, dtype=BOOL)
        if self.key_lengths:
            hidden |= torch.arange(5) >= torch.tensor(self.key_lengths).reshape(-1, 1, 1, 1)
        if self.sparse_mode >= 2:
            lengths = torch.tensor(self.key_lengths or [5]).reshape(-1, 1, 1, 1)
            return hidden | (ahead > (lengths - self.queries) * (self.sparse_mode - 2))
        if self.mask is None:
            return hidden
        return hidden | self.mask | (ahead < -self.band[0]) | (ahead > self.band[1])

    def case(self) -> tuple[Any, ...]:
        q, k, v = floats(2, 4, self.queries, 2), floats(2, 2, 5, 2), floats(2, 2, 5, 2)
        bias = torch.zeros(1) if self.bias is None else self.bias
        added = torch.where(self.hidden(), -math.inf, bias)
        result = fn.scaled_dot_product_attention(q, k, v, added, scale=0.25, enable_gqa=True)
        layouts, is_v2 = self.layout.split("_"), self.version == "V2"
        q, k, v = (self.laid_out(x, layouts[0]) for x in (q, k, v))
        return (
            "FusedInferAttentionScore" + self.version,
            *(q, {"list": [k]}, {"list": [v]}, None if self.bias is None else bias.half()),
            *(self.mask, None, self.key_lengths, *[None] * (17 if is_v2 else 10)),
            *(4, 0.25, *self.band, self.layout, 2, self.sparse_mode, *[0] * (6 if is_v2 else 4)),
            *(out(self.laid_out(result, layouts[-1])), None),
        )


def attention() -> Cases:
    bias = floats(1, 4, 3, 5).masked_fill(floats(3, 5) > 1.5, -math.inf)
    triangle = torch.ones(5, 5, dtype=BOOL).triu(1)
    for settings in [
        Attention("BSND", bias=bias),
        Attention("BSND", queries=1, bias=floats(2, 4, 1, 5)),
        Attention("BSH", version=""),
        Attention("BNSD", mask=floats(3, 5) > 1.5, band=(1, 2)),
        Attention("BNSD_BSND", mask=triangle, sparse_mode=2),
        Attention("BNSD", mask=triangle, sparse_mode=3, key_lengths=[4, 5]),
        Attention("BSH", queries=1, key_lengths=[2, 4]),
    ]:
        yield settings.case()


def selections() -> Cases:
    x, n, whole = floats(3, 2, 4), torch.tensor([2, -3, 2]), floats(0)
    columns, mask = torch.tensor([[0], [1]]), x > 0
    for indices, picked in [
        ([n], x[n]),
        ([whole, columns, n], x[:, columns, n]),
        ([n, whole, columns], x[n, :, columns]),
    ]:
        yield "Index", x, {"list": indices}, out(picked)
    for a, new in (x, floats(3, 1, 4)), (large(3), integers(3, dtype=I64)):
        changed = updated(a, a.index_put((n,), new, accumulate=True))
        yield "IndexPutImpl", changed, {"list": [n]}, new, True, False
    changed = updated(x, x.index_fill(2, torch.tensor([1, 2]), 7))
    yield "IndexPutImpl", changed, {"list": [whole, whole, n[:2]]}, torch.tensor(7.0), False, False
    yield "InplaceMaskedScatter", updated(x, x.masked_scatter(mask, -x)), mask, -x

    def begins_with(result: Tensor, *dims: int) -> Json:
        before = torch.full(dims, 9, dtype=result.dtype)
        after = torch.cat([result.flatten(), before.flatten()[result.numel() :]])
        return updated(before, after.view(dims)) | {"dense": True}

    yield "MaskedSelect", x, mask[0], begins_with(x.masked_select(mask[0]), 24)
    yield "Nonzero", mask[0], begins_with(mask[0].nonzero(), 8, 2)
    yield "NonzeroV2", mask[0], begins_with(mask[0].nonzero().T, 2, 8)
    yield "OneHot", n % 3, 4, torch.tensor(5), torch.tensor(0), 0, out(fn.one_hot(n % 3, 4).T * 5)


def chance() -> Cases:
    """Each has a single possible result."""
    x, certain, seed = floats(2, 5), torch.eye(2, 5), (7, 12)
    threes = updated(x, torch.full_like(x, 3))
    yield "InplaceNormal", threes, 3.0, 0.0, *seed
    yield "InplaceUniform", threes, 3.0, 3.0, *seed
    yield "InplaceRandom", threes, 3, 4, *seed
    yield "InplaceBernoulli", updated(x, torch.ones_like(x)), scalar(1.0), *seed
    yield "InplaceBernoulliTensor", updated(x, certain), certain, *seed
    yield "Randperm", 1, *seed, out(torch.randperm(1))
    for count, replaces in (3, True), (1, False):
        drawn = certain.multinomial(count, replaces)
        yield "Multinomial", certain, count, replaces, *seed, out(drawn)
    yield "DropoutGenMaskV2", [2, 5], 0.0, *seed, F32, out(torch.tensor([255, 255]), U8)
    kept = torch.tensor([[1, 0, 1, 0, 0], [0, 0, 0, 0, 1]])
    yield "DropoutDoMask", x, torch.tensor([5, 2], dtype=U8), 0.75, out(x * kept * 4)


def with_gradients(f: Function, *inputs: Tensor) -> tuple[Tensor, ...]:
    """The result, a gradient for it, and those of the inputs."""
    leaves = [x.clone().requires_grad_() for x in inputs]
    result = f(*leaves)
    outer = floats(*result.shape)
    return result.detach(), outer, *torch.autograd.grad(result, leaves, outer)


def losses() -> Cases:
    x, y, weights, classes = (
        floats(4, 3),
        floats(4, 3),
        floats(3, low=0),
        torch.tensor([2, 0, 1, 2]),
    )
    for mode, how in enumerate(["none", "mean", "sum"]):
        for name, f in functions("MseLoss:mse_loss L1Loss:l1_loss", fn):
            loss, outer, slope = with_gradients(partial(f, target=y, reduction=how), x)
            yield name, x, y, mode, out(loss)
            yield name + "Backward", outer, x, y, mode, out(slope)
        given = (y.abs() / 4, *([None, None], [weights, None], [weights, weights.flip(0)])[mode])
        options = dict(zip(["target", "weight", "pos_weight"], given), reduction=how)
        f = partial(fn.binary_cross_entropy_with_logits, **options)
        loss, outer, slope = with_gradients(f, x)
        yield "BinaryCrossEntropyWithLogits", x, *given, mode, out(loss)
        yield "BinaryCrossEntropyWithLogitsBackward", outer, x, *given, mode, out(slope)
        f = partial(fn.nll_loss, target=classes, weight=weights, ignore_index=1, reduction=how)
        (loss, outer, slope), total = with_gradients(f, x), weights[[2, 0, 2]].sum()
        yield "NLLLoss", x, classes, weights, mode, 1, out(loss), out(total)
        yield "NLLLossBackward", outer, x, classes, weights, mode, 1, total, out(slope)


def gradients() -> Cases:
    x = floats(3, 5)
    tanh_gelu = partial(fn.gelu, approximate="tanh")
    by_input: list[tuple[str, Function, list[Any]]] = [
        ("GeluBackward", tanh_gelu, []),
        ("GeluBackwardV2", tanh_gelu, ["tanh"]),
        ("GeluBackwardV2", fn.gelu, ["none"]),
        ("HardtanhBackward", fn.hardtanh, [scalar(-1.0), scalar(1.0)]),
        ("LeakyReluBackward", fn.leaky_relu, [scalar(0.01), False]),
        ("SiluBackward", fn.silu, []),
        ("ThresholdBackward", fn.relu, [scalar(0)]),
    ]
    for name, f, settings in by_input:
        _, outer, slope = with_gradients(f, x)
        yield name, outer, x, *settings, out(slope)
    for name, f in functions("Sigmoid Tanh Softmax LogSoftmax:log_softmax"):
        axis = [0] if "Softmax" in name else []
        result, outer, slope = with_gradients(partial(f, dim=0) if axis else f, x)
        yield name + "Backward", outer, result, *axis, out(slope)
    weight, bias = floats(5), floats(5)
    _, mean, scale = torch.native_layer_norm(x, [5], weight, bias, 1e-5)
    _, outer, *slopes = with_gradients(lambda a, w, b: fn.layer_norm(a, [5], w, b), x, weight, bias)
    for flags in [True, True, True], [False, True, False]:
        outputs = [out(slope) if flag else None for slope, flag in zip(slopes, flags)]
        given = outer, x, [5], mean, scale, weight, bias
        yield "LayerNormBackward", *given, {"flags": flags}, *outputs
    rows = torch.tensor([[2, 0], [2, 1]])
    for padding, scales in (None, False), (1, True):
        f = partial(fn.embedding, rows, padding_idx=padding, scale_grad_by_freq=scales)
        _, outer, slope = with_gradients(f, x)
        yield "EmbeddingDenseBackward", outer, rows, 3, padding or -1, scales, out(slope)


def lists() -> Cases:
    x, y, z = ([floats(2, 3, low=0), floats(4, low=0)] for _ in range(3))
    a, b, c = ({"list": tensors} for tensors in (x, y, z))
    half, each = scalar(0.5), [0.5, -2.0]

    def outs(results: list[Tensor]) -> Json:
        return {"list": [out(result) for result in results]}

    def theirs(name: str) -> Any:
        return getattr(torch, "_foreach_" + name.lower())

    for name in "Abs", "Neg", "Reciprocal", "Sqrt":
        yield "Foreach" + name, a, outs(theirs(name)(x))
    for name in "Add", "Sub":
        yield f"Foreach{name}ListV2", a, b, half, outs(theirs(name)(x, y, alpha=0.5))
    for name in "Add", "Sub", "Mul", "Div":
        yield f"Foreach{name}ScalarV2", a, half, outs(theirs(name)(x, 0.5))
    for name in "Mul", "Div", "Maximum":
        yield f"Foreach{name}List", a, b, outs(theirs(name)(x, y))
    for name in "Mul", "Div":
        scalars = {"scalars": [scalar(value) for value in each]}
        yield f"Foreach{name}ScalarList", a, scalars, outs(theirs(name)(x, each))
    for name in "Addcdiv", "Addcmul":
        yield f"Foreach{name}ScalarV2", a, b, c, half, outs(theirs(name)(x, y, z, 0.5))
        results = outs(theirs(name)(x, y, z, each))
        yield f"Foreach{name}ScalarList", a, b, c, torch.tensor(each), results
    yield "ForeachLerpScalar", a, b, half, outs(theirs("Lerp")(x, y, 0.5))
    yield "ForeachNorm", a, scalar(2), outs(theirs("Norm")(x))
    yield "ForeachCopy", a, outs(x)
    yield "ForeachZeroInplace", {"list": [updated(member, member * 0) for member in x]}


def layers() -> Cases:
    x, slopes, odd = floats(1, 2, 3, 5), floats(2), special()
    yield "AddV3", scalar(1.5), x, scalar(2), out(1.5 + 2 * x)
    yield "RemainderScalarTensor", scalar(1.5), x, out(torch.remainder(1.5, x))
    yield "NanToNum", odd, 7.0, 8.0, 9.0, out(odd.nan_to_num(7, 8, 9))
    yield "Prelu", x, slopes, out(x.prelu(slopes))
    near = odd + torch.tensor([0.1, 0.5, 0.5, 0.5, 0, 0, 0])
    for flag in False, True:
        yield "IsClose", odd, near, 0.25, 0.125, flag, out(odd.isclose(near, 0.25, 0.125, flag))
        yield "IsInTensorScalar", odd, scalar(1), False, flag, out(torch.isin(odd, 1, invert=flag))
    for dims, correction in ([-1, 1], 1), ([2], 2):
        given = x, dims, correction, False
        for name, with_mean, f in [
            ("VarCorrection", "VarMean", torch.var_mean),
            ("Std", "StdMeanCorrection", torch.std_mean),
        ]:
            spread, mean = f(x, dims, correction=correction)
            yield name, *given, out(spread)
            yield with_mean, *given, out(spread), out(mean)
    results = torch.native_layer_norm(x, [5], None, None, 0.01)
    yield "FastLayerNorm", x, [5], None, None, 0.01, *map(out, results)
    result, mask = fn.max_pool2d(x, 2, None, (1, 0)), {"type": CODES[I8], "dims": [1, 2, 4, 64]}
    yield "MaxPool2dWithMask", x, [2], [], [1, 0], [1], False, out(result), mask
    result = fn.interpolate(x, scale_factor=1.5)
    yield "UpsampleNearest2dV2", x, [4, 7], 1.5, 1.5, out(result)
    for aligns in False, True:
        result = fn.interpolate(x, scale_factor=1.5, mode="bilinear", align_corners=aligns)
        yield "UpsampleBilinear2d", x, [4, 7], aligns, 1.5, 1.5, out(result)
    for name, f in functions("Tril Triu"):
        yield name, x > -2, 1, out(f(x > -2, 1))
    packed, bias = floats(1, 3, 12), floats(12)
    parts = torch._transform_bias_rescale_qkv(packed, bias, 2)
    yield "TransformBiasRescaleQkv", packed, bias, 2, *map(out, parts)

    q, k, v = floats(1, 2, 3, 2), floats(1, 1, 4, 2), floats(1, 1, 4, 2)
    triangle, scattered = torch.ones(3, 4, dtype=BOOL).triu(1), torch.eye(3, 4, dtype=BOOL)
    for layout, hidden, mode in ("BNSD", None, 0), ("BSND", scattered, 0), ("BSH", triangle, 2):
        scores = (q @ k.mT * 0.25).masked_fill(
            triangle & False if hidden is None else hidden, -math.inf
        )
        top = scores.amax(-1, True).expand(1, 2, 3, 8)
        sums = (scores - top[..., :1]).exp().sum(-1, True).expand_as(top)
        *inputs, result = (
            {"BNSD": a, "BSND": a.transpose(1, 2), "BSH": a.transpose(1, 2).flatten(2)}[layout]
            for a in (q, k, v, scores.softmax(-1) @ v)
        )
        settings = 0.25, 1.0, 65535, 65535, 2, layout, 0, mode
        outputs = out(top), out(sums), None, out(result)
        yield "FlashAttentionScore", *inputs, None, None, None, hidden, None, *settings, *outputs


def as_json(value: Tensor | torch.dtype) -> Json | int:
    return tensor(value) if isinstance(value, Tensor) else CODES[value]


def main() -> None:
    lines = []
    for family in [
        *(unary, binary, logic, reductions, sorting, norms, products, quantized_products),
        *(windows, indexing, shapes, rotations, attention),
        *(selections, chance, losses, gradients, lists, layers),
    ]:
        # A new case then changes the values of its own family only.
        torch.manual_seed(0)
        lines += [json.dumps(case, default=as_json, separators=(",", ":")) for case in family()]
    Path(__file__).with_name("cases.jsonl").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
