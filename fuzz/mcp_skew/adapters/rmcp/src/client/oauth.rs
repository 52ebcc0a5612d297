//! The SDK's OAuth flows, set up as the member `auth` of an order asks, in the steps of the SDK's guide.

use std::cell::Cell;

use rmcp::transport::auth::{
    AuthClient, AuthorizationManager, AuthorizationRequest, ClientCredentialsConfig, InMemoryCredentialStore,
    OAuthClientConfig, OAuthState, WWWAuthenticateParams,
};
use serde_json::Value;

use super::browser;
use crate::Failure;

pub struct Authorizer {
    /// Each clone has the same manager, so a transport goes on with the tokens of a later flow.
    pub http: AuthClient<reqwest::Client>,
    url: String,
    given: Value,
    flows_done: Cell<usize>,
}

impl Authorizer {
    pub async fn new(order: &Value, store: &InMemoryCredentialStore) -> Result<Self, Failure> {
        let (url, given) = (text(&order["url"]).to_owned(), order["auth"].clone());
        let mut manager = AuthorizationManager::new(&url).await?;
        manager.set_credential_store(store.clone());
        let mut http = reqwest::Client::new();
        if let Some(stamp) = given["stamp"].as_object() {
            let headers = stamp.iter().map(|(name, value)| Ok((name.parse()?, text(value).parse()?)));
            http = reqwest::Client::builder()
                .default_headers(headers.collect::<Result<_, Failure>>()?)
                .build()?;
            manager.with_client(http.clone())?;
        }
        let preset = &given["preset"];
        #[cfg(feature = "expected-issuer")]
        if let Some(issuer) = preset["issuer"].as_str() {
            manager.set_expected_issuer(issuer)?;
        }
        // The store has no place for a secret, so a caller who has one gives it again.
        if let (true, Some(secret)) =
            (manager.initialize_from_store().await?, preset["client_secret"].as_str())
        {
            let config = OAuthClientConfig::new(text(&preset["client_id"]), redirect_uri(&given));
            manager.configure_client(config.with_client_secret(secret))?;
        }
        Ok(Self { http: AuthClient::new(http, manager), url, given, flows_done: Cell::new(0) })
    }

    pub fn flows_done(&self) -> usize {
        self.flows_done.get()
    }

    /// Runs the flow that a challenge calls for, unless another call has run one since this call was sent.
    pub async fn answer(&self, challenge: &str, flows_before: usize) -> Result<(), Failure> {
        let mut place = self.http.auth_manager.lock().await;
        if self.flows_done() != flows_before {
            return Ok(());
        }
        // A flow takes the manager for itself. The lock keeps anyone from seeing the one that stands in.
        let manager = std::mem::replace(&mut *place, AuthorizationManager::new(&self.url).await?);
        let asked = WWWAuthenticateParams::parse(challenge, &self.url.parse()?);
        let (mut state, outcome);
        if asked.is_insufficient_scope() && !self.is_machine() {
            state = OAuthState::Authorized(manager);
            outcome = self.step_up(&mut state, &asked.scope.unwrap_or_default()).await;
        } else {
            state = OAuthState::Unauthorized(manager);
            outcome = self.authorize(&mut state, challenge).await;
        }
        *place = match state {
            OAuthState::Unauthorized(manager) | OAuthState::Authorized(manager) => manager,
            OAuthState::Session(session) => session.auth_manager,
            _ => unreachable!("no flow leads to another state"),
        };
        outcome.inspect(|()| self.flows_done.set(flows_before + 1))
    }

    async fn authorize(&self, state: &mut OAuthState, challenge: &str) -> Result<(), Failure> {
        if self.is_machine() {
            return Ok(state.authenticate_client_credentials(self.machine_config()).await?);
        }
        state.start_authorization(self.request().with_challenge(challenge)).await?;
        let callback = browser::visit(&state.get_authorization_url().await?).await?;
        Ok(state.handle_callback_url(&callback).await?)
    }

    async fn step_up(&self, state: &mut OAuthState, scope: &str) -> Result<(), Failure> {
        let address = state.request_scope_upgrade(scope, redirect_uri(&self.given)).await?;
        Ok(state.handle_callback_url(&browser::visit(&address).await?).await?)
    }

    /// Of a client's metadata the SDK takes only the name, a redirect URI and the scopes.
    fn request(&self) -> AuthorizationRequest {
        let optional = |value: &Value| value.as_str().map(str::to_owned);
        let mut request = AuthorizationRequest::new(redirect_uri(&self.given)).with_scopes(self.scopes());
        request.client_name = optional(&self.given["metadata"]["client_name"]);
        request.client_id = optional(&self.given["preset"]["client_id"]);
        request.client_secret = optional(&self.given["preset"]["client_secret"]);
        request.client_metadata_url = optional(&self.given["document"]);
        request
    }

    fn is_machine(&self) -> bool {
        self.given["metadata"]["grant_types"][0] == "client_credentials"
    }

    fn machine_config(&self) -> ClientCredentialsConfig {
        ClientCredentialsConfig::ClientSecret {
            client_id: text(&self.given["preset"]["client_id"]).to_owned(),
            client_secret: text(&self.given["preset"]["client_secret"]).to_owned(),
            scopes: self.scopes(),
            // For this grant the SDK has its caller name the resource.
            resource: Some(self.url.clone()),
        }
    }

    fn scopes(&self) -> Vec<String> {
        text(&self.given["metadata"]["scope"]).split_whitespace().map(str::to_owned).collect()
    }
}

fn redirect_uri(given: &Value) -> &str {
    text(&given["metadata"]["redirect_uris"][0])
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
