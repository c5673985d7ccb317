//! TLS to Redis, alone and as a Cluster.

use crate::certificates::is_refused;
use crate::deployments::everything_works;
use crate::support::*;

fn secured(certificates: &Certificates, name: &str, port: u16) -> String {
    let [cert, key] = certificates.pair(name);
    let ca = certificates.path("ca.pem");
    format!("tls-port {port}\ntls-cert-file {cert}\ntls-key-file {key}\ntls-ca-cert-file {ca}\n")
}

#[test]
fn a_homemade_certificate_and_a_client_certificate_work_in_both_versions_of_tls() {
    let certificates = Certificates::new();
    let [own, _] = certificates.self_sign("own");
    let [cert, key] = certificates.issue_plain("client");
    // The same names in another certificate.
    let [lookalike, _] = certificates.self_sign("lookalike");
    for version in ["TLSv1.2", "TLSv1.3"] {
        let port = free_port();
        let _redis =
            Redis::with(&format!("{}tls-protocols {version}", secured(&certificates, "own", port)));
        let url = format!("rediss://localhost:{port}");
        is_refused("redis", &["--redis", &url, "--redis-ca", &lookalike], "self-signed");
        is_refused("redis", &["--redis", &url, "--redis-ca", &own], "give one with --redis-cert");
        let flags = ["--redis-ca", &own, "--redis-cert", &cert, "--redis-key", &key];
        let wall = Keywall::on(&url).args(&flags).start();
        assert_eq!(wall.get("/readyz").json()["changes"], "notifications");
        wall.post("readings", reading("a", 1)).expect(200);
    }
}

#[test]
fn a_cluster_that_announces_bare_addresses_is_trusted_by_the_name_in_the_url() {
    let certificates = Certificates::new();
    let ca = certificates.path("ca.pem");
    for (name, host) in [("named", "localhost"), ("other", "db")] {
        certificates.issue(
            name,
            &format!("-addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:{host}"),
        );
    }
    let ports = [(); 2].map(|()| cluster_port());
    let nodes = ports.map(|port| {
        let tls = secured(&certificates, "named", port);
        Redis::with(&format!("{tls}cluster-enabled yes\ntls-cluster yes\ntls-auth-clients no"))
    });
    form_cluster(&nodes, ports[0]);
    let url = format!("rediss://localhost:{}", ports[0]);
    let wall = Keywall::on(&url).args(&["--redis-ca", &ca]).start();
    everything_works(&wall);
    assert_eq!(wall.get("/readyz").json()["changes"], "notifications");

    // A node with a certificate for some other host is not let in on that ground.
    let [cert, key] = certificates.pair("other");
    let [used_cert, used_key] = certificates.pair("named");
    std::fs::copy(cert, &used_cert).and(std::fs::copy(key, used_key)).unwrap();
    // Any change of a TLS setting makes Redis read the files again.
    nodes[1].run("CONFIG SET tls-protocols TLSv1.3");
    is_refused("redis", &["--redis", &url, "--redis-ca", &ca], "not 127.0.0.1");
}

#[test]
fn the_doctor_names_a_wrong_scheme_and_a_wrong_file() {
    let certificates = Certificates::new();
    let port = free_port();
    let [own, key] = certificates.self_sign("own");
    let redis = Redis::with(&secured(&certificates, "own", port));
    for (scheme, port, ca, advice) in [
        ("redis", port, &own, "write rediss:// in --redis"),
        ("rediss", redis.port, &own, "write redis:// in --redis"),
        ("rediss", port, &key, "own.key: there is no certificate to trust: give --redis-ca"),
    ] {
        let url = format!("{scheme}://localhost:{port}");
        let (code, report, error) = run(&["doctor", "--redis", &url, "--redis-ca", ca], "", "");
        assert!(code == 1 && !error.contains("URL"), "{error}");
        assert_has(report + &error, advice);
    }
}
