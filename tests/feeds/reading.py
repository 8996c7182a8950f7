"""Reads a feed of any of Scrapy's formats, strictly."""

import ast
import bz2
import csv
import gzip
import io
import json
import lzma
import marshal
import pickle
from pathlib import Path
from xml.etree import ElementTree

PLUGINS = "scrapy.extensions.postprocessing"
GZIP = {"postprocessing": [f"{PLUGINS}.GzipPlugin"]}
_UNPACKERS = {".gz": gzip.decompress, ".bz2": bz2.decompress, ".xz": lzma.decompress}


def items_in(path):
    path = Path(path)
    data = path.read_bytes()
    if unpack := _UNPACKERS.get(path.suffix):
        data, path = unpack(data), path.with_suffix("")
    match path.suffix:
        case ".json":
            return json.loads(data)
        case ".xml":
            return [{part.tag: part.text for part in item} for item in ElementTree.fromstring(data)]
        case ".csv":
            return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline="")))
        case ".pickle" | ".marshal":
            load, file = pickle.load if path.suffix == ".pickle" else marshal.load, io.BytesIO(data)
            return [load(file) for _ in iter(lambda: file.tell() < len(data), False)]
        case ".pprint":
            return [ast.literal_eval(line) for line in data.decode().splitlines()]
    assert data.endswith(b"\n") or not data
    return [json.loads(line) for line in data.splitlines()]


def numbers_in(*paths):
    """The field `n` of the items in these files, in order."""
    return sorted(int(item["n"]) for path in paths for item in items_in(path))
