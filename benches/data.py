"""The benchmark's files. Each is made from a seed, the first time that it is needed."""

import shutil
from pathlib import Path

import duckdb
import polars as pl

SEED = 20270102
M = 1_000_000


def pick(salt, count, of="i"):
    """SQL for a pseudo-random number below `count`."""
    return f"(hash(hash({of}), {SEED + salt}) % {count})::BIGINT"


def one_of(salt, words, of="i"):
    return f"{words.split()!r}[1 + {pick(salt, len(words.split()), of)}]"


def user(number):
    names = "al jim mike marie alison victoria christopher caroline benjamin margaretha"
    return f"{one_of(1, names, number)} || (({number}) * 7919 % 100000007)"


STATE = one_of(2, "CA OR WA NY TX VA MA IL")
DAY = f"(DATE '2020-01-01' + {pick(3, 2000)}::INT)"
TOTAL = f"({pick(4, 100000)} / 100)::DECIMAL(9, 2)"
LOG_USER = "(CASE WHEN k % 25 = 0 THEN 5000000 + k ELSE k * 25 END)"
CUSTOMER = "'A' || substr(upper(md5(k::VARCHAR)), 1, (12 + k % 2)::INT)"


def logs(rows):
    return f"""SELECT {user(LOG_USER)} AS user, {one_of(5, 'login logout view search post')} AS action,
        concat_ws('.', 10 + {pick(6, 200)}, {pick(7, 256)}, {pick(8, 256)}, {pick(9, 256)}) AS ip,
        1700000000 + i // 4 AS time FROM (SELECT i, {pick(10, 200000)} AS k FROM range({rows}) t(i))"""


def customers(salt):
    return f"SELECT {CUSTOMER} AS customer, {pick(salt + 1, 500)} AS n FROM (SELECT i, {pick(salt, 10 * M)} AS k FROM range({10 * M}) t(i))"


def shuffled(rows):
    return f"(SELECT j * 2654435761 % {rows} AS i FROM range({rows}) t(j))"


def facts(key, keys, rows=5 * M, extra="", key_last=False):
    """Rows whose key is the SQL `key` of a number k, which `keys` gives."""
    columns = [f"{key} AS key", f"{STATE} AS state, {DAY} AS day, {TOTAL} AS total{extra}"]
    return f"SELECT {', '.join(columns[::-1] if key_last else columns)} FROM (SELECT i, {keys} AS k FROM range({rows}) t(i))"


def dimension(key, rows=400_000):
    """A row for four in five keys, and as many for keys that no fact has."""
    return f"SELECT {key} AS key, 'name ' || k AS name, {STATE} AS state FROM (SELECT i, i * 5 // 4 AS k FROM {shuffled(rows)})"


KEYS = {
    "plain": "'k' || (k * 7919 % 100000007)",
    "integer": "k * 7919 % 100000007",
    "uuid": "md5(k::VARCHAR)::UUID::VARCHAR",
    "long": "repeat('https://example.org/', 8) || md5(k::VARCHAR) || '/details'",
    "unicode": one_of(11, "José Müller 東京 Ελένη Дмитрий Åsa", "k") + " || k",
}
SOME = pick(12, 450_000)
WIDE = "".join(f", {pick(20 + column, 1000)} AS v{column}" for column in range(96))

