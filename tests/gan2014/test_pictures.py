import struct
import tracemalloc
import zlib
from contextlib import suppress

import numpy as np
import pytest
from PIL import Image

from gan2014 import InputError, load_dataset, save_sheet
from tests.gan2014.saved import photos, picture, written

COLOUR = photos(12, 6, 10)
GREY = COLOUR[..., 0].copy()


def fill(folder, files):
    for name, contents in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(contents)
    return folder


def numbered(images, suffix="png", save=picture):
    return {f"{i}.{suffix}": save(image) for i, image in enumerate(images)}


def on_its_side(pixels, kind, **options):
    exif = Image.Exif()
    exif[0x0112] = 6
    return picture(np.rot90(pixels), kind, exif=exif, **options)


def with_palette(pixels):
    colours, indices = np.unique(pixels.reshape(-1, 3), axis=0, return_inverse=True)
    image = Image.fromarray(indices.reshape(pixels.shape[:2]).astype("uint8"))
    image.putpalette(colours.tobytes())
    return written(image.save, "PNG")


FINE = {"quality": 100, "subsampling": 0}
FORMS = {
    "grey.png": (GREY, picture),
    "colour.PNG": (COLOUR, picture),
    "colour.Tiff": (COLOUR, lambda x: picture(x, "TIFF", compression="tiff_lzw")),
    "grey as colour.png": (GREY, lambda x: picture(x, mode="RGB")),
    "grey palette.png": (GREY, lambda x: picture(x, mode="P")),
    "palette.png": (COLOUR, with_palette),
    "alpha.png": (COLOUR, lambda x: picture(x, mode="RGBA")),
    "grey alpha.png": (GREY, lambda x: picture(x, mode="LA")),
    "16-bit.png": (GREY, lambda x: picture(x.astype("uint16") * 257)),
    "16-bit.tif": (GREY, lambda x: picture((x.astype("uint16") * 257).astype(">u2"), "TIFF")),
    "float.tif": (GREY, lambda x: picture(x / np.float32(255), "TIFF")),
    "turned.png": (COLOUR, lambda x: on_its_side(x, "PNG")),
    "turned.tif": (COLOUR, lambda x: on_its_side(x, "TIFF")),
    "turned grey.tif": (GREY, lambda x: on_its_side(x, "TIFF")),
    "turned.JPG": (COLOUR, lambda x: on_its_side(x, "JPEG", **FINE)),
    "cmyk.jpeg": (COLOUR, lambda x: picture(x, "JPEG", "CMYK", **FINE)),
    "really a png.jpg": (COLOUR, picture),
}


@pytest.mark.parametrize("form", FORMS)
def test_how_pictures_were_saved_does_not_matter(tmp_path, form):
    images, save = FORMS[form]
    files = numbered(images, form, save)
    dataset, expected = load_dataset(fill(tmp_path, files)), load_dataset(images)
    is_lossy = files[f"0.{form}"].startswith(b"\xff\xd8")
    np.testing.assert_allclose(dataset.train, expected.train, atol=4 * is_lossy, strict=True)


def test_clutter_is_passed_over_and_subfolders_are_labels(tmp_path):
    names = [("café au lait" if i < 6 else "the\u0301") + f"/é {i}.png" for i in range(12)]
    clutter = [".DS_Store", "Thumbs.db", "notes.txt", "the\u0301/._0.png", "__MACOSX/0.png"]
    clutter += [".thumbnails/0.png", "run/checkpoint.npz", "run/samples.png"]
    files = dict(zip(names, map(picture, COLOUR), strict=True)) | dict.fromkeys(clutter, b"x")
    dataset = load_dataset(fill(tmp_path, files))
    assert dataset.checksum == load_dataset(COLOUR).checksum
    assert dataset.classes == ("café au lait", "thé")
    first_class = {image.tobytes() for image in COLOUR[:6]}
    assert [x.tobytes() not in first_class for x in dataset.train] == list(dataset.train_labels)


