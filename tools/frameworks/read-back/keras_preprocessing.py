"""Keras and TensorFlow load thaw's copies of preprocessing models, and give the same answers."""

import json
import runpy
import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
import tf_keras

ROOT = Path(__file__).resolve().parents[3]
sys.path.append(str(ROOT / "tools/fixtures"))  # The script imports its neighbours.
FIXTURES = runpy.run_path(str(ROOT / "tools/fixtures/keras_preprocessing.py"))
INCOMPLETE = "classifier3.h5"  # It lacks its vocabulary.
# Keras can't load its own files of these: for a token's line break, for adapted idf weights, and
# for having no input layer.
UNLOADABLE = ("text2.keras", "text3.keras", "lookups2.keras", "sequential_columns2.h5")

Record = dict[str, Any]


def prepare(folder: Path) -> None:
    with tarfile.open(ROOT / "tests/testthat/fixtures/keras-preprocessing.tar.xz") as archive:
        archive.extractall(folder, filter="data")


def array_of(stored: Record) -> np.ndarray:
    if "values" not in stored:
        return FIXTURES["pattern"](*stored["shape"])
    return np.array(stored["values"], dtype=object).reshape(stored["shape"], order="F")


def tensor_of(stored: Record, dtype: tf.DType) -> tf.Tensor:
    return tf.constant(array_of(stored).astype(dtype.as_numpy_dtype))


def natural_tensor(stored: Record) -> tf.Tensor:
    first = stored.get("values", [0.0])[0]
    if isinstance(first, str):
        return tensor_of(stored, tf.int64 if first.isdigit() else tf.string)
    return tensor_of(stored, tf.int64 if isinstance(first, int) else tf.float32)


def cases(folder: Path) -> Iterator[tuple[str, Record]]:
    for path in sorted(folder.glob("*.json")):
        if path.stem != INCOMPLETE:
            yield path.stem, json.loads(path.read_text())


def check(name: str, outputs: list[Any], case: Record) -> None:
    for got, stored in zip(outputs, case["outputs"], strict=True):
        got = np.asarray(got)
        assert list(got.shape) == stored["shape"], name
        if "sums" in stored:
            gaps = np.abs(FIXTURES["weighted_sums"](got) - array_of(stored["sums"]))
            assert gaps.max() < 5e-6 * np.abs(got).sum() / len(got), name
        elif got.dtype == object:
            assert FIXTURES["stored"](got)["values"] == stored["values"], name
        else:
            wanted = array_of(stored).astype(float)
            np.testing.assert_allclose(got, wanted, rtol=1e-5, atol=1e-5, err_msg=name)


def verify_saved_models(folder: Path) -> None:
    for name, case in cases(folder):
        loaded = tf.saved_model.load(str(folder / f"{name}-saved"))
        serve = loaded.signatures["serving_default"]
        inputs = {
            key: tf.reshape(tensor_of(case["inputs"][key], spec.dtype), [
                size or given for size, given in zip(spec.shape, case["inputs"][key]["shape"] + [1])
            ])
            for key, spec in serve.structured_input_signature[1].items()
        }
        results = serve(**inputs)
        order = (folder / f"{name}.outputs").read_text().split()
        check(name, [results[key] for key in order], case)


def answers_of(path: Path, case: Record) -> list[Any]:
    model = (keras if "3." in path.name else tf_keras).models.load_model(path)
    data = {key: natural_tensor(stored) for key, stored in case["inputs"].items()}
    x = data.get("x", data)
    return tf.nest.flatten(model.predict(x, verbose=0) if hasattr(model, "predict") else model(x))


def verify_keras_files(folder: Path) -> None:
    """Against the first file as Keras loads it, which is not always as it was saved."""
    for name, case in cases(folder):
        if name not in UNLOADABLE:
            first, copy = [answers_of(folder / f"{start}{name}", case) for start in ("", "copy-")]
            for wanted, got in zip(first, copy, strict=True):
                np.testing.assert_array_equal(got, wanted, err_msg=name)
