//! Certificates as people really make them. Those of Redis are in `redis_tls`.

use crate::support::*;

/// A broker with a second, secure port, and that port's URL.
fn secure_broker(certificates: &Certificates, name: &str, more: &str) -> (Broker, String) {
    let [cert, key] = certificates.pair(name);
    let port = free_port();
    let config = format!(
        "allow_anonymous true\nlistener {port} 127.0.0.1\ncertfile {cert}\nkeyfile {key}\n{more}"
    );
    (Broker::with(&config), format!("mqtts://localhost:{port}"))
}

/// Expects both the wall and the doctor to name `cause`, and neither to blame a password.
#[track_caller]
pub fn is_refused(link: &str, flags: &[&str], cause: &str) {
    let wall = Setup::new("serve").args(flags).start();
    let status = wall.socket("").until_status(|status| status[link]["cause"] == "certificate");
    assert_has(status[link]["reason"].as_str().unwrap(), cause);
    let (code, report, _) = run(&[&["doctor"], flags].concat(), "", "");
    assert!(code == 1 && report.contains(cause) && !report.contains("password"), "{report}");
}

fn hears(broker: &Broker, flags: &[&str]) {
    let wall = Setup::new("serve").args(flags).start();
    wall.process.wait_for_log("subscribed");
    broker.publish("a", reading("a", 1));
    wall.socket("").until_values(json!([1]));
}

#[test]
fn a_brokers_homemade_certificate_is_explained_and_can_be_trusted_exactly() {
    let certificates = Certificates::new();
    certificates.issue_plain("plain");
    certificates.issue("nameless", "-addext basicConstraints=CA:FALSE");
    certificates
        .issue("elsewhere", "-addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:db");
    certificates.self_sign("own");
    // Whether `openssl x509 -req` makes version 1 depends on its own version.
    let cases = [
        ("plain", "no subjectAltName"),
        ("nameless", "a common name does not count"),
        ("elsewhere", "not localhost"),
        ("own", "self-signed"),
    ];
    for (name, cause) in cases {
        let (broker, url) = secure_broker(&certificates, name, "");
        let redis = Redis::start();
        let flags = ["--redis", &redis.url(), "--mqtt", &url, "--mqtt-ca"];
        is_refused("mqtt", &[&flags[..], &[&certificates.path("ca.pem")]].concat(), cause);
        hears(&broker, &[&flags[..], &[&certificates.pair(name)[0]]].concat());
    }
}

#[test]
fn a_broker_can_require_a_client_certificate() {
    let certificates = Certificates::new();
    let strangers = Certificates::new();
    let redis = Redis::start();
    let ca = certificates.path("ca.pem");
    certificates.issue_plain("server");
    let (broker, url) =
        secure_broker(&certificates, "server", &format!("cafile {ca}\nrequire_certificate true"));
    let flags =
        ["--redis", &redis.url(), "--mqtt", &url, "--mqtt-ca", &certificates.pair("server")[0]];
    is_refused("mqtt", &flags, "requires a client certificate: give one with --mqtt-cert");

    let [cert, key] = strangers.issue_plain("client");
    let showing = [&flags[..], &["--mqtt-cert", &cert, "--mqtt-key", &key]].concat();
    is_refused("mqtt", &showing, "refused keywall's certificate");

    let [cert, key] = certificates.issue_plain("client");
    hears(&broker, &[&flags[..], &["--mqtt-cert", &cert, "--mqtt-key", &key]].concat());
}

#[test]
fn a_pair_that_cannot_be_used_stops_the_start() {
    let certificates = Certificates::new();
    let [cert, _] = certificates.issue_plain("client");
    certificates.openssl("pkey -in client.key -aes128 -passout pass:secret -out locked.key");
    let cases = [("key.pem", "cannot be used together"), ("locked.key", "has a pass phrase")];
    for (key, cause) in cases {
        let flags = ["--mqtt-cert", &cert, "--mqtt-key", &certificates.path(key)];
        let mqtt = format!("mqtts://127.0.0.1:{}", free_port());
        let (code, _, error) =
            run(&[&["serve", "--listen", "0", "--mqtt", &mqtt], &flags[..]].concat(), "", "");
        assert_eq!(code, 1);
        [cause, key, "--mqtt-key"].iter().for_each(|part| assert_has(&error, part));
    }
}

#[test]
fn a_renewed_https_certificate_is_served_once_both_files_are_there() {
    let [old, new] = [(); 2].map(|()| Certificates::new());
    let redis = Redis::start();
    let flags = ["--tls-cert", &old.path("cert.pem"), "--tls-key", &old.path("key.pem")];
    let wall = Keywall::on(&redis.url()).args(&flags).start();
    let is_served_by = |issuer: &Certificates| {
        let url = format!("https://localhost:{}", wall.port);
        Http::trusting(&url, Some(&issuer.path("ca.pem"))).get("/healthz").status == 200
    };
    std::fs::copy(new.path("cert.pem"), old.path("cert.pem")).unwrap();
    wait_until("the half-done renewal to be noticed", || {
        assert!(is_served_by(&old));
        wall.process.log().contains("the last good certificate stays")
    });
    std::fs::copy(new.path("key.pem"), old.path("key.pem")).unwrap();
    wait_until("the new certificate", || is_served_by(&new));
}

#[test]
fn a_subcommand_trusts_the_exact_certificate_in_ssl_cert_file() {
    let certificates = Certificates::new();
    let redis = Redis::start();
    let enqueue = |[cert, key]: &[String; 2], trusted: &str| {
        let wall = Keywall::on(&redis.url()).args(&["--tls-cert", cert, "--tls-key", key]).start();
        let url = format!("https://localhost:{}", wall.port);
        let mut command = keywall(&wall.dir);
        command.env("SSL_CERT_FILE", trusted).args(["enqueue", "--url", &url, "--queue", "q", "1"]);
        let output = command.finish("");
        (output.status.success(), String::from_utf8(output.stderr).unwrap())
    };
    let own = certificates.self_sign("own");
    let ca = certificates.path("ca.pem");
    let issued = ["cert.pem", "key.pem"].map(|name| certificates.path(name));
    assert_eq!(enqueue(&own, &own[0]), (true, String::new()));
    assert_eq!(enqueue(&issued, &ca), (true, String::new()));
    for (served, trusted, cause) in [
        (&own, &certificates.self_sign("lookalike")[0], "self-signed"),
        (&issued, &own[0], "not signed by an authority"),
    ] {
        let (_, error) = enqueue(served, trusted);
        [cause, "SSL_CERT_FILE", "no job was added"]
            .iter()
            .for_each(|part| assert_has(&error, part));
    }
}
