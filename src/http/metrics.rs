//! Prometheus metrics. Every label is a constant, so no name of a repository, path or user gets in.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use axum::http::StatusCode;

/// Upper bounds, in seconds.
const BUCKETS: [f64; 12] =
    [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0];

#[derive(Default)]
pub struct Metrics(Mutex<BTreeMap<&'static str, Route>>);

#[derive(Default)]
struct Route {
    statuses: BTreeMap<u16, u64>,
    within: [u64; BUCKETS.len()],
    seconds: f64,
}

/// The label for a request's path.
pub fn route(path: &str) -> &'static str {
    let first = path.split('/').nth(1).unwrap_or_default();
    let known = ["/mcp", "/search", "/webhook", "/health", "/metrics"];
    known.into_iter().find(|route| route[1..] == *first).unwrap_or("other")
}

impl Metrics {
    pub fn count(&self, route: &'static str, status: StatusCode, time: Duration) {
        let mut routes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (route, seconds) = (routes.entry(route).or_default(), time.as_secs_f64());
        *route.statuses.entry(status.as_u16()).or_default() += 1;
        route.seconds += seconds;
        for (within, bound) in route.within.iter_mut().zip(BUCKETS) {
            *within += u64::from(seconds <= bound);
        }
    }

    pub fn render(&self, running: usize, config_refused: bool, failed: usize) -> String {
        let routes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut requests, mut times) = (Vec::new(), Vec::new());
        for (name, route) in routes.iter() {
            for (status, count) in &route.statuses {
                requests.push(format!(r#"{{route="{name}",status="{status}"}} {count}"#));
            }
            for (within, bound) in route.within.iter().zip(BUCKETS) {
                times.push(format!(r#"_bucket{{route="{name}",le="{bound}"}} {within}"#));
            }
            let all: u64 = route.statuses.values().sum();
            times.push(format!(r#"_bucket{{route="{name}",le="+Inf"}} {all}"#));
            times.push(format!(r#"_sum{{route="{name}"}} {}"#, route.seconds));
            times.push(format!(r#"_count{{route="{name}"}} {all}"#));
        }
        let one = |value: usize| vec![format!(" {value}")];
        let mut text = String::new();
        for (name, kind, help, samples) in [
            ("requests_total", "counter", "HTTP requests answered.", requests),
            (
                "request_duration_seconds",
                "histogram",
                "Time from a request to its response.",
                times,
            ),
            (
                "calls_in_flight",
                "gauge",
                "Calls that are running, this one included.",
                one(running),
            ),
            (
                "config_refused",
                "gauge",
                "1 while the configuration on disk is refused.",
                one(config_refused.into()),
            ),
            ("repositories_failed", "gauge", "Repositories that cannot be updated.", one(failed)),
        ] {
            let _ = writeln!(text, "# HELP winze_{name} {help}\n# TYPE winze_{name} {kind}");
            text.extend(samples.iter().map(|sample| format!("winze_{name}{sample}\n")));
        }
        text
    }
}
