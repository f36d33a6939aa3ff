//! A small S3 server on loopback, for the keys and faults that a real one will not give on demand.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use percent_encoding::percent_decode_str;

/// It serves one bucket of any name. A key with `forbidden` in it is refused, and a request for
/// one with `stall` in it is never answered.
#[derive(Clone)]
pub struct FakeS3 {
    pub endpoint: String,
    shared: Arc<(Mutex<State>, Condvar)>,
}

#[derive(Default)]
pub struct State {
    pub objects: BTreeMap<String, Vec<u8>>,
    /// The method and decoded target of each request so far.
    pub requests: Vec<String>,
    pub page_size: usize,
    /// This many further requests are told to slow down.
    pub slow_downs: usize,
    /// No request is answered until this many have come.
    pub gather: usize,
    /// Reads that are pinned to an ETag are never answered.
    pub stalls_pinned_reads: bool,
    /// The parts of each multipart upload that is under way, by its key.
    pub uploads: BTreeMap<String, Vec<u8>>,
    /// A request is refused if its method and decoded target start like this.
    pub refused: Option<String>,
}

type Reply = (u16, String, Vec<u8>);

impl FakeS3 {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        let state = State { page_size: 1000, ..State::default() };
        let s3 = Self { endpoint, shared: Arc::new((state.into(), Condvar::new())) };
        let server = s3.clone();
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let server = server.clone();
                thread::spawn(move || server.serve(socket));
            }
        });
        s3
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.shared.0.lock().unwrap()
    }

    pub fn put(&self, key: &str, bytes: &[u8]) {
        self.state().objects.insert(key.into(), bytes.into());
    }

    /// The whole environment of a client.
    pub fn variables(&self) -> [(&str, &str); 3] {
        let endpoint = ("AWS_ENDPOINT_URL", &*self.endpoint);
        [endpoint, ("AWS_ACCESS_KEY_ID", "id"), ("AWS_SECRET_ACCESS_KEY", "secret")]
    }

    fn serve(&self, socket: TcpStream) -> io::Result<()> {
        let mut input = BufReader::new(&socket);
        loop {
            let lines = (&mut input).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let Some(first) = head.first() else { return Ok(()) };
            let header = |name| head.iter().find_map(|line| line.strip_prefix(name));
            let mut body = vec![0; header("content-length: ").map_or(0, |n| n.parse().unwrap())];
            input.read_exact(&mut body)?;
            let [method, target, _] = first.split(' ').collect::<Vec<_>>()[..] else { panic!() };

            let mut state = self.state();
            state.requests.push(format!("{method} {}", decoded(target)));
            self.shared.1.notify_all();
            let is_few = |state: &mut State| state.requests.len() < state.gather;
            let waited = self.shared.1.wait_timeout_while(state, Duration::from_secs(15), is_few);
            let (mut state, gathering) = waited.unwrap();
            let (status, headers, body) = match target {
                _ if target.contains("stall") => continue,
                _ if state.stalls_pinned_reads && header("if-match: ").is_some() => continue,
                _ if target.contains("forbidden") || gathering.timed_out() => bare(403),
                _ if state.refuses_last_request() => bare(403),
                _ if target.contains("?upload") || target.contains("&uploadId=") => {
                    state.upload(method, target, body)
                }
                _ if state.slow_downs > 0 => {
                    state.slow_downs -= 1;
                    (503, String::new(), b"<Error><Code>SlowDown</Code></Error>".into())
                }
                _ if let Some((_, query)) = target.split_once('?') => state.list(query),
                _ => {
                    let key = decoded(target.splitn(3, '/').nth(2).unwrap());
                    match method {
                        "PUT" => state.put(key, body),
                        "DELETE" => {
                            bare(if state.objects.remove(&key).is_some() { 204 } else { 404 })
                        }
                        _ => state.get(&key, header("range: bytes="), header("if-match: ")),
                    }
                }
            };
            drop(state);
            let length = body.len();
            let head = format!("HTTP/1.1 {status} -\r\n{headers}Content-Length: {length}\r\n\r\n");
            let body = if method == "HEAD" { &[][..] } else { &body };
            (&socket).write_all(&[head.as_bytes(), body].concat())?;
        }
    }
}

