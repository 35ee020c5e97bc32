"""TensorFlow loads the models that thaw fine-tuned or built, and gives thaw's predictions."""

from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
import tf_keras
from google.protobuf import text_format
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

X = np.linspace(-1, 1, 24, dtype="float32").reshape(6, 4)
v1 = tf.compat.v1


def network(library: object) -> object:
    layers = library.layers
    x = library.Input((4,), name="x")
    steps = layers.Reshape((2, 3))(layers.BatchNormalization()(layers.Dense(6, "tanh")(x)))
    return library.Model(x, layers.Dense(2, name="y")(layers.LSTM(3)(steps)))


def save_meta_graph(folder: Path) -> None:
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder("float32", (None, 4), "x")
        parts = v1.get_variable("w", (4, 2), partitioner=v1.fixed_size_partitioner(2))
        bias = v1.get_variable("b", (2,), use_resource=False)
        tf.identity(tf.matmul(x, tf.convert_to_tensor(parts)) + bias, "y")
        session.run(v1.global_variables_initializer())
        v1.train.Saver().save(session, str(folder / "meta/model"))


def save_table(folder: Path) -> None:
    (folder / "words.txt").write_text("0\n1\n-1\n")
    module = tf.Module()
    words = tf.lookup.TextFileInitializer(str(folder / "words.txt"), tf.string, -2, tf.int64, -1)
    module.table = tf.lookup.StaticHashTable(words, 3)
    module.rows = tf.Variable(tf.random.normal((4, 2)))

    @tf.function(input_signature=[tf.TensorSpec((None, 4), name="x")])
    def serve(x: tf.Tensor) -> dict[str, tf.Tensor]:
        ids = module.table.lookup(tf.as_string(tf.cast(tf.round(x[:, 0]), tf.int32)))
        return {"y": tf.gather(module.rows, ids)}

    tf.saved_model.save(module, str(folder / "table"), serve)


def prepare(folder: Path) -> None:
    np.savetxt(folder / "x.txt", X)
    network(tf_keras).save(folder / "keras2")
    network(keras).export(folder / "keras3", verbose=False)
    model = tf_keras.Sequential([tf_keras.layers.Dense(n, "tanh") for n in (5, 2)])
    call = tf.function(lambda x: tf.identity(model(x), "y"))
    frozen = convert_variables_to_constants_v2(call.get_concrete_function(tf.TensorSpec((None, 4))))
    tf.io.write_graph(frozen.graph.as_graph_def(), str(folder), "frozen.pb", as_text=False)
    save_meta_graph(folder)
    save_table(folder)


def expect_prediction(folder: Path, name: str, got: np.ndarray) -> None:
    np.testing.assert_allclose(got, np.loadtxt(folder / f"{name}.txt"), rtol=1e-4, atol=1e-5)


def expect_saved_model(folder: Path, name: str) -> None:
    """Through both of TensorFlow's loaders, which restore variables in different ways."""
    path = str(folder / "written" / name)
    loaded = tf.saved_model.load(path)
    (y,) = loaded.signatures["serving_default"](x=tf.constant(X)).values()
    expect_prediction(folder, name, y.numpy())
    with tf.Graph().as_default(), v1.Session() as session:
        signature = v1.saved_model.load(session, ["serve"], path).signature_def["serving_default"]
        (output,) = signature.outputs.values()
        expect_prediction(folder, name, session.run(output.name, {signature.inputs["x"].name: X}))


def expect_graph(folder: Path, name: str) -> None:
    graph, content = v1.GraphDef(), (folder / "written" / name).read_bytes()
    text_format.Parse(content, graph) if name.endswith("txt") else graph.ParseFromString(content)
    with tf.Graph().as_default(), v1.Session() as session:
        tf.import_graph_def(graph, name="")
        expect_prediction(folder, name, session.run("y:0", {"x:0": X}))


def verify_keras_2_saved_model(folder: Path) -> None:
    expect_saved_model(folder, "keras2")
    expect_prediction(folder, "keras2", tf_keras.models.load_model(folder / "written/keras2")(X))


def verify_keras_3_export(folder: Path) -> None:
    expect_saved_model(folder, "keras3")


def verify_assets_and_tables(folder: Path) -> None:
    expect_saved_model(folder, "table")


def verify_frozen_graphs(folder: Path) -> None:
    expect_graph(folder, "frozen.pb")
    expect_graph(folder, "frozen.pbtxt")


def verify_converted_nodes(folder: Path) -> None:
    expect_graph(folder, "converted.pb")
    expect_saved_model(folder, "converted")


def verify_meta_graph(folder: Path) -> None:
    with tf.Graph().as_default(), v1.Session() as session:
        saver = v1.train.import_meta_graph(str(folder / "written/model.meta"))
        saver.restore(session, str(folder / "written/model"))
        expect_prediction(folder, "model.meta", session.run("y:0", {"x:0": X}))


def verify_built_model(folder: Path) -> None:
    expect_saved_model(folder, "built")


def verify_models_inside_a_built_one(folder: Path) -> None:
    expect_saved_model(folder, "nested")
