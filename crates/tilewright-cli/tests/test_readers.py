"""Every reader takes what other programs really write, and refuses a header that claims too much."""

import csv
import io
import json
import random
import struct
import zipfile
import zlib
from pathlib import Path

import capped
import ml_dtypes
import numpy as np
import pytest
from capped import MIB, npy_header, refusal, tiff
from numpy.testing import assert_equal
from safetensors.numpy import save_file

# Each command line, and the shape of each of its arrays.
USES = {
    "route {x} {d} --bias {b} --top 3 -o out.npz": {"x": (9, 7), "d": (20, 7), "b": (20,)},
    "route {x} {d} --bias {b} --transpose --top 3 -o out.npz": {"x": (7,), "d": (7, 20), "b": (20, 1)},
    "encode {x} --decoder {d} --family circle -o out.npz": {"x": (9, 8), "d": (3, 8)},
    "encode {x} --decoder {d} --amplitude {z} --family circle -o out.npz": {
        "x": (9, 8),
        "d": (4, 3, 8),
        "z": (9,),
    },
    "raster convolve {x} --kernel {k} -o out.npy": {"x": (11, 13), "k": (3, 4)},
    "raster slope {x} --band 2 -o out.npy": {"x": (3, 11, 13)},
    "stats {x} --axis 0 --bins 4": {"x": (11, 13)},
    "stats {x} --bins 4": {"x": (3, 5, 7)},
    "stats {x}": {"x": (2, 3, 4, 5)},
    "stats {x} --band 3 --axis 1": {"x": (3, 5, 7)},
    "fft {x} --2d -o out.npy": {"x": (2, 3, 6, 10)},
    "fft {x} --convolve {h} -o out.npy": {"x": (2, 3, 20), "h": (5,)},
    "fft {x} --correlate {h} -o out.npy": {"x": (3, 20), "h": (5,)},
    "fft {x} --spectrogram 8 --window {w} -o out.npy": {"x": (3, 20), "w": (8,)},
}
STATISTICS = ["count", "missing", "min", "max", "argmin", "argmax", "sum", "mean", "variance", "histogram"]


def answer(tilewright, line, names):
    report = tilewright.json(*line.format(**names).split(), "--backend", "cpu")
    if "output" not in report:
        return {key: report.get(key) for key in STATISTICS}
    if report["output"].endswith(".npy"):
        return np.load(report["output"])
    with np.load(report["output"]) as arrays:
        return dict(arrays)


def npy(version=None):
    def save(arrays):
        for name, array in arrays.items():
            with open(f"{name}.npy", "wb") as file:
                np.lib.format.write_array(file, array, version)
        return {name: f"{name}.npy" for name in arrays}

    return save


def together(path, write):
    def save(arrays):
        write(path, arrays)
        return {name: f"{path}:{name}" for name in arrays}

    return save


NPZ = together("all.npz", lambda path, arrays: np.savez(path, **arrays))
PACKED = together("all.npz", lambda path, arrays: np.savez_compressed(path, **arrays))
TENSORS = together("all.safetensors", lambda path, arrays: save_file(arrays, path))
WIDE = [order + kind for order in "<>" for kind in ["f2", "f4", "f8", "i2", "i4", "i8", "u2", "u4", "u8"]]
TYPES = [*WIDE, "i1", "u1", "?", ml_dtypes.bfloat16]


def values(shape, dtype, rng):
    """Numbers that both `dtype` and f32 hold exactly, with signs and fractions where it has them."""
    kind = np.dtype(dtype).kind
    low, high = {"b": (0, 2), "u": (1, 256), "i": (-128, 128)}.get(kind, (-128, 128))
    return (rng.integers(low, high, shape) / (1 if kind in "bui" else 8)).astype("f4")


