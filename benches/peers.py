"""Runs one workload on one peer, in a process of its own, and prints the seconds that the query took.

Every column is declared as text, insertion order is off, and start-up is left out.
"""

import sys
import time
from pathlib import Path

from workloads import HEADLINE, WIDE

NAMES = ["duckdb", "polars", "clickhouse"]
FACTS = ["key", "state", "day", "total"]
# The files that are read as lines, and the field that Polars, whose SQL can't, takes from each line.
EXTRACTED = {"access.log": r"^\S+ - (\S+) \[\d+\]", "amazon.txt": "cutomer: +([^ ]+)"}


class Input:
    def __init__(self, name, is_piped):
        self.path = "/dev/stdin" if is_piped else f"{name}/*.csv" if Path(name).is_dir() else name
        self.kind = next((kind for kind in ["tsv", "jsonl", "parquet", "arrow"] if name.endswith(kind)), "csv")
        self.kind = "log" if name in EXTRACTED else self.kind
        self.separator = {"tsv": "\t", "log": "\x01"}.get(self.kind, ",")
        if name.endswith((".csv", ".tsv")):
            with open(name) as file:
                self.columns = file.readline().strip().replace('"', "").split(self.separator)
        else:
            self.columns = ["line"] if self.kind == "log" else FACTS


def duckdb_query(inputs, sql, output, kind):
    import duckdb
    import pyarrow as pa

    db = duckdb.connect(config={"preserve_insertion_order": False})

    def run():
        for table, input in zip("ab", inputs):
            columns = {column: "VARCHAR" for column in input.columns}
            if input.kind == "arrow":
                db.register(table, pa.ipc.open_file(pa.memory_map(input.path)).read_all())
                continue
            source = {
                "parquet": f"read_parquet('{input.path}')",
                "jsonl": f"read_ndjson('{input.path}', columns={columns})",
            }.get(
                input.kind,
                f"""read_csv('{input.path}', columns={columns}, delim='{input.separator}', quote='"', escape='"',
                    header={input.kind != 'log'}, auto_detect=false)""",
            )
            db.execute(f"CREATE VIEW {table} AS FROM {source}")
        if kind == "arrow":
            batches = db.sql(sql).to_arrow_reader()
            with pa.ipc.new_file(output, batches.schema) as writer:
                for batch in batches:
                    writer.write_batch(batch)
            return
        options = {"csv": "FORMAT csv", "tsv": "FORMAT csv, DELIMITER '\t'", "jsonl": "FORMAT json", "parquet": "FORMAT parquet"}
        db.execute(f"COPY ({sql}) TO '{output}' ({options[kind.split('.')[0]]})")

    return run


def polars_query(inputs, sql, output, kind):
    import polars as pl

    def scan(input):
        schema = {column: pl.String for column in input.columns}
        if input.kind in ("parquet", "arrow"):
            return (pl.scan_parquet if input.kind == "parquet" else pl.scan_ipc)(input.path)
        if input.kind == "jsonl":
            return pl.scan_ndjson(input.path, schema=schema)
        rows = pl.scan_csv(input.path, schema=schema, separator=input.separator, has_header=input.kind != "log")
        return rows.select(u=pl.col("line").str.extract(EXTRACTED[input.path])) if input.kind == "log" else rows

    def run():
        rows = pl.SQLContext(dict(zip("ab", map(scan, inputs)))).execute(sql)
        order = {"maintain_order": "ORDER BY" in sql}
        if kind in ("csv.gz", "csv.zst"):
            rows.sink_csv(output, compression="gzip" if kind == "csv.gz" else "zstd", compression_level=3, **order)
        elif kind in ("csv", "tsv"):
            rows.sink_csv(output, separator="\t" if kind == "tsv" else ",", **order)
        elif kind == "parquet":
            rows.sink_parquet(output, compression="snappy", **order)
        else:
            (rows.sink_ndjson if kind == "jsonl" else rows.sink_ipc)(output, **order)

    return run


def clickhouse_query(inputs, sql, output, kind):
    from chdb import session

    db = session.Session()
    formats = {"csv": "CSVWithNames", "tsv": "TSVWithNames", "jsonl": "JSONEachRow", "parquet": "Parquet", "arrow": "Arrow", "log": "LineAsString"}
    settings = "output_format_parquet_compression_method='snappy', output_format_arrow_compression_method='none'"
    db.query(f"SET {settings}, format_tsv_null_representation='', format_csv_null_representation='', output_format_decimal_trailing_zeros=1")
    db.query(f"SET join_use_nulls={int('coalesce' in sql)}")

    def source(table, input):
        columns = "" if input.kind == "parquet" else ", '" + ", ".join(f"`{column}` String" for column in input.columns) + "'"
        return f"{table} AS (SELECT * FROM file('{input.path}', '{formats[input.kind]}'{columns}))"

    tables = ", ".join(map(source, "ab", inputs))
    return lambda: db.query(f"WITH {tables} {sql} INTO OUTFILE '{output}' TRUNCATE FORMAT {formats[kind.split('.')[0]]}")


if __name__ == "__main__":
    peer, name, output = sys.argv[1:]
    workload = next(workload for workload in HEADLINE + WIDE if workload.name == name)
    inputs = [Input(file, workload.is_piped) for file in workload.inputs]
    run = globals()[f"{peer}_query"](inputs, workload.sql_for(peer), output, workload.output)
    start = time.perf_counter()
    run()
    print(time.perf_counter() - start)
