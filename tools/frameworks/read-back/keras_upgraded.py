"""Keras 3 gives Keras 2's answers and metrics, from the `.keras` that thaw makes of an `.h5`."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
import tf_keras
from tf_keras import layers, metrics

MODELS: dict[str, Callable[[Any], Any]] = {
    "unit": layers.UnitNormalization(axis=[1, 2]),
    "masked": lambda x: layers.LSTM(2)(layers.UnitNormalization()(layers.Masking()(x))),
    "inner": tf_keras.Sequential([layers.UnitNormalization(), layers.Dense(2)]),
    "dot": lambda x: layers.Dot(2, normalize=True)([x, layers.Permute((2, 1))(x)]),
    "bins": layers.Discretization([0.0, 1.0]),
    "dropout": layers.SpatialDropout1D(0.2),
}

# A row of usual vectors, one of very short ones, and one that ends in a zero vector.
X = np.random.default_rng(0).normal(size=(3, 3, 3)).astype("float32")
X[1] *= 1e-7
X[2, -1] = 0
Y = np.eye(3, dtype="float32")


def precision(y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
    """Not Keras's metric of that name."""
    return tf.reduce_mean(y_true * y_pred)


def prepare(folder: Path) -> None:
    for name, apply in MODELS.items():
        model = tf_keras.Model(start := tf_keras.Input((3, 3)), apply(start))
        model.save(folder / f"{name}.h5")
        np.save(folder / name, model(X, training=False))
    model = tf_keras.Sequential([layers.Dense(3, "sigmoid", input_shape=(3, ))])
    best = metrics.MeanMetricWrapper(metrics.top_k_categorical_accuracy, "best", k=1)
    huber = tf_keras.losses.Huber()
    measured = [metrics.MeanIoU(2), metrics.Recall(top_k=1), best, "mae", precision, huber]
    model.compile("adam", "mse", measured)
    results = model.test_on_batch(X[0], Y, return_dict=True)
    model.save(folder / "metrics.h5")
    (folder / "metrics.json").write_text(json.dumps(results))


def verify_layers(folder: Path) -> None:
    for name in MODELS:
        got = keras.models.load_model(folder / f"{name}.keras")(X, training=False)
        wanted = np.load(folder / f"{name}.npy")
        np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-6, err_msg=name)


def verify_metrics(folder: Path) -> None:
    model = keras.models.load_model(folder / "metrics.keras", {"precision": precision})
    got = model.test_on_batch(X[0], Y, return_dict=True)
    for name, wanted in json.loads((folder / "metrics.json").read_text()).items():
        np.testing.assert_allclose(got[name], wanted, rtol=1e-5, err_msg=name)
