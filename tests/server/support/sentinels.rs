use std::collections::HashMap;

use super::{Redis, Relay, wait_until};

/// A primary, its replica and one Sentinel. Each node is known by its relay's address.
pub struct Sentinels {
    pub nodes: [Redis; 2],
    pub relays: [Relay; 2],
    pub sentinel: Redis,
}

const DOWN_AFTER_MS: u32 = 3000;

impl Sentinels {
    pub fn start(config: &str) -> Self {
        let nodes = [(); 2].map(|()| {
            Redis::with(&format!(
                "repl-diskless-sync-delay 0\nrepl-timeout 5\nrepl-ping-replica-period 1\n{config}"
            ))
        });
        let relays = nodes.each_ref().map(|node| Relay::to(node.port));
        for (node, relay) in nodes.iter().zip(&relays) {
            node.run(&format!("CONFIG SET replica-announce-port {}", relay.port));
            node.run("CONFIG REWRITE");
        }
        nodes[1].run(&format!("REPLICAOF 127.0.0.1 {}", relays[0].port));
        wait_until("the replica to sync", || nodes[1].info("master_link_status") == "up");
        // The link is up as much as a second before the primary starts to send its writes.
        for (write, keys) in [("SET streaming 1", 1), ("DEL streaming", 0)] {
            nodes[0].run(write);
            wait_until("the replica to follow", || nodes[1].ask::<u64>("DBSIZE") == keys);
        }
        let sentinel = monitor(relays[0].port);
        Self { nodes, relays, sentinel }
    }

    /// Another Sentinel, which the first knows and the URL does not name.
    pub fn add_sentinel(&self) -> Redis {
        let added = monitor(self.relays[self.primary()].port);
        wait_until("the Sentinels to meet", || {
            !self.sentinel.ask::<Vec<redis::Value>>("SENTINEL sentinels wall").is_empty()
        });
        added
    }

    pub fn url(&self) -> String {
        format!("redis+sentinel://127.0.0.1:{}/wall", self.sentinel.port)
    }

    /// The index of the node that Sentinel names.
    pub fn primary(&self) -> usize {
        let (_, port): (String, u16) = self.sentinel.ask("SENTINEL get-master-addr-by-name wall");
        self.relays.iter().position(|relay| relay.port == port).unwrap()
    }

    pub fn wait_for_replica(&self) {
        wait_for_replica(&self.sentinel);
    }

    pub fn pause_writes_until_replicated(&self) {
        let primary = &self.nodes[self.primary()];
        let replica = &self.nodes[1 - self.primary()];
        primary.run("CLIENT PAUSE 60000 WRITE");
        let written: u64 = primary.info("master_repl_offset").parse().unwrap();
        wait_until("the replica to catch up", || {
            replica.info("master_link_status") == "up"
                && replica.info("slave_repl_offset").parse().is_ok_and(|read: u64| read >= written)
        });
    }

    /// Kills the primary, and returns its index once the other node has taken over.
    /// At other times the quorum is out of reach, so that only a test causes a failover.
    pub fn fail_over(&mut self) -> usize {
        let old = self.primary();
        self.nodes[old].process.kill();
        self.sentinel.run("SENTINEL SET wall quorum 1");
        wait_until("the promotion", || self.primary() != old);
        self.sentinel.run("SENTINEL SET wall quorum 2");
        old
    }

    /// Starts a killed node again, as the other's replica.
    pub fn rejoin(&mut self, node: usize) {
        let config = self.nodes[node].dir.path().join("redis.conf");
        let text = std::fs::read_to_string(&config).unwrap();
        std::fs::write(
            config,
            format!("{text}\nreplicaof 127.0.0.1 {}\n", self.relays[1 - node].port),
        )
        .unwrap();
        self.nodes[node].restart();
    }
}

fn monitor(port: u16) -> Redis {
    let sentinel = Redis::sentinel(&format!(
        "sentinel monitor wall 127.0.0.1 {port} 2\nsentinel down-after-milliseconds wall {DOWN_AFTER_MS}\nsentinel failover-timeout wall 4000"
    ));
    wait_for_replica(&sentinel);
    sentinel
}

fn wait_for_replica(sentinel: &Redis) {
    wait_until("Sentinel to see a replica in sync", || {
        let replicas: Vec<HashMap<String, String>> = sentinel.ask("SENTINEL replicas wall");
        replicas
            .iter()
            .any(|replica| replica["flags"] == "slave" && replica["master-link-status"] == "ok")
    });
}
