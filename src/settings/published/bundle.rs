//! A whole wall in one file, with its pictures, to take to another site.

use base64::prelude::{BASE64_STANDARD, Engine};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::base::plain_name;
use crate::panels::{File, MAX_FILE_BYTES, UPLOAD_PREFIX, Uploads};
use crate::settings::Base;
use crate::settings::wall::Document;
use crate::store::wall::{MAX_UPLOADS, Upload};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(expecting = "a file that the console has exported")]
pub struct Bundle {
    /// The format's version.
    keywall_wall: u32,
    pub wall: Document,
    #[serde(default)]
    files: Vec<Packed>,
    /// The frames, which only a settings file can hold.
    #[serde(default)]
    pub left_out: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Packed {
    name: String,
    base64: String,
}

impl Bundle {
    /// The file's entries go too, as though they had been made in the console.
    /// `files` holds the pictures that either names, and `listed` the uploads' names.
    pub fn of(base: &Base, document: &Document, files: &Uploads, listed: &[Upload]) -> Self {
        let mut wall = base.entries.over(document);
        let mut paths = Vec::new();
        for name in wall.file_names() {
            if let Some(hash) = base.files.by_path.get(name) {
                paths.push((hash, std::mem::replace(name, format!("{UPLOAD_PREFIX}{hash}"))));
            }
        }
        let is_frame = |(id, panel): &(&String, &Json)| {
            plain_name(panel["kind"].as_str().unwrap_or(id)) == "frame"
        };
        let frames = base.entries.entries("panels").filter(is_frame);
        let left_out: Vec<String> = frames.map(|(id, _)| id.clone()).collect();
        for id in &left_out {
            wall.unplace(id);
            wall.0
                .get_mut("panels")
                .and_then(Json::as_object_mut)
                .and_then(|panels| panels.shift_remove(id));
        }
        let pack = |hash: String| {
            let file = files.get(&hash)?;
            let uploaded_as =
                listed.iter().find(|upload| upload.hash == hash).map(|upload| &upload.name[..]);
            let saved_as = paths
                .iter()
                .find(|(known, _)| **known == hash)
                .and_then(|(_, path)| path.rsplit('/').next());
            Some(Packed {
                name: uploaded_as.or(saved_as).unwrap_or_default().into(),
                base64: BASE64_STANDARD.encode(&file.bytes),
            })
        };
        let files = wall.uploads().into_iter().filter_map(pack).collect();
        Self { keywall_wall: FORMAT, wall, files, left_out }
    }

    /// Each with its name.
    pub fn unpack(&mut self) -> Result<Vec<(String, File)>, String> {
        if self.keywall_wall != FORMAT {
            return Err(format!(
                "the file has format {}, and this keywall reads format {FORMAT}",
                self.keywall_wall
            ));
        }
        if self.files.len() > MAX_UPLOADS {
            return Err(format!("the file may hold at most {MAX_UPLOADS} pictures"));
        }
        let unpack = |Packed { name, base64 }| {
            let bytes = BASE64_STANDARD.decode(base64).map_err(|_| format!("{name} is damaged"))?;
            if bytes.len() > MAX_FILE_BYTES {
                return Err(format!("{name} is over the limit of {} MiB", MAX_FILE_BYTES >> 20));
            }
            let file = File::of(bytes.into()).map_err(|cause| format!("{name} {cause}"))?;
            Ok((name, file))
        };
        self.files.drain(..).map(unpack).collect()
    }
}
