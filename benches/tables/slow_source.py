"""A source that takes 20 ms a read: a callback for the library, and S3 for the command and server."""

from __future__ import annotations

import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

from drivers import inputs, print_head, print_row

from . import command
from .bench import Bench, least, offers, run_of
from .catalog import ON_FOOTER

READ_MS = 20
FILES = ["typical-zstd", "wide-zstd", "big-zstd"]
FEATURES = ["schema", "stripes", "plan-splits", "prune-integer", "stripe-statistics", "send"]


class Bucket(BaseHTTPRequestHandler):
    """Answers S3's ranged GET for the files of the `fresh` set."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    folder: Path

    def do_GET(self) -> None:
        time.sleep(READ_MS / 1e3)
        known = self.headers["If-None-Match"] == '"1"'
        self.send_response(304 if known else 206)
        self.send_header("ETag", '"1"')
        self.send_header("Last-Modified", self.date_time_string())
        if known:
            self.end_headers()
            return
        with (self.folder / Path(self.path).name).open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            first, last = self.headers["Range"].removeprefix("bytes=").split("-")
            start, end = (int(first), int(last) + 1) if first else (max(size - int(last), 0), size)
            self.send_header("Content-Range", f"bytes {start}-{end - 1}/{size}")
            self.send_header("Content-Length", str(end - start))
            self.end_headers()
            self.connection.sendfile(file, start, end - start)

    def log_message(self, *_: object) -> None:
        pass


def slow_source(bench: Bench) -> None:
    Bucket.folder = inputs("fresh")
    server = bench.stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Bucket))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    bench.stack.callback(server.shutdown)
    s3 = {"AWS_ENDPOINT": f"http://127.0.0.1:{server.server_port}"}
    s3 |= dict.fromkeys(["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"], "benchmark")
    scratch = Path(bench.stack.enter_context(TemporaryDirectory()))
    native, java = bench.driver("features"), bench.driver("features-java")

    columns = ["C++", "Java", "Command", "gRPC", "gRPC cached"]
    title = f"Milliseconds from a source with {READ_MS} ms per read"
    print_head(title, ["File", "Feature", *columns, "Floor", "Reads", ""])
    for file in (Bucket.folder / f"{name}.orc" for name in FILES):
        for case in filter(None, (bench.case(file, name) for name in bench.chosen(FEATURES))):
            url = f"s3://fresh/{file.name}"
            runs = {"C++": run_of(native, file, case.job("slow"))}
            if offers(java, case):
                runs["Java"] = run_of(java, file, case.job("slow"))
                runs["Java"](0)  # Loads its classes.
            words = [*command.arguments(bench.args.command, case, scratch), url]
            command.printed(words, environment=s3)
            runs["Command"] = command.spawning(words, environment=s3)
            for column, mode in (("gRPC", "cold"), ("gRPC cached", "cached")):
                runs[column] = run_of(bench.driver("grpc", **s3), url, case.job(mode), False)
            times = least(runs, bench.args.rounds, 0, case)
            needed = "footer-reads" if case.feature in ON_FOOTER else "tail-reads"
            reads, fewest = (native.run(file, case.job(mode), 0)[0] for mode in ("slow", needed))
            cells = [times.get(column, "") for column in columns]
            verdict = "missed" if reads > fewest else ""
            print_row([case.label(), case.feature, *cells, fewest * READ_MS, reads, verdict])