def agree(tilewright, line, dtype, order, save):
    rng = np.random.default_rng(1)
    clean = {name: values(shape, dtype, rng) for name, shape in USES[line].items()}
    expected = answer(tilewright, line, npy()(clean))
    names = save({name: array.astype(dtype, order=order) for name, array in clean.items()})
    assert_equal(answer(tilewright, line, names), expected, f"{np.dtype(dtype).str} in {order} order")


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("line", USES)
def test_every_number_type_reads_like_float32(tilewright, line, order):
    for dtype in TYPES:
        agree(tilewright, line, dtype, order, npy())


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("line", USES)
def test_every_container_reads_like_a_plain_file(tilewright, line, order):
    for save in [npy((2, 0)), npy((3, 0)), NPZ, PACKED]:
        for dtype in ["<f4", ">f8"]:
            agree(tilewright, line, dtype, order, save)


@pytest.mark.parametrize("line", USES)
def test_safetensors_read_like_a_plain_file(tilewright, line):
    for dtype in ["f4", "f2", ml_dtypes.bfloat16, "i8", "u1", "?"]:
        agree(tilewright, line, dtype, "C", TENSORS)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<c8", ">c8", "<c16", ">c16"])
def test_complex_signals_and_filters(tilewright, dtype, order):
    rng, line = np.random.default_rng(1), "fft {x} --correlate {h} -o out.npy"
    shapes = {"x": (2, 3, 20), "h": (5,)}
    clean = {name: values(shape, "f4", rng) + 1j * values(shape, "f4", rng) for name, shape in shapes.items()}
    expected = answer(tilewright, line, npy()(clean))
    for save in [npy(), PACKED]:
        names = save({name: array.astype(dtype, order=order) for name, array in clean.items()})
        assert_equal(answer(tilewright, line, names), expected)


@pytest.mark.parametrize(
    "line",
    ["stats {x}", "stats {x} --band 2 --axis 0", "raster max {x} --band 2 -o out.npy", "fft {x} -o out.npy"],
)
def test_fortran_order_across_bands(tilewright, line):
    cells = np.random.default_rng(1).integers(0, 200, (2, 4200, 1024), "u1")
    cells[1, 4150, 7], cells[1, 4160, 3] = 255, 255
    if line.startswith("fft"):
        cells = cells[:, :1100]
    expected = answer(tilewright, line, npy()({"x": cells}))
    assert_equal(answer(tilewright, line, npy()({"x": np.asfortranarray(cells)})), expected)


def test_a_header_from_python_2_is_refused(tilewright):
    header = npy_header((2, 3)).replace(b"(2, 3), }  ", b"(2L, 3L), }")
    Path("old.npy").write_bytes(header + np.arange(6, dtype="<f4").tobytes())
    assert "old.npy: the file is cut short, or is not a .npy file" in refusal(tilewright, "stats old.npy")


@pytest.mark.parametrize("dtype", ["U3", "O", "M8[D]", [("a", "f4"), ("b", "i4")]], ids=str)
def test_what_is_not_numbers_is_named(tilewright, dtype):
    np.save("in.npy", np.zeros((3, 3), dtype))
    assert "in.npy: its type is" in refusal(tilewright, "stats in.npy")


# Tables. test_link.py has one habit at a time; these are whole files as each program writes them.

HEADER = ["id", "name", "street", "born", "zip", "member"]


def people():
    """150 people, of whom 50 are recorded again with one value changed. Some zips are missing."""
    rng = random.Random(1)

    def word():
        return "".join(rng.choice("bdfgklmnprst") + rng.choice("aeiouéö") for _ in range(3)).title()

    def person(n):
        born = f"{rng.randrange(1940, 2000)}-{rng.randrange(1, 13):02}-{rng.randrange(1, 29):02}"
        street = f'{word()} "{word()}", {word()}'
        return [
            f"p{n}",
            word(),
            street,
            born,
            str(rng.randrange(10000, 99999)),
            rng.choice(["true", "false"]),
        ]

    rows = [person(n) for n in range(150)]
    for n in range(50):
        again, column = [f"q{n}", *rows[n][1:]], [1, 2, 4][n % 3]
        again[column] = "" if n % 2 else again[column][:-1] + "7"
        rows.append(again)
    return rows


