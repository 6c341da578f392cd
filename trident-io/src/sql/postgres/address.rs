//! Reads a connection string. No error quotes it, since any part of a malformed one may be the password.

use std::collections::BTreeMap;
use std::error::Error as _;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use postgres_native_tls::MakeTlsConnector;
use tokio_postgres::Config;
use tokio_postgres::config::Host;

use super::tls;
use crate::sql::Result;

/// The options that are read here, since the client library does not know them, and their variables.
const TLS_OPTIONS: [(&str, &str); 4] = [
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
];

pub(super) type Options = BTreeMap<String, String>;

pub(super) struct Address {
    pub config: Config,
    pub tls: MakeTlsConnector,
    /// Hosts and database, for errors.
    pub label: String,
}

impl Address {
    pub fn parse(text: &str, variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let is_url = text.starts_with("postgres://") || text.starts_with("postgresql://");
        let (rest, mut options) = if is_url { split_url(text)? } else { split_pairs(text)? };
        let mut config: Config = rest.parse().map_err(|error: tokio_postgres::Error| {
            let cause = error.source().map(ToString::to_string).unwrap_or_default();
            if cause.starts_with("invalid value for option") {
                cause
            } else {
                "it is malformed, or has an option that is not supported".to_owned()
            }
        })?;
        for (option, name) in TLS_OPTIONS {
            if let Some(value) = variable(name) {
                options.entry(option.to_owned()).or_insert(value);
            }
        }
        fill_in(&mut config, &variable)?;
        let tls = tls::configure(&mut config, &options, variable("HOME"))?;
        Ok(Self { label: label(&config), config, tls })
    }
}

fn is_tls_option(key: &str) -> bool {
    TLS_OPTIONS.iter().any(|&(option, _)| option == key)
}

/// Takes the TLS options out of a URL.
fn split_url(url: &str) -> Result<(String, Options)> {
    let host = url.find('@').unwrap_or(0);
    let (base, query) =
        url[host..].find('?').map_or((url, ""), |at| (&url[..host + at], &url[host + at + 1..]));
    if base.matches('@').count() > 1 {
        Err("it has a second `@`; in a password, write `%40`")?;
    }
    let (mut kept, mut options) = (Vec::new(), Options::new());
    for pair in query.split_terminator('&') {
        match pair.split_once('=') {
            Some((key, value)) if is_tls_option(key) => {
                options.insert(key.to_owned(), percent_decode_str(value).decode_utf8()?.into_owned());
            }
            _ => kept.push(pair),
        }
    }
    Ok((format!("{base}?{}", kept.join("&")), options))
}

/// Takes the TLS options out of `key=value key='a value'`.
fn split_pairs(text: &str) -> Result<(String, Options)> {
    let (mut rest, mut kept, mut options) = (text.trim_start(), String::new(), Options::new());
    while !rest.is_empty() {
        let (key, after) =
            rest.split_once('=').ok_or("it is neither a URL (postgresql://…) nor pairs of key=value")?;
        let after = after.trim_start();
        let (is_quoted, mut value) = (after.starts_with('\''), String::new());
        let mut letters = after[usize::from(is_quoted)..].chars();
        loop {
            match letters.next() {
                None if is_quoted => Err("a quote is not closed")?,
                None => break,
                Some('\'') if is_quoted => break,
                Some(letter) if letter.is_whitespace() && !is_quoted => break,
                Some('\\') => value.extend(letters.next()),
                Some(letter) => value.push(letter),
            }
        }
        if is_tls_option(key.trim()) {
            options.insert(key.trim().to_owned(), value);
        } else {
            kept += &rest[..rest.len() - letters.as_str().len()];
            kept.push(' ');
        }
        rest = letters.as_str().trim_start();
    }
    Ok((kept, options))
}

/// What the string leaves out comes from `psql`'s variables, or has a default.
fn fill_in(config: &mut Config, variable: impl Fn(&str) -> Option<String>) -> Result<()> {
    if config.get_hosts().is_empty() {
        // TLS needs a name for each address.
        let addresses: Vec<_> = config.get_hostaddrs().iter().map(ToString::to_string).collect();
        let hosts = variable("PGHOST").or((!addresses.is_empty()).then(|| addresses.join(",")));
        for host in hosts.ok_or("it names no host, and PGHOST is not set")?.split(',') {
            config.host(host);
        }
    }
    if let (true, Some(port)) = (config.get_ports().is_empty(), variable("PGPORT")) {
        config.port(port.parse().map_err(|_| "PGPORT is not a port")?);
    }
    if let (None, Some(user)) = (config.get_user(), variable("PGUSER")) {
        config.user(user);
    }
    if let (None, Some(password)) = (config.get_password(), variable("PGPASSWORD")) {
        config.password(password);
    }
    if let (None, Some(database)) = (config.get_dbname(), variable("PGDATABASE")) {
        config.dbname(database);
    }
    if config.get_application_name().is_none() {
        config.application_name("trident");
    }
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(Duration::from_secs(10));
    }
    Ok(())
}

fn label(config: &Config) -> String {
    let hosts = config.get_hosts().iter().map(|host| match host {
        Host::Tcp(name) => name.clone(),
        #[cfg(unix)]
        Host::Unix(path) => path.display().to_string(),
    });

    let ports = config.get_ports().iter().chain(&[5432]).take(config.get_ports().len().max(1)).cycle();
    let places: Vec<_> = hosts.zip(ports).map(|(host, port)| format!("{host}:{port}")).collect();
    format!("{}/{}", places.join(","), config.get_dbname().or(config.get_user()).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use tokio_postgres::config::SslMode;

    use super::*;

    #[test]
    fn variables_fill_in_what_the_string_leaves_out() {
        let variables = [
            ("PGHOST", "a,b"),
            ("PGPORT", "6"),
            ("PGUSER", "u"),
            ("PGPASSWORD", "p"),
            ("PGSSLMODE", "require"),
        ];
        let parse = |text| {
            let variable =
                |name: &str| variables.iter().find(|pair| pair.0 == name).map(|pair| pair.1.to_owned());
            let Address { config, label, .. } = Address::parse(text, variable).unwrap();
            (label, config.get_password().unwrap().to_vec(), config.get_ssl_mode())
        };
        assert_eq!(parse(""), ("a:6,b:6/u".into(), b"p".into(), SslMode::Require));
        let expected = ("c:7/d".into(), b"it's?".into(), SslMode::Disable);
        assert_eq!(parse("postgres://v:it%27s?@c:7/d?sslmode=disable"), expected);
        assert_eq!(parse(r"host=c port = 7 sslmode='disable' password='it\'s?' dbname=d"), expected);
    }
}
