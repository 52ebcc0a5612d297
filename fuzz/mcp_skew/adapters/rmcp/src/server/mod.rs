//! The reference server; docs/reference/reference-server.md gives its behaviour.
//!
//! Whatever goes wrong here must be the SDK's doing. So handlers are deterministic and answer every valid
//! argument, and nothing is repaired on the SDK's behalf.

mod asking;
mod call;
mod census;
mod changes;
mod completion;
mod data;
#[cfg(feature = "event-store")]
mod event_store;
mod forms;
mod handler;
mod http;
#[cfg(feature = "modern")]
mod listeners;
mod pages;
mod plain_tools;
mod prompts;
mod resources;
#[cfg(feature = "modern")]
mod rounds;
mod routed;
#[cfg(feature = "tasks-extension")]
mod tasks;
mod tool_types;
mod tools;
mod typed_tools;

use std::sync::OnceLock;

pub use http::serve_http;
use rmcp::{ServiceExt, transport::stdio};

use crate::Failure;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Default,
    Stateless,
    Json,
    Resumable,
    LowLevel,
}

/// A process serves one mode, and its tools are gathered once for all its servers.
static MODE: OnceLock<Mode> = OnceLock::new();

fn has_tasks() -> bool {
    cfg!(feature = "tasks-extension") && MODE.get() == Some(&Mode::LowLevel)
}

impl Mode {
    pub fn named(name: &str) -> Result<Self, Failure> {
        Ok(match name {
            "default" => Self::Default,
            "stateless" => Self::Stateless,
            "json" => Self::Json,
            "resumable" => Self::Resumable,
            "low-level" => Self::LowLevel,
            _ => return Err(format!("there is no mode {name}").into()),
        })
    }

    /// The SDK answers in JSON only where it keeps no sessions.
    fn has_sessions(self) -> bool {
        !matches!(self, Self::Stateless | Self::Json)
    }
}

pub async fn serve_stdio(mode: Mode) -> Result<(), Failure> {
    handler::Server::new(mode).serve(stdio()).await?.waiting().await?;
    Ok(())
}
