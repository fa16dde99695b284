"""Times processes, and compares their answers."""

import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import duckdb
import polars as pl

import data

ROOT = Path(__file__).resolve().parent.parent
TENON = os.environ.get("TENON", str(ROOT / "target/release/tenon"))
FOLDER = Path(os.environ.get("TENON_BENCH_DATA", ROOT / "target/bench/data"))
REPEATS = 5


@dataclass
class Timing:
    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def prepare(*names):
    """Makes the files, and reads them into the page cache."""
    for path in [data.make(FOLDER, name) for name in names]:
        for file in path.iterdir() if path.is_dir() else [path]:
            with open(file, "rb") as opened:
                while opened.read(1 << 24):
                    pass


def once(command, output, piped=None, is_self_timed=False):
    # Deleting a large file is slow, and no part of anyone's work.
    (FOLDER / output).unlink(missing_ok=True)
    feeder = piped and subprocess.Popen(["cat", piped], cwd=FOLDER, stdout=subprocess.PIPE)
    # A child's peak starts at its parent's, so a small launcher stands between.
    launcher = [sys.executable, "-IS", str(Path(__file__).with_name("launch.py"))]
    done = subprocess.run(launcher + command, cwd=FOLDER, stdin=feeder and feeder.stdout, capture_output=True, text=True)
    if feeder:
        feeder.stdout.close()
        feeder.wait()
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)}: {done.stderr[-600:]}")
    *printed, seconds, peak = done.stdout.split()
    return Timing(float(printed[-1] if is_self_timed else seconds), int(peak) / 1e6)


def median(timings):
    return Timing(statistics.median(t.seconds for t in timings), max(t.megabytes for t in timings))


def tenon(arguments, output="out.tsv", piped=None, repeats=REPEATS):
    return median([once([TENON, *arguments, "-o", output], output, piped) for _ in range(repeats)])


def peer(name, workload, output):
    command = [sys.executable, "-B", str(Path(__file__).with_name("peers.py")), name, workload.name, output]
    return once(command, output, workload.inputs[0] if workload.is_piped else None, is_self_timed=True)


def digest(output):
    """The number of rows and a hash of their cells, whatever their order, quoting and format. It deletes the file."""
    path = FOLDER / output
    arrow = pl.read_ipc(path) if path.suffix == ".arrow" else None
    separator = "\t" if path.suffix == ".tsv" else ","
    text = f"""read_csv('{path}', all_varchar=true, header=true, delim='{separator}', quote='"', escape='"')"""
    source = {".arrow": "arrow", ".parquet": f"'{path}'", ".jsonl": f"read_ndjson('{path}', dateformat='none')"}.get(path.suffix, text)
    answer = duckdb.sql(f"SELECT count(*), sum(hash(*COLUMNS(*))) FROM (SELECT coalesce(COLUMNS(*)::VARCHAR, '') FROM {source})").fetchall()
    path.unlink()
    return answer


def wait_until(is_done, patience=60):
    deadline = time.perf_counter() + patience
    while not is_done():
        if time.perf_counter() > deadline:
            raise TimeoutError
        time.sleep(0.0002)
    return time.perf_counter()


def table(*heading):
    print(f"\n| {' | '.join(heading)} |\n|{'---|' * len(heading)}", flush=True)


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
