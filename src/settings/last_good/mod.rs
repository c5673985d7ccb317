//! A copy of the last good settings file, from which the server starts while the file has a mistake.
//!
//! The copy has the file's text, and the pictures and maps that it names. Files of tokens, passwords
//! and keys are never copied, so one that was changed or removed counts at the next start.

mod critical;

use std::collections::BTreeSet;
use std::fs::{self, DirBuilder};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;

use tracing::warn;

use super::file::paths_named_in;
use super::source::MAX_FILE_BYTES;
use super::{Opened, SettingsFile, Source, Startup};
use crate::base::whole_file::FOR_OWNER;
use crate::base::{Message, fingerprint, message, whole_file};
use crate::panels::{File, Files};
use critical::CriticalSettings;

const TEXT_FILE: &str = "keywall.toml";
const FOLDER_MODE: u32 = 0o700;
const WRITABLE_BY_OTHERS: u32 = 0o022;

/// The folder that holds the copy of one settings file.
struct LastGood {
    folder: PathBuf,
}

impl Source {
    /// The settings to start the server with: the file's or, if those are wrong, the last good ones.
    pub fn open_for_serving(&self) -> Result<Opened, Message> {
        let opened =
            self.open().and_then(|opened| opened.settings.startup.check().map(|()| opened));
        opened.or_else(|mistake| self.open_last_good(mistake))
    }

    /// Every failure names the file's own `mistake`, since that is what has to be mended.
    fn open_last_good(&self, mistake: Message) -> Result<Opened, Message> {
        // Of a file that cannot be read, nothing shows what protection it asks for.
        let Some(text) = self.read_in_any_encoding() else { return Err(mistake) };
        let critical = CriticalSettings::find_in(&text);
        let in_file = Startup { data_dir: critical.data_dir(), ..Startup::default() };
        let Ok(startup) = self.startup_over(in_file) else { return Err(mistake) };
        let copy = LastGood::of(self, &startup);
        let Some(good_text) = copy.text() else { return Err(mistake) };
        if critical != CriticalSettings::find_in(&good_text) {
            return Err(message!(
                "{mistake} (keywall does not start from the last good settings, because the \
                 file also changes who may connect or where the data is)",
                mistake
            ));
        }

        let pictures = copy.pictures(&good_text, self.files());
        let opened = SettingsFile::parse(self, good_text, pictures, None).ok();
        let usable = opened.filter(|opened| opened.settings.startup.check().is_ok());
        let Some(mut opened) = usable else { return Err(mistake) };
        warn!("{mistake} (starting from the last good settings, in {})", copy.folder.display());
        opened.file.mistake_at_start = Some(mistake);
        Ok(opened)
    }
}

impl SettingsFile {
    /// Makes these the last good settings, in the data folder of the `running` server.
    pub fn keep_as_last_good(&self, running: &Startup) {
        let copy = LastGood::of(self.source(), running);
        if !self.source().has_file() {
            // A file that is later written at this path has nothing to do with an earlier one.
            copy.remove();
        } else if let Err(error) = copy.write(&self.text, &self.files) {
            warn!("cannot keep a copy in {}: {error}", copy.folder.display());
            // An older copy would bring back settings that have since been replaced.
            copy.remove();
        }
    }
}

impl LastGood {
    /// Named after the file's path, since several files may share a data folder.
    fn of(source: &Source, startup: &Startup) -> Self {
        let path = std::path::absolute(source.path()).unwrap_or_else(|_| source.path().into());
        let hash = fingerprint(path.as_os_str().as_encoded_bytes());
        Self { folder: startup.data_folder().join(format!("settings-{}", &hash[..16])) }
    }

    /// Settings can run commands, so a copy that another user could have written is not taken.
    fn text(&self) -> Option<String> {
        let file = fs::File::open(self.folder.join(TEXT_FILE)).ok()?;
        let metadata = file.metadata().ok()?;
        let is_own = metadata.uid() == rustix::process::geteuid().as_raw();
        if !is_own || metadata.mode() & WRITABLE_BY_OTHERS != 0 {
            return None;
        }
        io::read_to_string(file.take(MAX_FILE_BYTES)).ok()
    }

    /// Adds to `files` the kept pictures that `text` names.
    fn pictures(&self, text: &str, mut files: Files) -> Files {
        for path in &paths_named_in(text) {
            let bytes = fs::read(self.folder.join(picture_name(path))).ok();
            if let Some(picture) = bytes.and_then(|bytes| File::of(bytes.into()).ok()) {
                files = files.with(path, picture);
            }
        }
        files
    }

    fn write(&self, text: &str, files: &Files) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(FOLDER_MODE).create(&self.folder)?;
        whole_file::remove_abandoned(&self.folder);
        let mut names = BTreeSet::from([TEXT_FILE.to_owned()]);
        for (path, hash) in &files.by_path {
            let name = picture_name(path);
            self.write_if_changed(&name, &files.by_hash[hash].bytes)?;
            names.insert(name);
        }
        self.write_if_changed(TEXT_FILE, text.as_bytes())?;

        for entry in fs::read_dir(&self.folder)?.flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            // A name with an ending may be a file that another instance is still writing.
            if !names.contains(&name) && !name.contains('.') {
                let _ = fs::remove_file(entry.path());
            }
        }
        Ok(())
    }

    /// For its owner alone, since the text may hold tokens and passwords.
    fn write_if_changed(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        let path = self.folder.join(name);
        if fs::read(&path).is_ok_and(|kept| kept == bytes) {
            return Ok(());
        }
        whole_file::write(&path, bytes, FOR_OWNER)
    }

    fn remove(&self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}

/// The name in the copy of the picture at `path`, which cannot lead out of the folder.
fn picture_name(path: &str) -> String {
    fingerprint(path.trim().as_bytes())
}
