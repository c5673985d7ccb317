//! Resharding and failover on Cluster, under load.

use std::time::{Duration, Instant};

use super::{LONG_LIST, Load, Sensors, linger, seconds, wait_for_marker};
use crate::support::*;

const HASH_TAGS: [&str; 6] = ["q", "views", "readings", "keywall.alarms", "q", "devices"];

/// Three primaries, and a replica of each.
struct Cluster([Redis; 6]);

fn id(node: &Redis) -> String {
    node.ask("CLUSTER MYID")
}

impl Cluster {
    fn start() -> Self {
        let config = "appendonly yes\ncluster-node-timeout 3000\nrepl-diskless-sync-delay 0\ncluster-replica-validity-factor 0";
        let nodes = [(); 6].map(|()| Redis::cluster_node(config));
        form_cluster(&nodes[..3], nodes[0].port);
        for (primary, replica) in nodes.iter().zip(&nodes[3..]) {
            replica.run(&format!("CLUSTER MEET 127.0.0.1 {}", primary.port));
            let follow = ["CLUSTER", "REPLICATE", &id(primary)];
            wait_until("a replica to join", || replica.try_send::<()>(&follow).is_ok());
        }
        let cluster = Self(nodes);
        cluster.wait_until_settled();
        cluster
    }

    fn wait_until_settled(&self) {
        wait_until("the nodes to agree", || {
            let view = |node: &Redis| {
                let lines = node.try_send::<String>(&["CLUSTER", "NODES"]).unwrap_or_default();
                let role_and_slots = |line: &str| {
                    let words: Vec<_> = line.split(' ').collect();
                    [words[0], &words[2].replace("myself,", ""), words[3], &words[8..].join(" ")]
                        .join(" ")
                };
                lines.lines().map(role_and_slots).collect::<std::collections::BTreeSet<_>>()
            };
            let in_sync = self.0.iter().filter(|node| node.info("master_link_status") == "up");
            let first = view(&self.0[0]);
            in_sync.count() == 3
                && first.len() == 6
                && self.0.iter().all(|node| view(node) == first)
        });
    }

    fn owner(&self, hash_tag: &str) -> usize {
        let owns = |node: &Redis| node.try_send::<u8>(&["EXISTS", hash_tag]).is_ok();
        wait_for("the slot's owner", || self.0.iter().position(owns))
    }

    /// The steps of `redis-cli --cluster reshard`, with pauses in which requests meet each state.
    fn move_slot(&self, hash_tag: &str, random: &mut fastrand::Rng) {
        let from = &self.0[self.owner(hash_tag)];
        let is_other_primary =
            |node: &&Redis| node.port != from.port && node.info("role") == "master";
        let to = self.0.iter().filter(is_other_primary).nth(random.usize(..2)).unwrap();
        let slot: u16 = from.ask(&format!("CLUSTER KEYSLOT {hash_tag}"));
        to.run(&format!("CLUSTER SETSLOT {slot} IMPORTING {}", id(from)));
        from.run(&format!("CLUSTER SETSLOT {slot} MIGRATING {}", id(to)));
        linger(random, 300..900);
        while let Some(key) =
            from.ask::<Vec<String>>(&format!("CLUSTER GETKEYSINSLOT {slot} 1")).pop()
        {
            from.run(&format!("MIGRATE 127.0.0.1 {} {key} 0 10000", to.port));
            linger(random, 0..40);
        }
        for node in [to, from] {
            node.run(&format!("CLUSTER SETSLOT {slot} NODE {}", id(to)));
        }
    }

    fn fail_over(&mut self, hash_tag: &str, is_planned: bool) {
        let primary = self.owner(hash_tag);
        let follows = |node: &Redis| node.info("master_port") == self.0[primary].port.to_string();
        let replica = self.0.iter().position(follows).unwrap();
        if is_planned {
            self.0[replica].run("CLUSTER FAILOVER");
        } else {
            // As under Sentinel, leave Redis's asynchronous replication nothing to drop.
            self.0[primary].run("CLIENT PAUSE 60000 WRITE");
            let written: u64 = self.0[primary].info("master_repl_offset").parse().unwrap();
            let read = || self.0[replica].info("slave_repl_offset").parse().unwrap_or(0);
            wait_until("the replica to catch up", || written <= read());
            self.0[primary].process.kill();
        }
        wait_until("the promotion", || self.0[replica].info("role") == "master");
        if !is_planned {
            self.0[primary].restart();
        }
    }
}

#[test]
fn the_promises_hold_through_resharding_and_failover() {
    let mut random = fastrand::Rng::with_seed(seed());
    let mut cluster = Cluster::start();
    let until = Instant::now() + Duration::from_secs(seconds());
    let seeds: Vec<_> = cluster.0.iter().map(|node| format!("127.0.0.1:{}", node.port)).collect();
    let mut sensors = Sensors::new();
    let url = format!("redis://{}", seeds.join(","));
    let config = LONG_LIST.to_owned() + &sensors.settings();
    let walls = [(); 2].map(|()| Keywall::on(&url).config(&config).start());
    sensors.start(&walls);
    let load = Load::start(&walls, random.u64(..));
    wait_until("a job to die, so that every key exists", || {
        crate::queues::counts(&walls[0])[3] > 0
    });
    for round in (0..).take_while(|round| *round < 8 || Instant::now() < until) {
        match round % 8 {
            2 => cluster.fail_over("q", true),
            5 => cluster.fail_over("q", false),
            other => cluster.move_slot(
                HASH_TAGS[other - (other > 2) as usize - (other > 5) as usize],
                &mut random,
            ),
        }
        cluster.wait_until_settled();
        wait_until("a reading to be taken", || {
            walls[0].post("readings", reading("marker", round as i64)).status == 200
        });
        for wall in &walls {
            wait_for_marker(wall, round as i64);
        }
    }
    sensors.finish_and_check(&walls[0]);
    let views = load.finish_and_check_jobs(&walls[0], &cluster.0[cluster.owner("q")]);
    super::check_views(&walls[0], &views);
}
