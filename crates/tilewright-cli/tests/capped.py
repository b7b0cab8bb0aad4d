"""The command under caps on time, memory and file size, and large inputs that cost no disk."""

import io
import math
import os
import resource
import signal
import struct
from pathlib import Path

import numpy as np

MIB = 1 << 20
WIDTH, HEIGHT, COMPRESSION, SAMPLES = 256, 257, 259, 277
STRIP_OFFSETS, STRIP_ROWS, STRIP_BYTES = 273, 278, 279
TILE_WIDTH, TILE_HEIGHT, TILE_OFFSETS, TILE_BYTES = 322, 323, 324, 325


def caps(seconds=5, memory=300 * MIB, file=16 * MIB, past_file=signal.SIG_IGN):
    """A `preexec_fn`. A write past `file` bytes fails as on a full disk, or kills under `SIG_DFL`.

    `memory` covers the heap and stacks, and not the files that are mapped.
    """

    def apply():
        # Each thread's stack counts as memory, so a large machine must start no more than a small one.
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
        signal.signal(signal.SIGXFSZ, past_file)
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        for limit, most in [
            (resource.RLIMIT_CPU, seconds),
            (resource.RLIMIT_DATA, memory),
            (resource.RLIMIT_FSIZE, file),
            (resource.RLIMIT_CORE, 0),
        ]:
            resource.setrlimit(limit, (most, most))

    return apply


def run(tilewright, line, **limits):
    """Runs on the CPU, since a GPU's driver needs more than the caps allow."""
    return tilewright.run(*line.split(), "--backend", "cpu", preexec_fn=caps(**limits), timeout=120)


def refusal(tilewright, line, **limits):
    """The message of a run that must exit with 2, and neither add a file nor print an answer."""
    before = sorted(os.listdir())
    done = run(tilewright, line, **limits)
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    assert sorted(os.listdir()) == before
    return done.stderr


def npy_header(shape, dtype="<f4", fortran=False):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": dtype, "fortran_order": fortran, "shape": shape})
    return header.getvalue()


def sparse(path, start, size):
    """A file of `size` bytes: `start`, and then a hole."""
    Path(path).write_bytes(start)
    os.truncate(path, size)


def zeros(path, shape, dtype="|i1"):
    """A sparse .npy file. Its default type must be converted, so reading it whole breaks the cap."""
    header = npy_header(shape, dtype)
    sparse(path, header, len(header) + math.prod(shape) * np.dtype(dtype).itemsize)


def tiff(tags, cells=bytes(1024), big=False):
    """A TIFF of f32, by default 16 × 16 in one strip, whose `cells` start at byte 16.

    A tag is a number, or a count and an offset. Tiles replace the strip if their width is given.
    """
    blocks = (
        {TILE_HEIGHT: 16, TILE_OFFSETS: 16, TILE_BYTES: len(cells)}
        if TILE_WIDTH in tags
        else {STRIP_OFFSETS: 16, STRIP_ROWS: 2**32 - 1, STRIP_BYTES: len(cells)}
    )
    shorts = {258: 32, COMPRESSION: 1, 262: 1, SAMPLES: 1, 339: 3}
    tags = {WIDTH: 16, HEIGHT: 16} | shorts | blocks | tags
    start = struct.pack(
        "<2sHHHQ" if big else "<2sHI8x", b"II", *([43, 8, 0] if big else [42]), 16 + len(cells)
    )
    directory = struct.pack("<Q" if big else "<H", len(tags))
    for tag, value in sorted(tags.items()):
        count, value = value if isinstance(value, tuple) else (1, value)
        kind = 3 if tag in shorts else 16 if value >> 32 else 4
        directory += struct.pack("<HHQQ" if big else "<HHII", tag, kind, count, value)
    return start + cells + directory + bytes(8)
