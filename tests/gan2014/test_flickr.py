"""MIR Flickr's files and word vectors, as people unpack and save them."""

import io
import tarfile

import pytest

from gan2014 import InputError
from gan2014.data.flickr import load_flickr
from gan2014.tagging.words import load_word_vectors

TAGS = {1: {"españa", "sea", "sky"}, 2: set(), 10: {"2008", "sky"}}
TABLE = "id\thas_thumb\ttags\tannotations\n1\t1\tespaña,sea\tsky\n2\t0\t\t\n10\t1\t2008\tsky\n"
VECTORS = "sky 1 -2.5\nother 0 0\nespaña 3e-1 4\n"


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def load(folder, files):
    write(folder / "data", files)
    return load_flickr(folder / "data", folder)


def packed(*names):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name in names:
            member = tarfile.TarInfo(name)
            member.size = len(name)
            archive.addfile(member, io.BytesIO(name.encode()))
    return buffer.getvalue()


def test_the_official_layout(tmp_path):
    files = {
        "mirflickr/im1.jpg": "",
        "mirflickr/IM10.JPG": "",
        "__MACOSX/mirflickr/._im1.jpg": "",
        "mirflickr/meta/tags/tags1.txt": "españa\r\nsea\r\n",
        "mirflickr/meta/tags/tags2.txt": "",
        "mirflickr/meta/tags/tags10.txt": "2008",
        "mirflickr/meta/tags_raw/tags1.txt": "Not These",
        "mirflickr25k_annotations_v080/sky.txt": "1\r\n10\r\n",
        "mirflickr25k_annotations_v080/sea_r1.txt": "1\r\n",
        "mirflickr25k_annotations_v080/README.txt": "Words.",
    }
    flickr = load(tmp_path, files)
    assert (flickr.tags, flickr.annotations, set(flickr.photos)) == (TAGS, {"sky"}, {1, 10})


def test_an_archive_is_unpacked_into_the_scratch_folder_alone(tmp_path):
    files = {"tags.tsv": TABLE, "thumbs.tar.gz": packed("mirflickr/im1.jpg", "../im10.jpg")}
    photos = load(tmp_path, files).photos
    assert photos == {1: tmp_path / "im1.jpg", 10: tmp_path / "im10.jpg"}
    assert photos[1].read_text() == "mirflickr/im1.jpg"


@pytest.mark.parametrize(
    "table",
    [
        TABLE,
        TABLE.replace("\n", "\r\n").encode("utf-8-sig"),
        TABLE.replace("\n", "\r").encode("utf-16"),
        "My photos\n\n" + TABLE.upper().replace(",", ", ") + "\t\t\t\n",
        TABLE.replace("ñ", "n\u0303").replace("\t\t\n", "\n"),
        TABLE.replace("\t", ";").replace("10;", "10.0;"),
        TABLE.replace("españa,sea", '"españa,sea"').replace("\t", ","),
    ],
)
def test_a_table_however_it_was_saved(tmp_path, table):
    assert load(tmp_path, {"tags.tsv": table}).tags == TAGS


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"im1.jpg": ""}, "holds no tags"),
        ({"tags.tsv": ""}, "tags.tsv: no line names the columns"),
        ({"tags.tsv": TABLE.encode("cp1252")}, "tags.tsv: .*save it as UTF-8"),
        ({"tags.tsv": TABLE + "1\t1\tdog\n"}, "lines 2 and 5 are both photo 1"),
        ({"tags.tsv": TABLE + "im3\t1\tdog\n"}, "line 5: expected a photo's number"),
        ({"tags.tsv": TABLE.replace("\t", ",")}, "line 2: the cells do not fit"),
        ({"tags.tsv": TABLE.replace("esp", '"esp')}, "quotation marks"),
        ({"tags.tsv": TABLE, "a/im1.jpg": "", "b/im1.png": ""}, "both photo 1"),
        ({"tags.tsv": TABLE, "t.tar.gz": packed("im1.jpg")[:50]}, "t.tar.gz: .* cut short"),
        ({"tags.tsv": TABLE, "t.tar.gz": "<html>"}, "t.tar.gz: .* damaged"),
    ],
)
def test_unusable_folders(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, files)


@pytest.mark.parametrize(
    "text",
    [
        VECTORS,
        "3 2\n" + VECTORS.replace("\n", " \r\n") + "\n",
        VECTORS.replace(" ", "\t").encode("utf-16"),
        (VECTORS.title() + "sky 7 7\n").encode("utf-8-sig"),
    ],
)
def test_word_vectors_however_they_were_saved(tmp_path, text):
    write(tmp_path, {"v.txt": text})
    found = load_word_vectors(tmp_path / "v.txt", {"sky", "españa", "absent"})
    assert {w: v.tolist() for w, v in found.items()} == {
        "sky": [1, -2.5],
        "españa": [pytest.approx(0.3), 4],
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("4 2\n" + VECTORS, "cut short, after 3 of 4"),
        (VECTORS + "last 1", "line 4: expected a word and 2 numbers"),
        (VECTORS.replace(".", ","), "line 1: expected a word"),
        (VECTORS.replace("-2.5", "nan"), "line 1: .*NaN"),
        (b"3 2\nsky \x00\x00\x80\xbf", "not Unicode text"),
    ],
)
def test_unusable_word_vectors(tmp_path, text, message):
    write(tmp_path, {"v.txt": text})
    with pytest.raises(InputError, match=f"v.txt.*{message}"):
        load_word_vectors(tmp_path / "v.txt", {"sky"})
