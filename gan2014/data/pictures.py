"""A folder of pictures, as cameras, scanners and file managers leave it."""

import io
import math
import os
import re
import unicodedata
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError
from tqdm import tqdm

from gan2014.data.formats import require_within_limit
from gan2014.data.sizing import Size, Sizing, resize_picture
from gan2014.errors import InputError

FORMATS = "PNG", "JPEG", "TIFF", "BMP", "WEBP", "GIF", "PPM"
# HEIC and AVIF cannot be read. They are listed so that photos are refused, not passed over.
PICTURE_NAME = re.compile(
    r"[^.].*\.(png|jpe?g|jfif|tiff?|bmp|webp|gif|p[pgb]m|hei[cf]|avif)", re.IGNORECASE
)
HOUSEKEEPING = ".", "__MACOSX", "@eaDir", "$RECYCLE.BIN"
ORIENTATION, QUARTER_TURNS = 0x0112, (5, 6, 7, 8)  # EXIF's tag, and the values that swap the axes.
DRAFT_MARGIN = 4  # A JPEG is decoded at a fraction of its size, down to this times the target.
DIM_PEAK = 16  # What a 12-bit camera's white comes to, if read as 16-bit.


def find_pictures(folder: Path) -> list[Path]:
    """Every picture at any depth, in the same order on every system."""
    found: list[Path] = []
    seen = set()
    for parent, folders, files in os.walk(folder, onerror=_raise, followlinks=True):
        real = os.path.realpath(parent)
        is_run = "checkpoint.npz" in files  # Its sheet and curve are not data.
        if real in seen or is_run:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted((f for f in folders if not f.startswith(HOUSEKEEPING)), key=name_order)
        names = sorted(filter(PICTURE_NAME.fullmatch, files), key=name_order)
        found += map(Path(parent).joinpath, names)
    return found


def name_order(name: str) -> tuple[str, str]:
    """2 before 10, and the same order however a system stores accents."""
    name = unicodedata.normalize("NFC", name)
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name


def read_pictures(
    paths: Sequence[Path], sizing: Sizing, progress: bool = True
) -> tuple[np.ndarray, Size]:
    """The pictures as uint8, grey unless one has colour, and the first one's size as stored."""
    first, first_size, _ = _read(paths[0], sizing)
    images = _allocate(paths, first.shape)
    deep_peaks = {}
    hidden = None if progress else True  # None hides it only away from a terminal.
    for index, path in enumerate(tqdm(paths, "reading", disable=hidden, delay=1, leave=False)):
        pixels, size, is_deep = _read(path, sizing)
        if size != first_size and not sizing.size:
            raise InputError(
                "the pictures differ in size: {} is {}x{}, but {} is {}x{}; bring them to one "
                "with --size, such as --size 32x32".format(paths[0], *first_size, path, *size)
            )
        if pixels.ndim == images.ndim:  # The first with colour, after some without.
            grey, images = images, _allocate(paths, pixels.shape)
            images[:index] = grey[:index, ..., None]
        images[index] = pixels if pixels.ndim == images.ndim - 1 else pixels[..., None]
        if is_deep:
            deep_peaks[path] = pixels.max()
    if deep_peaks and max(deep_peaks.values()) <= DIM_PEAK and len(deep_peaks) == len(paths):
        raise InputError(
            f"{paths[0]}: this and the other 16-bit pictures could be nearly black, or use only 8 "
            "to 12 of their bits; scale them so that white is 65535"
        )
    return images, first_size


def _raise(error: OSError) -> None:
    raise error


def _allocate(paths: Sequence[Path], shape: tuple[int, ...]) -> np.ndarray:
    claimant = f"{paths[0].parent}: without a smaller --size, the pictures would take"
    require_within_limit(len(paths) * math.prod(shape), claimant)
    return np.empty((len(paths), *shape), np.uint8)


def _read(path: Path, sizing: Sizing) -> tuple[np.ndarray, Size, bool]:
    """One picture's pixels, its upright size before any resizing, and whether it had 16 bits."""
    require_within_limit(path.stat().st_size, f"{path}: it holds")
    # From memory, where a false length inside the file cannot ask for more than the file holds.
    with io.BytesIO(path.read_bytes()) as file, warnings.catch_warnings(action="ignore"):
        try:
            picture = Image.open(file, formats=FORMATS)
            is_deep = picture.mode.startswith("I;16")
            own = _upright_size(picture)
            size = sizing(own)
            picture.draft(None, (DRAFT_MARGIN * max(size),) * 2)
            ImageOps.exif_transpose(picture, in_place=True)
            pixels = np.asarray(resize_picture(_plain(picture), size))
        except UnidentifiedImageError:
            cause = f"it is damaged, or not a picture in one of {', '.join(FORMATS)}"
            raise InputError(
                f"{path}: {cause if file.seek(0, 2) else 'the file is empty'}"
            ) from None
        except (InputError, Image.DecompressionBombError) as error:
            raise InputError(f"{path}: {error}") from None
        except MemoryError:
            raise
        except Exception as error:  # Pillow's decoders raise all sorts.
            raise InputError(f"{path}: the file is damaged or cut short ({error})") from None
    if pixels.ndim == 3 and (pixels[..., 1:] == pixels[..., :1]).all():
        pixels = pixels[..., 0]
    return pixels, own, is_deep


def _upright_size(picture: Image.Image) -> Size:
    if picture.format == "TIFF":
        if getattr(picture, "is_animated", False):
            raise InputError("it holds several pages; save each picture as a file of its own")
        picture.load()  # Pillow turns a TIFF as it loads.
    is_turned = picture.getexif().get(ORIENTATION) in QUARTER_TURNS
    return (picture.height, picture.width) if is_turned else picture.size


def _plain(picture: Image.Image) -> Image.Image:
    """As 8-bit grey or RGB, with white behind whatever is transparent."""
    if picture.mode == "F" or picture.mode.startswith("I"):  # Pillow would clip these to 255.
        white = {"F": 1, "I": 65535 if picture.format == "PPM" else 255}.get(picture.mode, 65535)
        values = np.asarray(picture)
        if not 0 <= values.min() <= values.max() <= white:
            raise InputError(
                f"its values should lie in 0..{white}, but run from {values.min():g} to "
                f"{values.max():g}; scale them"
            )
        return Image.fromarray(np.rint(values * np.float32(255 / white)).astype(np.uint8))
    if picture.has_transparency_data:
        page = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(page, picture.convert("RGBA"))
    return picture if picture.mode in ("L", "RGB") else picture.convert("RGB")
