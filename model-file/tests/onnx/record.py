"""Records ONNX Runtime's answers for `agreement.rs`. It needs `onnx` and `onnxruntime`.

    record.py sample FILE     the few random nodes of each operator that `nodes.bin` holds
    record.py random FILE     300 draws for each operator
    record.py backend FILE    ONNX's node tests, as they are and in older operator sets

A case is a model that states all its shapes, its inputs and its outputs. Each of the three is
preceded by its length in four bytes.
"""

import itertools
import re
import sys
import warnings

import nodes
import numpy as np
import onnx
import onnxruntime
from onnx import helper, version_converter

OLDER_OPSETS = (7, 9, 10, 11, 12, 13, 17)
MANY_ATTRIBUTES = re.compile("Conv|(?<!Global)(Average|Max)Pool|Resize|GridSample|Cast|Pad|Slice")


def is_plain(x):
    return isinstance(x, np.ndarray) and x.dtype.kind in "fiub" and x.dtype.isbuiltin == 1


def case(name, model, inputs):
    """The bytes of a case, or None if ONNX Runtime refuses it."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        outputs = session.run(None, {it.name: x for it, x in zip(session.get_inputs(), inputs)})
    except Exception:
        return None
    if not all(map(is_plain, outputs)):
        return None
    stated = onnx.ModelProto.FromString(model.SerializeToString())
    stated.graph.name = name
    for infos, values in (stated.graph.input, inputs), (stated.graph.output, outputs):
        for info, x in zip(infos, values):
            element = info.type.tensor_type.elem_type or helper.np_dtype_to_tensor_dtype(x.dtype)
            info.type.CopyFrom(helper.make_tensor_type_proto(element, x.shape))
    tensors = [b"".join(x.tobytes() for x in values) for values in (inputs, outputs)]
    parts = [stated.SerializeToString(), *tensors]
    return b"".join(len(part).to_bytes(4, "little") + part for part in parts)


def drawn(op, draws):
    return filter(None, (case(f"{op} {seed}", *nodes.draw(op, seed)) for seed in range(draws)))


def sample():
    for op in sorted(nodes.MAKERS):
        small = (it for it in drawn(op, 1000) if len(it) < 1000)
        yield from itertools.islice(small, 25 if MANY_ATTRIBUTES.match(op) else 6)


def random():
    for op in sorted(nodes.MAKERS):
        yield from drawn(op, 300)


def in_opset(model, opset):
    try:
        return version_converter.convert_version(model, opset)
    except Exception:
        # Many nodes that the converter lacks are valid there as they are.
        relabelled = onnx.ModelProto.FromString(model.SerializeToString())
        next(it for it in relabelled.opset_import if not it.domain).version = opset
        return relabelled


def backend():
    from onnx.backend.test.case.node import collect_testcases

    for test in collect_testcases():
        inputs = [np.asarray(x) if isinstance(x, np.generic) else x for x in test.data_sets[0][0]]
        inputs = [
            onnx.numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else x for x in inputs
        ]
        is_random = re.search("bernoulli|training_dropout(?!_zero)|random", test.name)
        if is_random or not all(map(is_plain, inputs)):
            continue
        test.model.ir_version = min(test.model.ir_version, 10)
        yield case(test.name, test.model, inputs)
        own = next((it.version for it in test.model.opset_import if not it.domain), 0)
        for opset in OLDER_OPSETS:
            if opset < own and "expanded" not in test.name:
                yield case(f"{test.name} in {opset}", in_opset(test.model, opset), inputs)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    onnxruntime.set_default_logger_severity(4)
    sources = dict(sample=sample, random=random, backend=backend)
    if len(sys.argv) != 3 or sys.argv[1] not in sources:
        sys.exit(__doc__)
    with open(sys.argv[2], "wb") as file:
        file.writelines(filter(None, sources[sys.argv[1]]()))
