//! A token bucket: so many at once, and so many a second after that.

use std::time::Instant;

pub struct Bucket {
    size: f64,
    per_second: f64,
    tokens: f64,
    filled: Instant,
}

impl Bucket {
    pub fn full(size: f64, per_second: f64) -> Self {
        Self { size, per_second, tokens: size, filled: Instant::now() }
    }

    pub fn take(&mut self, now: Instant) -> bool {
        let level = self.level(now);
        if level >= 1.0 {
            (self.tokens, self.filled) = (level - 1.0, now);
        }
        level >= 1.0
    }

    pub fn is_full(&self, now: Instant) -> bool {
        self.level(now) >= self.size
    }

    fn level(&self, now: Instant) -> f64 {
        self.size.min(self.tokens + now.duration_since(self.filled).as_secs_f64() * self.per_second)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn it_refills_at_its_rate_and_up_to_its_size() {
        let (mut bucket, start) = (Bucket::full(3.0, 2.0), Instant::now());
        let mut taken =
            |millis| (0..10).filter(|_| bucket.take(start + Duration::from_millis(millis))).count();
        assert_eq!([taken(0), taken(400), taken(1100), taken(60_000)], [3, 0, 2, 3]);
    }
}
