"""Keras loads a MobileNetV2 that thaw has given a new head and tuned on photos, and trains on."""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from PIL import Image

SIZE = (96, 96)
THAWED = re.compile("block_1[3-6]")


def load_photos(paths: list[Path]) -> np.ndarray:
    images = [tf.image.resize(tf.io.decode_image(path.read_bytes(), 3), SIZE) for path in paths]
    return np.stack(images) / 127.5 - 1


def prepare(folder: Path) -> None:
    keras.utils.set_random_seed(1)
    random = np.random.default_rng(1)
    for species in ("cat", "dog", "fox"):
        (folder / "animals" / species).mkdir(parents=True)
        for i in range(4):
            picture = Image.fromarray(random.integers(0, 256, (6, 8, 3), "uint8"))
            picture.resize((160, 120)).save(folder / "animals" / species / f"{i}.jpg")
    model = keras.applications.MobileNetV2((*SIZE, 3), weights=None)
    # With their initial averages, the normalizations let every photo fade to the same features.
    normalizations = [x for x in model.layers if isinstance(x, keras.layers.BatchNormalization)]
    for layer in normalizations:
        layer.momentum = 0.0
    model(load_photos(sorted(folder.glob("animals/*/*"))), training=True)
    for layer in normalizations:
        layer.momentum = 0.999
    model.save(folder / "mobilenet.keras")


@cache
def load_result(folder: Path) -> tuple[keras.Model, np.ndarray, dict[str, Any]]:
    answers = json.loads((folder / "answers.json").read_text())
    photos = load_photos([folder / name for name in answers["files"]])
    return keras.saving.load_model(folder / "animals.keras"), photos, answers


def verify_predictions(folder: Path) -> None:
    model, photos, answers = load_result(folder)
    assert np.ptp(answers["predictions"], axis=0).min() > 0.01
    np.testing.assert_allclose(model(photos), answers["predictions"], atol=1e-4)


def verify_frozen_layers(folder: Path) -> None:
    model, _, _ = load_result(folder)
    original = keras.saving.load_model(folder / "mobilenet.keras")
    *base, dropout, head = model.layers
    assert (dropout.rate, head.units, len(head.trainable_weights)) == (0.2, 3, 2)
    for layer in (layer for layer in base if layer.weights):
        before = original.get_layer(layer.name).get_weights()
        has_moved = not all(map(np.array_equal, layer.get_weights(), before))
        assert layer.trainable == has_moved == bool(THAWED.match(layer.name)), layer.name


def verify_training_goes_on(folder: Path) -> None:
    model, photos, answers = load_result(folder)
    labels = np.array(answers["labels"])
    model.run_eagerly = True  # Tracing takes longer than these few steps.
    scores = model.evaluate(photos, labels, verbose=0, return_dict=True)
    for name, value in answers["scores"].items():
        np.testing.assert_allclose(scores[name], value, rtol=1e-3, err_msg=name)
    np.testing.assert_allclose(model.optimizer.learning_rate, 1e-5, rtol=1e-6)
    steps, before = int(model.optimizer.iterations), model.layers[-1].get_weights()[0]
    loss = model.train_on_batch(photos, labels, return_dict=True)["loss"]
    assert steps > 0 and int(model.optimizer.iterations) == steps + 1
    assert np.isfinite(loss) and not np.array_equal(model.layers[-1].get_weights()[0], before)
