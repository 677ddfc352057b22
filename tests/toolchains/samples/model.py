"""Not the smoke test's model: a classifier of two layers, as a user would write it."""

import numpy as np
import tensorflow as tf

x = np.random.RandomState(0).rand(64, 4).astype("float32")
y = np.eye(2, dtype="float32")[(x.sum(axis=1) > 2).astype(int)]
if hasattr(tf, "keras"):
    dense = tf.keras.layers.Dense
    model = tf.keras.models.Sequential(
        [dense(8, activation="relu", input_shape=(4,)), dense(2, activation="softmax")]
    )
    model.compile("adam", "categorical_crossentropy")
    losses = model.fit(x, y, batch_size=64, epochs=5, verbose=0).history["loss"]
    model.save("model.h5")
    loaded = tf.keras.models.load_model("model.h5")
    before, after = model.get_weights()[0], loaded.get_weights()[0]
else:
    weights = tf.Variable(tf.zeros([4, 2]))
    logits = tf.matmul(x, weights)
    loss = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(labels=y, logits=logits))
    step, saver = tf.train.AdamOptimizer().minimize(loss), tf.train.Saver()
    first, second = tf.Session(), tf.Session()
    first.run(tf.global_variables_initializer())
    losses = [first.run([loss, step])[0] for _ in range(5)]
    saver.restore(second, saver.save(first, "./model"))
    before, after = first.run(weights), second.run(weights)
assert losses[-1] < losses[0] and (before == after).all()
