import gzip
import hashlib
import io
import lzma
import pickle
import struct
import tracemalloc
import zipfile

import numpy as np
import pytest

from gan2014 import InputError, load_dataset, load_tfd, parzen
from gan2014.data import formats, sources
from gan2014.data.datasets import MNIST_FOLDER
from gan2014.data.formats import read_array
from tests.gan2014 import fuzz
from tests.gan2014.saved import cifar, idx, mat, npy, npz, photos, tar

IMAGES = np.arange(24, dtype="uint8").reshape(2, 3, 4)
COLOUR = photos(20, 8, 8)
GREY = COLOUR[..., 0].copy()
LABELS = np.arange(20, dtype="uint8") % 4


@pytest.fixture
def saved(tmp_path):
    def save(contents, name="data"):
        (tmp_path / name).write_bytes(contents)
        return tmp_path / name

    return save


def assert_same(dataset, images):
    expected = load_dataset(images)
    np.testing.assert_array_equal(dataset.train, expected.train, strict=True)
    assert dataset.checksum == expected.checksum


@pytest.mark.parametrize(
    ("name", "md5"),
    [
        ("train-images-idx3", "6bbc9ace"),
        ("train-labels-idx1", "a25bea73"),
        ("t10k-images-idx3", "2646ac64"),
        ("t10k-labels-idx1", "27ae3e4e"),
    ],
)
def test_the_shipped_files_are_the_originals(name, md5):
    contents = gzip.decompress((MNIST_FOLDER / f"{name}-ubyte.gz").read_bytes())
    assert hashlib.md5(contents).hexdigest().startswith(md5)


def test_mnist_is_split_as_in_the_paper(mnist):
    official = read_array(MNIST_FOLDER / "train-images-idx3-ubyte.gz")
    assert np.array_equal(mnist.train, official[:50_000])
    assert np.array_equal(mnist.valid, official[50_000:])
    assert mnist.test.shape == mnist.valid.shape == (10_000, 28, 28)


@pytest.mark.parametrize("wrap", [bytes, gzip.compress, lzma.compress])
@pytest.mark.parametrize(
    "contents",
    [
        idx(IMAGES),
        idx(IMAGES.astype(">f4"), 0x0D),
        npy(IMAGES),
        npy(np.asfortranarray(IMAGES, ">i4")),
    ],
    ids=["idx", "float idx", "npy", "column-major npy"],
)
def test_the_contents_decide_the_format(tmp_path, contents, wrap):
    path = tmp_path / "my images.dat"
    path.write_bytes(wrap(contents))
    np.testing.assert_array_equal(read_array(path), IMAGES)


def zipped(name, contents):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(name, contents)
    return file.getvalue()


BAD_FILES = {
    "empty": (b"", "empty"),
    "short idx": (idx(IMAGES)[:-1], "cut short"),
    "short header": (idx(IMAGES)[:9], "cut short"),
    "short npy": (npy(IMAGES)[:-1], "cut short"),
    "short gzip": (gzip.compress(idx(IMAGES))[:-12], "cut short"),
    "bad crc": (gzip.compress(idx(IMAGES))[:-8] + bytes(8), "damaged"),
    "too long": (idx(IMAGES) + b"x", "holds more"),
    "web page": (b"<!DOCTYPE html>", "web page"),
    "pickle": (pickle.dumps(IMAGES), "pickle"),
    "object array": (npy(np.array([{}])), "pickled"),
    "huge claim": (struct.pack(">HBB2I", 0, 8, 2, 2**31, 2**31), "limit"),
    "false claim": (struct.pack(">HBB2I", 0, 8, 2, 2**16, 2**16), "cut short"),
    "long header": (b"\x93NUMPY\x02\x00\xff\xff\xff\xff", "header claims"),
    "gzipped web page": (gzip.compress(b"\n<html>"), "web page"),
    "lfs pointer": (b"version https://git-lfs.github.com/spec/v1", "LFS"),
    "text": (b"1,2,3", "not a .npy"),
    "short npz": (npz(images=GREY)[:-30], "cut short"),
    "pickle in npz": (npz(images=np.array([{}])), "pickled"),
    "torch file": (zipped("archive/data.pkl", b""), "pickle"),
    "zipped photos": (zipped("a.jpg", b""), "unpack"),
    "short mat": (mat(images=GREY)[:-30], "cut short"),
    "unknown mat type": (mat(x=GREY).replace(b"x\0\0\0\2", b"x\0\0\0\xf0"), "damaged"),
    "hdf5 mat": (b"MATLAB 7.3 MAT-file", "-v7"),
    "python cifar": (tar({"data_batch_1": pickle.dumps(0)}), "pickles"),
    "short archive": (gzip.compress(tar({"test_batch.bin": bytes(3073)}))[:-9], "cut short"),
    "nan": (npy(np.full((20, 4, 4), np.nan)), "NaN"),
    "floats to 255": (npy(GREY.astype("float32")), "range is ambiguous"),
    "floats from -1": (npy(GREY / 127.5 - 1), "range is ambiguous"),
    "16 bits": (npy(GREY.astype("uint16") * 257), "0..255"),
    "zeros and ones": (npy((GREY > 127).astype("uint8")), "all 0 or 1"),
    "too few": (npy(GREY[:9]), "too few images"),
    "labels alone": (idx(LABELS), "one image per row"),
    "five channels": (npy(np.zeros((20, 8, 8, 5))), "channels"),
    "two stacks": (npz(a=GREY, b=GREY), "could be the images"),
    "odd labels": (npz(x=GREY, y=LABELS[1:]), "20 images but 19 labels"),
    "nothing to train on": (npz(valid=GREY, test=GREY), "none to train on"),
}