def table(rows=None, index=None, header=HEADER, dialect=None, **spell):
    """`spell` rewrites a column's values, and `index` gives the first cells of a row from its number."""
    rows = [
        [spell.get(name, str)(cell) if cell else "" for name, cell in zip(HEADER, row, strict=True)]
        for row in rows or people()
    ]
    if index:
        rows = [[*index(n), *row] for n, row in enumerate(rows)]
        header = [""] * (len(rows[0]) - len(header)) + header
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n", **(dialect or {})}).writerows([header, *rows])
    return out.getvalue()


def pandas(rows=None, index=lambda n: [n], **more):
    spell = {"zip": "{}.0".format, "member": str.title, "born": "{} 00:00:00".format}
    return table(rows, index, **spell | more)


def excel(separator, born, rows=None):
    def date(text):
        return born.format(*map(int, text.split("-")))

    dialect = {"delimiter": separator, "lineterminator": "\r\n"}
    streets = {"street": lambda text: text.replace(", ", ",\n")}
    return table(rows, dialect=dialect, born=date, member=str.upper, **streets) + (separator * 5 + "\r\n") * 3


WRITTEN = {
    "pandas": pandas,
    "pandas, after a filter": lambda: pandas(index=lambda n: [n + n // 3]),
    "pandas, after a shuffle": lambda: pandas(index=lambda n: [n * 77 % 200]),
    "pandas, after concat": lambda: pandas(index=lambda n: [n % 150]),
    "pandas, saved twice": lambda: pandas(index=lambda n: [n, n], header=["Unnamed: 0", *HEADER]),
    "pandas, in UTC": lambda: pandas(born="{} 00:00:00+00:00".format),
    "pandas, with summer time": lambda: pandas(
        born=lambda date: f"{date} 00:00:00+0{1 + ('04' <= date[5:7] <= '10')}:00"
    ),
    "pandas, with a decimal comma": lambda: pandas(zip="{},0".format, dialect={"delimiter": ";"}),
    "pandas, for Excel": lambda: pandas(dialect={"lineterminator": "\r\n"}).encode("utf-8-sig"),
    "pandas, all quoted": lambda: pandas(dialect={"quoting": csv.QUOTE_ALL}),
    "polars": lambda: table(born="{}T00:00:00.000000".format),
    "polars, in UTC": lambda: table(born="{}T00:00:00.000000+0000".format),
    "R": lambda: table(index=lambda n: [n + 1], dialect={"quoting": csv.QUOTE_ALL}).replace(',"",', ",NA,"),
    "Excel, CSV UTF-8": lambda: excel(",", "{1}/{2}/{0}").encode("utf-8-sig"),
    "Excel, with times": lambda: excel(",", "{1}/{2}/{0} 0:00").encode("utf-8-sig"),
    "Excel, with AM": lambda: excel(",", "{1}/{2}/{0} 12:00:00 AM").encode("utf-8-sig"),
    "Excel, in German": lambda: excel(";", "{2:02}.{1:02}.{0} 00:00").encode("utf-8-sig"),
    "Excel, Unicode text": lambda: excel("\t", "{2:02}/{1:02}/{0}").encode("utf-16"),
    "for Excel, with a separator line": lambda: ("sep=;\r\n" + excel(";", "{0}/{1}/{2}")).encode("utf-8-sig"),
    "big-endian UTF-16": lambda: ("\ufeff" + table()).encode("utf-16-be"),
    "bars, and no last newline": lambda: table(dialect={"delimiter": "|"}).rstrip(),
}


def pairs(tilewright, *contents):
    names = ["left.csv", "right.csv"][: len(contents)]
    for name, content in zip(names, contents, strict=True):
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    tilewright.json("link", *names, "--id", "id", "-o", "pairs.csv", "--backend", "cpu")
    return Path("pairs.csv").read_text().splitlines()


@pytest.mark.parametrize("writer", WRITTEN)
def test_a_table_reads_like_a_clean_one(tilewright, writer):
    expected = pairs(tilewright, table())
    assert len(expected) == 1 + 50
    assert pairs(tilewright, WRITTEN[writer]()) == expected


def test_tables_from_two_programs_agree(tilewright):
    left, right = people()[:150], people()[150:]
    expected = pairs(tilewright, table(left), table(right))
    assert len(expected) == 1 + 50
    assert pairs(tilewright, excel(";", "{2:02}.{1:02}.{0}", left), pandas(right)) == expected
    assert pairs(tilewright, pandas(left), table(right)) == expected


def workbook():
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", table())
    return out.getvalue()


UNREADABLE = {
    "Excel's plain CSV": (lambda: table().encode("cp1252"), "save the file as CSV UTF-8"),
    "UTF-16 with no mark": (lambda: table().encode("utf-16-le"), "save the file as CSV UTF-8"),
    "a workbook": (workbook, "save the file as CSV UTF-8"),
    "gzip": (lambda: zlib.compress(table().encode(), wbits=31), "save the file as CSV UTF-8"),
    "no header": (lambda: table().split("\n", 1)[1].encode(), "there is no column `id`"),
    "R's write.table": (lambda: table(index=lambda n: [n + 1])[1:].encode(), "this row has 7 cells"),
}


@pytest.mark.parametrize("writer", UNREADABLE)
def test_a_table_that_cannot_be_read_names_the_cause(tilewright, writer):
    content, cause = UNREADABLE[writer]
    Path("in.csv").write_bytes(content())
    message = refusal(tilewright, "link in.csv --id id -o pairs.csv")
    assert "in.csv" in message and cause in message


# Headers that claim more than the file holds.


def archive(member, method=zipfile.ZIP_STORED, padding=0, **claims):
    """An .npz of one `member` and `padding` MiB of zeros, whose directory has these `claims`."""
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as zipped:
        with zipped.open("a.npy", "w", force_zip64=True) as file:
            file.write(member)
            for _ in range(padding):
                file.write(bytes(MIB))
        for name, value in claims.items():
            setattr(zipped.filelist[0], name, value)
    return out.getvalue()


def many_members():
    """An .npz whose zip64 record lists 2^40 members."""
    whole = archive(HONEST)
    size, start = struct.unpack("<II", whole[-10:-2])
    record = struct.pack("<4sQHHIIQQQQ", b"PK\6\6", 44, 45, 45, 0, 0, 2**40, 2**40, size, start)
    locator = struct.pack("<4sIQI", b"PK\6\7", 0, len(whole) - 22, 1)
    return whole[:-22] + record + locator + b"PK\5\6" + bytes(4) + b"\xff" * 12 + bytes(2)


def tensors(shape, end, length=None):
    header = json.dumps({"a": {"dtype": "F32", "shape": shape, "data_offsets": [0, end]}}).encode()
    return struct.pack("<Q", length or len(header)) + header + bytes(36)


def long_header(version, length):
    return b"\x93NUMPY" + struct.pack("<BBH" if version == 1 else "<BBI", version, 0, length) + HONEST[10:]


HONEST = npy_header((3, 3)) + bytes(36)
TALL = npy_header((2**30, 3)) + bytes(36)
DEFLATED = zipfile.ZIP_DEFLATED
ARRAYS = {
    "shape.npy": lambda: TALL,
    "fortran.npy": lambda: npy_header((3, 2**40, 3), fortran=True) + bytes(36),
    "product-wraps-to-0.npy": lambda: npy_header((2**32, 2**32)) + bytes(36),
    "side-past-64-bits.npy": lambda: npy_header((2**64 + 3, 3)) + bytes(36),
    "negative.npy": lambda: npy_header((-1, 3)) + bytes(36),
    "header-1.npy": lambda: long_header(1, 2**16 - 1),
    "header-2.npy": lambda: long_header(2, 2**32 - 1),
    "header-3.npy": lambda: long_header(3, 2**31),
    "shape.npz": lambda: archive(TALL),
    "packed-shape.npz": lambda: archive(TALL, DEFLATED),
    "header.npz": lambda: archive(long_header(2, 2**32 - 1), DEFLATED),
    "sizes.npz": lambda: archive(TALL, file_size=2**40, compress_size=2**40),
    "unpacked-size.npz": lambda: archive(TALL, DEFLATED, file_size=len(TALL) - 36 + 12 * 2**30),
    "offset.npz": lambda: archive(HONEST, header_offset=2**40),
    "members.npz": many_members,
    "header.safetensors": lambda: tensors([3, 3], 36, 99_000_000),
    "endless-header.safetensors": lambda: tensors([3, 3], 36, 2**64 - 1),
    "shape.safetensors": lambda: tensors([2**30, 3], 36),
    "offsets.safetensors": lambda: tensors([2**30, 3], 12 * 2**30),
    "product.safetensors": lambda: tensors([2**62, 2**62], 36),
}
PLACES = [
    "route {} good.npy --top 1 -o out.npz",
    "route good.npy {} --top 1 -o out.npz",
    "route good.npy good.npy --bias {} --top 1 -o out.npz",
    "encode {} --decoder good.npy --family circle -o out.npz",
    "encode good.npy --decoder {} --family circle -o out.npz",
    "encode good.npy --decoder good.npy --amplitude {} --family circle -o out.npz",
    "raster slope {} -o out.tif",
    "raster convolve good.npy --kernel {} -o out.npy",
    "stats {}",
    "fft {} -o out.npy",
    "fft good.npy --convolve {} -o out.npy",
    "fft good.npy --spectrogram 3 --window {} -o out.npy",
]


def blames_the_file(message, name):
    """A run that meets a cap believed the claim, even if it then exits with 2."""
    return name in message and not any(words in message for words in ["no memory", "TMPDIR", "cannot write"])


@pytest.mark.parametrize("name", ARRAYS)
def test_an_array_that_claims_too_much(tilewright, name):
    np.save("good.npy", np.eye(3))
    Path(name).write_bytes(ARRAYS[name]())
    for place in PLACES:
        message = refusal(tilewright, place.format(name))
        assert blames_the_file(message, name), message


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, DEFLATED], ids=["plain", "compressed"])
def test_a_member_that_claims_too_much_is_refused_before_it_is_unpacked(tilewright, method):
    Path("in.npz").write_bytes(archive(TALL, method, padding=8))
    message = refusal(tilewright, "stats in.npz", file=2 * MIB)
    assert blames_the_file(message, "in.npz"), message


