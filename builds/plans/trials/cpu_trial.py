"""Evaluates a string, 10 + 32 and a matrix product with the installed TensorFlow."""

# Python 2.7 runs this too, so it has neither annotations nor f-strings.
# mypy: ignore-errors
# ruff: noqa: UP031
import sys

import tensorflow as tf


def evaluate(tensor):
    if tf.__version__.startswith("1."):
        return tf.Session().run(tensor)
    return tensor.numpy()


def main():
    greeting = evaluate(tf.constant(b"Hello"))
    if greeting != b"Hello":
        sys.exit("A string constant gave %r." % greeting)

    total = int(evaluate(tf.add(tf.constant(10), tf.constant(32))))
    if total != 42:
        sys.exit("10 + 32 gave %s." % total)

    left = tf.constant([[1.0, 2.0], [3.0, 4.0]])
    right = tf.constant([[5.0, 6.0], [7.0, 8.0]])
    product = [[float(cell) for cell in row] for row in evaluate(tf.matmul(left, right))]
    expected = [[19.0, 22.0], [43.0, 50.0]]
    if product != expected:
        sys.exit("The matrix product gave %s in place of %s." % (product, expected))
    print("Trial passed: TensorFlow %s computed 10 + 32 and a matrix product." % tf.__version__)


if __name__ == "__main__":
    main()
