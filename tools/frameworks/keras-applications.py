"""Compares the installed thaw with Keras 2 and 3 on a model of each family in keras.applications.

Usage: python tools/frameworks/keras-applications.py [MODEL ...]

Each model has its preprocess_input() in front, its smallest input size, and random weights. Its
batch normalization has the statistics of random images, so that its scores depend on the image.
"""

import importlib
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tf_keras

# The module of each, and its smallest size.
MODELS = {
    "ConvNeXtTiny": ("convnext", 32),
    "DenseNet121": ("densenet", 32),
    "EfficientNetB0": ("efficientnet", 32),
    "EfficientNetV2B0": ("efficientnet_v2", 32),
    "InceptionResNetV2": ("inception_resnet_v2", 75),
    "InceptionV3": ("inception_v3", 75),
    "MobileNet": ("mobilenet", 32),
    "MobileNetV2": ("mobilenet_v2", 32),
    "MobileNetV3Small": ("mobilenet_v3", 32),
    "NASNetMobile": ("nasnet", 32),
    "RegNetX002": ("regnet", 32),
    "RegNetY002": ("regnet", 32),
    "ResNet50": ("resnet", 32),
    "ResNet50V2": ("resnet_v2", 32),
    "ResNetRS50": ("resnet_rs", 32),
    "VGG16": ("vgg16", 32),
    "Xception": ("xception", 71),
}

# The greatest error, as a share of how much the scores vary from image to image.
TOLERANCE = 2e-3

PREDICT = """
arguments <- commandArgs(TRUE)
size <- as.integer(arguments[[2]])
images <- array(scan("stdin", quiet = TRUE), c(4, size, size, 3))
cat(predict(thaw::read_model(arguments[[1]]), images))
"""

warnings.filterwarnings("ignore", "You are saving your model as an HDF5 file")
generator = np.random.default_rng(1)


def randomize(k: Any, model: Any, images: np.ndarray) -> None:
    for layer in model._flatten_layers():
        if isinstance(layer, k.layers.BatchNormalization):
            layer.momentum = 0.0
    for weight in model.weights:
        # Kernels get the variance that keeps a signal alive. The other weights start out constant.
        shape = tuple(weight.shape)
        if len(shape) > 1:
            fan_in = np.prod(shape[:2] if shape[-1] == 1 else shape[:-1])
            weight.assign(generator.standard_normal(shape, "float32") * np.float32(fan_in ** -0.5))
        elif len(shape) == 1:
            weight.assign(weight.numpy() + generator.uniform(0, 0.3, shape).astype("float32"))
    # Normalization computes with copies of its weights.
    for layer in model._flatten_layers():
        if isinstance(layer, k.layers.Normalization):
            layer.finalize_state()
    model(images, training=True)
    # A channel that hardly varies would magnify rounding errors.
    for layer in model._flatten_layers():
        if isinstance(layer, k.layers.BatchNormalization):
            variance = layer.moving_variance.numpy()
            layer.moving_variance.assign(variance + 0.1 * variance.mean())


def relative_error(k: Any, name: str, path: Path) -> float:
    module, size = MODELS[name]
    family = importlib.import_module(f"{k.__name__}.src.applications.{module}")
    inputs = k.Input((size, size, 3))
    network = getattr(family, name)(
        weights=None, input_shape=(size, size, 3), classes=10, classifier_activation=None
    )
    model = k.Model(inputs, network(family.preprocess_input(inputs)))
    images = generator.integers(0, 256, (12, size, size, 3)).astype("float32")
    randomize(k, model, images)
    model.save(path)
    want = np.asarray(model(images[:4], training=False))
    text = " ".join(map(str, images[:4].ravel("F")))
    command = ["Rscript", "-e", PREDICT, str(path), str(size)]
    printed = subprocess.check_output(command, input=text, text=True)
    got = np.array(printed.split(), float).reshape(want.shape, order="F")
    return np.abs(got - want).max() / want.std(axis=0).mean()


def main(names: list[str]) -> int:
    failures = 0
    for name in names or MODELS:
        for k, file in [(keras, "model.keras"), (tf_keras, "model.h5")]:
            if not hasattr(k.applications, name):
                continue
            k.backend.clear_session()
            with tempfile.TemporaryDirectory() as folder:
                error = relative_error(k, name, Path(folder, file))
            is_right = error < TOLERANCE
            failures += not is_right
            verdict = "ok  " if is_right else "FAIL"
            print(f"{verdict}  {name}, Keras {k.__version__}: {error:.1e}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
