"""Keras 3 loads the models that add_layer() made, predicts as thaw does, and goes on training."""

import json
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import keras
import numpy as np
import tf_keras

FILES = {"k2.h5": tf_keras, "k2.keras": tf_keras, "k3.h5": keras, "k3.keras": keras}

Case = dict[str, Any]


def make_model(k: ModuleType, has_operation: bool) -> Any:
    """Has branches of unequal depth, a shared layer, and inner models of both kinds."""
    n = k.layers
    start = k.Input((6, 6, 4))
    x = n.BatchNormalization(name="norm")(n.Conv2D(4, 3, padding="same", name="first")(start))
    x = n.DepthwiseConv2D(3, padding="same", name="deep")(n.LeakyReLU(0.1, name="leaky")(x))
    inner = k.Model(start, n.Add()([n.Conv2D(4, 1, name="short")(start), x]), name="inner")
    image = k.Input((6, 6, 2), name="image")
    x = n.Conv2D(4, 1, name="stem")(image)
    x = inner(x * 0.5 if has_operation else x)
    shared = n.Conv2D(4, 1, name="shared")
    x = n.Add()([n.Conv2D(4, 1, name="beside")(x), shared(shared(x))])
    x = n.Bidirectional(n.GRU(2, return_sequences=True), name="both")(n.Reshape((6, 24))(x))
    tail = k.Sequential([k.Input((6, 4)), n.LSTM(3, name="lstm"), n.Dense(3)], name="tail")
    model = k.Model(image, n.Dense(2, name="top")(n.Activation("tanh", name="pool")(tail(x))))
    model.compile("adam", k.losses.MeanSquaredError(), metrics=[k.metrics.RootMeanSquaredError()])
    return model


def prepare(folder: Path) -> None:
    for name, k in FILES.items():
        # Keras 3 can't load an operation from its own .h5 file.
        make_model(k, name != "k3.h5").save(str(folder / name))


def array_of(stored: Case) -> np.ndarray:
    values = np.reshape(stored["values"], stored["shape"], order="F")
    return values.astype(object if values.dtype.kind == "U" else "float32")


def cases(folder: Path) -> Iterator[tuple[str, Case, Any]]:
    paths = sorted((folder / "written").glob("*.json"))
    assert len(paths) > 10
    for path in paths:
        k = tf_keras if path.stem.startswith("copy-k2") else keras
        yield path.stem, json.loads(path.read_text()), k.models.load_model(path.with_suffix(""))


def verify_models(folder: Path) -> None:
    for name, case, model in cases(folder):
        x = array_of(case["x"])
        outputs = keras.tree.flatten(model(x, training=False))
        for got, wanted in zip(outputs, case["outputs"], strict=True):
            np.testing.assert_allclose(got, array_of(wanted), rtol=1e-4, atol=2e-5, err_msg=name)
        trained = sorted(int(np.prod(weight.shape)) for weight in model.trainable_weights)
        assert trained == case["trained"], name
        if "losses" in case:
            # The second loss follows from the optimizer's state, and from what is frozen.
            model.run_eagerly = True
            history = model.fit(x, array_of(case["y"]), epochs=2, shuffle=False, verbose=0).history
            np.testing.assert_allclose(history["loss"], case["losses"], rtol=1e-3, err_msg=name)
            assert set(case["metrics"]) <= set(history), name
