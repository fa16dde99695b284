"""What is timed: a tenon command, and the same question in the peers' SQL."""

import shlex
from dataclasses import dataclass, field

PATTERN = r"^(?<ip>\S+) - (?<user>\S+) \[(?<time>\d+)\]"


@dataclass
class Workload:
    name: str
    command: str
    # The tables a and b.
    inputs: list
    sql: str
    # A peer's own SQL, where the shared one is not its best or not its dialect. None if it can't do this.
    special: dict = field(default_factory=dict)
    output: str = "csv"
    is_piped: bool = False

    def arguments(self):
        return shlex.split(self.command)

    def sql_for(self, peer):
        sql = self.special.get(peer, self.sql)
        if sql and peer == "clickhouse":
            sql = sql.replace(" SEMI JOIN", " LEFT SEMI JOIN").replace(" ANTI JOIN", " LEFT ANTI JOIN")
        return sql


def semi(name, extension):
    users, logs = f"users.{extension}", f"logs.{extension}"
    sql = 'SELECT a.* FROM a SEMI JOIN b ON a."user" = b."user"'
    special = {"clickhouse": 'SELECT * FROM a WHERE "user" IN (SELECT "user" FROM b)'}
    return Workload(name, f"join {users} {logs} --on user --how semi", [users, logs], sql, special, "tsv")


def count(name, file, key="key", output="csv", **more):
    command = f"group {'-' if more.get('is_piped') else file} --on {key}"
    return Workload(name, command, [file], f'SELECT "{key}", count(*) AS n FROM a GROUP BY "{key}" ORDER BY "{key}"', output=output, **more)


def join(name, facts="facts-plain.csv", dim="dim-plain.csv", options="", kind="", tail="", on="a.key = b.key", **more):
    columns = "a.*" if kind in ("SEMI", "ANTI") else "a.*, b.name, b.state AS state_right"
    if kind in ("RIGHT", "FULL"):
        columns = "coalesce(a.key, b.key) AS k, a.state, a.day, a.total, b.name, b.state AS state_right"
    sql = f"SELECT {columns} FROM a {kind} JOIN b ON {on} {tail}"
    return Workload(name, f"join {facts} {dim} --on key {options}", [facts, dim], sql, **more)


def convert(output):
    return Workload(f"to {output}", "filter facts-plain.csv", ["facts-plain.csv"], "SELECT * FROM a", output=output)


def set_operation(name, sql):
    return Workload(name, f"set {name} a.tsv b.tsv --on customer", ["a.tsv", "b.tsv"], sql, output="tsv")


HEADLINE = [
    Workload(
        "three-job",
        "join logs.tsv users.tsv --on user --strategy semijoin",
        ["logs.tsv", "users.tsv"],
        'SELECT a.*, b.age, b.state, b.date, b.email FROM a JOIN b ON a."user" = b."user"',
        output="tsv",
    ),
    semi("semi", "tsv"),
    set_operation("difference", "SELECT DISTINCT a.customer AS c FROM a ANTI JOIN b ON a.customer = b.customer ORDER BY c"),
    count("count", "logs.tsv", "user", "tsv"),
    Workload(
        "quoted-csv",
        "join orders.csv customers.csv --on id",
        ["orders.csv", "customers.csv"],
        "SELECT a.*, b.name, b.state FROM a JOIN b ON a.id = b.id",
    ),
    semi("parquet-semi", "parquet"),
]