@pytest.mark.parametrize("case", BAD_FILES)
def test_a_bad_file_is_named_with_its_cause(tmp_path, case):
    contents, cause = BAD_FILES[case]
    (tmp_path / "bad.gz").write_bytes(contents)
    with pytest.raises(InputError, match=f"bad.gz: .*{cause}") as caught:
        load_dataset(tmp_path / "bad.gz")
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("wrap", [bytes, gzip.compress, lambda x: zipped("x.npy", x)])
def test_a_false_header_is_refused_before_anything_is_allocated(saved, wrap):
    header = io.BytesIO()
    claim = {"descr": "|u1", "fortran_order": False, "shape": (2**16, 2**16)}
    np.lib.format.write_array_header_1_0(header, claim)
    path = saved(wrap(header.getvalue() + bytes(2**21)))
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="cut short"):
            read_array(path)
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "contents", [npz(x=GREY), mat(x=GREY), tar({"x": bytes(2000)}), cifar(photos(1, 32, 32))]
)
def test_every_format_has_the_limit(saved, monkeypatch, contents):
    monkeypatch.setattr(formats, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="the limit is"):
        load_dataset(saved(contents, "data.bin"))


@pytest.mark.parametrize("parser", fuzz.PARSERS)
def test_damaged_files_are_read_or_give_clear_errors(tmp_path, parser):
    outcomes = [fuzz.attempt(parser, seed, tmp_path) for seed in range(150)]
    assert set(outcomes) == {"read", "refused"}


@pytest.mark.parametrize("images", [GREY, COLOUR], ids=["grey", "colour"])
@pytest.mark.parametrize(
    "form",
    [
        lambda x: x / 255,
        lambda x: (x / 255).astype(">f4"),
        lambda x: (x / 255).astype("float16"),
        lambda x: x.astype("int64"),
        lambda x: x.astype(">u2"),
        np.asfortranarray,
        lambda x: x.reshape(20, -1),
        lambda x: x.reshape(20, 8, 8, -1),
        lambda x: x.reshape(20, 8, 8, -1).transpose(0, 3, 1, 2),
        lambda x: x.reshape(20, 8, 8, -1).transpose(0, 3, 1, 2).reshape(20, -1),
    ],
)
def test_the_form_of_an_array_does_not_matter(saved, images, form):
    assert_same(load_dataset(saved(npy(form(images)))), images)


def test_alpha_is_laid_on_white():
    opaque = np.concatenate([COLOUR, np.full((20, 8, 8, 1), 255, "uint8")], axis=3)
    assert_same(load_dataset(opaque), COLOUR)
    opaque[:, 0, :, 3] = 0
    assert (load_dataset(opaque).train[:, 0] == 255).all()


def test_other_floats_are_kept_as_they_are(rng):
    images = rng.random((20, 4, 4), "float32")
    dataset = load_dataset(images)
    assert np.array_equal(np.sort([*dataset.train, *dataset.valid], None), np.sort(images, None))


def test_held_out_images_are_scattered_and_keep_their_labels(saved):
    labels = np.repeat(np.arange(2, 12), 20)
    dataset = load_dataset(saved(npz(x=np.tile(labels[:, None], 4), y=labels)))
    assert (len(dataset.train), len(dataset.valid), len(dataset.test)) == (180, 20, 0)
    assert len(set(dataset.valid_labels)) > 5
    assert dataset.classes == tuple(map(str, range(2, 12)))
    assert np.array_equal(dataset.train[:, 0, 0], dataset.train_labels + 2)
    assert np.array_equal(dataset.valid[:, 0, 0], dataset.valid_labels + 2)


@pytest.mark.parametrize(
    "contents",
    [
        npz(x_train=COLOUR, y_train=LABELS[:, None]),
        npz(images=COLOUR, labels=np.eye(4)[LABELS], mean=COLOUR[0]),
        mat(X=np.moveaxis(COLOUR, 0, -1), y=LABELS, note="as SVHN has it"),
        mat(packed=True, faces=COLOUR.astype("float64"), labels=LABELS.astype("float64")),
    ],
    ids=["keras", "one-hot", "count last", "doubles"],
)
def test_images_and_labels_are_found_among_named_arrays(saved, contents):
    dataset = load_dataset(saved(contents))
    assert_same(dataset, COLOUR)
    assert dataset.classes == ("0", "1", "2", "3")


