//! An HTTP service that answers as a test tells it to, and remembers what it was asked.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

/// One request.
#[derive(Clone, Debug)]
pub struct Asked {
    pub method: String,
    /// The path, with its query.
    pub target: String,
    /// By their names in lower case.
    pub headers: HashMap<String, String>,
    pub body: String,
    pub at: Instant,
}

/// One response.
#[derive(Clone)]
pub struct Reply {
    status: u16,
    headers: String,
    body: Vec<u8>,
}

/// With `None`, it never answers.
type Handler = Arc<dyn Fn(&Asked) -> Option<Reply> + Send + Sync>;

/// A stand-in for an application's API.
#[derive(Clone)]
pub struct Service {
    pub port: u16,
    handlers: Arc<Mutex<HashMap<String, Handler>>>,
    asked: Arc<Mutex<Vec<Asked>>>,
}

impl Reply {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: String::new(), body: body.into() }
    }

    pub fn ok(body: impl ToString) -> Self {
        Self::new(200, body.to_string())
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }
}

impl Service {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let service = Self { port, handlers: Arc::default(), asked: Arc::default() };
        let serving = service.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let serving = serving.clone();
                std::thread::spawn(move || serving.serve(stream));
            }
        });
        service
    }

    /// The connection `erp`, as a line of settings. `more` is further settings, each after a comma.
    pub fn connection(&self, more: &str) -> String {
        format!("connections.erp = {{ url = 'http://127.0.0.1:{}/api/'{more} }}\n", self.port)
    }

    /// `path` is under `/api/`.
    pub fn set(&self, path: &str, reply: Reply) {
        self.handle(path, move |_| Some(reply.clone()));
    }

    pub fn handle(
        &self,
        path: &str,
        handler: impl Fn(&Asked) -> Option<Reply> + Send + Sync + 'static,
    ) {
        self.handlers.lock().insert(format!("/api/{path}"), Arc::new(handler));
    }

    /// The requests whose targets have this in them.
    pub fn asked(&self, part: &str) -> Vec<Asked> {
        self.asked.lock().iter().filter(|asked| asked.target.contains(part)).cloned().collect()
    }

    fn serve(&self, mut stream: TcpStream) -> Option<()> {
        let mut input = BufReader::new(stream.try_clone().ok()?);
        let mut head =
            (&mut input).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let first = head.next()?;
        let headers: HashMap<_, _> = head
            .filter_map(|line| {
                line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()))
            })
            .collect();
        let mut body = String::new();
        let length = headers.get("content-length").map_or(0, |length| length.parse().unwrap());
        (&mut input).take(length).read_to_string(&mut body).ok()?;
        let mut words = first.split(' ').map(String::from);
        let asked = Asked {
            method: words.next()?,
            target: words.next()?,
            headers,
            body,
            at: Instant::now(),
        };
        self.asked.lock().push(asked.clone());

        let handler = self.handlers.lock().get(asked.target.split('?').next()?).cloned();
        let Some(Reply { status, headers, body }) =
            handler.map_or(Some(Reply::new(404, "")), |handler| handler(&asked))
        else {
            return input.read(&mut [0]).ok().map(drop);
        };
        write!(
            stream,
            "HTTP/1.1 {status} Reply\r\nConnection: close\r\nContent-Length: {}\r\n{headers}\r\n",
            body.len()
        )
        .ok()?;
        stream.write_all(&body).ok()
    }
}
