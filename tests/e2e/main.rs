//! Drives the built binary as its users do. One test program, because linking is slow.

mod access;
mod crash;
mod example;
mod forget;
mod grep;
mod http;
mod install;
mod mcp;
mod oauth;
mod relevance;
mod remote;
mod revisions;
mod routing;
mod shell;
mod store;
mod support;
mod tasks;
mod upkeep;
