"""A small S3 server on loopback that serves a folder as a bucket of any name."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit


def etag(content):
    return f'"{hashlib.sha1(content).hexdigest()}"'


class Server(ThreadingHTTPServer):
    """A key with `forbidden` in it is refused, and one with `stall` in it is never answered."""

    request_queue_size = 128

    def __init__(self, root):
        super().__init__(("127.0.0.1", 0), Handler)
        self.root, self.requests = root, []
        self.stalled, self.closing = threading.Event(), threading.Event()
        self.variables = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.server_port}",
            "AWS_ACCESS_KEY_ID": "id",
            "AWS_SECRET_ACCESS_KEY": "secret",
        }


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        url = urlsplit(self.path)
        key = "".join(unquote(url.path).split("/", 2)[2:])
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.requests.append(key)
        if "stall" in self.path:
            self.server.stalled.set()
            self.server.closing.wait()
            self.close_connection = True
        elif "forbidden" in self.path:
            self.reply(403)
        elif url.query:
            self.list({name: values[0] for name, values in parse_qs(url.query).items()})
        elif self.command == "PUT":
            (self.server.root / key).parent.mkdir(parents=True, exist_ok=True)
            (self.server.root / key).write_bytes(body)
            self.reply(200, ETag=etag(body))
        elif (self.server.root / key).is_file():
            self.get((self.server.root / key).read_bytes())
        else:
            self.reply(404)

    do_HEAD = do_PUT = do_GET

    def get(self, content):
        headers = {"ETag": etag(content), "Last-Modified": "Fri, 05 Jan 2024 10:00:00 GMT"}
        if self.headers.get("if-match", etag(content)) != etag(content):
            return self.reply(412)
        if "range" not in self.headers:
            return self.reply(200, content, **headers)
        first, last = self.headers["range"].removeprefix("bytes=").split("-")
        wanted = slice(int(first), int(last) + 1) if first else slice(-int(last), None)
        start, end, _ = wanted.indices(len(content))
        headers["Content-Range"] = f"bytes {start}-{end - 1}/{len(content)}"
        return self.reply(206, content[start:end], **headers)

    def list(self, query):
        prefix, root, items = query.get("prefix", ""), self.server.root, {}
        files = {str(path.relative_to(root)): path for path in root.rglob("*") if path.is_file()}
        for key in sorted(key for key in files if key.startswith(prefix)):
            folder, slash, _ = key.removeprefix(prefix).partition("/")
            if slash and "delimiter" in query:
                item = f"<CommonPrefixes><Prefix>{prefix}{folder}/</Prefix></CommonPrefixes>"
            else:
                content = files[key].read_bytes()
                item = (
                    f"<Contents><Key>{key}</Key><Size>{len(content)}</Size><ETag>{etag(content)}"
                    "</ETag><LastModified>2024-01-05T10:00:00.000Z</LastModified></Contents>"
                )
            items[item] = None
        self.reply(200, f"<ListBucketResult>{''.join(items)}</ListBucketResult>".encode())

    def reply(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)
