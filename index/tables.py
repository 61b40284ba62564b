"""The compressed Parquet tables of a bundle, and the mapped arrays derived from them."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from numpy.typing import NDArray

ENTITIES = "entities.parquet"
REDIRECTS = "redirects.parquet"
ALIASES = "aliases.parquet"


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
        compression_level=17,
        use_dictionary=False,
        column_encoding=encodings,
        data_page_size=1 << 26,
        max_rows_per_page=1 << 24,
        row_group_size=1 << 24,
    )


def write_redirects(redirects: dict[str, int], path: Path) -> None:
    titles = sorted(redirects)
    columns = {"title": texts(titles), "entity": np.array([redirects[title] for title in titles], np.int32)}
    write_table(columns, path, sorted_by="title")


def texts(values: list[str]) -> pa.Array:
    """A column of text, even if it is empty."""
    return pa.array(values, pa.string())


def read_table(path: Path) -> pa.Table:
    # `parquet.read_table` would import Arrow's datasets and pandas, which takes a second.
    with pyarrow.parquet.ParquetFile(path) as file:
        return file.read().combine_chunks()


def mapped_array(path: Path) -> NDArray[Any]:
    # A plain view: indexing numpy's memmap subclass is several times slower.
    return np.asarray(np.load(path, mmap_mode="r"))
