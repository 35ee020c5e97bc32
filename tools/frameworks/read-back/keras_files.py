"""Keras and TensorFlow load the Keras models that thaw has fine-tuned, and predict as thaw does."""

from pathlib import Path
from types import ModuleType
from typing import Any

import keras
import numpy as np
import tensorflow as tf
import tf_keras

FILES = {"k2.h5": tf_keras, "k2.keras": tf_keras, "k3.h5": keras, "k3.keras": keras}
IDS = (np.arange(48).reshape(8, 6) * 7 % 5).astype("int32")


def make_model(k: ModuleType) -> Any:
    n = k.layers
    ids = k.Input((6,), dtype="int32", name="ids")
    x = n.Embedding(5, 4)(ids)
    x = n.LayerNormalization()(n.Add()([x, n.MultiHeadAttention(2, 2, dropout=0.1)(x, x)]))
    x = n.BatchNormalization()(n.Conv1D(3, 2, padding="causal", activation="relu")(x))
    x = n.Bidirectional(n.LSTM(3, dropout=0.1, recurrent_dropout=0.1, return_sequences=True))(x)
    head = k.Sequential([k.Input((4,)), n.Dropout(0.2), n.Dense(2)], name="head")
    return k.Model(ids, head(n.GRU(4)(x)))


def prepare(folder: Path) -> None:
    np.savetxt(folder / "ids.txt", IDS)
    for name, k in FILES.items():
        make_model(k).save(str(folder / name))


def expect_predictions(folder: Path, name: str, got: np.ndarray) -> None:
    np.testing.assert_allclose(got, np.loadtxt(folder / f"{name}.txt"), rtol=1e-4, atol=1e-5)


def verify_keras_files(folder: Path) -> None:
    for name, k in FILES.items():
        before = k.models.load_model(str(folder / name))
        after = k.models.load_model(str(folder / f"tuned-{name}"))
        expect_predictions(folder, name, after(IDS))
        assert np.abs(after(IDS) - before(IDS)).max() > 0.01, name


def verify_saved_models(folder: Path) -> None:
    for name in FILES:
        model = tf.saved_model.load(str(folder / f"{name}-saved"))
        expect_predictions(folder, name, model.signatures["serving_default"](ids=IDS)["head"])
