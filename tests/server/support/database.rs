//! MariaDB and PostgreSQL servers, each private to one test.

use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Output};

use rustix::process::{Pid, Signal, geteuid, kill_process};
use tempfile::TempDir;

use super::{Certificates, Finish, Process, free_port, is_running, wait_until};

/// PostgreSQL does not run as root.
const NOBODY: u32 = 65_534;
/// It has signs that a URL must escape.
const PASSWORD: &str = "pa55#w/rd";

/// Which server a test starts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Engine {
    MariaDb,
    Postgres,
}

/// A server with the database `mes`. In it the user `wall` may read, and `owner` may do anything.
pub struct Database {
    pub engine: Engine,
    pub port: u16,
    process: Process,
    command: Command,
    dir: TempDir,
}

impl Engine {
    /// The first for MariaDB, and the second for PostgreSQL.
    pub fn pick<T>(self, for_mariadb: T, for_postgres: T) -> T {
        if self == Self::MariaDb { for_mariadb } else { for_postgres }
    }

    /// An expression that takes this long, and is then 0 or empty.
    pub fn sleep(self, seconds: f64) -> String {
        format!("{}({seconds})", self.pick("SLEEP", "pg_sleep"))
    }

    /// A table of the numbers from 1, in the column `seq`.
    pub fn numbers(self, count: u64) -> String {
        self.pick(
            format!("seq_1_to_{count}"),
            format!("(SELECT generate_series(1, {count}::int8) seq) numbers"),
        )
    }
}

fn postgres_program(name: &str) -> PathBuf {
    let versions = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let programs = versions.map(|version| version.path().join("bin").join(name));
    programs.filter(|program| program.exists()).max().unwrap_or(name.into())
}

