//! The backup file: gzip around a first line, a header, pieces of keys and an end mark. Each
//! record is a protobuf message after its length.

use std::io::{BufRead, Read, Write};

use flate2::{Compression, bufread::GzDecoder, write::GzEncoder};
use prost::Message as Protobuf;

use crate::base::{Context, Message, ToMessage, bail, ensure, message};
use crate::store::backup::{DataKey, Piece};
use crate::store::{FORMAT_VERSION, KeyType};

const FIRST_LINE: &[u8] = b"keywall backup 1\n";
/// A record is written back in one command, which must not hold Redis for long.
const RECORD_ITEMS: usize = 1000;
const RECORD_BYTES: usize = 1 << 20;
/// Far above the largest item, which is an upload of 8 MiB.
const MAX_RECORD_BYTES: usize = 64 << 20;
const DAMAGED: Message = message!("it is damaged or cut short");

/// The first record of a backup file.
#[derive(Clone, Protobuf)]
pub struct Header {
    /// The stored format's version. None was stored before an instance's first write.
    #[prost(uint32, optional, tag = 1)]
    pub format: Option<u32>,
    /// Epoch ms.
    #[prost(int64, tag = 2)]
    pub made_at: i64,
    /// Differs between two backups if Redis has lost the data meanwhile. It may be empty.
    #[prost(string, tag = 3)]
    pub data_id: String,
}

/// A run of one key's items. A record with no key ends the file.
#[derive(Protobuf)]
struct Record {
    #[prost(string, tag = 1)]
    key: String,
    #[prost(string, tag = 2)]
    kind: String,
    #[prost(uint64, tag = 3)]
    expires_in_ms: u64,
    #[prost(bytes = "vec", repeated, tag = 4)]
    items: Vec<Vec<u8>>,
}

/// Writes a backup file, piece by piece.
pub struct Writer<W: Write>(GzEncoder<W>);

impl<W: Write> Writer<W> {
    pub fn start(file: W, header: &Header) -> Result<Self, Message> {
        let mut writer = Self(GzEncoder::new(file, Compression::fast()));
        writer.0.write_all(FIRST_LINE)?;
        writer.write_record(header)?;
        Ok(writer)
    }

    pub fn add(&mut self, Piece { key, kind, expires_in_ms, items }: Piece) -> Result<(), Message> {
        let key = key.to_string();
        let kind = kind.name().to_owned();
        let mut record = Record { key, kind, expires_in_ms, items: Vec::new() };
        let mut bytes = 0;
        for item in items {
            let count = record.items.len();
            // Pairs stay together.
            if count.is_multiple_of(2) && (count >= RECORD_ITEMS || bytes >= RECORD_BYTES) {
                self.write_record(&record).with_context(|| record.key.to_message())?;
                record.items.clear();
                bytes = 0;
            }
            bytes += item.len();
            record.items.push(item);
        }
        self.write_record(&record).with_context(|| record.key.to_message())
    }

    pub fn finish(mut self) -> Result<W, Message> {
        self.write_record(&Record::default())?;
        Ok(self.0.finish()?)
    }

    fn write_record(&mut self, message: &impl Protobuf) -> Result<(), Message> {
        let bytes = message.encode_to_vec();
        ensure!(bytes.len() <= MAX_RECORD_BYTES, "an item is over {} MiB", MAX_RECORD_BYTES >> 20);
        self.0.write_all(&(bytes.len() as u32).to_be_bytes())?;
        Ok(self.0.write_all(&bytes)?)
    }
}

/// Reads a backup file, piece by piece.
pub struct Reader<R: BufRead> {
    input: GzDecoder<R>,
    pub header: Header,
}

pub fn is_backup(file: impl BufRead) -> bool {
    has_first_line(&mut GzDecoder::new(file))
}

fn has_first_line(input: &mut impl Read) -> bool {
    let mut line = [0; FIRST_LINE.len()];
    input.read_exact(&mut line).is_ok() && line == FIRST_LINE
}

