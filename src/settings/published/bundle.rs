//! A whole wall in one file, with its pictures, to take to another site.

use base64::prelude::{BASE64_STANDARD, Engine};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::tree::Node;
use crate::base::{Message, message};
use crate::panels::{File, MAX_FILE_BYTES, UPLOAD_PREFIX, Uploads};
use crate::settings::read::unplace;
use crate::settings::{Document, SettingsFile};
use crate::store::wall::{MAX_UPLOADS, Upload};

const FORMAT: u32 = 1;

/// An exported wall.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(expecting = "a file that the console has exported")]
pub struct Bundle {
    /// The format's version.
    keywall_wall: u32,
    pub wall: Document,
    #[serde(default)]
    files: Vec<PackedFile>,
    /// The frames and the panels with a `body`, which only a settings file can hold.
    #[serde(default)]
    pub left_out: Vec<String>,
}

/// A picture or a map in a bundle.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Packed")]
struct PackedFile {
    name: String,
    base64: String,
}

impl Bundle {
    /// The file's entries go too, as though they had been made in the console.
    /// `files` holds the pictures that either names, and `listed` the uploads' names.
    pub fn of(
        file: &SettingsFile,
        document: &Document,
        files: &Uploads,
        listed: &[Upload],
    ) -> Self {
        let mut tree = file.merged_tree(document).root;
        let left_out = remove_file_only_panels(&mut tree);
        let mut wall = Document::part_of(&tree);
        let mut paths = Vec::new();
        for name in wall.file_names() {
            if let Some(hash) = file.files.by_path.get(name) {
                paths.push((hash, std::mem::replace(name, format!("{UPLOAD_PREFIX}{hash}"))));
            }
        }
        let pack = |hash: String| {
            let file = files.get(&hash)?;
            let uploaded_as =
                listed.iter().find(|upload| upload.hash == hash).map(|upload| &upload.name[..]);
            let saved_as = paths
                .iter()
                .find(|(known, _)| **known == hash)
                .and_then(|(_, path)| path.rsplit('/').next());
            Some(PackedFile {
                name: uploaded_as.or(saved_as).unwrap_or_default().into(),
                base64: BASE64_STANDARD.encode(&file.bytes),
            })
        };
        let files = wall.uploads().into_iter().filter_map(pack).collect();
        Self { keywall_wall: FORMAT, wall, files, left_out }
    }

    /// Takes out the pictures, each with its name.
    pub fn unpack(&mut self) -> Result<Vec<(String, File)>, Message> {
        if self.keywall_wall != FORMAT {
            return Err(message!(
                "the file has format {}, and this keywall reads format {FORMAT}",
                self.keywall_wall,
                FORMAT
            ));
        }
        if self.files.len() > MAX_UPLOADS {
            return Err(message!("the file may hold at most {MAX_UPLOADS} pictures", MAX_UPLOADS));
        }
        let unpack = |PackedFile { name, base64 }| {
            let bytes =
                BASE64_STANDARD.decode(base64).map_err(|_| message!("{name} is damaged", name))?;
            if bytes.len() > MAX_FILE_BYTES {
                return Err(message!(
                    "{name} is over the limit of {} MiB",
                    name,
                    MAX_FILE_BYTES >> 20
                ));
            }
            let file = File::of(bytes.into()).map_err(|cause| message!("{} {}", name, cause))?;
            Ok((name, file))
        };
        self.files.drain(..).map(unpack).collect()
    }
}

/// Takes the panels that no console could publish out of the tree and off its screens, and returns
/// their names. They are frames, and requests with a `body`, which may also hold a secret.
fn remove_file_only_panels(tree: &mut Node) -> Vec<String> {
    let mut removed = Vec::new();
    if let Some(panels) = tree.get_mut("panels").and_then(Node::as_table_mut) {
        panels.retain(|id, panel| {
            let kind = panel.get("kind").and_then(Node::as_text).unwrap_or(id);
            let is_file_only = kind == "frame" || panel.get("body").is_some();
            let stays = !is_file_only || panel.location.is_in_console();
            removed.extend((!stays).then(|| id.clone()));
            stays
        });
    }
    removed.iter().for_each(|id| _ = unplace(tree, id));
    removed
}
