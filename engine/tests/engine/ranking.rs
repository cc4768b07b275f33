//! What ranked search promises, case by case.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use winze_engine::model::{Embedder, Models, Reranker};
use winze_engine::search::{Mode, Query, Response, Strength, search};
use winze_engine::{Budget, Kind, Note, Result};

use crate::fixture::*;

static SHOP: LazyLock<winze_engine::View> = LazyLock::new(|| {
    let fixture = Fixture::indexed([
        (
            "shop/billing/refunds.py",
            "import math\n\nMAX_DAYS = 30\n\n\nclass RefundPolicy:\n    \"\"\"Decides whether a customer gets their money back.\"\"\"\n\n    def check(self, order):\n        if order.age > MAX_DAYS:\n            raise ValueError(\"This order is too old to return\")\n",
        ),
        (
            "shop/views.py",
            "def refund(request):\n    policy: RefundPolicy = RefundPolicy()\n    # An old order is too late to return; RefundPolicy knows.\n    return policy.check(request.order)\n",
        ),
        (
            "shop/images.py",
            "def thumbnail(picture):\n    \"\"\"Shrink a photo so that it fits the listing.\"\"\"\n    # 下单之后先执行库存冻结再等待付款\n    return picture\n",
        ),
        (
            "shop/net/retry.py",
            "def with_backoff(call):\n    \"\"\"Try a failed call again after a growing pause.\"\"\"\n    return call()\n",
        ),
        (
            "tests/test_retry.py",
            "def test_with_backoff():\n    \"\"\"A failed call is tried again after a growing pause.\"\"\"\n",
        ),
        (
            "docs/oncall.md",
            "# On call\n\n## Restore the database from a backup\n\n1. Stop the writers.\n2. Load the newest dump.\n",
        ),
        (
            "feed.jsonl",
            "{\"id\": \"CVE-2024-1111\", \"summary\": \"Heap overflow in the image decoder, like CVE-2024-2222\"}\n{\"id\": \"CVE-2024-2222\", \"summary\": \"Overflow in the font decoder\"}\n",
        ),
    ]);
    embed(&fixture.repo);
    view(&fixture.repo)
});

fn auto(text: &str) -> Response {
    ask(&SHOP, &query(Mode::Auto, text))
}

#[test]
fn each_shape_of_query_finds_its_file_and_shows_the_line() {
    let report = "Crash on checkout\nTraceback:\n  File \"/srv/app/shop/net/retry.py\", line 3, in with_backoff\nTimeoutError";
    for (text, path, line) in [
        ("RefundPolicy", "shop/billing/refunds.py", 6),
        ("MAX_DAYS", "shop/billing/refunds.py", 3),
        ("This order is too old to return", "shop/billing/refunds.py", 11),
        ("policy.check(request.ord", "shop/views.py", 4),
        ("make an image smaller", "shop/images.py", 1),
        ("库存冻结", "shop/images.py", 3),
        ("failed call growing pause", "shop/net/retry.py", 2),
        ("tests for backoff", "tests/test_retry.py", 1),
        ("how do I restore a backup", "docs/oncall.md", 3),
        ("cve-2024-2222", "feed.jsonl", 2),
        (report, "shop/net/retry.py", 1),
    ] {
        let hit = &auto(text).hits[0];
        assert_eq!(hit.path, path, "{text}");
        assert!(
            hit.lines.contains(&line) && hit.snippet.iter().any(|shown| shown.number == line),
            "{text}: {hit:?}"
        );
    }
    assert_eq!(auto("restore a backup").hits[0].kind, Kind::Document);
}

#[test]
fn other_matching_records_of_a_file_are_named() {
    let hit = &ask(&SHOP, &query(Mode::Keyword, "decoder overflow")).hits[0];
    assert_eq!(hit.lines.start() + hit.also[0].start(), 1 + 2);
}

#[test]
fn what_has_no_answer_is_flagged_and_still_returned() {
    for text in [
        "RefundPolicyFactory",
        "CVE-2024-3333",
        "CVE-2024-222",
        "RefundPol",
        "are we exposed to CVE-2024-3333?",
        "where is check_refund_order called",
        "how does the scheduler preempt a kernel thread",
    ] {
        let reply = auto(text);
        assert!(
            reply.strength != Strength::Strong && !reply.notes.is_empty() && !reply.hits.is_empty(),
            "{text}"
        );
    }
    for text in ["RefundPolicy", "CVE-2024-1111", "images", "does a customer get their money back"]
    {
        assert_eq!(auto(text).strength, Strength::Strong, "{text}");
    }
}

#[test]
fn pages_do_not_overlap_and_a_filter_that_matches_nothing_returns_nothing() {
    let page = |offset| ask(&SHOP, &Query { offset, limit: 3, ..Query::new("order") }).hits;
    assert_eq!([page(0), page(3), page(6)].concat(), auto("order").hits);
    let mut filtered = Query::new("order");
    filtered.filter.paths.push("missing/".into());
    let reply = ask(&SHOP, &filtered);
    assert!(
        reply.hits.is_empty()
            && reply.strength == Strength::None
            && reply.notes[0] == Note::NoFilePasses
    );
}

