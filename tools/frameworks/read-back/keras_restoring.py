"""restore_variables() gives a model the weights that load_weights() gives, or fails as it does."""

import itertools
import json
from pathlib import Path
from types import ModuleType
from typing import Any

import keras
import numpy as np
import tf_keras

GENERATIONS = {"k2": tf_keras, "k3": keras}
VARIANTS = ["plain", "renamed", "swapped", "frozen", "half", "longer", "wider"]
TARGETS = ["plain", "frozen", "half", "longer"]
FORMS = [".weights.h5", ".h5", ".keras"]
X = np.linspace(-1, 1, 6, dtype="float32").reshape(1, 2, 3)


def make_model(k: ModuleType, variant: str) -> Any:
    """Many of its weights have one shape, so that only their order tells them apart."""
    n = k.layers
    first, second = {"renamed": "pq", "swapped": "ba"}.get(variant, "ab")
    inner = k.Sequential([
        k.Input((2, 3)),
        n.Dense(3, name=first),
        n.Dense(3, name=second),
        n.BatchNormalization(name="norm")
    ], name="inner")
    if variant == "frozen":
        inner.trainable = False
    if variant == "half":
        inner.layers[0].trainable = False
    x = inner(start := k.Input((2, 3), name="x"))
    x = n.Add()([n.Dense(3, name=second)(x), n.Dense(3, name=first)(n.Dense(3, name="c")(x))])
    x = n.Bidirectional(n.SimpleRNN(4 if variant == "wider" else 3), name="both")(x)
    model = k.Model(start, n.Dense(2, name="top")(x) if variant == "longer" else x)
    model.set_weights([np.random.uniform(0.02, 0.3, w.shape) for w in model.get_weights()])
    return model


def loaded_answer(model: Any, path: Path) -> list[float] | None:
    try:
        model.load_weights(str(path))
    except (ValueError, KeyError):
        return None
    return np.ravel(model(X, training=False)).tolist()


def prepare(folder: Path) -> None:
    for (name, k), variant in itertools.product(GENERATIONS.items(), VARIANTS):
        model = make_model(k, variant)
        model.save_weights(str(folder / f"{name}-{variant}.weights.h5"))
        for form in FORMS[1:]:
            model.save(str(folder / f"{name}-{variant}{form}"))
    cases = []
    for (name, k), target in itertools.product(GENERATIONS.items(), TARGETS):
        model = k.models.load_model(folder / f"{name}-{target}.keras")
        files = [f"{name}-{variant}{form}" for variant in VARIANTS for form in FORMS]
        for file in files + ["k2-plain.h5"] * (name == "k3"):
            answer = loaded_answer(model, folder / file)
            cases.append({"generation": name, "target": target, "file": file, "answer": answer})
    (folder / "cases.json").write_text(json.dumps(cases))


def may_be_reordered(case: dict[str, Any]) -> bool:
    variant, form = case["file"][3:].split(".", 1)
    return form == "h5" and variant != case["target"]


def verify_restored(folder: Path) -> None:
    cases = json.loads((folder / "cases.json").read_text())
    wrong = []
    for case, results in zip(cases, json.loads((folder / "results.json").read_text()), strict=True):
        wanted = case["answer"]
        for got in results:
            if isinstance(got, str):
                # Where Keras gives one layer's weights to another, thaw refuses.
                is_right = wanted is None or "set_trainable" in got and may_be_reordered(case)
            else:
                is_right = wanted is not None and np.allclose(got, wanted, atol=1e-6)
            if not is_right:
                wrong.append((case, got))
    assert not wrong, "\n".join(map(str, wrong))