def test_a_member_is_unpacked_no_further_than_its_stated_size(tilewright):
    Path("in.npz").write_bytes(archive(HONEST, DEFLATED, padding=8, file_size=len(HONEST)))
    message = refusal(tilewright, "stats in.npz", file=2 * MIB)
    assert blames_the_file(message, "in.npz"), message


def test_a_header_as_long_as_a_large_file(tilewright):
    capped.sparse("in.npy", long_header(2, 2**30), 2**30 + 100)
    message = refusal(tilewright, "stats in.npy")
    assert blames_the_file(message, "in.npy"), message


def packed(compression, tags, cells=None):
    return {capped.COMPRESSION: compression, **tags}, cells or zlib.compress(bytes(1024)).ljust(1024, b"\0")


GRID = {capped.WIDTH: 16384, capped.HEIGHT: 16384}
ONE_TILE = {capped.TILE_WIDTH: 16384, capped.TILE_HEIGHT: 16384}
# 64 KiB, which no deflate, LZW or PackBits stream can make into a GiB.
STREAM = zlib.compress(bytes(1024)).ljust(1 << 16, b"\0")
TIFFS = {
    "width": ({capped.WIDTH: 2**28},),
    "height": ({capped.HEIGHT: 2**31 - 1},),
    "both sides": ({capped.WIDTH: 2**32 - 1, capped.HEIGHT: 2**32 - 1},),
    "samples": ({capped.SAMPLES: 2**16 - 1},),
    "strips that are not listed": ({capped.HEIGHT: 2**31 - 1, capped.STRIP_ROWS: 1},),
    "a strip's bytes": ({**GRID, capped.STRIP_BYTES: 2**30},),
    "a strip's offset": ({capped.STRIP_OFFSETS: 2**32 - 1},),
    "the count of offsets": ({capped.STRIP_OFFSETS: (2**29, 16)},),
    "the count of sizes": ({capped.STRIP_BYTES: (2**32 - 1, 16)},),
    "the count of another tag": ({33550: (2**29, 16)},),
    "tiles that are not listed": ({capped.WIDTH: 2**20, capped.HEIGHT: 2**20, capped.TILE_WIDTH: 16},),
    "a tile's width": ({capped.TILE_WIDTH: 2**30},),
    "a tile's height": ({capped.TILE_WIDTH: 16, capped.TILE_HEIGHT: 2**24},),
    "a tile's bytes": ({capped.TILE_WIDTH: 16, capped.TILE_BYTES: 2**32 - 1},),
    "the count of tiles": ({capped.TILE_WIDTH: 16, capped.TILE_OFFSETS: (2**29, 16)},),
    "a deflate tile's height": packed(8, {capped.TILE_WIDTH: 16, capped.TILE_HEIGHT: 2**24}),
    "a deflate tile": packed(8, GRID | ONE_TILE),
    "a deflate strip": packed(8, GRID, STREAM),
    "an LZW strip": packed(5, GRID, STREAM),
    "a PackBits strip": packed(32773, GRID, STREAM),
    "a zstd strip": packed(50000, GRID),
}


