"""Runs four computations on a GPU, with soft placement off, and compares them with the CPU."""

# Python 2.7 runs this too, so it has neither annotations nor f-strings.
# mypy: ignore-errors
# ruff: noqa: UP031
import argparse
import os
import sys

import numpy as np
import tensorflow as tf
from tensorflow.python.client import device_lib

NO_GPU = 77
TOLERANCE = 2e-3
RELEASE = tuple(int(part) for part in tf.__version__.split(".")[:2])
# Graphs and sessions are the one interface that every release has.
v1 = getattr(tf.compat, "v1", tf)


def matrix_product(feed):
    return tf.matmul(feed(64, 48), feed(48, 32))


def convolution(feed):
    return tf.nn.conv2d(feed(2, 16, 16, 3), feed(3, 3, 3, 8), [1, 1, 1, 1], "SAME")


def training_step(feed):
    weights = v1.Variable(np.linspace(-1, 1, 64, dtype="float32").reshape(16, 4))
    error = tf.tanh(tf.matmul(feed(32, 16), weights)) - feed(32, 4)
    (gradient,) = tf.gradients(tf.reduce_sum(tf.square(error)), [weights])
    return v1.assign_sub(weights, 0.1 * gradient)


def layer(inputs, weights):
    return tf.tanh(tf.matmul(inputs, weights)) * 2.0 + 1.0


def xla_function(feed):
    arguments = feed(32, 16), feed(16, 8)
    if RELEASE >= (2, 1):
        option = "jit_compile" if RELEASE >= (2, 5) else "experimental_compile"
        return tf.function(layer, autograph=False, **{option: True})(*arguments)
    if RELEASE >= (1, 14):
        from tensorflow.python.compiler.xla import jit
    else:
        from tensorflow.contrib.compiler import jit
    with jit.experimental_jit_scope():
        return layer(*arguments)


def run(computation, device):
    """Returns the result and the types of the operations that really ran."""
    random, inputs = np.random.RandomState(42), {}

    def feed(*shape):
        # Constants would be folded on the CPU before the device saw them.
        placeholder = v1.placeholder(tf.float32, shape)
        inputs[placeholder] = random.uniform(-1, 1, shape).astype("float32")
        return placeholder

    with tf.Graph().as_default():
        with tf.device(device):
            result = computation(feed)
        with v1.Session(config=configuration()) as session:
            session.run(v1.global_variables_initializer())
            record = v1.RunMetadata()
            options = v1.RunOptions(output_partition_graphs=True)
            value = session.run(result, inputs, options=options, run_metadata=record)
    return value, [node.op for graph in record.partition_graphs for node in graph.node]


def configuration():
    config = v1.ConfigProto(allow_soft_placement=False)
    config.gpu_options.allow_growth = True
    return config


def compare(title, computation, device):
    plain = (lambda feed: layer(feed(32, 16), feed(16, 8))) if computation is xla_function else None
    expected, _ = run(plain or computation, "/cpu:0")
    value, operations = run(computation, device)
    # A scope is only a hint, which a build without XLA ignores.
    if plain and RELEASE < (2, 1) and not any("Xla" in name for name in operations):
        sys.exit("XLA did not compile the function on %s." % device)
    if not np.allclose(value, expected, rtol=TOLERANCE, atol=TOLERANCE):
        error = np.abs(value - expected).max()
        sys.exit("On %s, %s differs from the CPU's by up to %g." % (device, title, error))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="/gpu:0")
    parser.add_argument("--no-xla", action="store_true", help="for a wheel built without XLA")
    options = parser.parse_args()

    # Listing the devices would claim all of their memory, on a GPU that others may use.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    kinds = [device.device_type for device in device_lib.list_local_devices()]
    if "gpu" in options.device.lower() and "GPU" not in kinds:
        print("TensorFlow sees no GPU.")
        sys.exit(NO_GPU)
    if RELEASE >= (2, 4):
        tf.config.experimental.enable_tensor_float_32_execution(False)

    computations = [
        ("a matrix product", matrix_product),
        ("a convolution", convolution),
        ("a training step", training_step),
    ]
    if not options.no_xla:
        computations.append(("an XLA function", xla_function))
    for title, computation in computations:
        compare(title, computation, options.device)
    titles = ", ".join(title for title, _ in computations)
    print("Smoke test passed: On %s, these match the CPU: %s." % (options.device, titles))


if __name__ == "__main__":
    main()
