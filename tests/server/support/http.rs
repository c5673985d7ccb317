use reqwest::blocking::{Body, Client};
use reqwest::header::HeaderMap;

use super::{Json, PATIENCE, Socket, assert_has, wait_for};

/// An HTTP response.
#[derive(Debug)]
pub struct Answer {
    /// 0 if nothing answered.
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Answer {
    #[track_caller]
    pub fn expect(self, status: u16) -> Json {
        assert_eq!(self.status, status, "{}", self.text);
        self.json()
    }

    pub fn json(&self) -> Json {
        serde_json::from_str(&self.text).unwrap_or_default()
    }

    /// Asserts an error that names its cause.
    #[track_caller]
    pub fn refuses(self, status: u16, cause: &str) {
        assert_eq!(self.status, status, "{}", self.text);
        assert_eq!(self.headers["content-type"], "application/problem+json");
        assert_has(self.json()["detail"].as_str().unwrap(), cause);
    }
}

/// A client of one server, with headers that it sends every time.
#[derive(Clone)]
pub struct Http {
    pub url: String,
    client: Client,
    pub(super) headers: HeaderMap,
}

impl Http {
    pub fn new(url: &str) -> Self {
        Self::trusting(url, None)
    }

    pub fn trusting(url: &str, ca: Option<&str>) -> Self {
        #[expect(deprecated, reason = "the provider that keywall itself uses")]
        let _ = tokio_rustls::rustls::crypto::ring::default_provider().install_default();
        let ca =
            ca.map(|path| reqwest::Certificate::from_pem(&std::fs::read(path).unwrap()).unwrap());
        let client = Client::builder()
            .no_proxy()
            .timeout(PATIENCE)
            .redirect(reqwest::redirect::Policy::none());
        let client = client
            .pool_idle_timeout(std::time::Duration::from_secs(5))
            .tls_certs_only(ca)
            .build()
            .unwrap();
        Self { url: url.to_owned(), client, headers: HeaderMap::new() }
    }

    pub fn with(&self, name: &'static str, value: &str) -> Self {
        let mut http = self.clone();
        http.headers.insert(name, value.parse().unwrap());
        http
    }

    pub fn bearing(&self, token: &str) -> Self {
        self.with("authorization", &format!("Bearer {token}"))
    }

    /// A path with no leading slash is under `/api/v1/`.
    pub fn send(&self, method: &str, path: &str, body: impl Into<Body>) -> Answer {
        let url =
            format!("{}{}{path}", self.url, if path.starts_with('/') { "" } else { "/api/v1/" });
        let request = self
            .client
            .request(method.parse().unwrap(), url)
            .headers(self.headers.clone())
            .body(body);
        let answer = request.send().and_then(|response| {
            Ok(Answer {
                status: response.status().as_u16(),
                headers: response.headers().clone(),
                text: response.text()?,
            })
        });
        answer.unwrap_or_else(|error| Answer {
            status: 0,
            headers: HeaderMap::new(),
            text: format!("{error:?}"),
        })
    }

    pub fn get(&self, path: &str) -> Answer {
        self.send("GET", path, "")
    }

    pub fn post(&self, path: &str, body: impl ToString) -> Answer {
        self.send("POST", path, body.to_string())
    }

    pub fn put(&self, path: &str, body: impl ToString) -> Answer {
        self.send("PUT", path, body.to_string())
    }

    pub fn delete(&self, path: &str) -> Answer {
        self.send("DELETE", path, "")
    }

    pub fn panel(&self, id: &str) -> Json {
        self.get(&format!("panels/{id}")).json()
    }

    pub fn data(&self, id: &str) -> Json {
        self.panel(id)["data"].take()
    }

    #[track_caller]
    pub fn wait_for_state(&self, id: &str, state: &str) -> Json {
        wait_for(&format!("{id} to be {state}"), || {
            Some(self.panel(id)).filter(|panel| panel["state"] == state)
        })
    }

    pub fn metric(&self, name: &str) -> i64 {
        let text = self.get("/metrics").text;
        text.lines()
            .find_map(|line| line.strip_prefix(&format!("keywall_{name} "))?.parse().ok())
            .unwrap()
    }

    pub fn socket(&self, query: &str) -> Socket {
        Socket::open(self, query).unwrap()
    }
}
