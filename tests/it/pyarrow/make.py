"""Makes the files beside it, which have types that tenon never writes."""

import datetime as dt

import pyarrow as pa
import pyarrow.parquet as pq

table = pa.table({
    "k": [1, 1, 1],
    "until": [dt.datetime(9999, 12, 31), dt.datetime(2024, 1, 1, 12), None],
    "took": [dt.timedelta(seconds=9), dt.timedelta(seconds=10), None],
    "x": [9.0, 10.0, float("-inf")],
    "at": pa.array([5, 3600, None], pa.time32("s")),
    "lists": [[[0.37970486136133474]], [], None],
    "tags": pa.array([["a"], ["b", "a"], None], pa.list_(pa.dictionary(pa.int8(), pa.string()))),
})
pq.write_table(table, "types.parquet")
pq.write_table(table.select(["until"]), "int96.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
with pa.ipc.new_stream("types.arrows", table.schema) as stream:
    stream.write_table(table)