# No peer knows Amazon's format, so they read its lines and pick out the one field.
FREQUENT = "SELECT * FROM (SELECT {} AS c, count(*) AS n FROM a WHERE {} GROUP BY c) AS t WHERE n > 20 ORDER BY c"
REVIEWS = "line LIKE '%cutomer:%'"
TOTAL = "CAST(total AS DECIMAL(18, 2))"
WIDE = [
    *(join(f"{how} join", options=f"--how {how}", kind=how.upper()) for how in "inner left right full semi anti".split()),
    set_operation("intersection", "SELECT DISTINCT a.customer AS c FROM a SEMI JOIN b ON a.customer = b.customer ORDER BY c"),
    set_operation("union", "SELECT DISTINCT customer FROM (SELECT customer FROM a UNION ALL SELECT customer FROM b) AS t ORDER BY customer"),
    Workload(
        "two key columns",
        "join facts-plain.csv dim-plain.csv --on key,state",
        ["facts-plain.csv", "dim-plain.csv"],
        "SELECT a.*, b.name FROM a JOIN b ON a.key = b.key AND a.state = b.state",
    ),
    Workload(
        "--where",
        """filter facts-plain.csv --where "total > 500 and state in ('CA', 'OR')" """,
        ["facts-plain.csv"],
        "SELECT * FROM a WHERE CAST(total AS DOUBLE) > 500 AND state IN ('CA', 'OR')",
    ),
    Workload(
        "--agg",
        "group facts-plain.csv --on key --agg 'sum(total)' --agg 'max(day)'",
        ["facts-plain.csv"],
        f"SELECT key, count(*) AS n, sum({TOTAL}) AS s, max(day) AS m FROM a GROUP BY key ORDER BY key",
    ),
    join("--match case", "facts-upper.csv", options="--match case", on="lower(a.key) = lower(b.key)"),
    join("--sort", options="--sort", tail="ORDER BY a.key"),
    *(
        join(title, f"facts-{name}.csv", f"dim-{name}.csv")
        for name, title in [("integer", "integer keys"), ("uuid", "36-byte keys"), ("long", "200-byte keys"), ("unicode", "non-ASCII keys")]
    ),
    count("10 distinct keys", "facts-ten.csv"),
    count("all keys distinct", "facts-distinct.csv"),
    join("one hot key", "facts-hot.csv"),
    count("100 columns", "facts-wide.csv"),
    join("the key last", "facts-last.csv"),
    join("all cells quoted", "facts-quoted.csv"),
    join("CRLF", "facts-crlf.csv"),
    count("JSON Lines", "facts.jsonl"),
    count("gzip", "facts.csv.gz"),
    count("zstd", "facts.csv.zst"),
    count("Arrow", "facts.arrow"),
    count("10,000 files", "parts"),
    count("a pipe", "facts-plain.csv", is_piped=True, special={"polars": None}),
    Workload(
        "--pattern",
        f"group access.log --pattern '{PATTERN}' --on user",
        ["access.log"],
        rf"SELECT regexp_extract(line, '^\S+ - (\S+) \[\d+\]', 1) AS u, count(*) AS n FROM a GROUP BY u ORDER BY u",
        {
            "clickhouse": r"SELECT extract(line, '^\\S+ - (\\S+) \\[\\d+\\]') AS u, count(*) AS n FROM a GROUP BY u ORDER BY u",
            "polars": r"SELECT u, count(*) AS n FROM a GROUP BY u ORDER BY u",
        },
    ),
    Workload(
        "amazon-meta",
        "group amazon.txt --on customer --having 'count > 20'",
        ["amazon.txt"],
        FREQUENT.format("regexp_extract(line, 'cutomer: +([^ ]+)', 1)", REVIEWS),
        {
            "clickhouse": FREQUENT.format("extract(line, 'cutomer: +([^ ]+)')", REVIEWS),
            "polars": FREQUENT.format("u", "u IS NOT NULL"),
        },
    ),
    count("typed Parquet", "typed.parquet"),
    Workload("typed Parquet to csv", "filter typed.parquet", ["typed.parquet"], "SELECT * FROM a"),
    Workload(
        "typed Parquet, filtered to parquet",
        "filter typed.parquet --where 'total > 500'",
        ["typed.parquet"],
        "SELECT * FROM a WHERE total > 500",
        output="parquet",
    ),
    *map(convert, ["tsv", "jsonl", "parquet", "arrow", "csv.gz", "csv.zst"]),
]
