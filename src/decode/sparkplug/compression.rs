//! A compressed Sparkplug payload is an envelope, whose `body` holds the real one.

use std::io::Read;

use flate2::read::{GzDecoder, ZlibDecoder};
use prost::Message as _;

use super::wire::Payload;
use crate::base::{Message, message};
use crate::decode::MAX_PAYLOAD_BYTES;

/// The envelope's `uuid`.
pub const COMPRESSED: &[u8] = b"SPBV1.0_COMPRESSED";
const GZIP_START: [u8; 2] = [0x1F, 0x8B];

/// The payload in `bytes`, out of its envelope if it has one.
pub fn unpack(bytes: &[u8]) -> Result<Payload, Message> {
    let envelope = parse(bytes)?;
    if envelope.uuid != COMPRESSED {
        return Ok(envelope);
    }
    let payload = parse(&inflate(&envelope.body)?)?;
    if payload.uuid == COMPRESSED {
        return Err(message!("the Sparkplug payload is compressed twice"));
    }
    Ok(Payload { seq: payload.seq.or(envelope.seq), ..payload })
}

fn parse(bytes: &[u8]) -> Result<Payload, Message> {
    Payload::decode(bytes)
        .map_err(|error| message!("the payload is not Sparkplug B: {error}", error))
}

/// The envelope need not name its algorithm, so the first bytes decide between GZIP and DEFLATE.
fn inflate(body: &[u8]) -> Result<Vec<u8>, Message> {
    let decoder: Box<dyn Read> = match body.starts_with(&GZIP_START) {
        true => Box::new(GzDecoder::new(body)),
        false => Box::new(ZlibDecoder::new(body)),
    };
    let mut bytes = Vec::new();
    if decoder.take(MAX_PAYLOAD_BYTES as u64 + 1).read_to_end(&mut bytes).is_err() {
        return Err(message!("the compressed Sparkplug payload is not valid GZIP or DEFLATE"));
    }
    if bytes.len() > MAX_PAYLOAD_BYTES {
        return Err(message!(
            "the payload is over the limit of {MAX_PAYLOAD_BYTES} bytes",
            MAX_PAYLOAD_BYTES
        ));
    }
    Ok(bytes)
}
