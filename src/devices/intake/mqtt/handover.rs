//! Moves from the session under the former client id to the present one, and loses none of the
//! messages that wait in it.

use std::time::Duration;

use bytes::BytesMut;
use rumqttc::{ConnectReturnCode, Packet};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::timeout;
use tracing::{info, warn};

use super::Failure;
use super::broker::PATIENCE;
use super::{Broker, Client, Receipts, Session, SparkplugHost};
use crate::base::{Context, Message, message};

/// A session that is no longer subscribed, and sends nothing for this long, is empty.
pub const DRAINED_AFTER: Duration = Duration::from_secs(3);
/// A machine with the same host name may still use the former id, and take it back for ever.
const MAX_DRAINS: usize = 3;
const MAX_LOGIN_BYTES: usize = 256 << 10;
const DISCONNECT: [u8; 2] = [0xE0, 0];

/// What outlasts a connection that is lost on the way.
#[derive(Default)]
pub struct Handover {
    drains: usize,
    receipts: Receipts,
}

impl Client {
    /// Returns whether that is settled. It is safe to repeat, and a message that is published
    /// between its two steps comes twice.
    pub(super) async fn take_over_former_session(
        &self,
        handover: &mut Handover,
        sparkplug: &mut SparkplugHost<'_>,
    ) -> Result<bool, Failure> {
        let Some(former) = self.broker.as_former() else { return Ok(true) };
        if handover.drains == MAX_DRAINS {
            warn!(
                "left the MQTT session of the earlier client id as it is until the next start: \
                 an older keywall with this host name may be using it"
            );
            return Ok(true);
        }
        let Some(has_session) = former.has_session().await? else { return Ok(false) };
        if has_session {
            info!("taking over the MQTT session of the earlier client id");
            let mut session = Session::open(&self.broker).await?;
            // Nothing is acknowledged, so what comes meanwhile comes again after the older messages.
            while session.take_subscription_result().is_none() {
                session.receive().await?;
            }
            drop(session);
            handover.drains += 1;
            self.listen(&former, &mut handover.receipts, sparkplug).await?;
        }
        former.as_forgetful().has_session().await.map(|_| true)
    }
}

impl Broker {
    /// Logs in and leaves. That makes an empty session where there was none or, with a clean
    /// start, ends the one that there was. `None` if the broker refuses or hangs up.
    pub async fn has_session(&self) -> Result<Option<bool>, Failure> {
        let (mut stream, _) = self.dial().await?;
        let visit = async {
            let mut login = BytesMut::new();
            Packet::Connect(self.login())
                .write(&mut login, MAX_LOGIN_BYTES)
                .map_err(Message::from)?;
            stream.write_all(&login).await.and(stream.flush().await)?;
            let mut answer = [0; 4];
            let heard = stream.read_exact(&mut answer).await;
            match (heard, Packet::read(&mut answer[..].into(), 2)) {
                (Ok(_), Ok(Packet::ConnAck(answer)))
                    if answer.code == ConnectReturnCode::Success =>
                {
                    let _ = stream.write_all(&DISCONNECT).await.and(stream.shutdown().await);
                    Ok(Some(answer.session_present))
                }
                _ => Ok(None),
            }
        };
        timeout(PATIENCE, visit).await.context(message!("it does not answer"))?
    }
}