impl<R: BufRead> Reader<R> {
    pub fn open(file: R) -> Result<Self, Message> {
        let mut input = GzDecoder::new(file);
        ensure!(has_first_line(&mut input), "it is not a file that this keywall's backup writes");
        let header: Header = read_record(&mut input).context(DAMAGED)?;
        if let Some(newer) = header.format.filter(|format| *format > FORMAT_VERSION) {
            bail!("it holds data in format {newer}, which needs a newer keywall", newer);
        }
        Ok(Self { input, header })
    }

    /// Returns the next piece, or `None` once the whole file has proved sound.
    pub fn next(&mut self) -> Result<Option<Piece>, Message> {
        let Record { key, kind, expires_in_ms, items } =
            read_record(&mut self.input).context(DAMAGED)?;
        if key.is_empty() {
            // Reading to the end checks gzip's sum.
            ensure!(self.input.read(&mut [0]).context(DAMAGED)? == 0, DAMAGED);
            return Ok(None);
        }
        let key =
            DataKey::parse(&key).context(message!("it is damaged, or from a newer keywall"))?;
        let kind = *KeyType::ALL.iter().find(|known| known.name() == kind).context(DAMAGED)?;
        Ok(Some(Piece { key, kind, expires_in_ms, items }))
    }
}

fn read_record<T: Protobuf + Default>(input: &mut impl Read) -> Option<T> {
    let mut length = [0; 4];
    input.read_exact(&mut length).ok()?;
    let length = Some(u32::from_be_bytes(length) as usize).filter(|n| *n <= MAX_RECORD_BYTES)?;
    let mut bytes = vec![0; length];
    input.read_exact(&mut bytes).ok()?;
    T::decode(&bytes[..]).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(items: &[Vec<u8>], format: u32) -> Vec<u8> {
        let mut writer =
            Writer::start(Vec::new(), &Header { format: Some(format), ..Header::default() })
                .unwrap();
        let key = DataKey::parse("{views}:pages").unwrap();
        let items = items.to_vec();
        writer.add(Piece { key, kind: KeyType::Hash, expires_in_ms: 0, items }).unwrap();
        writer.finish().unwrap()
    }

    fn runs_in(file: &[u8]) -> Result<Vec<Vec<Vec<u8>>>, Message> {
        let mut reader = Reader::open(file)?;
        std::iter::from_fn(|| reader.next().transpose()).map(|piece| Ok(piece?.items)).collect()
    }

    #[test]
    fn a_large_key_comes_back_in_runs_of_whole_pairs() {
        for (sizes, lengths) in [
            (vec![0, 3], vec![2]),
            (vec![1; 1000], vec![1000]),
            (vec![1; 2002], vec![1000, 1000, 2]),
            (vec![RECORD_BYTES, 1, 1, 1], vec![2, 2]),
        ] {
            let items: Vec<_> = sizes.iter().map(|size| vec![0xFF; *size]).collect();
            let runs = runs_in(&written(&items, 2)).unwrap();
            assert_eq!(runs.iter().map(Vec::len).collect::<Vec<_>>(), lengths);
            assert_eq!(runs.concat(), items);
        }
    }

    #[test]
    fn every_cut_and_every_changed_byte_is_found() {
        let items = [b"/home".to_vec(), b"12".to_vec()];
        let file = written(&items, 2);
        for at in 0..file.len() {
            assert!(runs_in(&file[..at]).is_err(), "cut at {at}");
            let mut changed = file.clone();
            changed[at] ^= 4;
            // Some of gzip's own header means nothing.
            assert!(runs_in(&changed).ok().is_none_or(|runs| runs == [items.clone()]), "byte {at}");
        }
        let newer = runs_in(&written(&items, FORMAT_VERSION + 1)).unwrap_err();
        assert!(newer.to_string().contains("needs a newer keywall"));
    }
}
