"""Writes the models of keras-load.R, or times Keras's load_model() on one of them.

Usage: python keras_load.py make FOLDER | time FILE
"""

import sys
import time
from pathlib import Path

import keras
import numpy as np

NETWORKS = ("MobileNetV2", "ResNet50", "DenseNet121")


def make(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in NETWORKS:
        model = getattr(keras.applications, name)(weights=None)
        for extension in (".keras", ".h5"):
            model.save(folder / (name + extension))


def time_load(path: str) -> None:
    """Prints the seconds on the clock and of the processor. TensorFlow has started by then."""
    keras.ops.add(np.ones(1), 1)
    clock, processor = time.perf_counter(), time.process_time()
    keras.saving.load_model(path)
    print(time.perf_counter() - clock, time.process_time() - processor)


if __name__ == "__main__":
    action, target = sys.argv[1:]
    make(Path(target)) if action == "make" else time_load(target)
