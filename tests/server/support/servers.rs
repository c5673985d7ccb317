use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::time::Duration;

use redis::{FromRedisValue, RedisResult};
use tempfile::TempDir;

use super::{Process, ShiftedClock, free_port, wait_for, wait_until};

fn wait_for_port(port: u16) {
    wait_until(&format!("port {port} to open"), || TcpStream::connect(("127.0.0.1", port)).is_ok());
}

/// A Redis that is private to one test.
pub struct Redis {
    pub process: Process,
    pub port: u16,
    command: Command,
    pub dir: TempDir,
}

impl Redis {
    pub fn start() -> Self {
        Self::with("")
    }

    /// Keeps every acknowledged write through `kill -9`.
    pub fn durable() -> Self {
        Self::with("appendonly yes\nappendfsync always")
    }

    /// `config` is lines of redis.conf.
    pub fn with(config: &str) -> Self {
        Self::launch(free_port(), config, &[])
    }

    /// An empty server whose date is the clock's.
    pub fn dated_by(clock: &ShiftedClock) -> Self {
        let mut redis = Self::start();
        clock.apply_to(&mut redis.command);
        redis.restart();
        // That thread sleeps by the kernel's date, and would spin under an earlier one. Redis 5 has none.
        let _ = redis.try_send::<()>(&["CONFIG", "SET", "jemalloc-bg-thread", "no"]);
        redis
    }

    pub fn sentinel(config: &str) -> Self {
        Self::launch(free_port(), config, &["--sentinel"])
    }

    /// In Cluster mode, with no slots and no peers.
    pub fn cluster_node(config: &str) -> Self {
        Self::launch(cluster_port(), &format!("cluster-enabled yes\n{config}"), &[])
    }

    fn launch(port: u16, config: &str, flags: &[&str]) -> Self {
        let dir = TempDir::new().unwrap();
        std::fs::write(
            dir.path().join("redis.conf"),
            format!("port {port}\nbind 127.0.0.1\nsave \"\"\n{config}\n"),
        )
        .unwrap();
        let has_redis = Command::new("redis-server").arg("--version").output().is_ok();
        let mut command = Command::new(if has_redis { "redis-server" } else { "valkey-server" });
        command.arg("redis.conf").args(flags).current_dir(&dir);
        let process = Process::start(&mut command, &dir.path().join("redis.log"));
        wait_for_port(port);
        Self { process, port, command, dir }
    }

    pub fn restart(&mut self) {
        self.begin_restart();
        wait_until("Redis to load its data", || {
            !self.try_send::<()>(&["PING"]).is_err_and(|error| error.code() == Some("LOADING"))
        });
    }

    /// Returns once the port is open, which is before the data is loaded.
    pub fn begin_restart(&mut self) {
        self.process.kill();
        self.process = Process::start(&mut self.command, &self.dir.path().join("redis.log"));
        wait_for_port(self.port);
    }

    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    pub fn try_connect(&self) -> RedisResult<redis::Connection> {
        let connection = redis::Client::open(self.url())?
            .get_connection_with_timeout(Duration::from_secs(10))?;
        connection.set_read_timeout(Some(super::PATIENCE)).map(|()| connection)
    }

    pub fn try_send<T: FromRedisValue>(&self, words: &[impl AsRef<[u8]>]) -> RedisResult<T> {
        let mut command = redis::Cmd::new();
        for word in words {
            command.arg(word.as_ref());
        }
        command.query(&mut self.try_connect()?)
    }

    #[track_caller]
    pub fn send(&self, words: &[impl AsRef<[u8]>]) {
        self.try_send(words).unwrap()
    }

    /// A command whose words hold no spaces.
    #[track_caller]
    pub fn ask<T: FromRedisValue>(&self, line: &str) -> T {
        self.try_send(&line.split(' ').collect::<Vec<_>>()).unwrap()
    }

    #[track_caller]
    pub fn run(&self, line: &str) {
        self.ask(line)
    }

    /// Evicts every key that has an expiry, as a Redis that runs short of memory would.
    pub fn evict_expiring_keys(&self) {
        self.run("CONFIG SET maxmemory-policy volatile-random");
        self.run("CONFIG SET maxmemory 1");
        wait_until("the evictions", || {
            self.ask::<String>("INFO keyspace")
                .lines()
                .all(|line| !line.starts_with("db") || line.contains("expires=0"))
        });
        self.run("CONFIG SET maxmemory 0");
    }

    pub fn info(&self, field: &str) -> String {
        let info: String = self.try_send(&["INFO", "all"]).unwrap_or_default();
        info.lines()
            .find_map(|line| line.strip_prefix(field)?.strip_prefix(':'))
            .unwrap_or_default()
            .to_owned()
    }
}

/// A free port whose Cluster bus port, 10,000 higher, is free too.
pub fn cluster_port() -> u16 {
    let is_usable = |port: &u16| *port < 20_000 && TcpListener::bind(("127.0.0.1", *port)).is_ok();
    std::iter::repeat_with(|| free_port() - 10_000).find(is_usable).unwrap()
}

pub fn start_cluster() -> [Redis; 3] {
    let nodes = [(); 3].map(|()| Redis::cluster_node(""));
    form_cluster(&nodes, nodes[0].port);
    nodes
}