#[test]
fn reranking_scores_only_as_deep_as_it_is_asked_to() {
    let reply = ask(
        &SHOP,
        &Query { rerank_depth: 2, always_rerank: true, ..Query::new("make an image smaller") },
    );
    let reranked: Vec<_> = reply.hits.iter().map(|hit| hit.scores.rerank.is_some()).collect();
    assert_eq!((&reranked[..3], paths(&reply)[0]), (&[true, true, false][..], "shop/images.py"));
}

#[test]
fn text_that_has_no_terms_or_lies_outside_the_readable_view_is_shown_where_it_is() {
    let hash = "0123456789abcdef".repeat(8);
    let page = "<h1>Wiki</h1>\n<script>track('landing page')</script>\n<p>Read <b>this</b> first, please</p>\n";
    let fixture =
        Fixture::indexed([("sums.txt", format!("notes\n{hash}\n")), ("a.html", page.into())]);
    for (text, shown) in [
        (&*hash, &*hash),
        ("track('landing", page.lines().nth(1).unwrap()),
        ("first, please", "Read this first, please"),
    ] {
        let reply = ask(&view(&fixture.repo), &Query::new(text));
        assert!(reply.hits[0].snippet.iter().any(|line| line.text == shown), "{reply:?}");
    }
}

#[test]
fn a_name_finds_its_definition_in_its_own_case_and_inside_another_function() {
    let fixture = Fixture::indexed([
        ("text.py", "class Reverse:\n    function = 'REVERSE'\n"),
        (
            "urls.py",
            "def reverse(view):\n    x = 1\n    def with_prefix(url):\n        return url\n    return with_prefix(view)\n",
        ),
        ("uses.py", "def prefix(with_prefix):\n    return with_prefix or with_prefix\n"),
    ]);
    for (name, path, line) in
        [("Reverse", "text.py", 1), ("reverse", "urls.py", 1), ("with_prefix", "urls.py", 3)]
    {
        let hit = &ask(&view(&fixture.repo), &Query::new(name)).hits[0];
        assert!(
            hit.path == path && hit.snippet.iter().any(|shown| shown.number == line),
            "{hit:?}"
        );
    }
}

#[test]
fn a_qualified_name_puts_its_definition_before_its_uses() {
    let step = "pub fn run(job: &Job) -> Outcome {\n    job.note();\n    Outcome::Done\n}\n";
    let class = |name: &str| {
        format!(
            "class {name}:\n    LIMIT = 3\n\n    def total(self):\n        a = 1\n        return a\n"
        )
    };
    let uses = "step_pack::run(job); step_ship::run(job); Cart.total Cart#total Cart->total \
                Shop\\Cart::total till.total Cart.LIMIT Colour::Red wire.Dial cart.total Nobody.total\n";
    let mut files = vec![
        ("src/step_pack.rs".to_owned(), step.to_owned()),
        ("src/step_ship/mod.rs".into(), step.into()),
        ("src/paint.rs".into(), "pub enum Colour {\n    Red,\n    Green,\n}\n".into()),
        ("shop/models.py".into(), class("Order") + "\n\n" + &class("Cart")),
        ("other/models.py".into(), class("Cart")),
        ("till.py".into(), class("Till") + "\n\ndef total():\n    b = 2\n    return b\n"),
        ("wire/conn.go".into(), "package wire\n\nfunc Dial() {\n\topen()\n}\n".into()),
        ("uses.py".into(), uses.repeat(3)),
    ];
    files.extend((0..300).map(|n| (format!("many/m{n}.py"), class(&format!("Thing{n}")))));
    let fixture = Fixture::indexed(files);
    let first = |text: &str| ask(&view(&fixture.repo), &Query::new(text)).hits.remove(0);
    for (text, path, symbol) in [
        ("step_pack::run", "src/step_pack.rs", "run"),
        ("crate::step_ship::run()", "src/step_ship/mod.rs", "run"),
        ("Colour::Red", "src/paint.rs", "Colour.Red"),
        ("Green", "src/paint.rs", "Colour.Green"),
        ("shop.Cart.total", "shop/models.py", "Cart.total"),
        ("other.models.Cart#total", "other/models.py", "Cart.total"),
        ("Shop\\Cart::total", "shop/models.py", "Cart.total"),
        ("$order->total", "shop/models.py", "Order.total"),
        ("Order.LIMIT", "shop/models.py", "Order.LIMIT"),
        ("till.total", "till.py", "total"),
        ("Till.total", "till.py", "Till.total"),
        ("wire.Dial", "wire/conn.go", "Dial"),
        ("Thing217.total", "many/m217.py", "Thing217.total"),
    ] {
        let hit = first(text);
        assert_eq!((&*hit.path, hit.symbol.as_deref()), (path, Some(symbol)), "{text}");
    }
    for text in ["Cart.total", "Cart#total", "Cart->total"] {
        assert_eq!(first(text).symbol.as_deref(), Some("Cart.total"), "{text}");
    }
    assert_eq!(first("Nobody.total").path, "uses.py");
}

