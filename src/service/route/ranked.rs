//! Merges the results of ranked and file searches.

use winze_engine::search::Scale;

use super::Router;
use super::merge::Parts;
use super::wire::Found;
use crate::reply::{Failure, Hit, count};
use crate::service::SearchArguments;
use crate::visible::Shown;

/// A result, with what orders it.
struct Placed {
    score: f32,
    /// The number of its part, and its rank there.
    origin: (usize, usize),
    hit: Hit,
}

pub(super) fn search(
    router: &Router<'_>,
    arguments: &SearchArguments,
    is_part: bool,
) -> Result<Found, Failure> {
    let query = arguments.query(0)?;
    let end = query.offset + query.limit;
    let mut parts = Parts::new(
        router,
        router.each(|_, server| router.search_at(server, arguments.clone(), true)),
    )?;
    let scales = Vec::from_iter(parts.all.iter_mut().map(|part| part.found.scale.take()));
    let is_ranked = scales.iter().any(Option::is_some);
    let scales = Vec::from_iter(scales.into_iter().map(Option::unwrap_or_default));
    let scales = Vec::from_iter(&scales);

    let (mut queues, mut left, mut has_more) = (Vec::new(), 0u64, false);
    for (at, (part, scores)) in parts.all.iter_mut().zip(Scale::join(&scales)).enumerate() {
        left = left.saturating_add(part.found.left);
        has_more |= part.found.reply.next_offset.is_some();
        let place = |(rank, mut hit): (usize, Hit)| {
            // A file search's scores mean the same everywhere.
            let score = scores.get(rank).or(scores.last()).copied().unwrap_or(hit.score as f32);
            hit.score = (f64::from(score.clamp(0.0, 1.0)) * 100.0).round() / 100.0;
            Placed { score, origin: (at, rank), hit }
        };
        let hits = part.found.reply.results.drain(..).take(end).enumerate();
        queues.push(Vec::from_iter(hits.map(place).rev()));
    }
    // Each server's own order stands, so that a deeper page finds the earlier ones as they were.
    let mut merged: Vec<Placed> = Vec::new();
    let key = |it: &Placed| match is_ranked {
        true => (false, false, it.origin.1),
        false => (it.hit.kind == "generated", it.hit.kind != "code", it.hit.path.raw().len()),
    };
    let order =
        |a: &Placed, b: &Placed| b.score.total_cmp(&a.score).then_with(|| key(a).cmp(&key(b)));
    while let Some(first) =
        queues.iter().filter_map(|it| it.last()).min_by(|a, b| order(a, b)).map(|it| it.origin.0)
    {
        merged.extend(queues[first].pop());
    }

    let rest = merged.split_off(end.min(merged.len())).len();
    let leader = merged.first().map(|first| first.origin.0);
    let strength = leader.map_or(parts.strongest(), |at| parts.all[at].found.reply.strength);
    leader.into_iter().for_each(|at| parts.all[at].is_shown = true);
    let origins = Vec::from_iter(merged.iter().map(|it| it.origin));
    let page = merged.into_iter().skip(if is_part { 0 } else { query.offset });
    let mut found = parts.join(page.map(|it| it.hit).collect(), strength);
    found.reply.next_offset = (has_more || rest > 0).then_some(end);
    if is_ranked {
        found.scale = is_part.then(|| Scale::merged(&scales, &origins));
    } else {
        found.left = left.saturating_add(rest as u64);
        let note = format!("Not shown yet: {}.", count(found.left, "file"));
        found.reply.notes.extend((found.left > 0 && !is_part).then(|| Shown::message(&note)));
    }
    Ok(found)
}
