//! Finds the settings file, and lays the flags and variables over it.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::{Opened, Settings, SettingsFile, Startup, demo};
use crate::base::{Context, Language, Message, ensure, message};
use crate::panels::Files;

const DEFAULT_FILE: &str = "keywall.toml";
pub(super) const MAX_FILE_BYTES: u64 = 1 << 20;

/// Where the settings come from. It is kept, to read them again when the file is saved.
#[derive(Clone, Default, clap::Args)]
pub struct Source {
    /// The settings file [default: keywall.toml, if there is one]
    #[arg(long, env = "KEYWALL_CONFIG", value_name = "FILE")]
    pub config: Option<PathBuf>,
    #[command(flatten)]
    pub flags: Startup,
    #[arg(skip)]
    pub is_demo: bool,
}

impl Source {
    pub fn path(&self) -> &Path {
        self.config.as_deref().unwrap_or(Path::new(DEFAULT_FILE))
    }

    /// What paths and commands in the file are relative to. Empty for the working folder.
    pub fn folder(&self) -> &Path {
        self.path().parent().unwrap_or(Path::new(""))
    }

    /// The settings of the flags and the file, without the console's.
    pub fn load(&self) -> Result<Settings, Message> {
        self.open().map(|opened| opened.settings)
    }

    /// The same, with the file that the console's document can be merged with.
    pub fn open(&self) -> Result<Opened, Message> {
        match self.has_file() {
            true => SettingsFile::parse(self, self.read()?, self.files(), None),
            false if self.is_demo => {
                let tree = demo::tree(&self.startup_over(Startup::default())?.keys());
                SettingsFile::read(self, tree, demo::with_pictures(self.files()), None)
            }
            false => SettingsFile::parse(self, String::new(), self.files(), None),
        }
    }

    /// The settings of the flags alone.
    pub fn without_file(&self) -> Result<Settings, Message> {
        SettingsFile::parse(self, String::new(), self.files(), None).map(|opened| opened.settings)
    }

    /// The language of a subcommand's messages: the file's `language`, even if the rest of the
    /// file is wrong, or else the locale's.
    pub fn language(&self) -> Language {
        self.language_in_file().unwrap_or_else(Language::of_locale)
    }

    fn language_in_file(&self) -> Option<Language> {
        let text = self.read_in_any_encoding()?;
        let (table, _) = toml::de::DeTable::parse_recoverable(text.trim_start_matches('\u{feff}'));
        Language::from_tag(table.get_ref().get("language")?.get_ref().as_str()?)
    }

    pub(super) fn has_file(&self) -> bool {
        self.config.is_some() || self.path().exists()
    }

    pub(super) fn files(&self) -> Files {
        Files::in_folder(self.folder())
    }

    pub(super) fn read(&self) -> Result<String, Message> {
        let path = self.path();
        let text = std::fs::File::open(path)
            .and_then(|file| std::io::read_to_string(file.take(MAX_FILE_BYTES + 1)))
            .with_context(|| message!("cannot read {} as UTF-8 text", path.display()))?;
        ensure!(
            text.len() as u64 <= MAX_FILE_BYTES,
            "{} is over the limit of {MAX_FILE_BYTES} bytes",
            path.display(),
            MAX_FILE_BYTES
        );
        Ok(text)
    }

    /// The names of settings are ASCII, so they can be found also in a file that is not UTF-8.
    pub(super) fn read_in_any_encoding(&self) -> Option<String> {
        let mut bytes = Vec::new();
        let file = std::fs::File::open(self.path()).ok()?;
        file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).ok()?;
        let is_whole = bytes.len() as u64 <= MAX_FILE_BYTES;
        // UTF-16 has a zero beside each ASCII letter.
        is_whole.then(|| String::from_utf8_lossy(&bytes).replace('\0', ""))
    }

    /// The flags over the file's own start-up settings, with the token files read.
    pub(super) fn startup_over(&self, in_file: Startup) -> Result<Startup, Message> {
        let flags = self.flags.clone().resolved(Path::new(""))?;
        let mut startup = flags.or(in_file.resolved(self.folder())?);
        if self.is_demo {
            startup.keep_demo_apart();
        }
        Ok(startup)
    }

    pub(super) fn file_name(&self) -> String {
        self.path().file_name().unwrap_or_default().to_string_lossy().into_owned()
    }
}
