"""A peer's lane in race.py, as lane.R is thaw's.

Usage: python lane.py MODEL BATCH THREADS onnxruntime|openvino|tflite
"""

import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"

import numpy as np

import openvino_c

Run = Callable[[], np.ndarray]


def median_ms(work: Callable[[], object], seconds: float) -> float:
    work()
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < 2 or time.perf_counter() < end:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def tflite(folder: Path, x: np.ndarray, threads: int) -> Run:
    import tensorflow as tf

    flatbuffer = tf.lite.TFLiteConverter.from_saved_model(str(folder)).convert()
    interpreter = tf.lite.Interpreter(model_content=flatbuffer, num_threads=threads)
    runner = interpreter.get_signature_runner()
    return lambda: runner(x=x)["y"]


def onnxruntime(folder: Path, x: np.ndarray, threads: int) -> Run:
    import onnxruntime as ort

    ort.disable_telemetry_events()
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    session = ort.InferenceSession(folder / "twin.onnx", options,
                                   providers=["CPUExecutionProvider"])
    return lambda: session.run(None, {"x": x})[0]


def openvino(folder: Path, x: np.ndarray, threads: int) -> Run:
    """It is faster from the ONNX twin, where there is one."""
    twin = folder / "twin.onnx"
    return openvino_c.compile_model(twin if twin.exists() else folder, x, threads)


def main(folder: Path, batch: str, threads: int, peer: str) -> None:
    x, y = (np.load(folder / f"{side}{batch}.npy") for side in "xy")
    engines = {"onnxruntime": onnxruntime, "openvino": openvino, "tflite": tflite}
    run = engines[peer](folder, x, threads)
    np.testing.assert_allclose(run().ravel(), y.ravel(), rtol=1e-2, atol=1e-3)
    for seconds in sys.stdin:
        print(median_ms(run, float(seconds)), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]), sys.argv[4])
