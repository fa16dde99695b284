"""Spark against the local engine: the same rows, and the same logical counters. tests/spark/run starts it."""

import csv
import gzip
import io
import json
import os
import pty
import shlex
import shutil
import signal
import subprocess
import tempfile
import termios
import unittest
from pathlib import Path

TENON, CLUSTER = os.environ["TENON"], os.environ["CLUSTER"]
SAMPLES = Path(__file__).resolve().parents[2] / "sample-data"
# Names and cells that would break a careless statement.
KEY, ODD = "the `key`", "it's ${spark.app.name}; -- a.b\\"
KEYS = ["ann", " ann ", "Ann", "007", "7", "", " ", "NA", "a,b", 'say "hi"', "two\nlines", "o'day\\", "née", "東京", "${x}", "null"]
NUMBERS = ["1", "2.50", "", "-7", "NA", "100", "0.125", "9", "-0.5"]


def setUpModule():
    folder = tempfile.mkdtemp()
    unittest.addModuleCleanup(shutil.rmtree, folder)
    shutil.copytree(SAMPLES, folder, dirs_exist_ok=True)
    os.chdir(folder)
    for name, keys, step in [("l.csv", KEYS[:13], 1), ("r.csv", KEYS[3:], 2), ("third.csv", KEYS[::3], 3)]:
        rows = [[key, "xy"[(index + copy) * step % 2] * (index % 5 > 0), NUMBERS[(index * step + copy) % 9], f"{name} {index}"]
                for index, key in enumerate(keys) for copy in range(1 + index * step % 3)]
        with open(name, "w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows([[KEY, "part", "n", ODD], *rows])


def tenon(command, *more):
    done = subprocess.run([TENON, *shlex.split(command), *more], capture_output=True)
    # Reading as text would turn every CR into LF.
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    return done


class Comparison(unittest.TestCase):
    maxDiff = None

    def run_well(self, command, *more):
        done = tenon(command, *more)
        self.assertEqual(done.returncode, 0, done.stderr)
        return list(csv.reader(io.StringIO(done.stdout, newline="")))

    def agree(self, command, is_sorted=False):
        with self.subTest(command):
            local = self.run_well(command, "--to", "csv", "--report", "local.json")
            remote = self.run_well(command, "--to", "csv", "--report", "remote.json", "--spark", CLUSTER)
            self.assertGreater(len(local), 1)
            self.assertEqual(*([local, remote] if is_sorted else [sorted(local), sorted(remote)]))
            local, remote = (json.loads(Path(name).read_text()) for name in ["local.json", "remote.json"])
            if [job["name"] for job in local["jobs"]] != [job["name"] for job in remote["jobs"]]:
                return self.assertIn("distinct(", command)
            for own, theirs in zip(local["jobs"], remote["jobs"]):
                names = ["map_input_records", "filtered_out_records", "empty_key_records", "left_records", "left_matched_records"]
                # Spark does not count a shuffle join's keys, or its right rows that match.
                if "repartition" not in command:
                    names += ["matched_records", "unmatched_records", "reduce_input_groups"]
                logical = lambda job: {"output": job["output_records"], **{name: job["counters"][name] for name in names}}
                self.assertEqual(logical(own), logical(theirs), own["name"])

    def refuses(self, command, status, *phrases, address=CLUSTER):
        done = tenon(command, "--spark", address)
        self.assertEqual(done.returncode, status, done.stderr)
        for phrase in phrases:
            self.assertIn(phrase, done.stderr)
        return done.stderr

    def test_reference_pipelines(self):
        self.agree("run semijoin.toml")
        self.agree("run difference.toml", is_sorted=True)

    def test_joins(self):
        for how in ["inner", "left", "right", "full", "semi", "anti"]:
            for strategy in ["repartition"] + ["semijoin", "replicated"] * (how not in ("right", "full")):
                self.agree(f"join l.csv r.csv --on '{KEY}' --how {how} --strategy {strategy}")
        self.agree("join l.csv r.csv --on 1,2 --how full --strategy repartition --where 'n > 0' --where '' --select 4,1,6 --sort")
        self.agree("join l.csv r.csv --on 1,2 --how left --strategy semijoin --match exact")

    def test_sets(self):
        for operation in ["difference", "intersection", "union", "symmetric"]:
            self.agree(f"set {operation} l.csv r.csv third.csv --on 1", is_sorted=True)
        self.agree("set symmetric l.csv r.csv --on 2,1", is_sorted=True)
        self.agree("distinct l.csv", is_sorted=True)

    def test_groups(self):
        self.agree("group l.csv --on 1 --agg 'sum(n), mean(n), min(n), max(n), min(4), max(part)'", is_sorted=True)
        self.agree("group r.csv --on part --agg 'distinct(1), sum(n)' --having 'sum_n > 0 or count < 3' --select 4,3", is_sorted=True)

    def test_conditions(self):
        for where in ["not n between 0 and 9", "n is null or part in ('x', '${y}')", """"1" like '%''d_y\\'""",
                      """"1" ~* '^A\\w+$'""", 'n < "1"', "n > '2' and not part = 'y'"]:
            self.agree(f"filter l.csv --where {shlex.quote(where)}")

    def test_input_formats(self):
        Path("t.jsonl").write_text('{"id": 7, "who": {"name": "a\\tb"}, "x": 1.50}\n{"id": null, "x": 1e21, "ok": true, "s": "7.0"}\n' * 200 + '{"late": [1]}\n')
        Path("kv").write_text('fig\t1\t"x\nyam\t2\nkiwi\n')
        Path("list.txt").write_text("pear, ripe\napple\n\nfig\n")
        Path("q.tsv").write_text('k\tv\n5" nail\t"quoted ""x"""\n\t\nb\t\n')
        Path("excel.csv").write_bytes('\ufeffk;v\r\n"a;b";1\r\n;\r\nc;2\r\n'.encode())
        for name, end in [("lf", "\n"), ("crlf", "\r\n"), ("cr", "\r")]:
            Path(f"{name}.csv").write_bytes(end.join(["k,v", 'a,"1\r\n2"', 'b,"3\n4"', "", '"5\r6",c', "d,", "e,f", "g,h", ""]).encode())
        Path("bare.csv.gz").write_bytes(gzip.compress("\ufeff1,2\n3,4\n".encode()))
        for year in ["007", "2025"]:
            Path(f"parts/year={year}").mkdir(parents=True)
            Path(f"parts/year={year}/part-0.csv").write_text(f"k,v\nx,{year}\n")
        self.run_well("filter t.jsonl -o t.parquet")
        for file in ["t.jsonl", "t.parquet", "kv", "list.txt", "q.tsv", "excel.csv", "lf.csv", "crlf.csv", "cr.csv", "bare.csv.gz", "parts", "amazon-meta.txt"]:
            self.agree(f"filter {file}")

    def test_a_second_run_sees_a_changed_file(self):
        for number in "12":
            Path("changing.tsv").write_text(f"k\tn\na\t{number}\n")
            self.agree("filter changing.tsv")

    def test_the_explorer_frees_the_clusters_tables_however_it_ends(self):
        freed = lambda: Path(os.environ["SERVER_LOG"]).read_text().count("from persistence list")
        for ending in ["q", "hangup", signal.SIGTERM]:
            with self.subTest(ending):
                pid, screen = pty.fork()
                if pid == 0:
                    termios.tcsetwinsize(0, (30, 100))
                    os.execv(TENON, [TENON, "semijoin.toml", "--spark", CLUSTER])
                drawn = b""
                while b"192.0.2." not in drawn:
                    drawn += os.read(screen, 1 << 16)
                before = freed()
                with open(screen, "wb", buffering=0) as keyboard:
                    if ending == "q":
                        keyboard.write(b"q")
                    elif ending == "hangup":
                        keyboard.close()
                    else:
                        os.kill(pid, ending)
                    os.waitpid(pid, 0)
                # Three jobs, and the pages of the last.
                self.assertGreaterEqual(freed() - before, 4)

    def test_the_cluster_writes_the_output(self):
        command = "group l.csv --on 1,2 --agg 'sum(n)'"
        for output in ["o.csv", "o.tsv.gz", "o.jsonl", "o.parquet", "o.csv"]:
            self.run_well(command, "-o", f"file://{os.getcwd()}/{output}", "--spark", CLUSTER)
            self.run_well(command, "-o", f"local-{output}")
            read = "filter --to csv --where 'sum_n >= 0' --select 1,2,3"
            self.assertEqual(self.run_well(read, output), self.run_well(read, f"local-{output}"), output)
        self.refuses("filter l.csv -o odd.parquet", 2, "column name")
        Path("mine").mkdir()
        Path("mine/notes").write_text("keep")
        self.refuses("filter l.csv -o mine", 2, "not written by tenon")
        self.refuses("filter o.csv -o file://" + os.getcwd(), 2, "overlaps an input")
        self.assertEqual(Path("mine/notes").read_text(), "keep")

    def test_the_script_runs_without_the_client(self):
        Path("odd.toml").write_text("inputs = {l.path = 'l.csv', r.path = 'r.csv'}\nsteps = [{op = 'join', from = ['l', 'r'], on = '1', strategy = 'semijoin'}]")
        Path("odd.sql").write_text(tenon("sql odd.toml").stdout + "INSERT OVERWRITE DIRECTORY 'by-script' USING json SELECT * FROM result;")
        subprocess.run([f"{os.environ['SPARK_HOME']}/bin/spark-sql", "--conf", "spark.ui.enabled=false", "-f", "odd.sql"], check=True, capture_output=True)
        self.assertEqual(sorted(self.run_well("filter by-script --to csv")), sorted(self.run_well("run odd.toml")))

    def test_what_would_differ_is_refused(self):
        Path("decomposed.csv").write_text("k,n\nne\u0301e,1 000\n")
        self.refuses("join l.csv r.csv --on 1 --match case", 2, "--match")
        self.refuses("filter l.csv --where \"part ~ '[[:alpha:]]'\"", 2, "regular expression")
        self.refuses("distinct decomposed.csv --on k", 1, "NFC")
        self.refuses("filter decomposed.csv --where 'n > 1'", 1, "1 000")
        self.refuses("join l.csv r.csv --on 1 --min-match 0.99", 3, "found a partner")
        for mixed in [b"k\r\na\nb\r\n", b"k,v\r\na,1\nb,2\r\n", b"k,v\na,1\r\nb,2\n"]:
            Path("mixed.csv").write_bytes(mixed)
            self.refuses("filter mixed.csv", 1, "line ends")
        self.refuses("filter missing.csv", 1, "missing.csv")

    def test_a_token_stays_secret(self):
        self.run_well("distinct l.csv --report r.json", "--spark", f"{CLUSTER}/;token=s3cret")
        said = self.refuses("filter l.csv", 1, "no connection", address="sc://127.0.0.1:1/;token=s3cret")
        self.assertNotIn("s3cret", said + Path("r.json").read_text())


unittest.main()
