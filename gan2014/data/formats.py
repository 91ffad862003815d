"""Reading an array from a .npy or IDX file. The contents decide which, not the file's name."""

import gzip
import math
import struct
import zlib
from io import BufferedIOBase
from tokenize import TokenError

import numpy as np

from gan2014.errors import InputError
from gan2014.files import PathLike

MAX_BYTES = 8 << 30
CHUNK_BYTES = 1 << 20
IDX_DTYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def read_array(path: PathLike) -> np.ndarray:
    """Read a .npy or IDX file, gzipped or not. Nothing is ever unpickled."""
    with open(path, "rb") as raw:
        file = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
        try:
            start = file.peek(6)[:6]
            if not start:
                raise ValueError("the file is empty")
            return _read_npy(file) if start == b"\x93NUMPY" else _read_idx(file)
        except (EOFError, struct.error):
            raise InputError(f"{path}: the file is cut short") from None
        except (gzip.BadGzipFile, zlib.error, SyntaxError, TokenError) as error:
            raise InputError(f"{path}: the file is damaged ({error})") from None
        except ValueError as error:
            raise InputError(f"{path}: {error}") from None


def _read_npy(file: BufferedIOBase) -> np.ndarray:
    if np.lib.format.read_magic(file) == (1, 0):
        shape, column_major, dtype = np.lib.format.read_array_header_1_0(file)
    else:
        shape, column_major, dtype = np.lib.format.read_array_header_2_0(file)
    if dtype.hasobject:
        raise ValueError("it holds pickled Python objects, which are never loaded")
    return _read_values(file, shape, dtype).reshape(shape, order="F" if column_major else "C")


def _read_idx(file: BufferedIOBase) -> np.ndarray:
    zero, code, rank = struct.unpack(">HBB", file.read(4))
    if zero != 0 or code not in IDX_DTYPES:
        raise ValueError("it is neither a .npy nor an IDX file")
    shape = struct.unpack(f">{rank}I", file.read(4 * rank))
    return _read_values(file, shape, np.dtype(IDX_DTYPES[code])).reshape(shape)


def _read_values(file: BufferedIOBase, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    size = math.prod(shape) * dtype.itemsize
    if not 0 <= size <= MAX_BYTES:
        raise ValueError(f"its header claims {size:,} bytes; the limit is {MAX_BYTES >> 30} GiB")
    # Grown a chunk at a time, so that a false header costs no more memory than the file holds.
    values = bytearray()
    while len(values) <= size and (chunk := file.read(CHUNK_BYTES)):
        values += chunk
    if len(values) < size:
        raise EOFError
    if len(values) > size:
        raise ValueError(f"it holds more than the array of shape {shape} that its header describes")
    return np.frombuffer(values, dtype)
