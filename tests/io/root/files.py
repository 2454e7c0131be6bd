"""Opening and altering ROOT files, for the tests of this folder."""

import struct
from pathlib import Path

import uproot

from serrate.io.files.paths import find_files
from serrate.io.root.file import open_root

DATA = Path(__file__).parent / "data"


def opened(path, tree=None):
    [file] = find_files([(str(path), tree)], (), None)
    return open_root(file)


def with_plain_record(path, tree):
    """Return a file's bytes with a tree's record uncompressed at the end, and where that starts.

    Damage to a compressed record is caught by its checksum, and so never reaches the parser.
    """
    data = bytearray(Path(path).read_bytes())
    with uproot.open(path) as directory:
        key = directory.key(tree)
        record = bytes(key.get_uncompressed_chunk_cursor()[0].raw_data)
        header = data[key.fSeekKey : key.fSeekKey + key.fKeylen]
        listed = data.index(header[:18], directory.fSeekKeys)
    struct.pack_into(">i", data, listed, len(header) + len(record))
    struct.pack_into(">q" if key.is_64bit else ">i", data, listed + 18, len(data))
    data += data[listed : listed + len(header)]
    return data + record, len(data)
