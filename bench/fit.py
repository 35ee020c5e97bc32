"""Time an epoch of Keras's fit(), and leave each model and its data for fit.R.

Usage: python fit.py FOLDER THREADS
Prints `case,peer,milliseconds` (medians). The first epoch, which traces the step, is not timed.
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"

import keras as keras3
import numpy as np
import tensorflow as tf
import tf_keras as keras
from make_models import mlp
from peers import median_ms
from tf_keras import layers


def convnet() -> keras.Model:
    return keras.Sequential([
        keras.Input((28, 28, 1)),
        layers.Conv2D(16, 3, activation="relu"),
        layers.MaxPooling2D(),
        layers.Conv2D(32, 3, activation="relu"),
        layers.MaxPooling2D(),
        layers.Flatten(),
        layers.Dense(10, activation="softmax"),
    ])


def as_keras3(model: keras.Model) -> keras3.Model:
    copies = [getattr(keras3.layers, type(layer).__name__).from_config(layer.get_config())
              for layer in model.layers]
    return keras3.Sequential([keras3.Input(model.input_shape[1:]), *copies])


def time_fit(folder: Path, build: Callable[[], keras.Model], loss: str, rows: int) -> None:
    model = build()
    x = np.random.rand(rows, *model.input_shape[1:]).astype("float32")
    y = np.random.rand(rows, 4) if loss == "mse" else np.random.randint(10, size=rows)
    y = y.astype("float32")
    model.save(folder)
    np.save(folder / "x.npy", x)
    np.save(folder / "y.npy", y)
    for peer, each in {"keras2": model, "keras3": as_keras3(model)}.items():
        each.compile(optimizer="adam", loss=loss)
        first = each.fit(x, y, batch_size=32, shuffle=False, verbose=0).history["loss"][0]
        if each is model:
            (folder / "loss.txt").write_text(f"{loss} {first}\n")
        time = median_ms(lambda: each.fit(x, y, batch_size=32, verbose=0))
        print(f"{folder.name}@fit,{peer},{time:.4f}")


def main(out: Path, threads: int) -> None:
    tf.config.threading.set_intra_op_parallelism_threads(threads)
    tf.config.threading.set_inter_op_parallelism_threads(threads)
    keras.utils.set_random_seed(1)
    time_fit(out / "mlp", mlp, "mse", 10_000)
    time_fit(out / "convnet", convnet, "sparse_categorical_crossentropy", 2_000)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
