//! Messages framed once, ready for any socket.

use bytes::Bytes;
use tokio_tungstenite::tungstenite::protocol::frame::coding::{CloseCode, Data, OpCode};
use tokio_tungstenite::tungstenite::protocol::frame::{CloseFrame, Frame as WireFrame};

use crate::panels::feed::Topic;
use crate::panels::feed::protocol::ToClient;

/// A socket that cannot keep up holds one frame in each lane, the latest.
#[derive(Clone, PartialEq)]
pub enum Lane {
    Topic(Topic),
    Hello,
    Beat,
    Reload,
    Show,
    /// tungstenite's answers to the client's pings and close.
    Control,
    Close,
}

#[derive(Clone)]
pub struct Frame {
    pub lane: Lane,
    pub bytes: Bytes,
}

impl Frame {
    pub fn text(lane: Lane, text: Bytes) -> Self {
        Self::new(lane, WireFrame::message(text, OpCode::Data(Data::Text), true))
    }

    pub fn message(lane: Lane, message: &ToClient) -> Self {
        Self::text(lane, message.encode().into())
    }

    pub fn close(code: CloseCode, reason: &'static str) -> Self {
        Self::new(Lane::Close, WireFrame::close(Some(CloseFrame { code, reason: reason.into() })))
    }

    fn new(lane: Lane, frame: WireFrame) -> Self {
        let mut bytes = Vec::with_capacity(frame.len());
        frame.format(&mut bytes).expect("writing to a Vec cannot fail");
        Self { lane, bytes: bytes.into() }
    }
}

/// Frames that go out together, in one write where the socket has room.
pub struct Parcel<'a> {
    pub frames: Vec<&'a Frame>,
    pub joined: Bytes,
}

impl<'a> Parcel<'a> {
    pub fn new(frames: Vec<&'a Frame>) -> Self {
        let joined = match frames[..] {
            [only] => only.bytes.clone(),
            _ => frames.iter().map(|frame| &frame.bytes[..]).collect::<Vec<_>>().concat().into(),
        };
        Self { frames, joined }
    }
}
