use std::process::Command;

use tempfile::TempDir;

const NEW: &str = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2";
const BY_CA: &str = "-CA ca.pem -CAkey ca.key";

/// A private CA, and a certificate from it for this machine.
pub struct Certificates(TempDir);

impl Certificates {
    pub fn new() -> Self {
        let made = Self(TempDir::new().unwrap());
        made.openssl(&format!("{NEW} -subj /CN=test-ca -keyout ca.key -out ca.pem"));
        made.openssl(&format!(
            "{NEW} {BY_CA} -subj /CN=localhost -keyout key.pem -out cert.pem \
             -addext subjectAltName=IP:127.0.0.1,DNS:localhost -addext basicConstraints=CA:FALSE"
        ));
        made
    }

    /// Of `ca.pem`, `cert.pem` or `key.pem`.
    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).display().to_string()
    }

    /// The paths of a certificate that was made by name, and of its key.
    pub fn pair(&self, name: &str) -> [String; 2] {
        ["crt", "key"].map(|ending| self.path(&format!("{name}.{ending}")))
    }

    pub fn issue(&self, name: &str, options: &str) -> [String; 2] {
        self.make(name, &format!("{BY_CA} {options}"))
    }

    pub fn self_sign(&self, name: &str) -> [String; 2] {
        self.make(name, "")
    }

    /// As `mosquitto-tls(7)` describes: RSA, with a common name and no extensions.
    pub fn issue_plain(&self, name: &str) -> [String; 2] {
        self.openssl(&format!("req -new -newkey rsa:2048 -nodes -subj /CN=localhost -keyout {name}.key -out {name}.csr"));
        self.openssl(&format!(
            "x509 -req -in {name}.csr {BY_CA} -CAcreateserial -days 2 -out {name}.crt"
        ));
        self.pair(name)
    }

    fn make(&self, name: &str, options: &str) -> [String; 2] {
        self.openssl(&format!(
            "{NEW} -subj /CN=localhost -keyout {name}.key -out {name}.crt {options}"
        ));
        self.pair(name)
    }

    pub fn openssl(&self, line: &str) {
        let mut command = Command::new("openssl");
        let output = command.args(line.split_whitespace()).current_dir(&self.0).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}
