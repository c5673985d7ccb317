//! Messages framed once, ready for any socket.

use bytes::Bytes;
use tokio_tungstenite::tungstenite::protocol::frame::coding::{CloseCode, Data, OpCode};
use tokio_tungstenite::tungstenite::protocol::frame::{CloseFrame, Frame as WireFrame};

use crate::panels::feed::Topic;
use crate::panels::feed::protocol::ToClient;

/// What a frame is about. A socket that is behind keeps only the latest frame of each slot.
#[derive(Clone, PartialEq)]
pub enum Slot {
    Topic(Topic),
    Hello,
    Beat,
    Reload,
    Show,
    /// tungstenite's answers to the client's pings and close.
    Control,
    Close,
}

/// A WebSocket frame, as it goes on the wire.
#[derive(Clone)]
pub struct Frame {
    pub slot: Slot,
    pub bytes: Bytes,
}

impl Frame {
    pub fn text(slot: Slot, text: Bytes) -> Self {
        Self::new(slot, WireFrame::message(text, OpCode::Data(Data::Text), true))
    }

    pub fn message(slot: Slot, message: &ToClient) -> Self {
        Self::text(slot, message.encode().into())
    }

    pub fn close(code: CloseCode, reason: &'static str) -> Self {
        Self::new(Slot::Close, WireFrame::close(Some(CloseFrame { code, reason: reason.into() })))
    }

    fn new(slot: Slot, frame: WireFrame) -> Self {
        let mut bytes = Vec::with_capacity(frame.len());
        frame.format(&mut bytes).expect("writing to a Vec cannot fail");
        Self { slot, bytes: bytes.into() }
    }
}

/// Frames that go out together, in one write where the socket has room.
pub struct FrameBatch<'a> {
    pub frames: Vec<&'a Frame>,
    pub joined: Bytes,
}

impl<'a> FrameBatch<'a> {
    pub fn new(frames: Vec<&'a Frame>) -> Self {
        let joined = match frames[..] {
            [only] => only.bytes.clone(),
            _ => frames.iter().map(|frame| &frame.bytes[..]).collect::<Vec<_>>().concat().into(),
        };
        Self { frames, joined }
    }
}
