"""Work that any implementation must do, to show how much room is left."""

import os
from pathlib import Path

from benches.peers.common import THREADS, thread_map

CHUNK = 256 << 10


def read(path: Path) -> None:
    """Copy every byte of a file or folder out of the page cache, into a buffer a core."""
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    pieces = [(file, at) for file in files for at in range(0, file.stat().st_size, 64 * CHUNK)]

    def read_share(share: int) -> None:
        buffer = bytearray(CHUNK)
        for file, first in pieces[share::THREADS]:
            with file.open("rb", buffering=0) as opened:
                for at in range(first, first + 64 * CHUNK, CHUNK):
                    if os.preadv(opened.fileno(), [buffer], at) < CHUNK:
                        break

    thread_map(read_share, range(THREADS))
