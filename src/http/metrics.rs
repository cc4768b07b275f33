//! Prometheus metrics. Every label is a constant, so no name of a repository, path or user gets in.

use std::time::Duration;

use axum::http::StatusCode;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

pub const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Upper bounds, in seconds.
const BUCKETS: [f64; 12] =
    [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0];

type Labels<const N: usize> = [(&'static str, String); N];

pub struct Metrics {
    requests: Family<Labels<2>, Counter>,
    durations: Family<Labels<1>, Histogram>,
}

/// What is measured when the metrics are asked for.
pub struct Gauges {
    pub running: usize,
    pub is_config_refused: bool,
    pub failed: usize,
    pub age: Duration,
}

/// The label for a request's path.
pub fn route(path: &str) -> &'static str {
    let first = path.split('/').nth(1).unwrap_or_default();
    let known = ["/mcp", "/search", "/call", "/webhook", "/health", "/metrics"];
    known.into_iter().find(|route| route[1..] == *first).unwrap_or("other")
}

impl Default for Metrics {
    fn default() -> Self {
        let durations = Family::new_with_constructor((|| Histogram::new(BUCKETS)) as fn() -> _);
        Self { requests: Family::default(), durations }
    }
}

impl Metrics {
    pub fn count(&self, route: &'static str, status: StatusCode, time: Duration) {
        let route = ("route", route.to_owned());
        self.requests.get_or_create(&[route.clone(), ("status", status.as_str().into())]).inc();
        self.durations.get_or_create(&[route]).observe(time.as_secs_f64());
    }

    pub fn render(&self, gauges: &Gauges) -> String {
        let mut registry = Registry::with_prefix("winze");
        registry.register("requests", "HTTP requests answered", self.requests.clone());
        let help = "Time from a request to its response";
        registry.register("request_duration_seconds", help, self.durations.clone());
        let Gauges { running, is_config_refused, failed, age } = *gauges;
        for (name, help, value) in [
            ("calls_in_flight", "Calls that are running, this one included", running as i64),
            (
                "config_refused",
                "1 while the configuration on disk is refused",
                is_config_refused.into(),
            ),
            ("repositories_failed", "Repositories that cannot be updated", failed as i64),
            ("index_age_seconds", "The age of the oldest index", age.as_secs() as i64),
        ] {
            registry.register(name, help, ConstGauge::new(value));
        }
        let mut text = String::new();
        encode(&mut text, &registry).expect("a string takes any text");
        text
    }
}
