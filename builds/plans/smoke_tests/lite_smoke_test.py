"""Runs a convolution and a dense layer with the installed tflite-runtime, and with NumPy."""

# Python 2.7 runs this too, so it has neither annotations nor f-strings.
# mypy: ignore-errors
# ruff: noqa: UP031
import struct
import sys

import numpy as np
from tflite_runtime.interpreter import Interpreter

SIDE, CHANNELS, KERNEL, FILTERS, CLASSES = 12, 3, 3, 8, 10
INNER = SIDE - KERNEL + 1
TOLERANCE = 1e-3

# Numbers from the Lite schema, whose tables are given below as {field number: value}.
CONV_2D, FULLY_CONNECTED = 3, 9
CONV_2D_OPTIONS, FULLY_CONNECTED_OPTIONS = 1, 8
VALID_PADDING, RELU = 1, 1


def append(out, value):
    """Appends a FlatBuffers table (dict), vector (list) or bytes, and returns its position."""
    if isinstance(value, dict):
        fields = sorted(value)
        places = [4 + 4 * fields.index(n) if n in value else 0 for n in range(fields[-1] + 1)]
        vtable = len(out)
        out += struct.pack(
            "<%dH" % (2 + len(places)), 4 + 2 * len(places), 4 + 4 * len(fields), *places
        )
        out += b"\0" * (-len(out) % 4)
        head, items = len(out) - vtable, [value[n] for n in fields]
    else:
        out += b"\0" * (-(len(out) + 4) % 16)
        head, items = len(value), value
    start = len(out)
    out += struct.pack("<i", head)
    if isinstance(value, bytes):
        out += value + b"\0" * (4 - len(value) % 4)
        return start
    out += b"\0" * (4 * len(items))
    for index, item in enumerate(items):
        slot = start + 4 + 4 * index
        word = item if isinstance(item, int) else append(out, item) - slot
        out[slot : slot + 4] = struct.pack("<i", word)
    return start


def model(weights):
    """Tensors 0 to 3 are the weights, 4 is the image, 5 the features and 6 the scores."""
    shapes = [array.shape for array in weights]
    shapes += [(1, SIDE, SIDE, CHANNELS), (1, INNER, INNER, FILTERS), (1, CLASSES)]
    tensors = [
        {0: [int(size) for size in shape], 2: n + 1 if n < 4 else 0, 3: str(n).encode()}
        for n, shape in enumerate(shapes)
    ]
    strides = {0: VALID_PADDING, 1: 1, 2: 1, 3: RELU}
    operators = [
        {0: 0, 1: [4, 0, 1], 2: [5], 3: CONV_2D_OPTIONS, 4: strides},
        {0: 1, 1: [5, 2, 3], 2: [6], 3: FULLY_CONNECTED_OPTIONS, 4: {0: 0}},
    ]
    root = {
        0: 3,
        1: [{0: code, 3: code} for code in (CONV_2D, FULLY_CONNECTED)],
        2: [{0: tensors, 1: [4], 2: [6], 3: operators}],
        4: [{0: b""}] + [{0: array.tobytes()} for array in weights],
    }
    out = bytearray(b"\0\0\0\0TFL3")
    out[:4] = struct.pack("<i", append(out, root))
    return bytes(out)


def with_lite(image, weights):
    content = model(weights)
    interpreter = Interpreter(model_content=content)
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], image)
    interpreter.invoke()
    return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])[0]


def with_numpy(image, weights):
    # Sums of products, as NumPy's BLAS may pick kernels that an emulated CPU lacks.
    filters, filter_bias, dense, dense_bias = weights
    features = np.zeros((INNER, INNER, FILTERS))
    for y in range(INNER):
        for x in range(INNER):
            patch = image[0, y : y + KERNEL, x : x + KERNEL]
            features[y, x] = (filters * patch).sum(axis=(1, 2, 3)) + filter_bias
    return (dense * np.maximum(features, 0).ravel()).sum(axis=1) + dense_bias


def main():
    random = np.random.RandomState(42)
    shapes = [
        (1, SIDE, SIDE, CHANNELS),
        (FILTERS, KERNEL, KERNEL, CHANNELS),
        (FILTERS,),
        (CLASSES, INNER * INNER * FILTERS),
        (CLASSES,),
    ]
    arrays = [random.uniform(-1, 1, shape).astype("<f4") for shape in shapes]
    scores, expected = with_lite(arrays[0], arrays[1:]), with_numpy(arrays[0], arrays[1:])
    if not np.allclose(scores, expected, rtol=TOLERANCE, atol=TOLERANCE):
        sys.exit("The model gave %s in place of %s." % (scores.tolist(), expected.tolist()))
    print("Smoke test passed: A model with a convolution and a dense layer matches NumPy.")


if __name__ == "__main__":
    main()
