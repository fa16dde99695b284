"""tenon's benchmark. It prints Markdown tables, and fails if two engines give different answers."""

import argparse
import json
import os
import re
import subprocess
from pathlib import Path

import live
import measure
import peers
from measure import FOLDER, REPEATS, ROOT, digest, prepare, row, table, tenon
from workloads import HEADLINE, WIDE

# A peer that is this much slower than the best on its first try is not tried again.
HOPELESS = 1.3
PEER_REPEATS = 3
fastest_peer = {}


def against_peers(workloads, options):
    table("workload", "tenon", "DuckDB", "Polars", "ClickHouse", "ratio")
    for workload in (workload for workload in workloads if re.search(options.only, workload.name)):
        prepare(*workload.inputs)
        output = f"out.{workload.output}"
        own = tenon(workload.arguments(), output, workload.inputs[0] if workload.is_piped else None)
        if options.alone:
            row(workload.name, own, "", "", "", "")
            continue
        answer, tries = digest(output), {}
        for name in (name for name in peers.NAMES if workload.sql_for(name)):
            tries[name] = [measure.peer(name, workload, output)]
            if digest(output) != answer:
                raise SystemExit(f"{workload.name}: {name} and tenon give different answers")
        best = min(timings[0].seconds for timings in tries.values())
        for name, timings in tries.items():
            timings += [measure.peer(name, workload, output) for _ in range(PEER_REPEATS - 1) if timings[0].seconds < best * HOPELESS]
        medians = {name: measure.median(timings) for name, timings in tries.items()}
        fastest_peer[workload.name] = min(timing.seconds for timing in medians.values())
        ratio = f"**{fastest_peer[workload.name] / own.seconds:.1f}x**"
        row(workload.name, own, *(medians.get(name, "") for name in peers.NAMES), ratio)


def strategies(_):
    table("join", "semijoin", "replicated", "repartition", "auto", "auto over the best")
    facts = "facts-plain.csv dim-plain.csv --on key --how"
    joins = [f"{facts} {how}" for how in "inner left right full semi anti".split()]
    joins += ["dim-plain.csv facts-plain.csv --on key", "logs.tsv users.tsv --on user", "users.tsv logs.tsv --on user --how semi"]
    for join in joins + ["orders.csv customers.csv --on id", "a.tsv b.tsv --on customer --how anti"]:
        prepare(*join.split()[:2])
        names = ["semijoin", "replicated", "repartition", "auto"]
        times = [tenon(["join", *join.split(), "--strategy", name], f"out.{join.split()[0][-3:]}").seconds for name in names]
        row(f"`{join}`", *(f"{seconds:.2f} s" for seconds in times), f"{times[-1] / min(times[:-1]):.2f}")


def memory(_):
    table("command", "inputs", "in memory", "`--memory 256M`", "time ratio")
    for command in [
        "join big-a.tsv big-b.tsv --on key --strategy repartition",
        "set difference big-a.tsv big-b.tsv --on key",
        "join hot-a.tsv hot-a.tsv --on key --how semi --strategy repartition",
        "join hot-b.tsv hot-a.tsv --on key --strategy repartition",
        "join fan.tsv fan.tsv --on key --sort",
    ]:
        files = [word for word in command.split() if word.endswith(".tsv")]
        prepare(*files)
        free = tenon(command.split(), repeats=1)
        answer = digest("out.tsv")
        bound = tenon([*command.split(), "--memory", "256M"], repeats=1)
        if digest("out.tsv") != answer:
            raise SystemExit(f"{command}: the budget changes the answer")
        size = sum((FOLDER / file).stat().st_size for file in files) / 1e6
        row(f"`{command}`", f"{size:,.0f} MB", free, bound, f"{bound.seconds / free.seconds:.1f}")


def scaling(_):
    table("command", "one thread", "two threads", "a tenth of the log, two threads")
    prepare("logs.tsv", "logs-tenth.tsv", "users.tsv")
    for command in ["group {} --on user", "join {} users.tsv --on user --strategy semijoin"]:
        runs = [("logs.tsv", 1), ("logs.tsv", 2), ("logs-tenth.tsv", 2)]
        row(f"`{command.format('LOG')}`", *(tenon([*command.format(log).split(), "--threads", str(threads)]) for log, threads in runs))

    table("on the sample data", "whole process")
    for command in ["run semijoin.toml", "run difference.toml", "group logs.tsv --on user", "join logs.tsv users.tsv --explain"]:
        arguments = [str(ROOT / "sample-data" / word) if "." in word else word for word in command.split()]
        row(f"`{command}`", f"{tenon(arguments, repeats=21).seconds * 1000:.1f} ms")

    table("the three-job join", "time")
    pipeline = live.write_pipeline("logs.tsv")
    row("from the command line", tenon(["run", pipeline, "--report", "report.json"]))
    report = json.loads((FOLDER / "report.json").read_text())
    outside = 1 - sum(job["seconds"] for job in report["jobs"]) / report["seconds"]
    row("of that, outside its jobs: detection, planning and the check for near misses", f"{outside:.1%}")
    row("with `--explain`", tenon(["run", pipeline, "--explain"]))
    libraries = Path(measure.TENON).with_name("deps")
    library = max(libraries.glob("libtenon-*.rlib"), key=os.path.getmtime)
    compile = ["rustc", "-O", "--edition=2024", ROOT / "benches/library.rs", "--extern", f"tenon={library}", "-L", libraries]
    subprocess.run([*compile, "-o", FOLDER / "library"], check=True)
    runs = [measure.once(["./library", pipeline], "out.tsv", is_self_timed=True) for _ in range(REPEATS)]
    row("through the library, which keeps every job's rows", measure.median(runs))


PARTS = {
    "headline": lambda options: against_peers(HEADLINE, options),
    "watch": lambda _: live.watch(fastest_peer),
    "explorer": lambda _: live.explorer(),
    "wide": lambda options: against_peers(WIDE, options),
    "strategies": strategies,
    "memory": memory,
    "scaling": scaling,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="benches/run", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--only", default="", metavar="REGEX", help="the workloads with such a name")
    parser.add_argument("--alone", action="store_true", help="leave out the peers")
    options = parser.parse_args()
    for part in options.parts or PARTS:
        print(f"\n### {part}")
        PARTS[part](options)