fn as_postgres_owner(name: &str, dir: &TempDir) -> Command {
    let mut command = Command::new(postgres_program(name));
    if geteuid().is_root() {
        for entry in std::fs::read_dir(dir)
            .unwrap()
            .flatten()
            .map(|entry| entry.path())
            .chain([dir.path().into()])
        {
            chown(entry, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        command.uid(NOBODY).gid(NOBODY);
    }
    command.current_dir(dir);
    command
}

#[track_caller]
fn succeed(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
}

impl Database {
    pub fn start(engine: Engine) -> Self {
        Self::launch(engine, None)
    }

    /// It offers TLS, and lets `wall` in only by that.
    pub fn with_tls(engine: Engine, certificates: &Certificates) -> Self {
        let database = Self::launch(engine, Some(certificates));
        if engine == Engine::MariaDb {
            database.run("ALTER USER wall REQUIRE SSL");
        }
        database
    }

    fn launch(engine: Engine, certificates: Option<&Certificates>) -> Self {
        let dir = TempDir::new().unwrap();
        let port = free_port();
        for name in ["cert.pem", "key.pem"] {
            let Some(certificates) = certificates else { break };
            std::fs::copy(certificates.path(name), dir.path().join(name)).unwrap();
            std::fs::set_permissions(dir.path().join(name), PermissionsExt::from_mode(0o600))
                .unwrap();
        }
        let mut command = match engine {
            Engine::MariaDb => install_mariadb(&dir, port, certificates.is_some()),
            Engine::Postgres => install_postgres(&dir, port, certificates.is_some()),
        };
        let process = Process::start(&mut command, &dir.path().join("server.log"));
        let database = Self { engine, port, process, command, dir };
        let first = engine.pick("mysql", "postgres");
        wait_until("the database to start", || {
            database.client(first).finish("SELECT 1;").status.success()
        });
        let users = engine.pick(
            format!(
                "CREATE DATABASE mes CHARACTER SET utf8mb4;
                 CREATE USER wall IDENTIFIED BY '{PASSWORD}', owner IDENTIFIED BY '{PASSWORD}';
                 GRANT SELECT ON mes.* TO wall; GRANT ALL ON *.* TO owner;"
            ),
            format!(
                "CREATE DATABASE mes; CREATE USER wall PASSWORD '{PASSWORD}' IN ROLE pg_read_all_data;
                 CREATE USER owner SUPERUSER PASSWORD '{PASSWORD}';"
            ),
        );
        succeed(database.client(first).finish(users));
        database
    }

    fn client(&self, name: &str) -> Command {
        let port = self.port.to_string();
        let mut command =
            Command::new(self.engine.pick("mariadb".into(), postgres_program("psql")));
        match self.engine {
            Engine::MariaDb => command
                .args(["--no-defaults", "-uroot", "-BN", "--default-character-set=utf8mb4", "-S"])
                .arg(self.dir.path().join("socket")),
            Engine::Postgres => command
                .args(["-XAtq", "-vON_ERROR_STOP=1", "-Upostgres", "-p", &port, "-h"])
                .arg(self.dir.path()),
        };
        command.arg(name);
        command
    }

    /// Runs statements as the administrator, and returns what they print.
    #[track_caller]
    pub fn run(&self, sql: &str) -> String {
        succeed(self.client("mes").finish(sql))
    }

    pub fn url(&self, user: &str) -> String {
        format!("{}://{user}@127.0.0.1:{}/mes", self.engine.pick("mysql", "postgres"), self.port)
    }

    /// The connection `mes`, as a line of settings.
    pub fn connection(&self, user: &str) -> String {
        self.connection_with(&self.url(user), "")
    }

    /// `more` is further settings, each after a comma.
    pub fn connection_with(&self, url: &str, more: &str) -> String {
        format!("connections.mes = {{ url = '{url}', password = '{PASSWORD}'{more} }}\n")
    }

    /// How many sessions the user `wall` has, and how many of them run a query with this in it.
    pub fn sessions(&self, running: &str) -> [u32; 2] {
        let sessions = self.engine.pick(
            "SELECT COALESCE(info, '') q FROM information_schema.processlist WHERE user = 'wall'",
            "SELECT CASE state WHEN 'active' THEN query ELSE '' END q FROM pg_stat_activity WHERE usename = 'wall'",
        );
        let counts = format!(
            "SELECT count(*), count(CASE WHEN q LIKE '%{running}%' THEN 1 END) FROM ({sessions}) s"
        );
        let printed = self.run(&counts);
        let mut numbers = printed.split(['\t', '|']).map(|number| number.parse().unwrap());
        [(); 2].map(|()| numbers.next().unwrap())
    }

    /// How often the user `wall` has run a query that has this in it.
    pub fn runs_of(&self, text: &str) -> usize {
        let log = std::fs::read_to_string(
            self.dir.path().join(self.engine.pick("queries.log", "server.log")),
        );
        let is_run =
            |line: &&str| line.contains(self.engine.pick("Execute\t", "wall LOG:  statement:"));
        log.unwrap().lines().filter(is_run).filter(|line| line.contains(text)).count()
    }

    /// PostgreSQL's sessions are processes, each in a group of its own.
    fn children(&self) -> Vec<i32> {
        let id = self.process.id();
        let ids =
            std::fs::read_to_string(format!("/proc/{id}/task/{id}/children")).unwrap_or_default();
        ids.split_whitespace().map(|id| id.parse().unwrap()).collect()
    }

    fn signal_children(&self, signal: Signal) {
        self.children()
            .into_iter()
            .flat_map(Pid::from_raw)
            .for_each(|child| _ = kill_process(child, signal));
    }

    pub fn freeze(&self) {
        self.process.freeze();
        self.signal_children(Signal::STOP);
    }

    pub fn thaw(&self) {
        self.signal_children(Signal::CONT);
        self.process.signal(Signal::CONT);
    }

    pub fn kill(&mut self) {
        self.process.freeze();
        let children = self.children();
        self.signal_children(Signal::KILL);
        self.process.kill();
        wait_until("its sessions to end", || !children.iter().any(|child| is_running(*child)));
    }

    /// After `kill`.
    pub fn restart(&mut self) {
        self.process = Process::start(&mut self.command, &self.dir.path().join("server.log"));
        wait_until("the database to start", || {
            self.client("mes").finish("SELECT 1;").status.success()
        });
    }
}

/// A PostgreSQL that is killed leaves its shared memory behind.
impl Drop for Database {
    fn drop(&mut self) {
        if self.engine == Engine::Postgres && is_running(self.process.id() as i32) {
            self.thaw();
            self.process.signal(Signal::QUIT);
            self.process.wait();
        }
    }
}

fn install_mariadb(dir: &TempDir, port: u16, has_tls: bool) -> Command {
    let folder = dir.path().display();
    let shared = [
        "--no-defaults".to_owned(),
        format!("--datadir={folder}/data"),
        format!("--tmpdir={folder}"),
        "--innodb-log-file-size=4M".into(),
        "--innodb-buffer-pool-size=16M".into(),
    ];
    let mut install = Command::new("mariadb-install-db");
    succeed(
        install
            .args(&shared)
            .args(["--skip-test-db", "--auth-root-authentication-method=normal"])
            .finish(""),
    );
    let mut server = Command::new("mariadbd");
    server.args(&shared).args(geteuid().is_root().then_some("--user=root"));
    server.args([
        "--bind-address=127.0.0.1",
        "--skip-name-resolve",
        "--general-log",
        "--max-allowed-packet=64M",
    ]);
    server.args([
        format!("--port={port}"),
        format!("--socket={folder}/socket"),
        format!("--general-log-file={folder}/queries.log"),
    ]);
    if has_tls {
        server
            .args([format!("--ssl-cert={folder}/cert.pem"), format!("--ssl-key={folder}/key.pem")]);
    }
    server
}

fn install_postgres(dir: &TempDir, port: u16, has_tls: bool) -> Command {
    let mut install = as_postgres_owner("initdb", dir);
    succeed(
        install.args(["-D", "data", "-U", "postgres", "-N", "-E", "UTF8", "--locale=C"]).finish(""),
    );
    let host = if has_tls { "hostssl" } else { "host" };
    let rules = format!("local all all trust\n{host} all all 127.0.0.1/32 scram-sha-256\n");
    std::fs::write(dir.path().join("data/pg_hba.conf"), rules).unwrap();
    let mut server = as_postgres_owner("postgres", dir);
    server
        .args(["-D", "data", "-F", "-h", "127.0.0.1", "-p", &port.to_string(), "-k"])
        .arg(dir.path());
    server.args([
        "--log_statement=all",
        "--log_line_prefix=%u ",
        "--dynamic_shared_memory_type=mmap",
        "--jit=off",
    ]);
    if has_tls {
        server.args(["--ssl=on", "--ssl_cert_file=../cert.pem", "--ssl_key_file=../key.pem"]);
    }
    server
}
