//! One MQTT 3.1.1 connection. It uses rumqttc's packets but not its event loop, which cannot
//! skip an oversized message: a persistent session would be sent that one for ever.

use std::os::fd::{AsRawFd, OwnedFd};
use std::time::Duration;

use bytes::{Buf, Bytes, BytesMut};
use rumqttc::mqttbytes::Error as PacketError;
use rumqttc::{ConnectReturnCode, Packet, PubAck, Publish, QoS, SubAck, SubscribeReasonCode};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::{Instant, sleep_until, timeout, timeout_at};

use super::Failure;
use super::backlog::Backlog;
use super::broker::{Broker, OPTIONAL_ID, REQUIRED_ID, Stream, TIMEOUT};
use crate::base::{Context, Message, bail, message};
use crate::decode::MAX_PAYLOAD_BYTES;
use crate::devices::intake::stalls::STALL;
use crate::devices::intake::unacknowledged::{Fingerprint, fingerprint};

/// The largest payload, with room for the longest topic.
const MAX_PACKET_BYTES: usize = MAX_PAYLOAD_BYTES + (1 << 16) + 4;
const READ_BYTES: usize = 128 << 10;
const PING_EVERY: Duration = Duration::from_secs(4);
/// For a broker to hang up at a filter that it dislikes, if it has not answered the subscription.
const HANG_UP_TIME: Duration = Duration::from_secs(2);

/// One message from the broker.
pub struct Delivery {
    pub topic: Bytes,
    /// The error is why it was not kept.
    pub payload: Result<Bytes, Message>,
    pub is_retained: bool,
    pub(super) is_resent: bool,
    pub(super) packet_id: Option<u16>,
}

impl Delivery {
    /// `None` for a message that the broker would not send again to the session.
    pub(super) fn fingerprint(&self) -> Option<Fingerprint> {
        let payload = self.payload.as_deref().unwrap_or_default();
        (self.packet_id.is_some() && !self.is_retained).then(|| fingerprint(&self.topic, payload))
    }
}

/// An open connection to the broker, logged in and subscribed.
pub struct Session {
    stream: Box<dyn Stream>,
    socket: OwnedFd,
    unread: BytesMut,
    required_filters: Vec<String>,
    subscription: Option<SubAck>,
    pinged_at: Instant,
    pings_unanswered: usize,
    heard_at: Instant,
    last_read_bytes: usize,
    unacknowledged: usize,
    backlog: Option<Backlog>,
}

/// The messages of one read from the socket.
#[derive(Default)]
pub struct Batch {
    pub deliveries: Vec<Delivery>,
    /// They may have waited at the broker, for a time that is not known.
    pub is_late: bool,
}

impl Session {
    pub async fn open(broker: &Broker) -> Result<Self, Failure> {
        let mut session = Self::log_in(broker).await?;
        // rumqttd hangs up at a filter that starts with `$`. No message has been taken yet, so
        // none is taken twice. It is tried each time, since the broker may just have been stopping.
        if broker.has_optional_filters()
            && let Ok(Err(_)) = timeout(HANG_UP_TIME, session.read_ahead_to_optional_answer()).await
        {
            session = Self::log_in(&broker.without_optional_filters()).await?;
            tracing::info!(
                "the MQTT broker hung up at the filters that start with $, so they are left out"
            );
        }
        Ok(session)
    }

    /// Reads until the answer to the optional filters is among the unread packets, or those are many.
    async fn read_ahead_to_optional_answer(&mut self) -> Result<(), Failure> {
        let mut unseen = self.unread.clone();
        while self.unread.len() < MAX_PACKET_BYTES {
            match Packet::read(&mut unseen, MAX_PACKET_BYTES) {
                Err(PacketError::InsufficientBytes(_)) => {
                    let seen = self.unread.len();
                    self.fill_to(seen + 1).await?;
                    unseen.extend_from_slice(&self.unread[seen..]);
                }
                Ok(Packet::SubAck(SubAck { pkid: OPTIONAL_ID, .. })) | Err(_) => break,
                Ok(_) => {}
            }
        }
        Ok(())
    }

