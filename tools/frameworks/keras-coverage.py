"""Sets the layers and operations of Keras 2 and 3 beside those of the installed thaw.

Usage: python tools/frameworks/keras-coverage.py [--list]

Each must be either one that thaw has, or one that docs/keras.md names under "Left out". This fails
at any that is neither, and at a name there that matches nothing missing. With `--list`, it prints
every name and its state.
"""

import importlib
import inspect
import pkgutil
import re
import subprocess
import sys
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from types import ModuleType

import keras
import tensorflow as tf
import tf_keras
from tensorflow.python.util import dispatch, tf_export
from tf_keras.src.layers import serialization
from tf_keras.src.layers.core import tf_op_layer

DOCS = Path(__file__).resolve().parents[2] / "docs/keras.md"

# For each kind of name, R code that says which of `names` thaw has.
LOOKUPS = {
    "layer": "names %in% c(names(keras_kinds()), names(application_kinds()), wrappers)",
    "activation": "names %in% names(keras_activations(TRUE))",
    "operation": "names %in% names(keras_ops())",
    "function": "!vapply(lapply(names, tensorflow_function), is.null, NA)",
}

# The classes that have no row of their own. What they hold is looked up in their place.
WRAPPERS = ["Lambda", "TFOpLambda", "SlicingOpLambda", "TensorFlowOpLayer", "ClassMethod",
            "InstanceMethod", "InstanceProperty", "FeatureSpace"]


def members(module: ModuleType) -> Iterator[object]:
    """What a module of the public API exports, and the modules of that API inside it."""
    for value in vars(module).values():
        if inspect.ismodule(value) and value.__name__.startswith(f"{module.__name__}."):
            yield from members(value)
        else:
            yield value


def layer_classes(k: ModuleType) -> set[str]:
    found = [value for name in ["layers", "models", "utils", "experimental"]
             if hasattr(k, name) for value in members(getattr(k, name))]
    applications = importlib.import_module(f"{k.__name__}.src.applications")
    for module in pkgutil.iter_modules(applications.__path__):
        if not module.name.endswith("_test"):
            found += vars(importlib.import_module(f"{applications.__name__}.{module.name}")).values()
    if k is tf_keras:
        serialization.populate_deserializable_objects()
        found += serialization.LOCAL.ALL_OBJECTS.values()
    return {x.__name__ for x in found if inspect.isclass(x) and issubclass(x, k.layers.Layer)}


def activations(k: ModuleType) -> set[str]:
    names = {x.__name__ for x in members(k.activations) if inspect.isfunction(x)}
    return names - {"get", "serialize", "deserialize"}


def operation_classes(base: type = keras.Operation) -> set[str]:
    classes = [x for x in base.__subclasses__() if not issubclass(x, keras.Layer)]
    return {name for x in classes for name in [x.__name__, *operation_classes(x)]}


def tensorflow_functions() -> set[str]:
    """Those that make a layer when they are given one of Keras 2's tensors."""
    names = {
        tf_export.get_canonical_name_for_symbol(x, add_prefix_to_v1_names=True)
        for x in tf_export._NAME_TO_SYMBOL_MAPPING.values()
        if hasattr(x, dispatch.FALLBACK_DISPATCH_ATTR)
    }
    for tensor in [tf_op_layer.keras_tensor.RaggedKerasTensor,
                   tf_op_layer.keras_tensor.SparseKerasTensor]:
        for name, member in vars(tensor).items():
            if getattr(getattr(member, "fget", member), "__module__", "") == tf_op_layer.__name__:
                names.add(f"input.{name}")
    names |= {f"RaggedTensor.{name}" for name in vars(tf.RaggedTensor) if name.startswith("from_")}
    return names - {None}


def known_to_thaw(kind: str, names: set[str]) -> set[str]:
    code = f"""local(envir = new.env(parent = asNamespace("thaw")), {{
      wrappers <- commandArgs(TRUE)
      names <- readLines("stdin")
      writeLines(names[{LOOKUPS[kind]}])
    }})"""
    text = "".join(f"{name}\n" for name in names)
    command = ["Rscript", "-e", code, *WRAPPERS]
    return set(subprocess.check_output(command, input=text, text=True).split())


def left_out() -> set[str]:
    """The names in the first column of that section's tables. A `*` stands for any text."""
    section = re.split(r"^## ", DOCS.read_text().split("\n## Left out\n")[1], flags=re.M)[0]
    cells = re.findall(r"^\|([^|]*)\|", section, flags=re.M)
    return set(re.findall(r"`([^`]+)`", " ".join(cells)))


def main(lists_all: bool) -> int:
    groups = [
        (f"Keras {keras.__version__} layers", "layer", layer_classes(keras)),
        (f"Keras {keras.__version__} operations", "operation", operation_classes()),
        (f"Keras {tf_keras.__version__} layers", "layer", layer_classes(tf_keras)),
        (f"TensorFlow {tf.__version__} functions", "function", tensorflow_functions()),
        ("Activations", "activation", activations(keras) | activations(tf_keras)),
    ]
    patterns = left_out()
    unused, faults = set(patterns), []
    for title, kind, names in groups:
        known = known_to_thaw(kind, names)
        print(f"{title}: thaw has {len(known)} of {len(names)}")
        for name in sorted(names):
            # One row of the docs serves a function and its form in `tf.compat.v1`.
            plain = name.removeprefix("compat.v1.")
            matches = {x for x in patterns if fnmatchcase(name, x) or fnmatchcase(plain, x)}
            if name not in known:
                unused -= matches
            if lists_all:
                print(f"  {name}: {'yes' if name in known else 'no'}")
            if name not in known and not matches:
                faults.append(f"{title}: {name} is missing, and not in the docs")
    faults += [f"The docs leave out {name}, which is not missing" for name in sorted(unused)]
    print(*faults, sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main("--list" in sys.argv[1:]))