impl State {
    fn refuses_last_request(&self) -> bool {
        let both = self.requests.last().zip(self.refused.as_ref());
        both.is_some_and(|(request, start)| request.starts_with(start))
    }

    /// One step of a multipart upload, whose parts must come in order.
    fn upload(&mut self, method: &str, target: &str, part: Vec<u8>) -> Reply {
        let (key, query) = target.splitn(3, '/').nth(2).unwrap().split_once('?').unwrap();
        let (key, headers) = (decoded(key), format!("ETag: {}\r\n", etag(&part)));
        let reply = match method {
            "POST" if query.starts_with("uploads") => {
                self.uploads.insert(key, Vec::new());
                "<UploadId>1</UploadId>"
            }
            "PUT" => {
                self.uploads.get_mut(&key).unwrap().extend(part);
                ""
            }
            "POST" => {
                self.objects.extend(self.uploads.remove_entry(&key));
                "<ETag>whole</ETag>"
            }
            _ => return bare(if self.uploads.remove(&key).is_some() { 204 } else { 404 }),
        };
        (200, headers, format!("<Result>{reply}</Result>").into())
    }

    fn put(&mut self, key: String, bytes: Vec<u8>) -> Reply {
        let headers = format!("ETag: {}\r\n", etag(&bytes));
        self.objects.insert(key, bytes);
        (200, headers, Vec::new())
    }

    fn get(&self, key: &str, range: Option<&str>, wanted: Option<&str>) -> Reply {
        let Some(bytes) = self.objects.get(key) else { return bare(404) };
        let (etag, size) = (etag(bytes), bytes.len());
        let headers = format!("ETag: {etag}\r\nLast-Modified: Fri, 05 Jan 2024 10:00:00 GMT\r\n");
        let (start, end) = match range.and_then(|range| range.split_once('-')) {
            _ if wanted.is_some_and(|wanted| wanted != etag) => return bare(412),
            None => return (200, headers, bytes.clone()),
            Some(("", suffix)) => (size.saturating_sub(suffix.parse().unwrap()), size),
            Some((first, last)) => {
                (first.parse().unwrap(), size.min(last.parse::<usize>().unwrap() + 1))
            }
        };
        if start >= end {
            return bare(416);
        }
        let headers = format!("{headers}Content-Range: bytes {start}-{}/{size}\r\n", end - 1);
        (206, headers, bytes[start..end].into())
    }

    fn list(&self, query: &str) -> Reply {
        let parameter = |name| {
            let value = query.split('&').find_map(|pair| pair.strip_prefix(name));
            value.map(|value| decoded(&value.replace('+', " ")))
        };
        let (prefix, is_shallow) =
            (parameter("prefix=").unwrap(), parameter("delimiter=").is_some());
        let keys = self.objects.iter().filter(|(key, _)| key.starts_with(&prefix));
        let item = |(key, bytes): (&String, &Vec<u8>)| match key[prefix.len()..].find('/') {
            Some(slash) if is_shallow => {
                let folder = &key[..=prefix.len() + slash];
                format!("<CommonPrefixes><Prefix>{folder}</Prefix></CommonPrefixes>")
            }
            _ => format!(
                "<Contents><Key>{key}</Key><Size>{}</Size><ETag>{}</ETag>\
                 <LastModified>2024-01-05T10:00:00.000Z</LastModified></Contents>",
                bytes.len(),
                etag(bytes)
            ),
        };
        let mut items: Vec<_> = keys.map(item).collect();
        items.dedup();
        let start = parameter("continuation-token=").map_or(0, |token| token.parse().unwrap());
        let end = items.len().min(start + self.page_size);
        let mut page = items[start..end].concat();
        if end < items.len() {
            page += &format!("<NextContinuationToken>{end}</NextContinuationToken>");
        }
        (200, String::new(), format!("<ListBucketResult>{page}</ListBucketResult>").into())
    }
}

fn bare(status: u16) -> Reply {
    (status, String::new(), Vec::new())
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8().unwrap().into()
}

fn etag(bytes: &[u8]) -> String {
    let mut hasher = DefaultHasher::new();
    bytes.hash(&mut hasher);
    format!("\"{:x}\"", hasher.finish())
}