@pytest.mark.parametrize("big", [False, True], ids=["TIFF", "BigTIFF"])
def test_the_tiffs_are_sound_but_for_their_claims(tilewright, big):
    for tags in [({},), ({capped.TILE_WIDTH: 16},), packed(8, {})]:
        Path("in.tif").write_bytes(tiff(*tags, big=big))
        done = capped.run(tilewright, "stats in.tif --json")
        assert done.returncode == 0 and json.loads(done.stdout)["count"] == 256, done.stderr


@pytest.mark.parametrize("claim", TIFFS)
def test_a_tiff_that_claims_too_much(tilewright, claim):
    for big in [False, True]:
        Path("in.tif").write_bytes(tiff(*TIFFS[claim], big=big))
        for line in ["stats in.tif", "raster slope in.tif -o out.tif"]:
            message = refusal(tilewright, line)
            assert blames_the_file(message, "in.tif"), message


@pytest.mark.parametrize(
    "tags", [packed(34887, GRID), packed(7, GRID | {258: 8, 339: 1})], ids=["LERC", "JPEG"]
)
def test_a_tiff_whose_codec_may_expand_without_bound(tilewright, tags):
    """Its sizes cannot show the claim to be false, so a lack of memory is a fair cause."""
    Path("in.tif").write_bytes(tiff(*tags))
    assert "in.tif" in refusal(tilewright, "stats in.tif")