def test_a_file_keeps_its_splits_for_training_and_for_scoring(saved):
    path = saved(npz(train=GREY[:12], val=GREY[12:15], test=GREY[15:]))
    dataset = load_dataset(path)
    assert np.array_equal(np.concatenate([dataset.train, dataset.valid, dataset.test]), GREY)
    by_file = parzen(path, test=path, valid=path, backend="numpy")
    by_array = parzen(GREY[:12], test=GREY[15:], valid=GREY[12:15], backend="numpy")
    assert by_file.to_dict() == by_array.to_dict()
    with pytest.raises(InputError, match="no test images"):
        parzen(GREY, test=saved(npz(train=GREY, valid=GREY)), sigma=1, backend="numpy")


def test_splits_of_different_shapes_are_refused(saved):
    with pytest.raises(InputError, match="differ in size"):
        load_dataset(saved(npz(train=GREY[:, :4], test=GREY[:, :, :4])))


@pytest.mark.parametrize("spelling", ["-idx{}-ubyte", ".idx{}-ubyte", "-idx{}-ubyte.gz"])
def test_a_folder_of_idx_files(saved, spelling):
    wrap = gzip.compress if spelling.endswith(".gz") else bytes
    images = saved(wrap(idx(GREY)), "train-images" + spelling.format(3))
    saved(wrap(idx(LABELS)), "train-labels" + spelling.format(1))
    for source in images, images.parent:
        assert_same(load_dataset(source), GREY)
        assert len(load_dataset(source).classes) == 4


def test_cifar_as_a_file_a_folder_and_an_archive(saved, monkeypatch):
    images = photos(20, 32, 32)
    assert_same(load_dataset(saved(cifar(images), "whole.bin")), images)
    monkeypatch.setattr(sources, "OFFICIAL_SHAPES", [(15, 32, 32, 3)])
    monkeypatch.setattr(sources, "OFFICIAL_VALIDATION", 3)
    parts = {"test_batch": images[15:], "data_batch_2": images[10:15], "data_batch_1": images[:10]}
    archive = saved(gzip.compress(tar({f"c/{k}.bin": cifar(v) for k, v in parts.items()})))
    for name, part in parts.items():
        saved(lzma.compress(cifar(part)), f"{name}.bin.xz")
    for dataset in map(load_dataset, [archive, archive.parent]):
        assert np.array_equal(np.concatenate([dataset.train, dataset.valid, dataset.test]), images)
        assert dataset.valid_labels.tolist() == [2, 3, 4]
    for contents in cifar(images)[:-1], b"\x0a" * 3073:
        with pytest.raises(InputError, match="bad.bin: .*not CIFAR-10"):
            load_dataset(saved(contents, "bad.bin"))


@pytest.mark.parametrize("dtype", ["uint8", "float64"])
def test_tfd(saved, rng, dtype):
    faces = rng.integers(256, size=(30, 48, 48), dtype="uint8")
    folds = np.zeros((30, 5))
    folds[15:] = np.transpose([rng.permutation(15) % 3 + 1 for _ in range(5)])
    tfd = load_tfd(saved(mat(images=faces.astype(dtype), folds=folds, labs_id=np.ones((30, 1)))))
    assert tfd.name == "tfd" and np.array_equal(tfd.train, faces[:15])
    assert np.array_equal(tfd.folds, [[faces[fold == 2], faces[fold == 3]] for fold in folds.T])
    assert np.array_equal([tfd.valid, tfd.test], tfd.folds[0])
    for others in {}, {"folds": folds[1:]}, {"folds": 0 * folds}:
        with pytest.raises(InputError, match="fold"):
            load_tfd(saved(mat(images=faces, **others)))


def test_own_files_never_pass_for_the_papers(saved):
    assert load_dataset(saved(npy(GREY), "mnist")).name != "mnist"
    with pytest.raises(InputError, match="fashion_mnist: No such file.*fashion-mnist"):
        load_dataset("fashion_mnist")


def test_resizing_crops_rather_than_stretches():
    images = np.zeros((10, 12, 36, 3), "uint8")
    images[:, :, 6:30] = 200
    for source in images, images / 255:
        assert np.array_equal(load_dataset(source, "4x2").train.shape, (9, 2, 4, 3))
        assert load_dataset(source, 4).train.min() > 195
    np.testing.assert_allclose(load_dataset(images / 256, (4, 4)).train, 200 / 256, rtol=0.02)
    for size in "0x4", "big", (4, 4, 3), 2.5:
        with pytest.raises(InputError, match="such as 32x32"):
            load_dataset(images, size)


def test_flat_rows_take_the_size_given_or_stay_flat():
    rows = GREY[:, :5].reshape(20, 40)
    assert_same(load_dataset(rows, "8x5"), GREY[:, :5])
    assert load_dataset(rows).train.shape == (18, 40)
    with pytest.raises(InputError, match="neither square"):
        load_dataset(rows, "4x4")
