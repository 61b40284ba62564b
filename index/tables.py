"""The compressed Parquet tables of a bundle, and the mapped arrays derived from them."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from numpy.typing import NDArray

ENTITIES = "entities.parquet"
REDIRECTS = "redirects.parquet"
ALIASES = "aliases.parquet"
FORMER_IDS = "former_ids.json"
TEXTS_AT_ONCE = 65536
# A table that is too large for any package is not worth minutes of compressing.
LARGEST_PACKAGED = 200_000_000


def write_table(columns: dict[str, Any], path: Path, sorted_by: str, metadata: Any = None) -> None:
    table = pa.table(columns, metadata=metadata)
    # A sorted text column is stored as each row's difference from the row before.
    encodings = {
        field.name: "DELTA_BYTE_ARRAY" if field.name == sorted_by else "BYTE_STREAM_SPLIT"
        for field in table.schema
        if field.name == sorted_by or pa.types.is_integer(field.type)
    }
    pyarrow.parquet.write_table(
        table,
        path,
        compression="zstd",
        compression_level=17 if table.nbytes <= LARGEST_PACKAGED else 5,
        use_dictionary=False,
        column_encoding=encodings,
        data_page_size=1 << 26,
        max_rows_per_page=1 << 24,
        row_group_size=1 << 24,
    )


def write_sorted(table: pa.Table, path: Path) -> None:
    """Write a table that is sorted by its first column."""
    write_table(dict(zip(table.column_names, table.columns, strict=True)), path, table.column_names[0])


def write_redirects(redirects: dict[str, int], path: Path) -> None:
    titles = sorted(redirects)
    columns = {"title": texts(titles), "entity": np.array([redirects[title] for title in titles], np.int32)}
    write_table(columns, path, sorted_by="title")


def texts(values: list[str]) -> pa.Array:
    """A column of text, even if it is empty."""
    return pa.array(values, pa.string())


def each_text(column: pa.ChunkedArray) -> Iterator[str]:
    """Iterate over a column without holding all of it as Python strings."""
    parts = (column[low : low + TEXTS_AT_ONCE] for low in range(0, len(column), TEXTS_AT_ONCE))
    return chain.from_iterable(part.to_pylist() for part in parts)


def read_table(path: Path | BinaryIO, columns: list[str] | None = None) -> pa.Table:
    # `parquet.read_table` would import Arrow's datasets and pandas, which takes a second.
    with pyarrow.parquet.ParquetFile(path) as file:
        return file.read(columns).combine_chunks()


def mapped_array(path: Path) -> NDArray[Any]:
    # A plain view: indexing numpy's memmap subclass is several times slower.
    return np.asarray(np.load(path, mmap_mode="r"))
