//! When to try a request again. The statuses and waits are those of `huggingface_hub`.

use std::time::Duration;

use reqwest::StatusCode;
use reqwest::header::{HeaderMap, RETRY_AFTER};

/// The hub counts requests in windows of five minutes.
pub const LONGEST_WAIT: Duration = Duration::from_secs(301);

pub fn may_pass(status: StatusCode) -> bool {
    matches!(status.as_u16(), 408 | 429 | 500 | 502..=504)
}

/// The wait before each retry.
pub fn waits(first: Duration) -> impl Iterator<Item = Duration> {
    [1, 2, 4, 8, 8].into_iter().map(move |times| first * times)
}

/// How long the server asks to be left alone, by `Retry-After: 55` or `RateLimit: "api";r=0;t=55`.
pub fn asked_wait(headers: &HeaderMap) -> Option<Duration> {
    let text = |name| headers.get(name)?.to_str().ok();
    let limit = |key| {
        let value = text("ratelimit")?.split([';', ',']).find_map(|it| it.trim().strip_prefix(key));
        value?.parse::<u64>().ok()
    };
    // The window's end is rounded down.
    let window = limit("t=").filter(|_| limit("r=") == Some(0)).map(|left| left.saturating_add(1));
    window.or_else(|| text(RETRY_AFTER.as_str())?.parse().ok()).map(Duration::from_secs)
}
