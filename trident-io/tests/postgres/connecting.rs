//! Addresses, TLS, rights, and servers that are not there.

use std::net::TcpListener;
use std::process::Command;
use std::time::Duration;

use trident::prelude::*;

use crate::both::{NUMBERS, TOTALS, assert_fails, write_numbers};
use crate::fixture::{Fixture, free_port, output};

fn is_encrypted(address: &str) -> Result<bool, BoxError> {
    let found = Postgres::new(address)?.table("own_connection", ["one"], ["ssl"]).multi_get(&[1])?;
    Ok(found[0].unwrap())
}

fn make_certificate(fixture: &Fixture, name: &str, signing: &[&str]) {
    let mut openssl = Command::new("openssl");
    openssl.current_dir(fixture.folder.path()).args(["req", "-x509", "-nodes", "-newkey", "rsa:2048"]);
    openssl.args([
        "-subj",
        &format!("/CN={name}"),
        "-keyout",
        &format!("{name}.key"),
        "-out",
        &format!("{name}.crt"),
    ]);
    output(openssl.args(signing));
}

const OWN_CONNECTION: &str =
    "CREATE VIEW own_connection AS SELECT 1 AS one, ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()";

#[test]
fn sslmode_means_what_it_means_to_psql() {
    let fixture = Fixture::new(OWN_CONNECTION);
    make_certificate(&fixture, "stranger", &[]);
    let password = std::fs::read_to_string(fixture.file("password")).unwrap();
    let base =
        format!("port={} hostaddr=127.0.0.1 user=trident dbname=postgres password={password}", fixture.port);
    let mut outcomes = Vec::new();
    for has_tls in [true, false] {
        for mode in ["disable", "prefer", "require", "verify-ca", "verify-full"] {
            for (host, ca) in
                [("127.0.0.1", "ca"), ("localhost", "ca"), ("127.0.0.1", "stranger"), ("127.0.0.1", "")]
            {
                let root = format!("sslrootcert='{}.crt'", fixture.file(ca).display());
                let address =
                    format!("{base} host={host} sslmode = {mode} {}", if ca.is_empty() { "" } else { &root });
                let psql = Command::new("psql")
                    .args(["-XAtc", "SELECT ssl FROM own_connection", &address])
                    .output()
                    .unwrap();
                // Where the CA is wrong, `prefer` has psql go on without TLS, and us with it.
                let expected =
                    psql.status.success().then_some(psql.stdout == b"t\n" || has_tls && mode == "prefer");
                assert_eq!(is_encrypted(&address).ok(), expected, "{mode}, {host}, CA {ca:?}, TLS {has_tls}");
                outcomes.push(expected);
            }
        }
        if has_tls {
            fixture.sql("ALTER SYSTEM SET ssl = off");
            fixture.control("crash");
        }
    }
    assert!([Some(true), Some(false), None].iter().all(|outcome| outcomes.contains(outcome)));
}

#[test]
fn a_client_certificate_logs_in() {
    let fixture = Fixture::new(OWN_CONNECTION);
    make_certificate(&fixture, "trident", &["-CA", "ca.crt", "-CAkey", "ca.key"]);
    std::fs::write(fixture.file("data/pg_hba.conf"), "hostssl all all 127.0.0.1/32 cert\n").unwrap();
    fixture.control("crash");
    assert_fails(is_encrypted(&fixture.url), &["requires a valid client certificate"]);
    let files = format!("&sslcert={0}.crt&sslkey={0}.key", fixture.file("trident").display());
    assert!(is_encrypted(&(fixture.url.clone() + &files)).unwrap());
}

#[test]
fn the_password_is_never_shown() {
    let fixture = Fixture::new(NUMBERS);
    let port = fixture.port;
    let db = Postgres::new(format!("postgres://trident:hunter2@127.0.0.1:{port}/postgres")).unwrap();
    let wrong = write_numbers(None, 0..1, db.insert("numbers"));
    let mut shown =
        assert_fails(wrong, &[&format!("127.0.0.1:{port}/postgres: password authentication failed")]);
    shown += &format!("{:?}", (&db, db.insert("t"), db.checkpoint("a"), db.table::<u8>("t", ["a"], ["b"])));
    for address in [
        "postgres://me:a@hunter2@127.0.0.1/db",
        "postgres://me:hunter2/db",
        "postgres://127.0.0.1/db?password=a&hunter2=b",
        "mysql://me:hunter2@127.0.0.1/db?a=b",
        "host=127.0.0.1 pasword=hunter2",
        "host=127.0.0.1 password=a hunter2=b",
        "host=127.0.0.1 password='hunter2",
        "host=127.0.0.1 sslmode=hunter2",
    ] {
        shown += &assert_fails(Postgres::new(address), &["bad PostgreSQL address"]);
    }
    assert!(!shown.contains("hunter2"), "{shown}");
}

#[test]
fn a_missing_right_is_found_at_the_start_and_inserting_needs_no_other() {
    let fixture = Fixture::new(&format!("{NUMBERS}; CREATE ROLE clerk LOGIN PASSWORD 'a@ b'"));
    let db = Postgres::new(format!("postgres://clerk:a%40%20b@127.0.0.1:{}/postgres", fixture.port)).unwrap();
    assert_fails(write_numbers(None, 0..0, db.insert("numbers")), &["permission denied for table numbers"]);
    fixture.sql("GRANT INSERT ON numbers TO clerk");
    write_numbers(None, 0..1000, db.insert("numbers")).unwrap();
    assert_eq!(fixture.sql(TOTALS), ["1000|1000|499500"]);
}

#[test]
fn a_server_that_is_absent_or_silent_is_an_error() {
    let at = |port| Postgres::new(format!("host=127.0.0.1 port={port} dbname=shop")).unwrap();
    let port = free_port();
    let refused = trident! {
        spout numbers(n: i64) = iter([1]);
        numbers.sink(at(port).insert("numbers"));
    };
    assert_fails(refused.retry(Retry::times(2)).run(), &[&format!("127.0.0.1:{port}/shop"), "refused"]);

    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let db = at(silent.local_addr().unwrap().port()).timeout(Duration::from_millis(200));
    assert_fails(write_numbers(None, 0..1, db.insert("numbers")), &["no answer within 200ms"]);
}

#[test]
fn it_works_inside_an_async_runtime() {
    let fixture = Fixture::new(NUMBERS);
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
        write_numbers(Some(Box::new(fixture.store("a"))), 0..1000, fixture.db.insert("numbers")).unwrap();
        assert_eq!(fixture.store("a").inspect().unwrap().last_batch, 10);
    });
}
