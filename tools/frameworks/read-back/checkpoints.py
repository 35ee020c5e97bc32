"""TensorFlow reads thaw's checkpoints: every dtype, shards, slices, objects and state files."""

from pathlib import Path

import numpy as np
import tensorflow as tf

NUMBERS = """float16 bfloat16 float32 float64 complex64 complex128 int8 int16 int32 int64 uint8
uint16 uint32 uint64 qint8 quint8 qint16 quint16 qint32""".split()
COUNTING = (np.arange(1, 27001) % 100).reshape(9000, 3)


def originals() -> dict[str, tf.Tensor]:
    """Numbers are random bits, so they have extremes, denormals and NaNs with payloads."""
    random = np.random.default_rng(1)
    tensors = {}
    for name in NUMBERS:
        dtype = tf.as_dtype(name)
        bits = random.integers(0, 256, 20 * 3 * 40 * dtype.size, "uint8")
        tensors[name] = tf.constant(bits.view(dtype.as_numpy_dtype).reshape(20, 3, 40), dtype)
    return tensors | {
        "bool": tf.constant([[True, False, False]]),
        "text": tf.constant([["", "é"], ["b", "c" * 300]]),
        "bytes": tf.constant([b"a\0b", b"\xff"]),
        "no strings": tf.zeros([0], tf.string),
        "scalar": tf.constant(7.0),
        "empty": tf.zeros([0, 3]),
    }


def objects() -> tf.train.Checkpoint:
    layer = tf.Module()
    layer.kernel = tf.Variable(tf.zeros([2, 2]))
    layer.step = tf.Variable(0, dtype=tf.int64)
    return tf.train.Checkpoint(layer=layer, iterator=iter(tf.data.Dataset.range(10)))


def prepare(folder: Path) -> None:
    names, tensors = (list(column) for column in zip(*originals().items()))
    tf.raw_ops.SaveV2(
        prefix=str(folder / "original/dtypes"),
        tensor_names=names,
        shape_and_slices=[""] * len(names),
        tensors=tensors,
    )
    tf.raw_ops.SaveSlices(
        filename=str(folder / "original/v1"),
        tensor_names=["rows", "rows"],
        shapes_and_slices=["9000 3 0,10:-", "9000 3 10,8990:-"],
        data=[COUNTING[:10], COUNTING[10:]],
    )
    saved = objects()
    saved.layer.step.assign(2**62 + 1)
    manager = tf.train.CheckpointManager(saved, str(folder / "managed"), max_to_keep=3)
    for _ in range(2):
        next(saved.iterator)
        manager.save()


def restore(prefix: Path, name: str, dtype: tf.DType, part: str = "") -> np.ndarray:
    return tf.raw_ops.RestoreV2(
        prefix=str(prefix), tensor_names=[name], shape_and_slices=[part], dtypes=[dtype]
    )[0].numpy()


def expect_originals(prefix: Path, nan_payloads: bool) -> None:
    for name, tensor in originals().items():
        got, want = np.asarray(restore(prefix, name, tensor.dtype)), np.asarray(tensor.numpy())
        assert got.shape == want.shape, name
        if tensor.dtype == tf.string:
            assert got.tolist() == want.tolist(), name
        elif nan_payloads or not (tensor.dtype.is_floating or tensor.dtype.is_complex):
            assert got.tobytes() == want.tobytes(), name
        else:
            with np.errstate(invalid="ignore"):
                assert np.array_equal(got.astype(complex), want.astype(complex), True), name


def verify_every_dtype_bit_for_bit(folder: Path) -> None:
    expect_originals(folder / "copied/dtypes", nan_payloads=True)
    expect_originals(folder / "decoded/dtypes", nan_payloads=True)


def verify_every_dtype_from_arrays(folder: Path) -> None:
    expect_originals(folder / "through-r/dtypes", nan_payloads=False)


def verify_shards(folder: Path) -> None:
    shards = list((folder / "sharded").glob("dtypes.data-*-of-00004"))
    assert len(shards) == 4 and all(shard.stat().st_size > 0 for shard in shards)
    expect_originals(folder / "sharded/dtypes", nan_payloads=True)


def verify_slices(folder: Path) -> None:
    prefix = folder / "slices/model"
    for name, dtype in tf.train.load_checkpoint(str(prefix)).get_variable_to_dtype_map().items():
        if name == "words":
            assert restore(prefix, name, dtype).tolist() == [b"a", b"b", b"c", b"d", b"e"]
            continue
        assert np.array_equal(restore(prefix, name, dtype), COUNTING), name
        part = restore(prefix, name, dtype, "9000 3 60,8500:1,2")
        assert np.array_equal(part, COUNTING[60:8560, 1:]), name
    assert np.array_equal(restore(folder / "upgraded/v1", "rows", tf.int64), COUNTING)


def verify_an_index_of_many_blocks(folder: Path) -> None:
    reader = tf.train.load_checkpoint(str(folder / "many"))
    names = reader.get_variable_to_shape_map()
    assert len(names) == 20000
    assert all(reader.get_tensor(name) == int(name.split("/")[-2]) for name in names)


def verify_edited_objects(folder: Path) -> None:
    restored = objects()
    restored.restore(str(folder / "managed/ckpt-2")).assert_consumed()
    assert np.array_equal(restored.layer.kernel.numpy(), np.eye(2))
    assert restored.layer.step.numpy() == 2**62 + 1
    assert next(restored.iterator).numpy() == 2


def verify_the_state_file(folder: Path) -> None:
    manager = tf.train.CheckpointManager(objects(), str(folder / "managed"), max_to_keep=3)
    assert [Path(path).name for path in manager.checkpoints] == ["ckpt-1", "ckpt-2", 'révisé "3"']
    assert tf.train.latest_checkpoint(str(folder / "managed")) == manager.checkpoints[-1]
