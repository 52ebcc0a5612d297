//! A user who agrees at once.

use reqwest::header::LOCATION;
use reqwest::redirect::Policy;
use reqwest::{Client, Url};

use crate::Failure;

/// Gives the address of the harness's redirect, which is not followed.
pub async fn visit(address: &str) -> Result<String, Failure> {
    let url = Url::parse(address)?;
    if url.host_str() != Some("127.0.0.1") {
        return Err("The authorization URL is not the harness's.".into());
    }
    let response = Client::builder().no_proxy().redirect(Policy::none()).build()?.get(url).send().await?;
    Ok(response.headers().get(LOCATION).ok_or("The user did not come back.")?.to_str()?.to_owned())
}
