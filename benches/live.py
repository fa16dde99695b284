"""How quickly the explorer answers, and how soon an appended row shows."""

import os
import random
import re
import shutil
import statistics
import subprocess
import time
from pathlib import Path

from measure import FOLDER, TENON, prepare, row, table, wait_until
from terminal import Terminal

PIPELINE = """[inputs.logs]\npath = "{}"\n[inputs.users]\npath = "users.tsv"
[[steps]]\nop = "join"\nfrom = ["logs", "users"]\non = "user"\nstrategy = "semijoin"\n"""


def milliseconds(seconds):
    return f"{seconds * 1000:.1f} ms"


def write_pipeline(log):
    (FOLDER / "three-job.toml").write_text(PIPELINE.format(log))
    return "three-job.toml"


def three_job(log):
    return Terminal([TENON, write_pipeline(log)], FOLDER)


class Log:
    """A copy of the log. Each append has 1,000 rows, 50 of them for users who were not in it."""

    def __init__(self):
        self.path = Path(shutil.copy(FOLDER / "logs.tsv", FOLDER / "growing.tsv"))
        os.sync()
        self.users = open(FOLDER / "users.tsv")
        with open(self.path) as log:
            self.old = [next(log) for _ in range(951)][1:]
        next(self.users)

    def append(self):
        rows = "".join(self.old + [next(self.users).split("\t")[0] + "\tlogin\t10.0.0.1\t1800000000\n" for _ in range(50)])
        with open(self.path, "a") as log:
            start = time.perf_counter()
            log.write(rows)
        return start


def watch(fastest_peer):
    prepare("logs.tsv", "users.tsv")
    table("after 1,000 appended rows", "refreshed in", "fastest peer's rerun", "ratio")
    log, output = Log(), FOLDER / "watched.tsv"

    def report(name, where, times):
        took, peer = statistics.median(times), fastest_peer.get(name)
        row(f"{name}, {where}", milliseconds(took), f"{peer:.2f} s" if peer else "", f"**{peer / took:.0f}x**" if peer else "")

    for name, command in [("semi", "join users.tsv growing.tsv --on user --how semi"), ("count", "group growing.tsv --on user")]:
        output.unlink(missing_ok=True)
        with subprocess.Popen([TENON, *command.split(), "--watch", "-q", "-o", output], cwd=FOLDER) as process:
            wait_until(output.exists)
            times = []
            for _ in range(9):
                time.sleep(0.3)
                old, start = output.stat().st_ino, log.append()
                times.append(wait_until(lambda: output.stat().st_ino != old) - start)
            process.kill()
        if subprocess.run([TENON, *command.split(), "-q"], cwd=FOLDER, capture_output=True).stdout != output.read_bytes():
            raise SystemExit(f"{name}: the refreshed output differs from a fresh run's")
        report(name, "on disk", times)

    terminal, times = three_job("growing.tsv"), []
    terminal.wait_for("watching")
    for _ in range(9):
        terminal.settle(0.5)
        before = re.search(r"1 of [\d,]+ ", terminal.text())[0]
        start = log.append()
        times.append(terminal.wait_for(rf"(?!{before})1 of [\d,]+ ") - start)
    terminal.close()
    log.path.unlink()
    report("three-job", "on screen", times)
    endurance()


def endurance():
    table("`--watch` on a 2-million-row log", "memory", "open files")
    prepare("logs-tenth.tsv")
    log = Path(shutil.copy(FOLDER / "logs-tenth.tsv", FOLDER / "growing.tsv"))
    command = [TENON, *"group growing.tsv --on action --watch -o watched.tsv".split()]
    with subprocess.Popen(command, cwd=FOLDER, stderr=subprocess.PIPE, text=True) as process:
        runs = (line for line in process.stderr if line.startswith("run "))
        for run, _ in zip(range(1, 1001), runs):
            if run in (10, 100, 1000):
                resident = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")
                row(f"after {run:,} runs", f"{resident / 1e6:.0f} MB", len(os.listdir(f"/proc/{process.pid}/fd")))
            with open(log, "a") as opened:
                opened.write("ann\tlogin\t10.0.0.1\t1800000000\n")
        process.kill()
    log.unlink()


def cpu_seconds(pid):
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")


def picking():
    # A folder of its own, and a key that has another name on each side.
    folder = FOLDER / "picked"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    os.link(FOLDER / "logs.tsv", folder / "logs.tsv")
    with open(FOLDER / "users.tsv") as users, open(folder / "users.tsv", "w") as renamed:
        next(users)
        renamed.write("handle\tyears\tregion\tsince\tcontact\n")
        shutil.copyfileobj(users, renamed)
    terminal = Terminal([TENON], folder)
    row("first frame", milliseconds(terminal.wait_for("tenon") - terminal.started))
    terminal.settle()
    start = terminal.press(" ")
    row("a file's preview", milliseconds(terminal.wait_for("contact") - start))
    start = terminal.press("\r")
    row("the right key suggested, with the columns renamed", milliseconds(terminal.wait_for("‹ user = handle ›") - start))
    terminal.close()
    shutil.rmtree(folder)


def key_to_frame(terminal):
    """Opens and closes the help while a run has every core. Only such a frame has the words that are looked for."""
    times = []
    while len(times) < 300:
        terminal.press("r")
        terminal.wait_for("running")
        while "running" in terminal.screen.display[0]:
            start = terminal.press("?")
            times.append(terminal.wait_for("esc close") - start)
            terminal.press("q")
            terminal.wait_for(r"\A(?![\s\S]*esc close)")
    return statistics.quantiles(times, n=100)[98]


def explorer():
    prepare("logs.tsv", "users.tsv")
    table("on `logs.tsv` and `users.tsv`", "time")
    picking()
    terminal = three_job("logs.tsv")
    row("the three-job join's first rows", milliseconds(terminal.wait_for(r"1 of [1-9][\d,]*\+") - terminal.started))
    ended = terminal.wait_for("watching")
    row("its last rows", milliseconds(ended - terminal.started))
    row("the account of its keys, after that", milliseconds(terminal.wait_for("many-to-one") - ended))
    terminal.settle(1)
    times = []
    for number in random.Random(1).sample(range(1000, 19_000_000), 20):
        terminal.press(f"#{number}")
        terminal.settle(0.05)
        start = terminal.press("\r")
        times.append(terminal.wait_for(f"▸ *{number:,}  \\w") - start)
    row("any row of the result, the slowest of 20", milliseconds(max(times)))
    terminal.settle()
    before, has_drawn = cpu_seconds(terminal.pid), terminal.read(5)
    row("CPU in 5 idle seconds" + (", with redraws" if has_drawn else ", with no redraw"), milliseconds(cpu_seconds(terminal.pid) - before))
    row("from a key to its frame during a run, 99th percentile", milliseconds(key_to_frame(terminal)))
    terminal.settle(1)
    terminal.press("r")
    terminal.wait_for("▶ result")
    start = terminal.press("x")
    row("cancel", milliseconds(terminal.wait_for("cancelled") - start))
    terminal.press("r")
    terminal.wait_for("▶ result")
    row("quit during a run", milliseconds(terminal.close()))
