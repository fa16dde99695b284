//! A Spark Connect address, such as `sc://host:15002/;token=secret`.

use crate::data::{Error, Result};

const USUAL_PORT: u16 = 15002;

/// It can't be printed, and no error quotes it, since it may hold a token.
#[derive(Clone)]
#[cfg_attr(not(feature = "spark"), expect(dead_code, reason = "only the client reads an address"))]
pub struct Cluster {
    pub(super) host: String,
    pub(super) port: u16,
    pub(super) parameters: Vec<(String, String)>,
}

impl Cluster {
    pub fn parse(address: &str) -> Result<Self> {
        let wrong = || {
            Error::usage("--spark is not an address")
                .remedy("write it as sc://HOST:PORT, or sc://HOST:PORT/;token=TOKEN")
        };
        let mut parts = address.strip_prefix("sc://").ok_or_else(wrong)?.split(';');
        let place = parts.next().unwrap_or_default().trim_end_matches('/');
        let (host, port) = match place.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')) {
            Some((host, port)) => (host, port.parse().map_err(|_| wrong())?),
            None => (place, USUAL_PORT),
        };
        if host.is_empty() || !host.chars().all(|c| c.is_ascii_alphanumeric() || ".-_[]:".contains(c)) {
            return Err(wrong());
        }
        let parameter = |part: &str| {
            let (name, value) = part.split_once('=').ok_or_else(wrong)?;
            Ok((name.into(), percent_encoding::percent_decode_str(value).decode_utf8_lossy().into_owned()))
        };
        let parameters = parts.filter(|part| !part.is_empty()).map(parameter).collect::<Result<_>>()?;
        super::client::check_is_built().map(|()| Self { host: host.into(), port, parameters })
    }
}