    async fn log_in(broker: &Broker) -> Result<Self, Failure> {
        let (stream, socket) = broker.dial().await?;
        let mut session = Self {
            stream,
            socket,
            unread: BytesMut::new(),
            required_filters: broker.filters[..broker.required_filters].to_vec(),
            subscription: None,
            pinged_at: Instant::now(),
            pings_unanswered: 0,
            heard_at: Instant::now(),
            last_read_bytes: 0,
            unacknowledged: 0,
            backlog: None,
        };
        session.send([Packet::Connect(broker.login())]).await?;
        timeout(TIMEOUT, session.fill_to(4))
            .await
            .ok()
            .context(message!("it does not answer"))??;
        match Packet::read(&mut session.unread, 2) {
            Ok(Packet::ConnAck(answer)) if answer.code == ConnectReturnCode::Success => {
                session.backlog = answer.session_present.then(Backlog::of_any_length);
            }
            Ok(Packet::ConnAck(answer)) => return Err(Failure::refused(answer.code)),
            _ => bail!("it does not speak MQTT"),
        }
        // Also in a resumed session, where it is harmless and shows what the broker now refuses.
        session.send(broker.subscriptions()).await?;
        Ok(session)
    }

    /// Waits for packets, and returns the messages among them, which may be none.
    pub async fn receive(&mut self) -> Result<Vec<Delivery>, Failure> {
        Ok(self.receive_batch().await?.deliveries)
    }

    /// `receive`, for a client that acknowledges each batch before it asks for the next.
    pub async fn receive_batch(&mut self) -> Result<Batch, Failure> {
        self.wait_for_packets().await?;
        self.read_packets().await
    }

    /// Loses nothing if it is cancelled.
    pub async fn wait_for_packets(&mut self) -> Result<(), Failure> {
        while self.unread.is_empty()
            && let Some(rest) = self.backlog.as_ref().and_then(Backlog::rest_of_slice)
        {
            let started = Instant::now();
            timeout(rest, self.fill_to(1)).await.unwrap_or(Ok(()))?;
            self.backlog.iter_mut().for_each(|backlog| backlog.note_wait(started.elapsed()));
        }
        if self.backlog.as_mut().is_some_and(|backlog| backlog.begin_round(self.unacknowledged)) {
            self.ping().await?;
        }
        self.fill_to(1).await
    }

    /// For when the broker may have been holding messages back for want of acknowledgements.
    pub fn expect_backlog(&mut self) {
        self.backlog.get_or_insert_default().restart_rounds();
    }

    pub fn has_backlog(&self) -> bool {
        self.backlog.is_some()
    }

    async fn read_packets(&mut self) -> Result<Batch, Failure> {
        let mut batch = Batch::default();
        let mut has_any = false;
        loop {
            match Packet::read(&mut self.unread, MAX_PACKET_BYTES) {
                Ok(Packet::Publish(publish)) => {
                    let delivery = Delivery {
                        packet_id: (publish.qos != QoS::AtMostOnce).then_some(publish.pkid),
                        topic: publish.topic,
                        payload: Ok(publish.payload),
                        is_retained: publish.retain,
                        is_resent: publish.dup,
                    };
                    self.add(delivery, &mut batch);
                }
                Ok(Packet::SubAck(answer)) if answer.pkid == REQUIRED_ID => {
                    self.subscription = Some(answer)
                }
                Ok(Packet::PingResp) => {
                    self.pings_unanswered = self.pings_unanswered.saturating_sub(1);
                    self.backlog
                        .take_if(|backlog| self.pings_unanswered == 0 && backlog.end_round());
                }
                Ok(_) => {}
                Err(PacketError::InsufficientBytes(_)) if has_any => return Ok(batch),
                Err(PacketError::InsufficientBytes(_)) => {
                    self.fill_to(self.unread.len() + 1).await?;
                    continue;
                }
                Err(PacketError::PayloadSizeLimitExceeded(size)) => {
                    let delivery = self.skip(size).await?;
                    self.add(delivery, &mut batch);
                }
                Err(error) => bail!("it sent a broken packet: {error}", error),
            }
            has_any = true;
        }
    }

    fn add(&mut self, delivery: Delivery, batch: &mut Batch) {
        if delivery.packet_id.is_some() {
            self.unacknowledged += 1;
            self.backlog.iter_mut().for_each(Backlog::note_message);
        }
        batch.is_late |= self.backlog.is_some();
        batch.deliveries.push(delivery);
    }

    /// Once, after the broker has answered the subscription: what it refused, if anything.
    pub fn take_subscription_result(&mut self) -> Option<Option<Message>> {
        let codes = self.subscription.take()?.return_codes;
        let refused = self
            .required_filters
            .iter()
            .zip(codes)
            .find(|(_, code)| *code == SubscribeReasonCode::Failure);
        Some(refused.map(|(filter, _)| {
            message!("the MQTT broker refused the filter {filter:?}: name one that it allows with --mqtt-topic", filter)
        }))
    }