#[test]
fn a_file_comes_again_for_a_second_likely_function_and_a_bundle_yields_to_its_source() {
    let function = |name: &str, about: &str| {
        format!(
            "def {name}(order):\n    \"\"\"{about}\"\"\"\n    total = order.total\n    return total\n\n\n"
        )
    };
    let source = function("refund_by_card", "Refund an order to the customer's card.")
        + &function("refund_by_voucher", "Refund an order as a voucher for the customer.");
    let others: String =
        (0..12).map(|n| function(&format!("draw_{n}"), "Paint a chart.")).collect();
    let fixture = Fixture::indexed([("shop/pay.py", source.clone()), ("all.py", source + &others)]);
    let hits = ask(&view(&fixture.repo), &Query::new("how is a customer's order refunded")).hits;
    let mut first: Vec<_> =
        hits[..2].iter().map(|hit| (&*hit.path, hit.symbol.as_deref())).collect();
    first.sort_unstable();
    assert_eq!(
        first,
        ["refund_by_card", "refund_by_voucher"].map(|name| ("shop/pay.py", Some(name)))
    );
    assert!(hits[0].also.is_empty() && hits.is_sorted_by(|a, b| a.score >= b.score), "{hits:?}");
}

#[test]
fn a_template_does_not_lead_a_report_astray() {
    let report = "### Environment\nWhich database backup are you using? the newest dump\n\
                  - [x] I restored the database from a backup\n### Problem\n\
                  Photos in the listing are never shrunk to fit.";
    assert_eq!(auto(report).hits[0].symbol.as_deref(), Some("thumbnail"));
}

/// The default reranker, and a count of the passages that it has read.
struct Counted(Arc<dyn Reranker>, Arc<AtomicUsize>);

impl Reranker for Counted {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn score(&self, query: &str, passage: &str) -> Result<f32> {
        self.0.score(query, passage)
    }

    fn embedder(&self) -> Option<&dyn Embedder> {
        Some(self)
    }
}

impl Embedder for Counted {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn identity(&self) -> u64 {
        7
    }

    fn dimension(&self) -> usize {
        self.0.embedder().unwrap().dimension()
    }

    fn embed_card(&self, passage: &str) -> Result<Vec<f32>> {
        self.1.fetch_add(1, Relaxed);
        self.0.embedder().unwrap().embed_card(passage)
    }

    fn embed_query(&self, query: &str) -> Result<Vec<f32>> {
        self.0.embedder().unwrap().embed_query(query)
    }
}

#[test]
fn the_rerankers_cache_spares_its_work_and_changes_no_answer() {
    let (rng, read) = (&mut fastrand::Rng::with_seed(3), Arc::new(AtomicUsize::new(0)));
    let models = Models::none().with_reranker(Counted(MODELS.reranker().unwrap(), read.clone()));
    let fixture = Fixture::indexed((0..6).map(|n| (format!("f{n}.py"), random_text(rng))));
    let ask = |view, query: &Query| search(&[view], query, &models, &Budget::unlimited()).unwrap();
    for _ in 0..3 {
        let text = format!("where is the {} of a {}", word(rng), word(rng));
        let query = Query { rerank_depth: 4, always_rerank: true, ..Query::new(text) };
        let (cold, _) = (ask(view(&fixture.reopen()), &query), ask(view(&fixture.repo), &query));
        let before = read.load(Relaxed);
        assert_eq!(ask(view(&fixture.repo), &query), cold);
        assert!(before >= 8 && read.load(Relaxed) == before);
        assert!(cold.hits[0].scores.rerank.is_some());
    }
}

#[test]
fn by_default_only_a_question_in_doubt_is_reranked() {
    let is_reranked = |query: Query| {
        let reply = ask(&SHOP, &query);
        reply.notes.contains(&Note::TooBusyToRerank)
            || reply.hits.iter().any(|hit| hit.scores.rerank.is_some())
    };
    let allowing = |text: &str| Query { rerank_depth: 16, ..Query::new(text) };
    let question = || allowing("how does the scheduler preempt a kernel thread");
    assert!(is_reranked(question()));
    assert!(!is_reranked(Query { rerank_depth: 0, ..question() }));
    assert!(!is_reranked(question().mode(Mode::Keyword)));
    for text in
        ["RefundPolicy", "Old orders\nare not refunded", "how to shrink a photo for the listing"]
    {
        assert!(!is_reranked(allowing(text)), "{text}");
    }
}
