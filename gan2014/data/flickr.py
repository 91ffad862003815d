"""MIR Flickr (Huiskes and Lew, 2008): numbered photos, their owners' tags, and annotations.

Files are known by their names, at any depth, since each way of unpacking nests them differently.
"""

import csv
import gzip
import re
import shutil
import tarfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from gan2014.data.text import as_word, read_lines
from gan2014.errors import InputError
from gan2014.files import PathLike

PHOTO = re.compile(r"im(\d{1,9})\.(?:jpe?g|png|tiff?)", re.IGNORECASE)
TAG_FILE = re.compile(r"tags/tags(\d{1,9})\.txt", re.IGNORECASE)
# Each has a file that lists its photos. A stricter list, named NAME_r1.txt, adds no photo to it.
ANNOTATION_FILE = re.compile(
    r"(animals|baby|bird|car|clouds|dog|female|flower|food|indoor|lake|male|night|people|plant_life"
    r"|portrait|river|sea|sky|structures|sunset|transport|tree|water)\.txt",
    re.IGNORECASE,
)
MAX_ARCHIVE_BYTES = 8 << 30


@dataclass
class Flickr:
    """Everything is under the photo's number. A photo may lack its file or its tags."""

    folder: PathLike
    photos: dict[int, Path] = field(default_factory=dict)
    tags: dict[int, set[str]] = field(default_factory=dict)  # Annotations count as tags.
    annotations: set[str] = field(default_factory=set)  # The words that were used as such.

    def add_photo(self, number: int, path: Path) -> None:
        if (other := self.photos.setdefault(number, path)) != path:
            raise InputError(f"{other} and {path} are both photo {number}; keep one")

    def add_tags(self, number: int, texts: list[str], *, annotations: bool = False) -> None:
        words = set(map(as_word, texts)) - {""}
        self.tags.setdefault(number, set()).update(words)
        if annotations:
            self.annotations |= words


def load_flickr(folder: PathLike, scratch: Path) -> Flickr:
    """Find the photos and read their tags. Photos that are still in a .tar.gz go to `scratch`."""
    if not Path(folder).is_dir():
        raise InputError(f"{folder} is not a folder; unpack MIR Flickr, and name its folder")
    flickr, archives = Flickr(folder), []
    for path in sorted(Path(folder).glob("**/*")):
        if match := PHOTO.fullmatch(path.name):
            flickr.add_photo(int(match[1]), path)
        elif match := TAG_FILE.fullmatch(f"{path.parent.name}/{path.name}"):
            flickr.add_tags(int(match[1]), list(read_lines(path)))
        elif match := ANNOTATION_FILE.fullmatch(path.name):
            for line, text in enumerate(read_lines(path), 1):
                if text.strip():
                    flickr.add_tags(_number(text, path, line), [match[1]], annotations=True)
        elif path.name.lower() in ("tags.tsv", "tags.csv"):
            _read_table(path, flickr)
        elif path.match("[!.]*.tar.gz"):
            archives.append(path)
    if not any(flickr.tags.values()):
        raise InputError(f"{folder} holds no tags: expected meta/tags/tags1.txt, ... or tags.tsv")
    for archive in [] if flickr.photos else archives:
        _unpack(archive, scratch, flickr)
    return flickr


def _read_table(path: Path, flickr: Flickr) -> None:
    seen: dict[int, int] = {}
    for line, row in _rows(path):
        number = _number(row["id"], path, line)
        if seen.setdefault(number, line) != line:
            raise InputError(f"{path}: lines {seen[number]} and {line} are both photo {number}")
        flickr.add_tags(number, row["tags"].split(","))
        flickr.add_tags(number, row.get("annotations", "").split(","), annotations=True)


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row below the header, with its line number. The header shows the delimiter."""
    try:
        for delimiter in "\t;,":
            reader = csv.reader(read_lines(path), delimiter=delimiter, skipinitialspace=True)
            headers = ([as_word(cell) for cell in row] for row in reader)
            if header := next((names for names in headers if {"id", "tags"} <= set(names)), None):
                break
        else:
            raise InputError(f"{path}: no line names the columns 'id' and 'tags'")
        for row in reader:
            cells = dict.fromkeys(header, "") | dict(zip(header, row, strict=False))
            if "".join(row[len(header) :]).strip() or "\n" in cells["tags"]:
                raise InputError(
                    f"{path}, line {reader.line_num}: the cells do not fit the header; "
                    "put a photo's tags in one cell, and check its quotation marks"
                )
            if "".join(row).strip():
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{path}: it is not a table ({error})") from None


def _number(text: str, path: Path, line: int) -> int:
    if not (match := re.fullmatch(r"(\d{1,9})(\.0*)?", text := text.strip())):
        raise InputError(f"{path}, line {line}: expected a photo's number, not {text[:40]!r}")
    return int(match[1])


def _unpack(path: Path, scratch: Path, flickr: Flickr) -> None:
    try:
        with gzip.open(path) as packed, tarfile.open(fileobj=packed, mode="r:") as archive:
            for member in archive:
                if member.offset_data + member.size > MAX_ARCHIVE_BYTES:
                    raise InputError(
                        f"{path}: it holds over {MAX_ARCHIVE_BYTES >> 30} GiB; unpack it"
                    )
                match = PHOTO.fullmatch(Path(member.name).name)
                if match and member.isfile() and (file := archive.extractfile(member)):
                    flickr.add_photo(int(match[1]), scratch / match[0])
                    with (scratch / match[0]).open("wb") as photo:
                        shutil.copyfileobj(file, photo)
            packed.seek(MAX_ARCHIVE_BYTES)  # The checksum comes last.
    except (tarfile.TarError, gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: the archive is damaged or cut short ({error})") from None
