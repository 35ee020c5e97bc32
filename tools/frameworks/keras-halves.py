"""Sets the installed thaw beside Keras 2 and 3 under mixed policies, a layer at a time.

Usage: python tools/frameworks/keras-halves.py

For each family of layers it prints how far thaw is from Keras's `predict()`, and how far Keras
itself is when XLA compiles it. The unit is the last place of the half dtype at the outputs' size.
"""

import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from types import ModuleType
from typing import Any

import keras
import numpy as np
import tensorflow as tf
import tf_keras

LAST_PLACES = {"float16": 2.0**-10, "bfloat16": 2.0**-7}
SHAPE = (8, 6, 16)

# Takes the model's file, and one of doubles in R's order, which it replaces with the outputs.
PREDICT = f"""paths <- commandArgs(TRUE)
x <- array(readBin(paths[[2]], "double", 1e6), c{SHAPE})
writeBin(unlist(predict(thaw::read_model(paths[[1]]), x), use.names = FALSE), paths[[2]])"""


def families(k: ModuleType, x: Any) -> dict[str, list[Any]]:
    n = k.layers
    image = n.Reshape((3, 4, 8))(x)
    activations = ["gelu", "swish", "sigmoid", "tanh", "softmax", "softplus", "selu"]
    return {
        "Dense, Conv2D": [n.Dense(16)(x), n.Conv2D(8, 2)(image)],
        "other convolutions": [n.SeparableConv2D(8, 2)(image), n.Conv2DTranspose(4, 2)(image)],
        "normalization": [n.BatchNormalization()(image), n.LayerNormalization()(x)],
        "activations": [n.Activation(name)(x) for name in activations],
        "recurrent, 6 steps": [n.SimpleRNN(8)(x), n.LSTM(8)(x), n.GRU(8)(x)],
        "attention": [n.MultiHeadAttention(2, 6)(x, x), n.Attention()([x, x * 0.5])],
    }


def flat(outputs: Any) -> list[np.ndarray]:
    return [np.asarray(tf.cast(y, "float64")).ravel("F") for y in outputs]


def distance(got: np.ndarray, want: np.ndarray, dtype: str) -> float:
    size = np.maximum(abs(want), np.sqrt(np.mean(want**2)))
    return np.max(abs(got - want) / (LAST_PLACES[dtype] * 2 ** np.floor(np.log2(size))))


def measure(k: ModuleType, dtype: str, folder: Path) -> list[tuple[str, float, float]]:
    k.mixed_precision.set_global_policy(f"mixed_{dtype}")
    random = np.random.default_rng(1)
    start = k.Input(SHAPE[1:], dtype="float32")
    named = [(name, y) for name, ys in families(k, start).items() for y in ys]
    model = k.Model(start, [y for _, y in named])
    for weight in model.weights:
        values = random.normal(0, 0.3, weight.shape).astype("float32")
        weight.assign(abs(values) + 0.5 if "variance" in weight.name else values)
    x = random.normal(size=SHAPE).astype("float32")
    wanted = flat(model.predict(x, verbose=0))
    compiled = flat(tf.function(model, jit_compile=True)(x))

    path, numbers = folder / "model.keras", folder / "numbers"
    model.save(path)
    flat([x])[0].tofile(numbers)
    subprocess.check_call(["Rscript", "-e", PREDICT, path, numbers])
    got = np.split(np.fromfile(numbers), np.cumsum([len(y) for y in wanted]))
    return [(name, distance(own, want, dtype), distance(other, want, dtype))
            for (name, _), own, other, want in zip(named, got, compiled, wanted)]


def main(folder: Path) -> None:
    table: dict[str, dict[str, Any]] = defaultdict(lambda: dict.fromkeys(LAST_PLACES, (0, 0)))
    for dtype in LAST_PLACES:
        for k in (tf_keras, keras):
            for name, *distances in measure(k, dtype, folder):
                table[name][dtype] = np.maximum(table[name][dtype], distances)
    print("| layers |", *[f"{dtype}: thaw | XLA |" for dtype in LAST_PLACES])
    for name, row in table.items():
        print(f"| {name} |", *[f"{x:.0f} |" for pair in row.values() for x in pair])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
