"""A sheet of samples, in the order they were drawn."""

import math

import numpy as np
from PIL import Image

from gan2014.data.images import full_scale
from gan2014.errors import InputError
from gan2014.files import PathLike, replacing

MAX_IMAGES = 10_000
GAP = 2
GAP_SHADE = 64


def save_sheet(path: PathLike, images: np.ndarray) -> None:
    """Write grey images of shape (count, height, width) as one nearly square PNG."""
    if images.ndim != 3 or not 1 <= len(images) <= MAX_IMAGES:
        raise InputError(
            f"a sheet takes 1 to {MAX_IMAGES:,} grey images, not an array of shape {images.shape}"
        )
    count, height, width = images.shape
    columns = math.ceil(math.sqrt(count))
    size = GAP + columns * (width + GAP), GAP + math.ceil(count / columns) * (height + GAP)
    sheet = Image.new("L", size, GAP_SHADE)
    shades = np.rint(np.clip(images * (255 / full_scale(images)), 0, 255)).astype(np.uint8)
    for index, image in enumerate(shades):
        row, column = divmod(index, columns)
        corner = GAP + column * (width + GAP), GAP + row * (height + GAP)
        sheet.paste(Image.fromarray(image), corner)
    with replacing(path) as file:
        sheet.save(file, format="PNG")
