"""Parquet files, read in parts and only in the columns that are asked for."""

from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from text_pipeline._data.columns import column_key
from text_pipeline._data.fields import Field, Record, as_text, find_fields
from text_pipeline._data.lines import check_size
from theory_checks._common.errors import InputError, require

_ROWS_A_PART = 1024


def parquet_records(path: Path, fields: Sequence[Field]) -> Iterator[Record]:
    require(
        find_spec("pyarrow"),
        f"{path} needs pyarrow: in the repository, run pip install '.[text]'",
    )
    import pyarrow.parquet

    # Opened here, as pyarrow would take some names for addresses.
    with path.open("rb") as stream:
        try:
            file = pyarrow.parquet.ParquetFile(stream)
            header = file.schema_arrow.names
            places = find_fields(fields, list(map(column_key, header)), path)
            names = [None if place is None else header[place] for place in places]
            read = sorted({name for name in names if name is not None})
            unpacked = f"{path}, once unpacked,"
            check_size(unpacked, _stated_size(file.metadata, read))
            # Repeated values are stored once, so the stated size can be far too low.
            size = 0
            for part in file.iter_batches(_ROWS_A_PART, columns=read):
                size += part.nbytes
                check_size(unpacked, size)
            parts = file.iter_batches(_ROWS_A_PART, columns=read)
            for number, row in enumerate((row for part in parts for row in part.to_pylist()), 1):
                yield number, [as_text(row.get(name), f"{path}, row {number}") for name in names]
        except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
            raise InputError(f"{path} is not a readable Parquet file ({error!s:.120})") from None


def _stated_size(metadata: Any, names: Sequence[str]) -> int:
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    chunks = (group.column(index) for group in groups for index in range(group.num_columns))
    return sum(chunk.total_uncompressed_size for chunk in chunks if chunk.path_in_schema in names)