    /// Whether the last read was so large that more is probably waiting.
    pub fn is_behind(&self) -> bool {
        self.last_read_bytes >= READ_BYTES / 4
    }

    pub async fn acknowledge(&mut self, deliveries: &[Delivery]) -> Result<(), Failure> {
        self.acknowledge_ids(deliveries.iter().filter_map(|delivery| delivery.packet_id).collect())
            .await
    }

    pub async fn acknowledge_ids(&mut self, ids: Vec<u16>) -> Result<(), Failure> {
        self.unacknowledged = self.unacknowledged.saturating_sub(ids.len());
        self.send(ids.into_iter().map(|id| Packet::PubAck(PubAck::new(id)))).await
    }

    pub async fn publish(&mut self, topic: String, payload: Vec<u8>) -> Result<(), Failure> {
        self.send([Packet::Publish(Publish::new(topic, QoS::AtMostOnce, payload))]).await
    }

    /// Sleeps without being woken by each packet that arrives meanwhile.
    pub async fn gather_until(&mut self, deadline: Instant) {
        self.wake_at_bytes(READ_BYTES as i32 / 4);
        sleep_until(deadline).await;
        self.wake_at_bytes(1);
    }

    fn wake_at_bytes(&self, bytes: i32) {
        let socket = self.socket.as_raw_fd();
        let size = size_of_val(&bytes) as libc::socklen_t;
        // SAFETY: the socket is open, and the pointer and size are those of a live integer.
        unsafe {
            libc::setsockopt(
                socket,
                libc::SOL_SOCKET,
                libc::SO_RCVLOWAT,
                (&raw const bytes).cast(),
                size,
            )
        };
    }

    async fn ping(&mut self) -> Result<(), Failure> {
        self.pinged_at = Instant::now();
        self.pings_unanswered += 1;
        self.send([Packet::PingReq]).await
    }

    async fn send(&mut self, packets: impl IntoIterator<Item = Packet>) -> Result<(), Failure> {
        let mut bytes = BytesMut::new();
        for packet in packets {
            packet.write(&mut bytes, MAX_PACKET_BYTES).map_err(Message::from)?;
        }
        if bytes.is_empty() {
            return Ok(());
        }
        let write = async { self.stream.write_all(&bytes).await.and(self.stream.flush().await) };
        Ok(timeout(TIMEOUT, write).await.ok().context(message!("it does not answer"))??)
    }

    /// Reads until `length` bytes are unread. A ping with no answer ends the session.
    async fn fill_to(&mut self, length: usize) -> Result<(), Failure> {
        while self.unread.len() < length {
            if self.pinged_at.elapsed() >= PING_EVERY {
                self.ping().await?;
            }
            if self.unread.capacity() - self.unread.len() < READ_BYTES / 2 {
                self.unread.reserve(READ_BYTES);
            }
            match timeout_at(self.pinged_at + PING_EVERY, self.stream.read_buf(&mut self.unread))
                .await
            {
                Ok(Ok(0)) => bail!("it closed the connection"),
                Ok(read) => {
                    // keywall or the broker stood still, and what comes next has waited.
                    if self.heard_at.elapsed() > STALL {
                        self.backlog = Some(Backlog::of_any_length());
                    }
                    self.last_read_bytes = read?;
                    self.heard_at = Instant::now();
                }
                Err(_) if self.heard_at <= self.pinged_at => bail!("it does not answer"),
                Err(_) => {}
            }
        }
        Ok(())
    }

    /// Reads past a message of `size` bytes, keeping only its topic and id.
    async fn skip(&mut self, size: usize) -> Result<Delivery, Failure> {
        self.fill_to(READ_BYTES).await?;
        let flags = self.unread.get_u8();
        while self.unread.get_u8() & 0x80 != 0 {}
        let before = self.unread.len();
        let topic_length = self.unread.get_u16().into();
        let topic = self.unread.split_to(topic_length).freeze();
        let packet_id = (flags & 0b110 != 0).then(|| self.unread.get_u16());
        let mut left = size - (before - self.unread.len());
        let cause = message!(
            "the payload of {left} bytes is over the limit of {MAX_PAYLOAD_BYTES} bytes",
            left,
            MAX_PAYLOAD_BYTES
        );
        while left > 0 {
            self.fill_to(1).await?;
            let step = left.min(self.unread.len());
            self.unread.advance(step);
            left -= step;
        }
        let is_retained = flags & 1 != 0;
        let is_resent = flags & 8 != 0;
        Ok(Delivery { topic, payload: Err(cause), is_retained, is_resent, packet_id })
    }
}
