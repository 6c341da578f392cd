//! `sslmode` and the certificate options, with the meaning that they have in `psql`.

use std::path::{Path, PathBuf};

use native_tls::{Certificate, Identity, TlsConnector};
use postgres_native_tls::MakeTlsConnector;
use tokio_postgres::Config;
use tokio_postgres::config::SslMode;

use super::address::Options;
use crate::sql::Result;

pub(super) fn configure(
    config: &mut Config,
    options: &Options,
    home: Option<String>,
) -> Result<MakeTlsConnector> {
    let option = |name: &str| options.get(name).map(String::as_str).filter(|value| !value.is_empty());
    let file = |name: &str, default: &str| {
        let default = home.as_ref().map(|home| Path::new(home).join(".postgresql").join(default));
        option(name).map(PathBuf::from).or(default.filter(|path| path.exists()))
    };
    let trusts_system = option("sslrootcert") == Some("system");
    let mode = option("sslmode").unwrap_or(if trusts_system { "verify-full" } else { "prefer" });
    config.ssl_mode(match mode {
        "disable" => SslMode::Disable,
        "allow" | "prefer" => SslMode::Prefer,
        "require" | "verify-ca" | "verify-full" => SslMode::Require,
        _ => Err("sslmode must be disable, allow, prefer, require, verify-ca or verify-full")?,
    });

    let mut builder = TlsConnector::builder();
    postgres_native_tls::set_postgresql_alpn(&mut builder);
    builder.danger_accept_invalid_hostnames(mode != "verify-full");
    match file("sslrootcert", "root.crt") {
        // Anyone can get a certificate from a public CA, so only its name proves anything.
        _ if trusts_system && mode != "verify-full" => Err("sslrootcert=system needs sslmode=verify-full")?,
        _ if trusts_system => {}
        Some(path) if config.get_ssl_mode() == SslMode::Require => {
            let roots = Certificate::stack_from_pem(&read("sslrootcert", &path)?).unwrap_or_default();
            if roots.is_empty() {
                Err(format!("sslrootcert {} has no certificate in PEM form", path.display()))?;
            }
            builder.disable_built_in_roots(true);
            roots.into_iter().for_each(|root| _ = builder.add_root_certificate(root));
        }
        _ if mode.starts_with("verify") => {
            Err(format!("sslmode={mode} needs sslrootcert: the file of the server's CA, or `system`"))?
        }
        _ => _ = builder.danger_accept_invalid_certs(true),
    }
    if let Some(certificate) = file("sslcert", "postgresql.crt").filter(|_| mode != "disable") {
        let key = file("sslkey", "postgresql.key").ok_or("sslcert needs sslkey")?;
        let identity = Identity::from_pkcs8(&read("sslcert", &certificate)?, &read("sslkey", &key)?);
        builder.identity(identity.map_err(|error| {
            format!("sslcert and sslkey must be PEM, and the key PKCS #8 with no passphrase: {error}")
        })?);
    }
    Ok(MakeTlsConnector::new(builder.build()?))
}

fn read(option: &str, path: &Path) -> Result<Vec<u8>> {
    Ok(std::fs::read(path).map_err(|error| format!("cannot read {option} {}: {error}", path.display()))?)
}
