"""After each step of a write, TensorFlow opens the old model or the new one."""

import itertools
import tarfile
from collections.abc import Callable
from pathlib import Path

import tensorflow as tf

v1 = tf.compat.v1
FIXTURES = Path(__file__).resolve().parents[3] / "tests/testthat/fixtures/writing.tar.xz"
X = [[10.0]]
# From tools/fixtures/writing.py. The R script doubles the new model's.
ANSWERS = {
    "module": 22,
    "other-module": 36,
    "two-tags": 65,
    "meta": 22,
    "other-meta": 36,
    "v1": 65,
    "v1-shards": 98,
}


def prepare(folder: Path) -> None:
    with tarfile.open(FIXTURES) as archive:
        archive.extractall(folder, filter="data")


def run_loaded(state: Path) -> float:
    loaded = tf.saved_model.load(str(state), tags="serve")
    call = next(iter(loaded.signatures.values())) if loaded.signatures else loaded.__call__
    return call(tf.constant(X))["y"].numpy().item()


def run_in_session(state: Path) -> float:
    """As TensorFlow Serving loads it."""
    with v1.Session(graph=tf.Graph()) as session:
        signature = v1.saved_model.load(session, ["serve"], str(state)).signature_def
        ports = signature["serving_default"]
        return session.run(ports.outputs["y"].name, {ports.inputs["x"].name: X}).item()


def run_restored(state: Path) -> float:
    with v1.Session(graph=tf.Graph()) as session:
        saver = v1.train.import_meta_graph(str(state / "m.meta"))
        saver.restore(session, tf.train.latest_checkpoint(str(state)))
        return session.run("y:0", {"x:0": X}).item()


def expect_old_then_new(folder: Path, run: Callable[[Path], float], pairs: list[str]) -> None:
    for pair in pairs:
        old, new = pair.split()
        answers = [run(state) for state in sorted((folder / "states" / pair).iterdir())]
        changes = [answer for answer, _ in itertools.groupby(answers)]
        assert changes == [ANSWERS[old], 2 * ANSWERS[new]], (pair, answers)


def verify_saved_models(folder: Path) -> None:
    with_signatures = ["module module", "two-tags module", "module two-tags"]
    expect_old_then_new(folder, run_in_session, with_signatures)
    without = ["other-module other-module", "module other-module"]
    expect_old_then_new(folder, run_loaded, with_signatures + without)


def verify_meta_graphs(folder: Path) -> None:
    pairs = [f"{old} {new}" for old in ["meta", "v1", "v1-shards"] for new in [old, "other-meta"]]
    expect_old_then_new(folder, run_restored, pairs)


def verify_old_savers_go_on_saving(folder: Path) -> None:
    for name in ["v1", "v1-shards"]:
        state = max((folder / "states" / f"{name} {name}").iterdir())
        with v1.Session(graph=tf.Graph()) as session:
            saver = v1.train.import_meta_graph(str(state / "m.meta"))
            session.run(v1.global_variables()[0].assign(1.0))
            saver.save(session, str(state / "m"), write_meta_graph=False)
        assert run_restored(state) == {"v1": 13, "v1-shards": 14}[name]
