use winze_document::Role;

use super::{document, unit_with};

/// Holds the units that name anything to lines of the form `1-3 Role Scope.name +defines`.
#[track_caller]
fn assert_units(path: &str, text: &str, expected: &[&str]) {
    for text in [text.to_owned(), text.replace('\n', "\r\n")] {
        let units = document(path, text).units.into_iter();
        let found: Vec<String> = units
            .filter(|unit| !unit.name.is_empty() || !unit.defines.is_empty())
            .map(|unit| {
                let dot = if unit.scope.is_empty() { "" } else { "." };
                let defines: String = unit.defines.iter().map(|name| format!(" +{name}")).collect();
                let (start, end) = (unit.start_line, unit.end_line);
                let line = format!(
                    "{start}-{end} {:?} {}{dot}{}{defines}",
                    unit.role, unit.scope, unit.name
                );
                line.replace("  ", " ")
            })
            .collect();
        assert_eq!(found, expected, "{path}");
    }
}

#[test]
fn c() {
    let text = "#include <a.h>
#define LIMIT 4
int prototype(void);
static int count __read_mostly;

/* Starts. */
static int __init start(void) __acquires(lock)
{
#ifdef A
    if (a) {
#else
    if (b) {
#endif
    }
}
EXPORT(start);

#ifdef B
typedef enum { RED, GREEN } color;
#endif

CALL_DEFINE1(close, int, fd) {
}

#define SWAP(a, b) do { \\
    a ^= b; \\
    b ^= a; \\
} while (0)
";
    let expected = [
        "1-4 Block +LIMIT +count",
        "6-16 Function start",
        "18-20 Type color +RED +GREEN",
        "22-23 Function close",
        "25-28 Function SWAP",
    ];
    assert_units("a.c", text, &expected);
}

#[test]
fn cpp() {
    let text = "namespace net {
/// A socket.
class API_EXPORT Socket {
  int fd;
  /// Docs.
  WARN_UNUSED
  template <class T> bool send(T t) { return true; }
};
Socket::~Socket() {}
}
extern \"C\" {
void entry() {}
}
TEST(Socket, sends) {}
";
    let expected = [
        "2-4 Type net.Socket",
        "5-7 Function net.Socket.send",
        "9-10 Function net.Socket.~Socket",
        "11-12 Function entry",
        "14-14 Function Socket.sends",
    ];
    assert_units("a.h", text, &expected);
}

#[test]
fn rust() {
    let text = "const MAX: u8 = 1;

/// A state.
#[derive(
    Debug,
)]
enum State { On, Off }

impl<T> Show for a::Stack<T> {
    fn show(&self) {}

    when_enabled! {
        /// Pops.
        fn pop(&self) {}
    }
}
";
    let expected = [
        "1-1 Block +MAX",
        "3-7 Type State +On +Off",
        "9-10 Function Stack.show",
        "12-14 Function Stack.pop",
    ];
    assert_units("a.rs", text, &expected);
}

#[test]
fn python() {
    let text = "import os
MAX = 1

class Shop:
    name = 'a'

    # Cached.
    @cache(
        1)
    async def total(self):
        def inner(): pass

if os.name:
    def native(): pass
";
    assert_units(
        "a.py",
        text,
        &[
            "1-2 Block +MAX",
            "4-5 Type Shop +name",
            "7-11 Function Shop.total +inner",
            "13-14 Function native",
        ],
    );
    assert_eq!(unit_with(&document("a.py", text), "total").heading_line, 10);
}

#[test]
fn javascript_and_typescript() {
    let text = "const fs = require('fs');

/** Doubles. */
export const twice = (n) => n * 2;
app.del = app.remove = function () {};
exports.limit = 5;
Stack.prototype.push = function () {};
(function () {
  var local = 1;
  function hidden() {}
})();
";
    let expected = [
        "3-4 Function twice",
        "5-5 Function app.del +remove",
        "6-6 Block +limit",
        "7-7 Function Stack.push",
        "8-10 Function hidden",
    ];
    assert_units("a.js", text, &expected);
    let text = "export enum Mode { Fast, Slow = 2 }
type Id = string;
@Component()
export class Page {
  @Input()
  open(): void {}
  close = () => <div />;
}
";
    assert_units(
        "a.tsx",
        text,
        &[
            "1-1 Type Mode +Fast +Slow",
            "2-2 Block +Id",
            "3-4 Type Page",
            "5-6 Function Page.open",
            "7-7 Function Page.close",
        ],
    );
}