BIGTIFFS = {
    "a side": lambda: tiff({capped.WIDTH: 2**40 + 16}, big=True),
    "a strip's bytes": lambda: tiff({capped.STRIP_BYTES: 2**64 - 1}, big=True),
    "a strip's offset": lambda: tiff({capped.STRIP_OFFSETS: 2**64 - 8}, big=True),
    "the count of offsets": lambda: tiff({capped.STRIP_OFFSETS: (2**62, 16)}, big=True),
    "the count of tags": lambda: tiff({}, big=True)[:1040] + struct.pack("<Q", 2**40) + bytes(200),
    "the directory's offset": lambda: tiff({}, big=True)[:8] + struct.pack("<Q", 2**64 - 4) + bytes(200),
}


@pytest.mark.parametrize("claim", BIGTIFFS)
def test_a_bigtiff_that_claims_past_32_bits(tilewright, claim):
    Path("in.tif").write_bytes(BIGTIFFS[claim]())
    message = refusal(tilewright, "stats in.tif")
    assert blames_the_file(message, "in.tif"), message


def test_row_numbers_are_left_out_with_a_note_unless_they_are_named(tilewright):
    Path("in.csv").write_text(pandas())
    line = ["link", "in.csv", "--id", "id", "-o", "out.csv"]
    assert "in.csv: `column 1` was left out as row numbers" in tilewright.json(*line)["notes"]
    assert "row numbers" not in str(tilewright.json(*line, "--ignore", "column 1")["notes"])
