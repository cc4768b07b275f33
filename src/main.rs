//! The `winze` command: a shell, an MCP server and an HTTP server around one retriever.

mod audit;
mod auth;
mod bucket;
mod cli;
mod config;
mod folders;
mod forgotten;
mod http;
mod log;
mod mcp;
mod objects;
mod paths;
mod reply;
mod service;
mod unix;
mod visible;

use unix::process;

fn main() {
    process::prepare();
    winze_engine::model::guard_runtime();
    log::start();
    process::exit(cli::run());
}
