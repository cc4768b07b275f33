//! Downloads from Hugging Face, or from a mirror of it.

use std::time::Duration;

use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};
use winze_base::{Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A large file may take any time in all, but may not stall for longer than this.
const STALL_TIMEOUT: Duration = Duration::from_secs(60);

pub const MEND: &str =
    "check the network, set HF_ENDPOINT to a mirror, or name a folder under [models]";

pub struct Hub {
    endpoint: String,
    token: Option<String>,
    agent: Agent,
}

impl Hub {
    pub fn from_env() -> Self {
        let var = |name| {
            std::env::var(name).ok().map(|text| text.trim().to_owned()).filter(|t| !t.is_empty())
        };
        Self::new(
            var("HF_ENDPOINT").as_deref().unwrap_or("https://huggingface.co"),
            var("HF_TOKEN"),
        )
    }

    pub fn new(endpoint: &str, token: Option<String>) -> Self {
        let config = Agent::config_builder()
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .user_agent(concat!("winze/", env!("CARGO_PKG_VERSION")))
            // Renamed and private models redirect within the hub; large files go to other hosts.
            .redirect_auth_headers(ureq::config::RedirectAuthHeaders::SameHost)
            .timeout_resolve(Some(CONNECT_TIMEOUT))
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_per_read(Some(STALL_TIMEOUT))
            .build();
        Self { endpoint: endpoint.trim_end_matches('/').into(), token, agent: config.new_agent() }
    }

    /// Starts to download a file. `None` if the model has no such file.
    pub fn get(&self, model: &str, revision: &str, file: &str) -> Result<Option<Body>> {
        let url = format!("{}/{model}/resolve/{revision}/{file}", self.endpoint);
        let mut request = self.agent.get(url);
        if let Some(token) = &self.token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        match request.call() {
            Ok(response) => Ok(Some(response.into_body())),
            Err(ureq::Error::StatusCode(404)) => Ok(None),
            // The hub does not tell a private model from one that does not exist.
            Err(ureq::Error::StatusCode(status @ (401 | 403))) => Err(Error::Model(format!(
                "Hugging Face refused {file} with status {status}; check the name, or set a valid \
                 HF_TOKEN for a private model (a folder starts with / or ./)"
            ))),
            Err(why) => Err(Error::Model(format!("cannot download {file}: {why}; {MEND}"))),
        }
    }
}
