"""Writes the files of images.R, and times TensorFlow on them.

Usage: python images.py FOLDER THREADS RUNS
"""

import io
import sys
import time
from pathlib import Path

import numpy as np
import tensorflow as tf
from PIL import Image

# The format, width, height and number of files.
CASES = {"web-jpeg": ("JPEG", 500, 375, 256), "camera-jpeg": ("JPEG", 4000, 3000, 8),
         "png": ("PNG", 500, 375, 64)}


def write_files(folder: Path, form: str, width: int, height: int, count: int) -> list[str]:
    """Smooth shapes with some grain, which compress about as a photo does."""
    random = np.random.default_rng(0)
    coarse = Image.fromarray(random.integers(0, 240, (height // 20, width // 20, 3), "uint8"))
    smooth = np.asarray(coarse.resize((width, height), Image.Resampling.BILINEAR))
    grainy = Image.fromarray(smooth + random.integers(0, 12, (height, width, 1), "uint8"))
    grainy.save(data := io.BytesIO(), form, quality=90)
    folder.mkdir(parents=True)
    for i in range(count):
        (folder / str(i)).write_bytes(data.getvalue())
    return [str(path) for path in folder.iterdir()]


def load(path: tf.Tensor) -> tf.Tensor:
    image = tf.io.decode_image(tf.io.read_file(path), 3, expand_animations=False)
    return tf.image.resize(image, (224, 224))


def time_files(paths: list[str], threads: int, runs: int) -> np.ndarray:
    """The milliseconds for each file, on the clock and of the processor."""
    options = tf.data.Options()
    options.threading.private_threadpool_size = threads
    options.threading.max_intra_op_parallelism = 1
    images = tf.data.Dataset.from_tensor_slices(paths).map(load, num_parallel_calls=threads)
    batches = images.batch(len(paths)).with_options(options)

    def run() -> tuple[float, float]:
        clock, processor = time.perf_counter(), time.process_time()
        next(iter(batches))
        return time.perf_counter() - clock, time.process_time() - processor

    run()
    return 1000 * np.median([run() for _ in range(runs)], axis=0) / len(paths)


if __name__ == "__main__":
    print("case,tensorflow_ms,tensorflow_cpu_ms")
    for name, case in CASES.items():
        files = write_files(Path(sys.argv[1]) / name, *case)
        print(name, *time_files(files, int(sys.argv[2]), int(sys.argv[3])), sep=",")
