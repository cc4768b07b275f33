#![allow(unused_imports, reason = "with none of these grammars")]

use super::assert_defines;

#[cfg(feature = "dart")]
#[test]
fn dart() {
    let text = "typedef Done = void Function();
const limit = 1;
enum Tide { high, low }
class Table {
  final int rows;
  Table.empty() : rows = 0;
  @override
  bool get isSpring => true;
  T largest<T extends num>(List<T> all) {
    var local = 1;
    void helper() {}
  }
  bool operator ==(other) => true;
}
extension on String { set loud(int x) {} }
";
    assert_defines(
        "a.dart",
        text,
        "1-1 Type Done, 2-2 Block limit, 3-3 Type Tide, +high, +low, 4-14 Type Table, \
         5-5 Block Table.rows, 6-6 Function Table.empty, 7-8 Function Table.isSpring, \
         9-12 Function Table.largest, +helper, 13-13 Function Table.==, 15-15 Block String, \
         15-15 Function String.loud",
    );
}

#[cfg(feature = "elixir")]
#[test]
fn elixir() {
    let text = r#"defmodule Shop.Cart do
  @moduledoc "def not_this"
  @limit 5
  @type t :: list
  @callback price(t) :: integer
  @doc "Whether."
  @spec empty?(t) :: boolean
  def empty?([]), do: true
  def empty?(cart) when is_list(cart) do
    false
  end
  Enum.each(@sizes, fn size ->
    defp a <> b, do: unquote(size)
  end)
  def unquote(name)(), do: 1
  defmodule Line do
    defdelegate size, to: Enum
  end
end
"#;
    assert_defines(
        "a.ex",
        text,
        "1-19 Type Shop.Cart, 3-3 Block Shop.Cart.limit, 4-4 Type Shop.Cart.t, \
         5-5 Function Shop.Cart.price, 6-11 Function Shop.Cart.empty?, \
         13-13 Function Shop.Cart.<>, 16-18 Type Shop.Cart.Line, 17-17 Function Shop.Cart.Line.size",
    );
    assert_eq!(winze_syntax::outline("a.ex", "elixir", text).definitions[0].name, "Cart");
}

#[cfg(feature = "hcl")]
#[test]
fn terraform() {
    let text = r#"resource "aws_s3_bucket" "archive" {
  bucket = "invoices"
  dynamic "rule" {
  }
}
variable "region" {}
locals {
  # The team.
  team = "books"
}
terraform {
  backend "s3" {}
}
"#;
    let expected = "1-5 Type aws_s3_bucket.archive, 6-6 Type variable.region, 9-9 Block team";
    assert_defines("a.tf", text, expected);
}

#[cfg(feature = "lua")]
#[test]
fn lua() {
    let text = r#"local json, insert = require "json", table.insert
local M = {}
function M.queue:push(x)
  local copy = x
  local function check() end
end
M["pop"] = function() end
return { [key] = function() end, size = function() end }
"#;
    assert_defines(
        "a.lua",
        text,
        "2-2 Block M, 3-6 Function M.queue.push, +check, 7-7 Function M.pop, 8-8 Function size",
    );
}

#[cfg(feature = "protobuf")]
#[test]
fn protobuf() {
    let text = r#"syntax = "proto3";
message Order {
  map<string, Item> items = 1;
  oneof payment { Card card = 2; }
  enum State { OPEN = 0; }
}
service Shop {
  rpc Place(Order) returns (stream Order);
}
"#;
    assert_defines(
        "a.proto",
        text,
        "2-6 Type Order, +items, +payment, +card, 5-5 Type Order.State, +OPEN, 7-9 Type Shop, \
         8-8 Function Shop.Place",
    );
}

#[cfg(feature = "scala")]
#[test]
fn scala() {
    let text = "given byCents: Ordering[Money] with
  def compare(a: Money, b: Money) =
    val d = a.cents - b.cents
    d.sign

enum Coin:
  case Penny, Pound

extension (m: Money)
  def +(other: Money) = m

object Till {
  private[shop] lazy val float = 0
  val (low, high) = (1, 2)
  type Id = Int
}
";
    assert_defines(
        "a.scala",
        text,
        "1-4 Type byCents, 2-4 Function byCents.compare, 6-7 Type Coin, +Penny, +Pound, \
         9-10 Function +, 12-16 Type Till, 13-13 Block Till.float, +low, +high, 15-15 Type Till.Id",
    );
}

#[cfg(feature = "swift")]
#[test]
fn swift() {
    let text = "struct Route {
  let legs: [Leg]
  var remaining: Int {
    let all = legs.count
    return all
  }
  init?(name: String) {}
}
extension Map.Planner {
  @available(iOS 15, *) func detour() {
    switch event {
#if os(iOS)
    case App.woke: break
#else
    case Mac.woke: break
#endif
    }
  }
  subscript(i: Int) -> Leg { legs[i] }
}
enum Turn { case left, right(Int) }
";
    assert_defines(
        "a.swift",
        text,
        "1-8 Type Route, 2-2 Block Route.legs, 3-6 Function Route.remaining, \
         7-7 Function Route.init, 9-20 Block Map.Planner, 10-18 Function Map.Planner.detour, \
         19-19 Function Map.Planner.subscript, 21-21 Type Turn, +left, +right",
    );
}
