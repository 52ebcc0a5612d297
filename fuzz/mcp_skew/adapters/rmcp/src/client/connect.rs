//! Connect the reference client, as the first order says.

use rmcp::service::RunningService;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess, Transport};
use rmcp::{RoleClient, ServiceExt};
use serde_json::Value;
use tokio::process::Command;

use super::callbacks::Callbacks;
use crate::Failure;

pub type Client = RunningService<RoleClient, Callbacks>;

pub async fn connect(setup: &Value) -> Result<Client, Failure> {
    let (options, text) = (&setup["options"], |name: &str| setup[name].as_str().unwrap_or_default());
    if text("transport") == "http" {
        let config = http_config(setup, &options["headers"])?;
        return start(StreamableHttpClientTransport::from_config(config), options).await;
    }
    let mut relay = Command::new(std::env::var("MCP_SKEW_PYTHON")?);
    relay.args(["-I", "-S", &std::env::var("MCP_SKEW_RELAY")?, text("socket")]);
    start(TokioChildProcess::new(relay)?, options).await
}

pub fn http_config(setup: &Value, headers: &Value) -> Result<StreamableHttpClientTransportConfig, Failure> {
    let mut config = StreamableHttpClientTransportConfig::with_uri(setup["url"].as_str().unwrap_or_default());
    for (name, value) in headers.as_object().into_iter().flatten() {
        config.custom_headers.insert(name.parse()?, value.as_str().unwrap_or_default().parse()?);
    }
    Ok(config)
}

#[cfg(not(feature = "modern"))]
pub async fn start(
    transport: impl Transport<RoleClient> + 'static,
    options: &Value,
) -> Result<Client, Failure> {
    Ok(Callbacks::new(options)?.serve(transport).await?)
}

#[cfg(feature = "modern")]
pub async fn start(
    transport: impl Transport<RoleClient> + 'static,
    options: &Value,
) -> Result<Client, Failure> {
    use rmcp::model::ProtocolVersion;
    use rmcp::{ClientCacheConfig, ClientLifecycleMode, ClientServiceExt};

    let (callbacks, preferred_versions) = (Callbacks::new(options)?, vec![ProtocolVersion::V_2026_07_28]);
    let lifecycle = match options["version"].as_str() {
        Some("legacy") => None,
        Some(_) => Some(ClientLifecycleMode::Discover { preferred_versions }),
        None => Some(ClientLifecycleMode::Auto {
            preferred_versions,
            legacy_version: Some(ProtocolVersion::V_2025_11_25),
        }),
    };
    let client = match lifecycle {
        Some(lifecycle) => callbacks.serve_with_lifecycle(transport, lifecycle).await?,
        None => callbacks.serve(transport).await?,
    };
    if options["cache"].is_null() {
        client.set_response_cache_config(ClientCacheConfig::disabled()).await;
    }
    Ok(client)
}