def test_subfolders_named_as_splits_are_splits(tmp_path):
    for place, images in ("train/a", GREY[:5]), ("train/b", GREY[5:10]), ("val/b", GREY[10:11]):
        fill(tmp_path / place, numbered(images))
    dataset = load_dataset(fill(tmp_path, {"Test/0.png": picture(GREY[11])}))
    assert np.array_equal(np.concatenate([dataset.train, dataset.valid, dataset.test]), GREY)
    assert (dataset.classes, dataset.valid_labels.tolist()) == (("a", "b"), [1])


def test_grey_among_colour_and_transparency(tmp_path):
    images = [GREY[0], *COLOUR[1:10], np.zeros((6, 10, 4), "uint8"), GREY[11]]
    expected = COLOUR.copy()
    expected[[0, 11]], expected[10] = GREY[[0, 11], ..., None], 255
    assert (
        load_dataset(fill(tmp_path, numbered(images))).checksum == load_dataset(expected).checksum
    )


def test_mixed_sizes_need_a_size(tmp_path):
    fill(tmp_path, numbered([*COLOUR, photos(1, 90, 70)[0]]))
    with pytest.raises(InputError, match="0.png is 10x6, but .*12.png is 70x90.*--size"):
        load_dataset(tmp_path, shrink=True)
    assert load_dataset(tmp_path, "5x4").train.shape == (12, 4, 5, 3)


def test_large_pictures_shrink_as_arrays_do(tmp_path):
    images = photos(10, 60, 80)
    dataset = load_dataset(fill(tmp_path, numbered(images)), shrink=True)
    assert (dataset.train.shape, dataset.resized_from) == ((9, 28, 37, 3), (80, 60))
    assert dataset.checksum == load_dataset(images, shrink=True).checksum
    assert load_dataset(tmp_path).train.shape == (9, 60, 80, 3)


def enormous_png():
    contents = bytearray(picture(GREY[0]))
    contents[16:24] = struct.pack(">II", 10**5, 10**5)
    contents[29:33] = struct.pack(">I", zlib.crc32(contents[12:29]))
    return contents


BAD_PICTURES = {
    "empty.png": (b"", "empty"),
    "short.png": (picture(COLOUR[0])[:-40], "cut short"),
    "short.jpg": (picture(COLOUR[0], "JPEG")[:-10], "cut short"),
    "web page.jpg": (b"<html>", "not a picture"),
    "phone.HEIC": (b"\0\0\0\x18ftypheic", "not a picture in one of PNG, JPEG"),
    "enormous.png": (enormous_png(), "limit"),
    "nan.tif": (picture(np.full((6, 10), np.nan, "float32"), "TIFF"), "nan"),
    "to 255.tif": (picture(GREY[0].astype("float32"), "TIFF"), "0..1"),
    "pages.tif": (
        picture(GREY[0], "TIFF", save_all=True, append_images=[Image.fromarray(GREY[1])]),
        "several pages",
    ),
}


@pytest.mark.parametrize("name", BAD_PICTURES)
def test_a_bad_picture_is_named_with_its_cause(tmp_path, name):
    contents, cause = BAD_PICTURES[name]
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        load_dataset(fill(tmp_path, numbered(GREY) | {name: contents}))


def test_a_false_length_inside_a_picture_allocates_nothing(tmp_path):
    contents = picture(GREY[0])
    contents = contents[:33] + struct.pack(">I", 2**31 - 1) + contents[37:50]  # Cut short too.
    fill(tmp_path, numbered(GREY) | {"0.png": contents})
    tracemalloc.start()
    with suppress(InputError):
        load_dataset(tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**24


@pytest.mark.parametrize(
    ("images", "cause"),
    [([], "no pictures"), (GREY[:3], "too few"), (GREY.astype("uint16") * 16, "8 to 12")],
)
def test_a_folder_that_will_not_do(tmp_path, images, cause):
    with pytest.raises(InputError, match=f"{tmp_path.name}.*{cause}"):
        load_dataset(fill(tmp_path, numbered(images)))


def test_a_colour_sheet_in_columns(tmp_path):
    save_sheet(tmp_path / "sheet.png", COLOUR / 255, columns=6)
    with Image.open(tmp_path / "sheet.png") as sheet:
        assert sheet.size == (74, 18)
        assert np.array_equal(np.asarray(sheet)[10:16, 14:24], COLOUR[7])
