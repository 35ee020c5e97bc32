"""Keras loads what thaw writes from the files of tools/fixtures/keras_containers.py."""

import json
import tarfile
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
import tf_keras

FIXTURE = Path(__file__).resolve().parents[3] / "tests/testthat/fixtures/keras-containers.tar.xz"
FROM_KERAS_2 = ("objects", "wrappers2")


def prepare(folder: Path) -> None:
    with tarfile.open(FIXTURE) as archive:
        archive.extractall(folder)


def verify_answers(folder: Path) -> None:
    paths = sorted((folder / "written").iterdir())
    assert len(paths) == 8
    for path in paths:
        stored = json.loads((folder / f"{path.stem}.answers.json").read_text())["x"]
        x = np.reshape(stored["values"], stored["shape"], order="F")
        model = (tf_keras if path.stem in FROM_KERAS_2 else keras).models.load_model(path)
        if path.name == "lora.h5":
            model.get_layer("head").lora_alpha = 3  # Loading forgets it.
        np.testing.assert_allclose(
            tf.cast(model(x), "float32").numpy().flatten("F"),
            np.loadtxt(folder / f"{path.name}.txt"),
            atol=1e-2 if path.stem == "halves" else 1e-4, err_msg=path.name,
        )
