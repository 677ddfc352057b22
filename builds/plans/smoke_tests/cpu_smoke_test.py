"""Computes with the installed TensorFlow, then trains a model, saves it and loads it again."""

# Python 2.7 runs this too, so it has neither annotations nor f-strings.
# mypy: ignore-errors
# ruff: noqa: UP031, B905, PTH118
import os
import shutil
import sys
import tempfile

import tensorflow as tf

RELEASE = tuple(int(part) for part in tf.__version__.split(".")[:2])
# The model is one weight that multiplies its input, so that Python can train it too.
INPUTS, TARGETS = [[1.0], [2.0], [3.0], [4.0]], [[3.0], [5.0], [10.0], [12.0]]
STEPS, RATE = 3, 0.01  # the rate is that of Keras's "sgd"
TOLERANCE = 1e-3


def evaluate(tensor):
    if RELEASE < (2, 0):
        return tf.Session().run(tensor)
    return tensor.numpy()


def compute():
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


def compare(title, predictions):
    weight = 0.0
    for _ in range(STEPS):
        slopes = [2 * (weight * x - y) * x for (x,), (y,) in zip(INPUTS, TARGETS)]
        weight -= RATE * sum(slopes) / len(slopes)
    expected = [weight * x for (x,) in INPUTS]
    found = [float(row[0]) for row in predictions]
    is_near = [abs(one - other) < TOLERANCE for one, other in zip(found, expected)]
    if len(found) != len(expected) or not all(is_near):
        sys.exit("The model %s gave %s in place of %s." % (title, found, expected))


def with_session(folder):
    weight = tf.Variable(0.0)
    predictions = tf.multiply(weight, tf.constant(INPUTS))
    loss = tf.reduce_mean(tf.squared_difference(predictions, tf.constant(TARGETS)))
    step = tf.train.GradientDescentOptimizer(RATE).minimize(loss)
    session, saver = tf.Session(), tf.train.Saver()
    session.run(tf.global_variables_initializer())
    for _ in range(STEPS):
        session.run(step)
    compare("that a session trained", session.run(predictions))

    checkpoint = saver.save(session, os.path.join(folder, "checkpoint-of-model"))
    session.run(tf.global_variables_initializer())
    saver.restore(session, checkpoint)
    compare("from a checkpoint", session.run(predictions))
    return ["a checkpoint"]


def with_keras(folder):
    keras = tf.keras
    inputs, targets = evaluate(tf.constant(INPUTS)), evaluate(tf.constant(TARGETS))
    layer = keras.layers.Dense(1, input_shape=(1,), use_bias=False, kernel_initializer="zeros")
    model = keras.models.Sequential([layer])
    model.compile(optimizer="sgd", loss="mean_squared_error")
    model.fit(inputs, targets, epochs=STEPS, verbose=0)
    compare("that Keras trained", model.predict(inputs, verbose=0))

    files = [("HDF5", "model.h5")]
    if RELEASE >= (2, 13):
        files.append(("a .keras file", "model.keras"))
    for title, name in files:
        path = os.path.join(folder, name)
        model.save(path)
        compare("from " + title, keras.models.load_model(path).predict(inputs, verbose=0))
    if RELEASE < (2, 0):
        return [title for title, _ in files]

    path = os.path.join(folder, "saved")
    if RELEASE >= (2, 16):  # Keras 3
        model.export(path)
    else:
        model.save(path)
    loaded = tf.saved_model.load(path)
    (outputs,) = loaded.signatures["serving_default"](tf.constant(INPUTS)).values()
    compare("from a SavedModel", evaluate(outputs))
    return [title for title, _ in files] + ["a SavedModel"]


def main():
    compute()
    folder, formats = tempfile.mkdtemp(), []
    try:
        if RELEASE < (2, 0):
            formats += with_session(folder)
        if RELEASE >= (1, 4):  # the first with tf.keras
            formats += with_keras(folder)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    named = " and ".join(filter(None, [", ".join(formats[:-1]), formats[-1]]))
    print(
        "Smoke test passed: TensorFlow %s computed 10 + 32 and a matrix product, trained a model, "
        "and saved and loaded it as %s." % (tf.__version__, named)
    )


if __name__ == "__main__":
    main()
