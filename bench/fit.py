"""Keras 2's side of fit.R, which starts it.

Usage: python fit.py FOLDER THREADS EPOCHS NAME ...

For each network it writes `model.keras`, `x.npy` and `y.npy` into FOLDER/NAME, and prints the batch
size and the learning rate. Then it runs one fit(). Each epoch waits for a line of input, and prints
its seconds, its loss, and the loss of its first batch.
"""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"

import numpy as np
import tensorflow as tf
import tf_keras as keras
from tf_keras import layers

from make_models import VOCABULARY, lstm, transformer

IMAGE = (128, 128, 3)
CLASSES = 8
RATE = 1e-4


def classifier(application: Callable[..., keras.Model]) -> keras.Model:
    return application(weights=None, input_shape=IMAGE, classes=CLASSES, classifier_activation=None)


def unet() -> keras.Model:
    def convolve_twice(h: tf.Tensor, filters: int) -> tf.Tensor:
        for _ in range(2):
            h = layers.Conv2D(filters, 3, padding="same")(h)
            h = layers.ReLU()(layers.BatchNormalization()(h))
        return h

    h = image = keras.Input(IMAGE)
    skips = []
    for filters in (32, 64, 128):
        skips.append(convolve_twice(h, filters))
        h = layers.MaxPooling2D()(skips[-1])
    h = convolve_twice(h, 256)
    for skip in reversed(skips):
        h = layers.Conv2DTranspose(skip.shape[-1], 2, strides=2)(h)
        h = convolve_twice(layers.Concatenate()([h, skip]), skip.shape[-1])
    return keras.Model(image, layers.Conv2D(CLASSES, 1)(h))


class Case(NamedTuple):
    build: Callable[[], keras.Model]
    batch_size: int
    steps: int  # In an epoch.


CASES = {
    "lstm": Case(lstm, 32, 10),
    "mobilenet_v2": Case(lambda: classifier(keras.applications.MobileNetV2), 16, 4),
    "transformer": Case(transformer, 16, 3),
    "resnet50": Case(lambda: classifier(keras.applications.ResNet50), 16, 2),
    "unet": Case(unet, 8, 2),
}


class Turns(keras.callbacks.Callback):
    def on_epoch_begin(self, epoch: int, logs: dict[str, float]) -> None:
        input()
        self.start = time.perf_counter()

    def on_train_batch_end(self, batch: int, logs: dict[str, float]) -> None:
        if batch == 0:
            self.first_loss = logs["loss"]

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        print(time.perf_counter() - self.start, logs["loss"], self.first_loss, flush=True)


def train(folder: Path, case: Case, epochs: int) -> None:
    keras.utils.set_random_seed(1)
    model = case.build()
    rows = case.batch_size * case.steps
    if model.inputs[0].dtype.is_integer:
        x = np.random.randint(VOCABULARY, size=(rows, *model.input_shape[1:]), dtype="int32")
    else:
        x = np.random.rand(rows, *IMAGE).astype("float32")
    y = np.random.randint(CLASSES, size=(rows, *model.output_shape[1:-1]), dtype="int32")
    folder.mkdir(parents=True, exist_ok=True)
    model.save(folder / "model.keras")
    np.save(folder / "x.npy", x)
    np.save(folder / "y.npy", y)
    print(case.batch_size, RATE, flush=True)
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.Adam(RATE), loss)
    model.fit(x, y, case.batch_size, epochs, verbose=0, callbacks=[Turns()], shuffle=False)


def main(out: Path, threads: int, epochs: int, names: list[str]) -> None:
    tf.config.threading.set_intra_op_parallelism_threads(threads)
    tf.config.threading.set_inter_op_parallelism_threads(threads)
    for name in names:
        train(out / name, CASES[name], epochs)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]), sys.argv[4:])