TABLES = {
    "users.tsv": f"""SELECT {user('i')} AS user, 18 + {pick(13, 70)} AS age, {STATE} AS state, {DAY} AS date,
        'u' || i || '@mail.test' AS email FROM {shuffled(5 * M)}""",
    "logs.tsv": logs(20 * M),
    "logs-tenth.tsv": logs(2 * M),
    "a.tsv": customers(14),
    "b.tsv": customers(16),
    "orders.csv": f"""SELECT i AS number, CASE WHEN {pick(18, 50)} = 0 THEN 'two' || chr(10) || 'lines'
        WHEN {pick(19, 3)} = 0 THEN 'gift, wrap it' ELSE 'standard' END AS note,
        {pick(20, 5 * M)} AS id, {TOTAL} AS total FROM range({5 * M}) t(i)""",
    "customers.csv": f"""SELECT {one_of(21, 'Smith Jones Garcia Okafor Nguyen')} || i || ', ' || {one_of(22, 'Ann Bo Carla Dmitri')} AS name,
        i AS id, {STATE} AS state FROM {shuffled(5 * M)}""",
    **{f"facts-{name}.csv": facts(key, SOME, M if name == "long" else 5 * M) for name, key in KEYS.items()},
    **{f"dim-{name}.csv": dimension(key) for name, key in KEYS.items()},
    "facts-ten.csv": facts(KEYS["plain"], pick(12, 10)),
    "facts-distinct.csv": facts(KEYS["plain"], "i"),
    "facts-hot.csv": facts(KEYS["plain"], f"CASE WHEN i % 2 = 0 THEN 5 ELSE {SOME} END"),
    "facts-wide.csv": facts(KEYS["plain"], SOME, M // 2, WIDE),
    "facts-last.csv": facts(KEYS["plain"], SOME, key_last=True),
    "facts-upper.csv": facts(f"upper({KEYS['plain']})", SOME),
    # Inputs of ten times a 256 MiB budget.
    "big-a.tsv": facts(CUSTOMER, pick(30, 20 * M), 21 * M, ", md5(i::VARCHAR) AS note"),
    "big-b.tsv": facts(CUSTOMER, pick(31, 20 * M), 20 * M, ", md5(i::VARCHAR) AS note"),
    "hot-a.tsv": facts("k", "CASE WHEN i % 2 = 0 THEN 0 ELSE i END", 12 * M, ", md5(i::VARCHAR) AS note"),
    "hot-b.tsv": facts("k", "CASE WHEN i < 3 THEN 0 ELSE i END", 6, ", md5(i::VARCHAR) AS note"),
    "fan.tsv": facts("k", "i % 4000", 400_000),
}
RESAVED = {
    "facts-quoted.csv": ("facts-plain.csv", "FORCE_QUOTE *"),
    "facts-crlf.csv": ("facts-plain.csv", r"NEW_LINE '\r\n'"),
    "facts.jsonl": ("facts-plain.csv", "FORMAT json"),
    "facts.csv.gz": ("facts-plain.csv", "FORMAT csv, COMPRESSION gzip"),
    "facts.csv.zst": ("facts-plain.csv", "FORMAT csv, COMPRESSION zstd"),
    "users.parquet": ("users.tsv", "FORMAT parquet"),
    "logs.parquet": ("logs.tsv", "FORMAT parquet"),
}


def write_arrow(folder, path):
    pl.read_csv(make(folder, "facts-plain.csv"), infer_schema=False).write_ipc(path, compat_level=pl.CompatLevel.oldest())


def write_typed(folder, path):
    """The facts with an integer key, and the types that a warehouse would give them."""
    # Engines spell a whole float in different ways, so there are none.
    columns = "key::BIGINT AS key, state, day::DATE AS day, (total::DECIMAL(9, 3) + 0.005)::DOUBLE AS total"
    duckdb.sql(f"COPY (SELECT {columns} FROM read_csv('{make(folder, 'facts-integer.csv')}')) TO '{path}' (FORMAT parquet)")


def write_log(folder, path):
    line = """ip || ' - ' || "user" || ' [' || time || '] GET /' || action || ' HTTP/1.1 200'"""
    duckdb.sql(f"COPY (SELECT {line} FROM ({logs(4 * M)})) TO '{path}' (FORMAT csv, HEADER false, QUOTE '')")


def write_parts(folder, path):
    path.mkdir()
    with open(make(folder, "facts-plain.csv")) as rows:
        header = next(rows)
        for part in range(10_000):
            (path / f"part-{part:05}.csv").write_text(header + "".join(next(rows) for _ in range(100)))


def write_amazon(folder, path):
    """About 1 GB."""
    reviews = f"""SELECT i // 14 AS id, {pick(40, 200_000, 'i // 14')} + 1 AS salesrank, {DAY} AS date, {CUSTOMER} AS customer
        FROM (SELECT i, {pick(41, 1_500_000)} % (1 + {pick(42, 1_500_000)}) AS k FROM range(8_400_000) t(i))"""
    category = "'   |Books[283155]|Subjects[1000]|Literature & Fiction[17]|General[10125]|Contemporary[10129]' || chr(10)"
    product = f"""chr(10) || 'Id:   ' || id || chr(10) || 'ASIN: ' || lpad(id::VARCHAR, 10, '0') || chr(10) || '  title: Product ' || id || chr(10)
        || '  group: Book' || chr(10) || '  salesrank: ' || salesrank || chr(10) || '  similar: 0' || chr(10) || '  categories: 6' || chr(10)
        || repeat({category}, 6) || '  reviews: total: 14  downloaded: 14  avg rating: 4' || chr(10)"""
    review = "'    ' || date || '  cutomer: ' || customer || '  rating: 4  votes:  10  helpful:   9'"
    lines = f"SELECT CASE WHEN (row_number() OVER ()) % 14 = 1 THEN {product} ELSE '' END || {review} FROM ({reviews})"
    duckdb.sql(f"COPY ({lines}) TO '{path}' (FORMAT csv, HEADER false, QUOTE '', DELIMITER '\x01')")


WRITERS = {"typed.parquet": write_typed, "facts.arrow": write_arrow, "access.log": write_log, "parts": write_parts, "amazon.txt": write_amazon}


def make(folder: Path, name: str) -> Path:
    path, partial = folder / name, folder / f"partial-{name}"
    if path.exists():
        return path
    folder.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(partial, ignore_errors=True)
    if name in WRITERS:
        WRITERS[name](folder, partial)
    elif name in RESAVED:
        source, options = RESAVED[name]
        duckdb.sql(f"COPY (FROM read_csv('{make(folder, source)}', all_varchar=true)) TO '{partial}' ({options})")
    else:
        separator = "\t" if name.endswith(".tsv") else ","
        duckdb.sql(f"COPY ({TABLES[name]}) TO '{partial}' (FORMAT csv, DELIMITER '{separator}')")
    return partial.rename(path)
