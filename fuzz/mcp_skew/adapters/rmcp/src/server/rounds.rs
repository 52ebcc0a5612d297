//! Ask a client of 2026-07-28, by returning `input_required`. The SDK leaves every check of the retry to the author.

use rmcp::ErrorData;
use rmcp::model::{
    CreateMessageRequest, CreateMessageResult, ElicitRequest, ElicitResult, InputRequest,
    InputRequiredResult, InputResponses, ListRootsRequest, ListRootsResult,
};
use serde_json::{Value, json};

use super::asking::{Asking, Question};
use super::call::{Call, has_capabilities_for, is_modern};
use super::data::{Part, SERVER};
use crate::sdk::{from_json, to_json};

/// What a request brings of the round before it.
#[derive(Clone)]
pub struct Retry {
    responses: InputResponses,
    state: Option<String>,
}

impl Retry {
    pub fn new(responses: &Option<InputResponses>, state: &Option<String>) -> Self {
        Self { responses: responses.clone().unwrap_or_default(), state: state.clone() }
    }
}

pub enum Round {
    Ask(InputRequiredResult),
    /// The answers, by key.
    Answered(Value),
}

pub fn round(asking: &Asking, call: &Call, retry: &Retry) -> Result<Round, ErrorData> {
    if !has_capabilities_for(call, &asking.item) {
        let needed = from_json(asking.item.at("requires").at("capabilities").value).unwrap_or_default();
        return Err(ErrorData::missing_required_client_capability(needed));
    }
    let state = SERVER.text("requestState");
    if retry.state.as_ref().is_some_and(|given| given != state) {
        return Err(ErrorData::invalid_params("This server gave out no such requestState.", None));
    }
    let mut answers = json!({});
    for (key, question) in &asking.questions {
        let Some(response) = retry.responses.get(key).filter(|_| retry.state.is_some()) else {
            let requests = asking.questions.iter().map(|(key, question)| (key.clone(), request_of(question)));
            return Ok(Round::Ask(InputRequiredResult::new(
                Some(requests.collect()),
                Some(state.to_owned()),
            )));
        };
        answers[key] = answer_to(question, response)
            .map_err(|error| ErrorData::invalid_params(error.to_string(), None))?;
    }
    Ok(Round::Answered(answers))
}

/// For a prompt or a template, which makes no use of the answers. None once it has them, or if it asks nothing.
pub fn still_to_ask(
    item: &Part,
    call: &Call,
    retry: &Retry,
) -> Result<Option<InputRequiredResult>, ErrorData> {
    let Some(asking) = Asking::new(item).filter(|_| item.has("asks")) else { return Ok(None) };
    if !is_modern(call) {
        return Err(ErrorData::invalid_params("The revision lacks what this item needs.", None));
    }
    Ok(match round(&asking, call, retry)? {
        Round::Ask(questions) => Some(questions),
        Round::Answered(_) => None,
    })
}

pub fn request_of(question: &Question) -> InputRequest {
    match question {
        Question::Sampling(params) => InputRequest::CreateMessage(CreateMessageRequest::new(*params.clone())),
        Question::Elicitation(params) => InputRequest::Elicitation(ElicitRequest::new(*params.clone())),
        Question::Roots => InputRequest::ListRoots(ListRootsRequest::default()),
    }
}

/// The response, as the SDK's type for it holds it.
pub fn answer_to(question: &Question, response: &Value) -> serde_json::Result<Value> {
    Ok(match question {
        Question::Sampling(_) => to_json(&from_json::<CreateMessageResult>(response)?),
        Question::Elicitation(_) => to_json(&from_json::<ElicitResult>(response)?),
        Question::Roots => to_json(&from_json::<ListRootsResult>(response)?),
    })
}
