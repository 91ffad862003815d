"""Damage good files at random. Each must be read, or give one line that names it.

python -m tests.gan2014.fuzz --minutes 10 [PARSER ...]
"""

import argparse
import gzip
import itertools
import random
import tempfile
import time
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np

from gan2014 import InputError, load_dataset
from gan2014.data.flickr import load_flickr
from gan2014.data.pictures import read_pictures
from gan2014.data.sizing import Sizing
from gan2014.tagging.words import load_word_vectors
from tests.gan2014.saved import cifar, idx, mat, npy, npz, photos, picture, tar, written

PARSERS = "idx", "npy", "npz", "mat", "cifar", "archive", "picture", "flickr", "vectors"
# Extreme sizes, pieces of a .npy header, and what divides text.
TOKENS = b"\xff" * 4, b"\x7f\xff\xff\xff", bytes(4), b"-1", b"9" * 20, b"()", b"O", b"U0", b"True"
TOKENS += b'"', b"\t", b"\n", b"\r", b",", b"nan", b"1e999", "\u0663".encode()
TABLE = 'id\ttags\tannotations\n1\tespaña,sea\tsky\n2\t\t\n10\t"2008,dog"\tsky\n'
VECTORS = "sky 1 -2.5\nother 0 0\nespaña 3e-1 4\n"


@cache
def originals():
    colour, labels = photos(12, 4, 4), np.arange(12)
    grey, batch = colour[..., 0], cifar(photos(10, 32, 32))
    folds = np.tile([0] * 10 + [2, 3], (5, 1)).T
    return {
        "idx": [idx(grey), idx((colour / 255).astype(">f4"), 0x0D)],
        "npy": [npy(grey), npy(np.asfortranarray(colour / 255))],
        "npz": [npz(x=grey, y=labels), written(np.savez_compressed, train=colour, test=colour)],
        "mat": [mat(packed, images=grey, folds=folds) for packed in (False, True)]
        + [mat(X=colour / 255, y=labels, note="text")],
        "cifar": [batch],
        "archive": [tar({"c/data_batch_1.bin": batch})],
        "picture": [picture(colour[0], kind) for kind in ("PNG", "JPEG", "TIFF", "GIF", "BMP")],
        "vectors": [VECTORS.encode(), f"3 2\n{VECTORS}".encode("utf-16")],
    }


def damaged(contents, rng):
    contents = bytearray(contents)
    for _ in range(rng.choice([1, 1, 2, 5])):
        # Half of the damage goes to the start, where the headers are.
        at = rng.randrange(min(len(contents), rng.choice([8, 200, 2**30, 2**30])) + 1)
        new = rng.choice([rng.randbytes(1), rng.randbytes(1), rng.choice(TOKENS), b""])
        contents[at : at + rng.choice([len(new)] * 5 + [0, 1, len(contents)])] = new
    return contents


def read_images(parser, rng, path):
    contents = damaged(rng.choice(originals()[parser]), rng)
    if rng.random() < 0.2:
        contents = gzip.compress(contents, 1, mtime=0)
        contents = damaged(contents, rng) if rng.random() < 0.5 else contents
    path.write_bytes(contents)
    images = load_dataset(path).train
    assert images.size and np.isfinite(images).all()


def read_picture(parser, rng, path):
    path.write_bytes(damaged(rng.choice(originals()[parser]), rng))
    assert read_pictures([path], Sizing((4, 4)), progress=False)[0].shape[:3] == (1, 4, 4)


def read_vectors(parser, rng, path):
    path.write_bytes(damaged(rng.choice(originals()[parser]), rng))
    found = load_word_vectors(path, {"sky", "españa"}).values()
    assert len({vector.shape for vector in found}) <= 1 and np.isfinite([*found]).all()


def read_flickr(parser, rng, path):
    """A folder with a table, a list of annotations and an archive, one of them damaged."""
    folder = path.with_suffix(".bin.d")
    (folder / "scratch").mkdir(parents=True, exist_ok=True)
    for old in (folder / "scratch").iterdir():
        old.unlink()
    files = {
        "tags.tsv": TABLE.encode(rng.choice(["utf-8", "utf-16"])),
        "sky.txt": b"1\r\n10\r\n",
        "photos.tar.gz": tar({"m/im1.jpg": b"one", "m/im10.jpg": b"ten"}),
    }
    victim = rng.choice([*files])
    if victim != "photos.tar.gz" or rng.random() < 0.5:
        files[victim], victim = damaged(files[victim], rng), None
    files["photos.tar.gz"] = gzip.compress(files["photos.tar.gz"], 1, mtime=0)
    for name, contents in files.items():
        (folder / name).write_bytes(damaged(contents, rng) if name == victim else contents)
    flickr = load_flickr(folder, folder / "scratch")
    # Damage to the packed bytes is covered by a checksum, so it must never pass for a photo.
    assert not victim or [p.read_bytes() for p in flickr.photos.values()] == [b"one", b"ten"]


def attempt(parser, seed, folder):
    """Return "read" or "refused". Anything else is raised, with the seed that repeats it."""
    readers = {"picture": read_picture, "vectors": read_vectors, "flickr": read_flickr}
    path = Path(folder, "fuzzed.bin")
    try:
        readers.get(parser, read_images)(parser, random.Random(seed), path)
    except InputError as error:
        assert path.name in str(error) and "\n" not in str(error), (parser, seed)
        return "refused"
    except Exception as error:
        error.add_note(f"parser {parser}, seed {seed}")
        raise
    return "read"


def main():
    import resource  # Not on Windows.

    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("parsers", nargs="*", default=PARSERS, help=", ".join(PARSERS))
    options.add_argument("--minutes", type=float, default=10, help="of CPU time, per parser")
    options.add_argument("--memory", type=float, default=2, help="the cap, in GiB")
    options.add_argument("--seed", type=int, default=0, help="the first")
    arguments = options.parse_args()
    resource.setrlimit(resource.RLIMIT_AS, (int(arguments.memory * 2**30),) * 2)
    with tempfile.TemporaryDirectory() as folder:
        for parser in arguments.parsers:
            end, seeds = (
                time.process_time() + 60 * arguments.minutes,
                itertools.count(arguments.seed),
            )
            outcomes = Counter()
            while time.process_time() < end:
                outcomes[attempt(parser, next(seeds), folder)] += 1
            print(parser, dict(outcomes), flush=True)


if __name__ == "__main__":
    main()
