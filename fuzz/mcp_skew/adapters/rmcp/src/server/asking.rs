//! The tools that ask the client. Before 2026-07-28 they send requests, and from then on rounds.rs asks for them.

use rmcp::model::CreateMessageRequestParams;
use rmcp::service::ElicitationError;
use serde_json::{Value, json};

use super::call::{Call, has_capabilities_for};
use super::data::Part;
use super::forms;
use super::plain_tools::{Reply, complain, say};
use crate::Failure;
use crate::sdk::{ElicitRequestParams, from_json, to_json};

pub enum Question {
    Sampling(Box<CreateMessageRequestParams>),
    Elicitation(Box<ElicitRequestParams>),
    Roots,
}

/// The questions of one tool, prompt or template.
pub struct Asking {
    pub item: Part,
    /// Each with its key.
    pub questions: Vec<(String, Question)>,
}

impl Asking {
    /// None if the SDK's types cannot hold one of them.
    pub fn new(item: &Part) -> Option<Self> {
        let keyed = |ask: &Part| Some((ask.name().to_owned(), question_of(item, ask)?));
        let questions = item.at("asks").parts().iter().map(keyed).collect::<Option<_>>()?;
        Some(Self { item: item.clone(), questions })
    }

    pub async fn ask(&self, call: &Call) -> Reply {
        #[cfg(feature = "modern")]
        if super::call::is_modern(call) {
            use super::rounds::{Round, round};
            let retry = call.extensions.get().expect("the server passes it on");
            return match round(self, call, retry)? {
                Round::Ask(questions) => Ok(questions.into()),
                Round::Answered(answers) => self.repeat(&answers),
            };
        }
        if !has_capabilities_for(call, &self.item) {
            return complain("The client lacks what this tool needs.");
        }
        // The SDK does not stop a handler whose request is cancelled, and the answer may then never come.
        match call.ct.run_until_cancelled(self.send_requests(call)).await {
            Some(Ok(answers)) => self.repeat(&answers),
            Some(Err(error)) => complain(error),
            None => complain("The call was cancelled."),
        }
    }

    async fn send_requests(&self, call: &Call) -> Result<Value, Failure> {
        let mut answers = json!({});
        for (key, question) in &self.questions {
            answers[key] = match question {
                Question::Sampling(params) => to_json(&call.peer.create_message(*params.clone()).await?),
                Question::Roots => to_json(&call.peer.list_roots().await?),
                Question::Elicitation(_) if self.item.name() == "ask_user" => {
                    self.elicit_name(key, call).await?
                }
                Question::Elicitation(params) => {
                    to_json(&call.peer.create_elicitation(*params.clone()).await?)
                }
            };
        }
        if self.item.has("concludes") && answers["page"]["action"] == "accept" {
            call.peer.send_notification(from_json(self.item.at("concludes").value)?).await?;
        }
        Ok(answers)
    }

    /// The SDK's typed way to ask. It gives only the content, so it serves the tool that repeats no more.
    async fn elicit_name(&self, key: &str, call: &Call) -> Result<Value, ElicitationError> {
        match call.peer.elicit::<forms::Name>(self.item.at("asks").at(key).at("params").text("message")).await
        {
            Ok(name) => Ok(json!({"action": "accept", "content": name})),
            Err(ElicitationError::UserDeclined) => Ok(json!({"action": "decline"})),
            Err(ElicitationError::UserCancelled) => Ok(json!({"action": "cancel"})),
            Err(error) => Err(error),
        }
    }

    /// The three plainest tools sum up the answer. The others repeat the answers whole.
    pub fn repeat(&self, answers: &Value) -> Reply {
        let is_usable = |ask: &Part| {
            let answer = &answers[ask.name()];
            answer["action"] != "accept"
                || forms::fits(&ask.value["params"]["requestedSchema"], &answer["content"])
        };
        if !self.item.at("asks").parts().iter().all(is_usable) {
            return complain("The answer does not fit the form.");
        }
        let answer = &answers["answer"];
        say(match self.item.name() {
            "ask_model" => {
                format!("The model sent {}.", answer["content"]["type"].as_str().unwrap_or("a list"))
            }
            "ask_user" => format!("The user chose to {}.", answer["action"].as_str().unwrap_or_default()),
            "ask_roots" => format!("Roots: {}.", answer["roots"].as_array().map_or(0, Vec::len)),
            _ => answers.to_string(),
        })
    }
}

fn question_of(item: &Part, ask: &Part) -> Option<Question> {
    let params = ask.at("params");
    match (ask.text("method"), forms::schema_of(item)) {
        ("sampling/createMessage", _) => params.declare().map(Question::Sampling),
        ("elicitation/create", None) => params.declare().map(Question::Elicitation),
        ("elicitation/create", Some(schema)) => {
            let (message, requested_schema) = (params.text("message").to_owned(), schema.ok()?);
            let form = ElicitRequestParams::FormElicitationParams { meta: None, message, requested_schema };
            Some(Question::Elicitation(Box::new(form)))
        }
        _ => {
            // The SDK's call for the roots takes no params.
            params.omit();
            Some(Question::Roots)
        }
    }
}