#[test]
fn the_other_grammars() {
    let go = "package a\n\nconst (\n\tA = iota\n\tB\n)\n\n// Stack stacks.\ntype Stack[T any] struct{}\n\nfunc (s *Stack[T]) Pop() {}\n";
    assert_units("a.go", go, &["1-6 Block +A +B", "8-9 Type Stack", "11-11 Function Stack.Pop"]);
    let java = "class A {\n  static final int MAX = 1;\n  /** Runs. */\n  @Override\n  void run() {}\n  enum E { X, Y }\n}\n";
    assert_units("A.java", java, &["1-2 Type A +MAX", "3-5 Function A.run", "6-6 Type A.E +X +Y"]);
    let csharp = "namespace N;\n\nclass A {\n  int Size { get; }\n#if X\n  [Pure]\n  int Twice() => 2;\n#endif\n}\n";
    assert_units("A.cs", csharp, &["3-5 Type A +Size", "6-9 Function A.Twice"]);
    let kotlin = "class A {\n  val size = 1\n\n  /** Runs. */\n  fun run() {}\n}\n\nfun String.shout() = this\n";
    assert_units("A.kt", kotlin, &["1-2 Type A +size", "4-5 Function A.run", "8-8 Function shout"]);
    let php = "<?php\n\nclass A {\n  const MAX = 1;\n  #[Pure]\n  function run() {}\n}\n";
    assert_units("A.php", php, &["3-4 Type A +MAX", "5-6 Function A.run"]);
    let ruby = "module Gem\n  class A < B\n    # Runs.\n    def self.run?\n    end\n  end\nend\n";
    assert_units("a.rb", ruby, &["2-2 Type Gem.A", "3-7 Function Gem.A.run?"]);
    assert_units(
        "a.sh",
        "MAX=1\n\n# Runs.\nrun() {\n  :\n}\n",
        &["1-1 Block +MAX", "3-6 Function run"],
    );
}

#[test]
fn less_common_languages() {
    let haskell = "-- | A tree.\ndata Tree a\n  = Leaf\n\n-- | Counts.\nsize :: Tree a -> Int\nsize Leaf = 0\nsize _ = 1\n";
    assert_units("A.hs", haskell, &["1-3 Type Tree", "5-8 Function size"]);
    let elixir = "defmodule Shop.Cart do\n  @doc \"\"\"\n  def not_this\n  \"\"\"\n  def empty?([]), do: true\n  def empty?(_) do\n    false\n  end\nend\n";
    assert_units("a.ex", elixir, &["1-1 Type Shop.Cart", "2-9 Function Shop.Cart.empty?"]);
    assert_units(
        "a.lua",
        "-- Opens.\nfunction M:open()\n  local x = 1\nend\n",
        &["1-4 Function M.open"],
    );
    let swift = "public struct Box {\n  let size: Int\n  @inline public static func make() {\n    go()\n  }\n}\n";
    assert_units("a.swift", swift, &["1-2 Type Box +size", "3-5 Function Box.make"]);
    let zig = "pub const List = struct {\n    pub fn init() void {\n        go();\n    }\n};\n";
    assert_units("a.zig", zig, &["1-1 Type List", "2-4 Function List.init"]);
    assert_units(
        "a.scala",
        "case class Point(x: Int)\nval origin = 0\n",
        &["1-2 Block +Point +origin"],
    );
    assert_units(
        "a.clj",
        "(defn ^:private add-all [xs]\n  (reduce + xs))\n",
        &["1-2 Function add-all"],
    );
    assert_units(
        "Makefile",
        "CC := gcc\n\nbuild-all: a.o\n\t$(CC) a.o\n",
        &["3-4 Function build-all"],
    );
    assert_units(
        "a.sql",
        "CREATE TABLE IF NOT EXISTS orders (\n  id int\n);\n",
        &["1-3 Type orders"],
    );
}

#[test]
fn a_long_function_goes_on_after_a_blank_line() {
    let body = format!("{}\n", "    step();\n".repeat(6)).repeat(50);
    let units = document("a.rs", format!("fn long() {{\n{body}}}\n")).units;
    let found: Vec<_> =
        units.iter().map(|unit| (unit.role, unit.name.as_str(), unit.start_line % 7)).collect();
    assert_eq!(found, [(Role::Function, "long", 1), (Role::Continuation, "long", 2)]);
}

#[test]
fn plain_text_is_cut_between_paragraphs_and_numbers_are_data() {
    let units = document("a.txt", format!("{}\n", "Some words.\n".repeat(9)).repeat(20)).units;
    assert!(units.len() > 3 && units.iter().all(|unit| unit.start_line % 10 == 1));
    let units = document("a.txt", "1.5 22 0x33\n".repeat(40)).units;
    assert_eq!(units[0].role, Role::Data);
}
