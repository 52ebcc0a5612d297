//! The reference server and client on the Rust SDK. They are one program, as that builds faster than two.

// The SDK marks logging, roots and sampling as deprecated, but the revisions before 2026-07-28 need them.
#![allow(deprecated)]

mod client;
mod sdk;
mod server;

use server::Mode;

type Failure = Box<dyn std::error::Error + Send + Sync>;

// On one thread, tasks run in the same order each time, so that a finding can be replayed.
#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Failure> {
    let mut arguments: Vec<String> = std::env::args().skip(1).collect();
    let program = arguments.pop();
    let mode = arguments.first().map_or("default", String::as_str);
    match program.as_deref() {
        Some("stdio") => server::serve_stdio(Mode::named(mode)?).await,
        Some("http") => server::serve_http(Mode::named(mode)?).await,
        Some("client") => client::converse().await,
        #[cfg(feature = "oauth")]
        Some("auth-client") => client::authorizing::converse().await,
        #[cfg(not(feature = "oauth"))]
        Some("auth-client") => {
            eprintln!("unsupported");
            Ok(())
        }
        _ => Err("usage: reference [MODE] stdio|http|client|auth-client".into()),
    }
}
