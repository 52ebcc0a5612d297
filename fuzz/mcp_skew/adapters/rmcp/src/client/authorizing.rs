//! The reference client of the mode `auth`, in which one process makes any number of connections.
//!
//! The SDK fails a call that needs the user. It is the caller who runs the flow and tries again.

use futures::future::join_all;
use rmcp::ServiceError;
use rmcp::service::ClientInitializeError;
use rmcp::transport::streamable_http_client::StreamableHttpError;
use rmcp::transport::{InMemoryCredentialStore, StreamableHttpClientTransport};
use serde_json::{Value, json};

use super::calls::{self, Order};
use super::connect::{self, Client};
use super::control::{self, emit, emit_error, emit_value};
use super::oauth::Authorizer;
use crate::Failure;

const MOST_FLOWS: usize = 3;
const FEATURES: &[&str] = &["state", "errors", "document", "client_credentials", "stamp"];

pub async fn converse() -> Result<(), Failure> {
    emit("ready", &Value::Null, json!({"progress": false, "http": true, "sse": false, "features": FEATURES}));
    let mut orders = control::orders();
    // It outlives a connection, as a file would.
    let mut store = InMemoryCredentialStore::new();
    let mut connection: Option<Connection> = None;
    while let Some(order) = orders.recv().await {
        if let Some(old) = connection.take_if(|_| order["op"] == "connect" || order["op"] == "close") {
            old.client.cancel().await?;
        }
        if order["fresh"] == true {
            store = InMemoryCredentialStore::new();
        }
        let outcome = match (order["op"].as_str(), &connection) {
            (Some("connect"), _) => Connection::open(&order, &store).await.map(|opened| {
                connection = Some(opened);
                emit("connected", &Value::Null, json!({"version": null, "server": {}}));
            }),
            (Some("close"), _) => {
                emit("closed", &Value::Null, json!({}));
                Ok(())
            }
            (_, Some(open)) => open.call(&order).await.map(|value| emit_value("result", &Value::Null, value)),
            (_, None) => Err("There is no connection.".into()),
        };
        if let Err(error) = outcome {
            emit_error(&Value::Null, &error);
        }
    }
    Ok(())
}

struct Connection {
    authorizer: Authorizer,
    client: Client,
}

impl Connection {
    async fn open(order: &Value, store: &InMemoryCredentialStore) -> Result<Self, Failure> {
        let authorizer = Authorizer::new(order, store).await?;
        let client = authorized(&authorizer, async || {
            let config = connect::http_config(order, &order["auth"]["headers"])?;
            let transport = StreamableHttpClientTransport::with_client(authorizer.http.clone(), config);
            connect::start(transport, &json!({"cache": "default"})).await
        })
        .await?;
        Ok(Self { authorizer, client })
    }

    /// Makes a call as many times at once as the order says, and gives one outcome.
    async fn call(&self, asked: &Value) -> Result<Value, Failure> {
        let order = Order::new(asked, &Value::Null, &self.client);
        let attempts = (0..asked["times"].as_u64().unwrap_or(1))
            .map(|_| authorized(&self.authorizer, async || calls::call(&self.client, &order).await));
        let flows_before = self.authorizer.flows_done();
        let outcomes = join_all(attempts).await;
        // The SDK's cache knows nothing of tokens, and leaves it to a caller who changes users on a connection.
        if self.authorizer.flows_done() != flows_before {
            self.client.clear_response_cache().await;
        }
        let values: Vec<Value> = outcomes.into_iter().collect::<Result<_, _>>()?;
        Ok(values.into_iter().next().unwrap_or_default())
    }
}

/// Does something, and does it again each time that the user has come back from authorizing.
async fn authorized<T>(
    authorizer: &Authorizer,
    attempt: impl AsyncFn() -> Result<T, Failure>,
) -> Result<T, Failure> {
    for _ in 0..MOST_FLOWS {
        let flows_before = authorizer.flows_done();
        let outcome = attempt().await;
        let Some(challenge) = outcome.as_ref().err().and_then(challenge_in) else { return outcome };
        authorizer.answer(challenge, flows_before).await?;
    }
    attempt().await
}

fn challenge_in(error: &Failure) -> Option<&str> {
    // At first only the error of a handshake had a method for this.
    if let Some(ServiceError::TransportSend(sending)) = error.downcast_ref() {
        return sending.error.downcast_ref::<StreamableHttpError<reqwest::Error>>()?.auth_challenge();
    }
    error.downcast_ref::<ClientInitializeError>()?.auth_challenge()
}
