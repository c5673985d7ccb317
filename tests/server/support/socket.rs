use std::net::{SocketAddr, TcpStream};
use std::time::Instant;

use tokio_tungstenite::tungstenite::client::{IntoClientRequest, client};
use tokio_tungstenite::tungstenite::{Error, HandshakeError, Message, WebSocket};

use super::{Http, Json, PATIENCE, column};

/// A client of keywall's WebSocket.
pub struct Socket(pub WebSocket<TcpStream>);

impl Socket {
    /// The error is the status that refused the handshake.
    pub fn open(http: &Http, query: &str) -> Result<Self, u16> {
        Self::open_with_buffer(http, query, None)
    }

    pub fn open_with_buffer(
        http: &Http,
        query: &str,
        receive_bytes: Option<usize>,
    ) -> Result<Self, u16> {
        let mut request = format!("{}/ws{query}", http.url.replace("http:", "ws:"))
            .into_client_request()
            .unwrap();
        request.headers_mut().extend(http.headers.clone());
        let tcp = socket2::Socket::new(socket2::Domain::IPV4, socket2::Type::STREAM, None).unwrap();
        if let Some(bytes) = receive_bytes {
            tcp.set_recv_buffer_size(bytes).unwrap();
        }
        tcp.set_read_timeout(Some(PATIENCE)).unwrap();
        tcp.set_write_timeout(Some(PATIENCE)).unwrap();
        tcp.connect(&SocketAddr::from(([127, 0, 0, 1], request.uri().port_u16().unwrap())).into())
            .map_err(|_| 0_u16)?;
        match client(request, TcpStream::from(tcp)) {
            Ok((socket, _)) => Ok(Self(socket)),
            Err(HandshakeError::Failure(Error::Http(response))) => Err(response.status().as_u16()),
            Err(_) => Err(0),
        }
    }

    #[track_caller]
    pub fn next(&mut self) -> Json {
        serde_json::from_str(self.0.read().unwrap().to_text().unwrap()).unwrap()
    }

    #[track_caller]
    pub fn until(&mut self, wanted: impl Fn(&Json) -> bool) -> Json {
        let deadline = Instant::now() + PATIENCE;
        let mut last = Json::Null;
        while Instant::now() < deadline {
            match self.next() {
                message if wanted(&message) => return message,
                message if message["type"] != "beat" => last = message,
                _ => {}
            }
        }
        panic!("gave up waiting; the last message was {last}");
    }

    #[track_caller]
    pub fn until_state(&mut self, state: &str) -> Json {
        self.until(|message| message["id"] == "readings" && message["state"] == state)
    }

    /// Until the live readings have these values, in order.
    #[track_caller]
    pub fn until_values(&mut self, values: Json) -> Json {
        self.until(|m| {
            m["id"] == "readings"
                && m["state"] == "live"
                && column(&m["data"]["items"], "value") == values
        })
    }

    #[track_caller]
    pub fn until_status(&mut self, wanted: impl Fn(&Json) -> bool) -> Json {
        self.until(|message| message["type"] == "status" && wanted(message))
    }

    /// Beats keep a socket's own time-out from ever firing.
    #[track_caller]
    pub fn until_frame(&mut self, mut wanted: impl FnMut(&Message) -> bool) -> Message {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let frame = self.0.read().unwrap();
            if wanted(&frame) {
                return frame;
            }
            assert!(Instant::now() < deadline, "gave up waiting; the last frame was {frame}");
        }
    }

    #[track_caller]
    pub fn close_code(&mut self) -> u16 {
        match self.until_frame(Message::is_close) {
            Message::Close(Some(frame)) => frame.code.into(),
            _ => panic!("the close frame has no code"),
        }
    }
}
