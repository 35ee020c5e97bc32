"""Writes inst/tensorflow-signatures.tsv from the op registry of the installed TensorFlow.

The graph builder reads it to give R's arrays and attributes the types that an op wants, and the
writer to spell nodes as TensorFlow does. A row has an op, its inputs and outputs as `name:type` or
`name:type*count`, and its attributes as `name:kind`. A type is a dtype or an attribute's name. An
attribute that holds a dtype adds `=default`, which is `int32` where TensorFlow has no default and
allows only integers.

Run it from the package's root: python tools/generate/signatures.py
"""

import re
from pathlib import Path

import tensorflow as tf
from tensorflow.core.framework import op_def_pb2
from tensorflow.python.framework import op_def_registry

# Input pipelines, files, devices and distribution are no part of a network.
LEFT_OUT = re.compile(
    "Dataset|Iterator|TPU|Xla|Collective|Nccl|Queue|Reader|Summary|Stage|Barrier|Accumulator|"
    "BoostedTrees|Quantized|Debug|Experimental|Sdca|Cudnn|Sampler"
)


def describe_argument(argument: op_def_pb2.OpDef.ArgDef) -> str:
    held_in = argument.type_attr or argument.type_list_attr
    count = f"*{argument.number_attr}" if argument.number_attr else ""
    return f"{argument.name}:{held_in or tf.as_dtype(argument.type).name}{count}"


def describe_attribute(attribute: op_def_pb2.OpDef.AttrDef) -> str:
    text = f"{attribute.name}:{attribute.type}"
    if attribute.type != "type":
        return text
    if attribute.HasField("default_value"):
        return f"{text}={tf.as_dtype(attribute.default_value.type).name}"
    allowed = [tf.as_dtype(number) for number in attribute.allowed_values.list.type]
    only_integers = tf.int32 in allowed and all(dtype.is_integer for dtype in allowed)
    return f"{text}=int32" if only_integers else text


def main() -> None:
    rows = ["op\tinputs\toutputs\tattributes"]
    for name in sorted(vars(tf.raw_ops)):
        op = op_def_registry.get(name)
        if op is not None and not LEFT_OUT.search(name):
            inputs = " ".join(map(describe_argument, op.input_arg))
            outputs = " ".join(map(describe_argument, op.output_arg))
            attributes = " ".join(map(describe_attribute, op.attr))
            rows.append(f"{name}\t{inputs}\t{outputs}\t{attributes}")
    Path("inst/tensorflow-signatures.tsv").write_text("\n".join(rows) + "\n")


if __name__ == "__main__":
    main()