/// Shares out the slots evenly. `port` is the one at which the others meet the first node.
pub fn form_cluster(nodes: &[Redis], port: u16) {
    let slots: Vec<_> = (0..16_384).map(|slot| slot.to_string()).collect();
    for (node, share) in nodes.iter().zip(slots.chunks(slots.len().div_ceil(nodes.len()))) {
        node.run(&format!("CLUSTER ADDSLOTS {}", share.join(" ")));
    }
    nodes[1..].iter().for_each(|node| node.run(&format!("CLUSTER MEET 127.0.0.1 {port}")));
    let is_whole = |node: &Redis| node.ask::<String>("CLUSTER INFO").contains("cluster_state:ok");
    wait_until("the cluster to form", || nodes.iter().all(is_whole));
}

/// An MQTT broker that is private to one test.
pub struct Broker {
    pub process: Process,
    pub port: u16,
    /// What `mosquitto_pub` needs to be let in.
    pub login: Vec<String>,
    command: Command,
    dir: TempDir,
}

impl Broker {
    pub fn start() -> Self {
        Self::with("allow_anonymous true")
    }

    pub fn with_user(user: &str, password: &str) -> Self {
        let file = tempfile::NamedTempFile::new().unwrap();
        assert!(
            Command::new("mosquitto_passwd")
                .arg("-b")
                .arg(file.path())
                .args([user, password])
                .status()
                .unwrap()
                .success()
        );
        let mut broker = Self::with(&format!("password_file {}", file.path().display()));
        broker.login = ["-u", user, "-P", password].map(String::from).into();
        broker
    }

    /// A second kind of broker. The others are mosquitto.
    pub fn aedes() -> Self {
        Self::aedes_with(&[])
    }

    pub fn aedes_with(flags: &[&str]) -> Self {
        let dir = TempDir::new().unwrap();
        let port = free_port();
        let mut command = Command::new("node");
        command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/aedes.js"));
        command.arg(port.to_string()).args(flags);
        let process = Process::start(&mut command, &dir.path().join("aedes.log"));
        process.wait_for_log("running");
        Self { process, port, login: Vec::new(), command, dir }
    }

    /// `config` is lines of mosquitto.conf.
    pub fn with(config: &str) -> Self {
        let dir = TempDir::new().unwrap();
        let port = free_port();
        let config =
            format!("user root\nmax_queued_messages 100000\nlistener {port} 127.0.0.1\n{config}\n");
        std::fs::write(dir.path().join("mosquitto.conf"), config).unwrap();
        let mut command = Command::new("mosquitto");
        command.args(["-c", "mosquitto.conf"]).current_dir(&dir);
        let process = Process::start(&mut command, &dir.path().join("mosquitto.log"));
        process.wait_for_log("running");
        Self { process, port, login: Vec::new(), command, dir }
    }

    pub fn restart(&mut self) {
        self.process.kill();
        self.process = Process::start(&mut self.command, &self.dir.path().join("mosquitto.log"));
        self.process.wait_for_log("running");
    }

    pub fn url(&self) -> String {
        format!("mqtt://127.0.0.1:{}", self.port)
    }

    /// At QoS 1, so the broker has it on return.
    pub fn publish(&self, topic: &str, payload: impl AsRef<[u8]>) {
        self.publish_with(&["-s"], topic, payload);
    }

    pub fn publish_with(&self, flags: &[&str], topic: &str, input: impl AsRef<[u8]>) {
        let mut command = Command::new("mosquitto_pub");
        command
            .args(["-h", "127.0.0.1", "-p", &self.port.to_string(), "-q", "1", "-t", topic])
            .args(flags)
            .args(&self.login);
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_ref()).unwrap();
        assert!(child.wait().unwrap().success());
    }
}

/// nginx, with the documented example as its site.
pub struct Nginx {
    _process: Process,
    pub url: String,
    _dir: TempDir,
}

impl Nginx {
    pub fn start(port: u16, instances: [u16; 2]) -> Self {
        let dir = TempDir::new().unwrap();
        let site = include_str!("../../../packaging/nginx.conf")
            .replace("listen 80;", &format!("listen 127.0.0.1:{port};"))
            .replace("listen [::]:80;", "")
            .replace("127.0.0.1:8080", &format!("127.0.0.1:{}", instances[0]))
            .replace("# server 127.0.0.1:8081", &format!("server 127.0.0.1:{}", instances[1]));
        let temp: String = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path tmp;"))
            .concat();
        let config = format!(
            "daemon off; master_process off; pid nginx.pid; events {{}} http {{ access_log off; {temp}\n{site} }}"
        );
        std::fs::write(dir.path().join("nginx.conf"), config).unwrap();
        let mut command = Command::new("nginx");
        command.arg("-p").arg(dir.path()).args(["-e", "stderr", "-c", "nginx.conf"]);
        let process = Process::start(&mut command, &dir.path().join("nginx.log"));
        wait_for("nginx", || TcpStream::connect(("127.0.0.1", port)).ok());
        Self { _process: process, url: format!("http://127.0.0.1:{port}/wall"), _dir: dir }
    }
}
