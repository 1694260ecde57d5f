"""Random models of one node, for each operator that a twin runs.

A maker takes a `Draw` and returns the inputs and the attributes of a node. It need not avoid
invalid nodes, since `record.py` drops those that ONNX Runtime refuses.
"""

import random

import numpy as np
from onnx import helper, numpy_helper, parser

FLOATS = ["f4"] * 4 + ["f2", "f8"]
INTEGERS = ["i8", "i8", "i4", "i4", "i2", "i1", "u1", "u2", "u4"]
ANY = FLOATS + INTEGERS + ["?"]
MAKERS = {}


class Draw(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.opset = self.randint(6, 28)
        self.outputs = 1
        # Inputs of the model that only the graphs inside the node read.
        self.captured = []

    def shape(self, least=0, most=4, empty=0.03):
        rank = self.randint(least, most)
        return [0 if self.random() < empty else self.randint(1, 4) for _ in range(rank)]

    def tensor(self, shape, types=("f4",), special=()):
        """Draws smooth values, values with many ties, or the extremes of the type."""
        dtype, style = np.dtype(self.choice(types)), self.random()

        def element():
            if dtype.kind == "f":
                if special and style > 0.7 and self.random() < 0.4:
                    return self.choice(special)
                return self.randint(-5, 5) / 2 if style < 0.4 else self.gauss(0, 2)
            if dtype.kind == "b":
                return self.random() < 0.5
            least, greatest = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
            if style > 0.7:
                return self.choice([least + 1, greatest, 1, self.randint(least, greatest)])
            return self.randint(max(least, -5), 5)

        return np.array([element() for _ in range(int(np.prod(shape)))], dtype).reshape(shape)

    def any(self, least=0, most=4):
        return self.tensor(self.shape(least, most), ANY)

    def like(self, other, shape=None, special=()):
        return self.tensor(other.shape if shape is None else shape, [other.dtype], special)

    def broadcasting(self, shape):
        return [self.choice([size, size, 1]) for size in shape[self.randint(0, len(shape)) :]]

    def axis(self, x):
        return self.randint(-x.ndim, x.ndim - 1)

    def axes(self, rank, least=0):
        axes = self.sample(range(rank), self.randint(least, rank))
        return [axis - self.choice([0, rank]) for axis in axes]

    def ints(self, count, least, most):
        return [self.randint(least, most) for _ in range(count)]

    def indices(self, shape, size):
        values = self.ints(int(np.prod(shape)), -size, max(size - 1, 0))
        return np.array(values, self.choice(["i8", "i8", "i4"])).reshape(shape)

    def maybe(self, value):
        return self.choice([value, None])

    def flag(self, since=0):
        return self.choice([None, 0, 1, 1]) if self.opset >= since else None

    def moved(self, name, since, values):
        """A list that was an attribute and became an input."""
        if self.opset < since:
            return [], {name: values or None}
        return [None if values is None else longs(values)], {}


def longs(values):
    return np.array(values, "i8")


def maker(names):
    return lambda make: MAKERS.update(dict.fromkeys(names.split(), make))


SPECIAL = (0.0, -0.0, np.inf, -np.inf, np.nan, 100.0, -100.0, 1e-4, 20000.0)
# ONNX Runtime's maximum of a NaN and a number depends on their order in memory.
INFINITE = (np.inf, -np.inf)
FLOAT_ATTRIBUTES = {
    "Celu": "alpha", "Elu": "alpha", "HardSigmoid": "alpha beta", "LeakyRelu": "alpha",
    "Selu": "alpha gamma", "Shrink": "bias lambd", "Swish": "alpha", "ThresholdedRelu": "alpha",
}  # fmt: skip


@maker(
    "Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Erf Exp Floor Gelu HardSwish IsInf IsNaN Log "
    "Mish Reciprocal Round Sigmoid Sin Sinh Softplus Softsign Sqrt Tan Tanh "
    + " ".join(FLOAT_ATTRIBUTES)
)
def smooth(d, op):
    attributes = {it: d.maybe(d.uniform(0.1, 2)) for it in FLOAT_ATTRIBUTES.get(op, "").split()}
    if op == "Gelu":
        attributes["approximate"] = d.choice([None, "none", "tanh"])
    if op == "IsInf":
        attributes = dict(detect_negative=d.flag(), detect_positive=d.flag())
    return [d.tensor(d.shape(), FLOATS, SPECIAL)], attributes


@maker("Abs BitwiseNot Identity Neg NonZero Not Relu Sign Size")
def plain(d, op):
    return [d.tensor(d.shape(), ["?"] if op == "Not" else ANY, SPECIAL)], {}


@maker("Cast CastLike")
def cast(d, op):
    x, like = d.tensor(d.shape(), ANY, (*SPECIAL, 300.5, -129.0, 2049.0, 60000.0)), d.any()
    # ONNX leaves this open, and ONNX Runtime's answer depends on the place in the tensor.
    if like.dtype == "u4" and x.dtype.kind == "f":
        x = abs(d.like(x))
    to = helper.np_dtype_to_tensor_dtype(like.dtype)
    return ([x], dict(to=to)) if op == "Cast" else ([x, like], {})


@maker("Clip")
def clip(d, op):
    x = d.tensor(d.shape(), ANY, SPECIAL)
    if d.opset < 11:
        return [x], dict(min=d.maybe(d.gauss(-1, 1)), max=d.maybe(d.gauss(1, 1)))
    return [x, d.maybe(d.like(x, [])), d.maybe(d.like(x, []))], {}


@maker(
    "Add And BitShift BitwiseAnd BitwiseOr BitwiseXor Div Equal Greater GreaterOrEqual Less "
    "LessOrEqual Max Mean Min Mod Mul Or Pow PRelu Sub Sum Where Xor"
)
def elementwise(d, op):
    shape, dtype = d.shape(), "?" if op in ("And", "Or", "Xor") else d.choice(ANY)
    count = d.randint(1, 3) if op in ("Max", "Mean", "Min", "Sum") else 2
    inputs = [d.tensor(d.broadcasting(shape), [dtype], SPECIAL) for _ in range(count)]
    if op == "Pow":
        inputs[1] = d.like(d.choice([inputs[0], d.any()]), inputs[1].shape)
    if op == "Where":
        inputs.insert(0, d.tensor(d.broadcasting(shape), ["?"]))
    direction = d.choice(["LEFT", "RIGHT"]) if op == "BitShift" else None
    return inputs, dict(fmod=d.flag() if op == "Mod" else None, direction=direction)


@maker("Constant ConstantOfShape")
def constant(d, op):
    if op == "ConstantOfShape":
        return [longs(d.shape())], dict(value=d.maybe(numpy_helper.from_array(d.tensor([1], ANY))))
    x = d.any()
    typed = helper.make_tensor("", helper.np_dtype_to_tensor_dtype(x.dtype), x.shape, x.ravel())
    forms = dict(value_int=1 << 40, value_ints=[3, -4], value_float=0.5, value_floats=[1.5])
    return [], dict([d.choice([*forms.items()] + [("value", typed)] * 8)])


@maker("EyeLike")
def eye_like(d, op):
    return [d.any(2, 2)], dict(k=d.maybe(d.randint(-3, 3)), dtype=d.choice([None, 1, 6, 7, 11]))


@maker("OneHot")
def one_hot(d, op):
    indices, depth = d.tensor(d.shape(1, 3), ["i8", "i4", "f4"]), d.choice(["i8", "f4"])
    inputs = [indices, np.array(d.randint(1, 4), depth), d.tensor([2], ["f4", "i8", "i4"])]
    return inputs, dict(axis=d.maybe(d.axis(indices)))


@maker("Range")
def steps(d, op):
    dtype = d.choice(["f4", "f8", "i8", "i4", "i2"])
    start = d.choice([0, 1 << 40]) if dtype == "i8" else 0
    values = [start + d.randint(-9, 9), start + d.randint(-9, 9), d.choice([1, 2, -3, 0.3, -0.7])]
    return [np.array(value).astype(dtype) for value in values], {}


@maker("Shape")
def shape_of(d, op):
    return [d.any()], dict(start=d.maybe(d.randint(-5, 5)), end=d.maybe(d.randint(-5, 5)))


@maker("Concat")
def concat(d, op):
    x = d.any(1)
    axis, parts = d.axis(x), [x]
    for size in d.ints(d.randint(0, 2), 0, 3):
        shape = list(x.shape)
        shape[axis] = size
        parts.append(d.like(x, shape))
    return parts, dict(axis=axis)


@maker("DepthToSpace SpaceToDepth")
def blocks(d, op):
    block, (c, h, w) = d.randint(1, 3), d.ints(3, 1, 2)
    shape = [1, c * block**2, h, w] if op == "DepthToSpace" else [1, c, h * block, w * block]
    return [d.tensor(shape, ANY)], dict(blocksize=block, mode=d.choice([None, "DCR", "CRD"]))


@maker("Dropout")
def dropout(d, op):
    d.outputs = d.randint(1, 2)
    return [d.tensor(d.shape(), FLOATS)], dict(ratio=0.3 if d.opset < 12 else None)


@maker("Expand Tile")
def repeat(d, op):
    shape = d.shape()
    x = d.tensor(d.broadcasting(shape), ANY)
    return [x, longs(d.broadcasting(shape) if op == "Expand" else d.ints(x.ndim, 0, 3))], {}


@maker("Flatten Hardmax LogSoftmax LpNormalization Softmax")
def along_axis(d, op):
    x = d.tensor(d.shape(1, empty=0), FLOATS, (-10000.0, 80.0, -np.inf))
    power = d.choice([None, 1, 2]) if op == "LpNormalization" else None
    return [x], dict(axis=d.maybe(d.randint(-x.ndim, x.ndim)), p=power)


@maker("Pad")
def pad(d, op):
    x, mode = d.any(1, 3), d.choice([None, "constant", "edge", "reflect", "wrap"])
    axes = d.maybe(d.axes(x.ndim, 1)) if d.opset >= 18 else None
    pads = d.ints(2 * len(axes or x.shape), d.choice([0, 0, -1]), d.randint(1, 3))
    if d.opset < 11:
        return [x], dict(mode=mode, pads=pads, value=d.maybe(1.5))
    return [x, longs(pads), d.maybe(d.like(x, [])), axes and longs(axes)], dict(mode=mode)


@maker("Reshape")
def reshape(d, op):
    x = d.any()
    sizes = [d.choice([size, size, size, 0, -1, 1]) for size in d.sample(x.shape, x.ndim)]
    return [x, longs(sizes)], dict(allowzero=d.flag(14))


@maker("Slice")
def cut(d, op):
    x = d.any(1)
    axes = d.axes(x.ndim, 1)
    far = [2**63 - 1, -(2**63), 2**31 - 1, 2**40]
    starts, ends = [[d.choice(far + d.ints(8, -5, 5)) for _ in axes] for _ in range(2)]
    if d.opset < 10:
        return [x], dict(starts=starts, ends=ends, axes=d.maybe(axes))
    steps = longs([d.choice([1, 2, 3, -1, -2, 2**40]) for _ in axes])
    return [x, longs(starts), longs(ends), d.maybe(longs(axes)), d.maybe(steps)], {}


@maker("Split")
def split(d, op):
    d.outputs = d.randint(1, 3)
    sizes = d.ints(d.outputs, 0, 3)
    given = d.maybe(sizes)
    inputs, attributes = d.moved("split", 13, given)
    attributes["num_outputs"] = d.outputs if d.opset >= 18 and not given else None
    return [d.tensor([2, sum(sizes), 3], ANY), *inputs], dict(attributes, axis=d.choice([1, -2]))


@maker("Squeeze Unsqueeze")
def squeeze(d, op):
    x = d.tensor(d.broadcasting(d.shape(2)), ANY)
    inputs, attributes = d.moved("axes", 13, d.maybe(d.axes(x.ndim + (op == "Unsqueeze"))))
    return [x, *inputs], attributes


@maker("Transpose")
def transpose(d, op):
    x = d.any(1, 5)
    return [x], dict(perm=d.maybe(d.sample(range(x.ndim), x.ndim)))


@maker("Compress Gather")
def gather(d, op):
    x = d.any(1)
    axis = d.maybe(d.axis(x))
    if op == "Compress":
        return [x, d.tensor(d.shape(1, 1), ["?"])], dict(axis=axis)
    return [x, d.indices(d.shape(0, 2), x.shape[axis or 0])], dict(axis=axis)


REDUCTIONS = [None, "none", "add", "mul", "max", "min"]


@maker("GatherElements Scatter ScatterElements")
def by_elements(d, op):
    x = d.any(1, 3)
    axis = d.axis(x)
    indices = d.indices([d.randint(min(size, 1), size) for size in x.shape], x.shape[axis])
    if op == "GatherElements":
        return [x, indices], dict(axis=axis)
    reduction = d.choice(REDUCTIONS) if d.opset >= 16 else None
    return [x, indices, d.like(x, indices.shape)], dict(axis=axis, reduction=reduction)


@maker("GatherND ScatterND")
def by_slices(d, op):
    x = d.any(1)
    batch = d.randint(0, x.ndim - 1) if op == "GatherND" else 0
    depth, outer = d.randint(1, x.ndim - batch), [*x.shape[:batch], *d.shape(0, 2)]
    indices = np.stack([d.indices(outer, size) for size in x.shape[batch:][:depth]], -1).astype(
        "i8"
    )
    if op == "GatherND":
        return [x, indices], dict(batch_dims=batch or None)
    reduction = d.choice(REDUCTIONS) if d.opset >= 16 else None
    return [x, indices, d.like(x, [*outer, *x.shape[depth:]])], dict(reduction=reduction)


@maker("ReverseSequence")
def reverse_sequence(d, op):
    x, batch = d.any(2), d.randint(0, 1)
    lengths = longs(d.ints(x.shape[batch], 0, x.shape[1 - batch]))
    return [x, lengths], dict(batch_axis=batch, time_axis=1 - batch)


@maker("Trilu")
def triangle(d, op):
    return [d.any(2), d.maybe(longs(d.choice([0, 1, -1, 2, -3, 2**40])))], dict(upper=d.flag())


@maker("ArgMax ArgMin")
def arg_extreme(d, op):
    x = d.tensor(d.shape(1), ANY, INFINITE)
    return [x], dict(axis=d.maybe(d.axis(x)), keepdims=d.flag(), select_last_index=d.flag(12))


@maker("CumProd CumSum")
def cumulative(d, op):
    x = d.any(1)
    return [x, longs(d.axis(x))], dict(exclusive=d.flag(), reverse=d.flag())


@maker(
    "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd "
    "ReduceSum ReduceSumSquare"
)
def reduce(d, op):
    x, since = d.tensor(d.shape(), ANY, INFINITE), 13 if op == "ReduceSum" else 18
    inputs, attributes = d.moved("axes", since, d.maybe(d.axes(x.ndim)))
    return [x, *inputs], dict(attributes, keepdims=d.flag(), noop_with_empty_axes=d.flag(since))


@maker("TopK")
def top_k(d, op):
    x, d.outputs = d.tensor(d.shape(1, 3), ANY, INFINITE), 2
    axis = d.axis(x)
    count = d.randint(0, x.shape[axis])
    if d.opset < 10:
        return [x], dict(axis=axis, k=count)
    return [x, longs([count])], dict(axis=axis, largest=d.flag(11), sorted=d.flag(11))


@maker("BatchNormalization GroupNormalization InstanceNormalization")
def by_channels(d, op):
    x = d.tensor([2, d.choice([2, 4, 6]), *d.shape(0, 2, 0)], FLOATS)
    inputs = [x] + [abs(d.like(x, x.shape[1:2])) for _ in range(4 if op[0] == "B" else 2)]
    return inputs, dict(epsilon=d.maybe(0.1), num_groups=2 if op[0] == "G" else None)


@maker("LayerNormalization RMSNormalization")
def by_layers(d, op):
    x = d.tensor(d.shape(1, 4, 0), FLOATS)
    axis, is_layer = d.axis(x), op[0] == "L"
    d.outputs = d.randint(1, 3) if is_layer else 1
    bias = d.maybe(d.like(x, x.shape[axis:])) if is_layer else None
    return [x, d.like(x, x.shape[axis:]), bias], dict(axis=axis, epsilon=d.maybe(0.1))


@maker("LRN")
def local_response(d, op):
    factors = {name: d.maybe(d.uniform(0.3, 2)) for name in ("alpha", "beta", "bias")}
    return [d.tensor(d.shape(4, 4, 0))], dict(factors, size=d.randint(1, 5))


@maker("MatMul MatMulInteger")
def matmul(d, op):
    # ONNX Runtime leaves the result of an empty integer product uninitialized.
    batch, (m, k, n) = d.shape(0, 2), d.shape(3, 3, 0.03 if op == "MatMul" else 0)
    left = d.choice([[k]] + 3 * [[*d.broadcasting(batch), m, k]])
    right = d.choice([[k]] + 3 * [[*d.broadcasting(batch), k, n]])
    if op == "MatMul":
        x = d.tensor(left, ANY)
        return [x, d.like(x, right)], {}
    a, b = d.tensor(left, ["u1", "i1"]), d.tensor(right, ["u1", "i1"])
    # With all 8 bits, ONNX Runtime's sums saturate on processors that lack VNNI.
    b //= 2
    return [a, b, d.maybe(d.like(a, [])), d.maybe(d.like(b, d.choice([[], [n]])))], {}


@maker("Gemm")
def gemm(d, op):
    (m, k, n), turn_a, turn_b = d.shape(3, 3), d.flag(), d.flag()
    a = d.tensor([k, m] if turn_a else [m, k], FLOATS)
    b, c = d.like(a, [n, k] if turn_b else [k, n]), d.maybe(d.like(a, d.broadcasting([m, n])))
    return [a, b, c], dict(transA=turn_a, transB=turn_b, alpha=d.maybe(0.5), beta=d.maybe(-2.0))


@maker("Einsum")
def einsum(d, op):
    sizes, dots = dict(zip("ijkAB", d.ints(5, 1, 3))), d.choice(["", "", "..."])
    terms = ["".join(d.choices("ijkAB", k=d.randint(1, 3))) for _ in range(d.randint(1, 3))]
    letters, batch = sorted(set("".join(terms))), d.shape(1, 2, 0) if dots else []
    result = d.choice(["", "->" + dots + "".join(d.sample(letters, d.randint(0, len(letters))))])
    shapes = [[d.choice([it] * 5 + [1]) for it in [*batch, *map(sizes.get, t)]] for t in terms]
    return [*map(d.tensor, shapes)], dict(equation=",".join(dots + it for it in terms) + result)


def window(d, rank):
    auto_pad = d.choice([None] * 4 + ["NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"])
    return dict(
        auto_pad=auto_pad,
        kernel_shape=d.ints(rank, 1, 3),
        strides=d.maybe(d.ints(rank, 1, 4)),
        dilations=d.choice([None, None, d.ints(rank, 1, 2)]),
        pads=d.maybe(d.ints(2 * rank, 0, d.randint(1, 2)))
        if auto_pad in (None, "NOTSET")
        else None,
    )


@maker("Conv ConvInteger ConvTranspose")
def convolution(d, op):
    rank, (groups, depth, filters) = d.choice([1, 2, 2, 2, 3]), d.ints(3, 1, 2)
    attributes, types = window(d, rank), ["u1", "i1"] if op == "ConvInteger" else ["f4"]
    kernel = attributes["kernel_shape"]
    attributes.update(group=groups, kernel_shape=d.maybe(kernel))
    x = d.tensor([d.randint(1, 2), groups * depth, *d.ints(rank, 1, 8 - rank)], types)
    if op == "ConvTranspose":
        attributes["output_padding"] = d.choice([None, None, d.ints(rank, 0, 1)])
        strides = attributes["strides"] or [1] * rank
        sizes = [size * stride + d.randint(-1, 2) for size, stride in zip(x.shape[2:], strides)]
        attributes["output_shape"] = d.choice([None, None, None, sizes])
    channels = [groups * depth, filters] if op == "ConvTranspose" else [groups * filters, depth]
    weights = d.tensor(channels + kernel, types)
    if op == "ConvInteger":
        return [x, weights // 2, d.maybe(d.like(x, [])), d.maybe(d.like(weights, []))], attributes
    return [x, weights, d.maybe(d.tensor([groups * filters]))], attributes


@maker("AveragePool GlobalAveragePool GlobalMaxPool LpPool MaxPool")
def pool(d, op):
    rank = d.choice([1, 2, 2, 3])
    attributes = dict(window(d, rank), ceil_mode=d.flag(10))
    dilations = attributes["dilations"] or [1] * rank
    extents = [(size - 1) * step + 1 for size, step in zip(attributes["kernel_shape"], dilations)]
    space = [extent + d.randint(0, 5 - rank) for extent in extents]
    x = d.tensor([*d.ints(2, 1, 2), *space], FLOATS * 2 + ["u1", "i1"])
    if op == "MaxPool":
        d.outputs, attributes["storage_order"] = d.randint(1, 2), d.flag(8)
    elif op == "LpPool":
        attributes["p"] = d.maybe(d.randint(1, 3))
    else:
        attributes["count_include_pad"] = d.flag()
    return [x], {} if op.startswith("Global") else attributes


@maker("Resize Upsample")
def resize(d, op):
    d.opset = d.randint(7, 9) if op == "Upsample" else d.choice([10, d.opset, d.opset, d.opset])
    space = d.ints(d.choice([1, 2, 2, 2, 3]), 1, 7)
    before, after = d.choice([([1, 2], []), ([1, 2], []), ([], []), ([2], []), ([1], [2])])
    x = d.tensor(before + space + after, ["f4"] * 6 + ["u1", "i4"])
    factors = [d.choice([0.3, 0.5, 0.6, 1, 1.1, 1.5, 2, 2, 2.7, 3]) for _ in space]
    scales = np.array([1] * len(before) + factors + [1] * len(after), "f4")
    attributes = dict(mode=d.choice([None, "nearest", "linear", "linear", "cubic"]))
    if op == "Upsample" or d.opset < 11:
        return ([x], dict(attributes, scales=scales)) if d.opset < 9 else ([x, scales], attributes)
    mappings = "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric"
    attributes.update(
        coordinate_transformation_mode=d.choice([None, "tf_half_pixel_for_nn", *mappings.split()]),
        nearest_mode=d.choice([None, "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]),
        cubic_coeff_a=d.maybe(-0.5),
        exclude_outside=d.choice([None, None, 1]),
        antialias=d.flag(18),
    )
    sizes, none = longs(before + d.ints(len(space), 1, 10) + after), np.zeros(0, "f4")
    if d.opset >= 18 and d.random() < 0.4:
        axes = d.sample(range(len(before), len(before + space)), len(space))
        scales, sizes, attributes["axes"] = scales[axes], sizes[axes], axes
        attributes["keep_aspect_ratio_policy"] = d.choice([None, "not_larger", "not_smaller"])
    return d.choice(
        [[x, none, scales], [x, none, none if d.opset < 13 else None, sizes]]
    ), attributes


@maker("GridSample")
def grid_sample(d, op):
    rank = d.choice([2, 2, 3])
    x, grid = d.tensor([2, 2, *d.ints(rank, 1, 4)]), d.tensor([2, *d.ints(rank, 1, 3), rank]) / 2
    modes = ["bilinear", "bicubic"] if d.opset < 20 else ["linear", "cubic"]
    outside = d.choice([None, "zeros", "border", "reflection"])
    mode = d.choice([None, "nearest", *modes])
    return [x, grid], dict(mode=mode, padding_mode=outside, align_corners=d.flag())


@maker("NonMaxSuppression")
def non_max_suppression(d, op):
    batch, classes, count = d.randint(1, 2), d.randint(1, 3), d.randint(0, 8)
    limits = [longs([d.randint(0, 6)]), np.array([d.choice([0, 0.25, 0.5])], "f4"), d.tensor([1])]
    inputs = [d.tensor([batch, count, 4]), d.tensor([batch, classes, count])]
    return inputs + limits[: d.choice([0, 1, 2, 3, 3, 3])], dict(center_point_box=d.flag())


@maker("RoiAlign")
def roi_align(d, op):
    corners = d.tensor([3, 2]) + 2
    boxes = np.concatenate([corners, corners + d.choice([abs, np.array])(d.tensor([3, 2]))], 1)
    mapping = d.choice([None, "half_pixel", "output_half_pixel"]) if d.opset >= 16 else None
    sizes = {name: d.maybe(d.randint(1, 3)) for name in ("output_height", "output_width")}
    sizes.update(sampling_ratio=d.maybe(d.randint(0, 2)), spatial_scale=d.maybe(0.5))
    inputs = [d.tensor([2, 2, 4, 5]), boxes, longs(d.ints(3, 0, 1))]
    return inputs, dict(sizes, coordinate_transformation_mode=mapping)


@maker("DequantizeLinear DynamicQuantizeLinear QuantizeLinear")
def quantize(d, op):
    x = d.tensor(d.shape(1, 3, 0), special=(1e9, -1e9, 300.0))
    if op == "DynamicQuantizeLinear":
        d.outputs = 3
        return [x], {}
    axis = d.maybe(d.axis(x))
    shape = [] if axis is None else [x.shape[axis]]
    zero, scale = d.tensor(shape, [*INTEGERS[2:], "u1", "i1"]), np.array(abs(d.tensor(shape)) + 0.5)
    x = d.like(zero, x.shape) if op == "DequantizeLinear" else x
    return [x, scale.astype("f4"), d.maybe(zero)], dict(axis=axis)


@maker("GRU LSTM")
def recurrent(d, op):
    direction = d.choice([None, "forward", "reverse", "bidirectional"])
    ways, (length, batch, width, size) = 1 + (direction == "bidirectional"), d.ints(4, 1, 3)
    gates, d.outputs = (3 * size, 2) if op == "GRU" else (4 * size, 3)
    shapes = [length, batch, width], [ways, gates, width], [ways, gates, size]
    lengths = d.maybe(np.array(d.ints(batch, 1, length), "i4"))
    states = [d.maybe(d.tensor([ways, batch, size])) for _ in range(d.outputs - 1)]
    inputs = [*map(d.tensor, shapes), d.maybe(d.tensor([ways, 2 * gates])), lengths, *states]
    reset = d.flag() if op == "GRU" else None
    return inputs, dict(direction=direction, hidden_size=size, linear_before_reset=reset)


@maker("If")
def branch(d, op):
    then = parser.parse_graph("a () => (float[N] r) { r = Neg(x1) }")
    inner = "b () => (float[N] s) { t = Add(x1, x1) s = Mul(t, x1) }"
    nested = f"r = If <then_branch = {inner}, else_branch = {inner}> (x0)"
    otherwise = parser.parse_graph("c () => (float[N] r) { " + nested + " }")
    d.captured = [d.tensor([3])]
    return [d.tensor([], ["?"])], dict(then_branch=then, else_branch=otherwise)


@maker("Loop")
def loop(d, op):
    body = parser.parse_graph(
        """body (int64 i, bool on, float[2] sum) => (bool more, float[2] next, float[2] seen) {
            more = Less(i, x3) next = Add(sum, x2) seen = Neg(sum)
        }"""
    )
    d.outputs, d.captured = 2, [longs(d.randint(0, 3))]
    return [d.maybe(longs(d.randint(0, 4))), d.maybe(d.tensor([], ["?"])), d.tensor([2])], dict(
        body=body
    )


def draw(op, seed):
    """A model whose outputs have no type yet, and its inputs."""
    d = Draw(f"{op} {seed}")
    inputs, attributes = MAKERS[op](d, op)
    while inputs and inputs[-1] is None:
        inputs.pop()
    names = ["" if x is None else f"x{index}" for index, x in enumerate(inputs + d.captured)]
    outputs = [f"y{index}" for index in range(d.outputs)]
    node = helper.make_node(op, names[: len(inputs)], outputs, **attributes)
    fed = [(name, np.asarray(x)) for name, x in zip(names, inputs + d.captured) if name]
    infos = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in fed
    ]
    graph = helper.make_graph(
        [node], op, infos, [*map(helper.make_empty_tensor_value_info, outputs)]
    )
    opsets = [helper.make_opsetid("", d.opset)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10), [x for _, x in fed]
