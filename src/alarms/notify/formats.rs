//! What each service wants posted, and how it says no.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::hmac;
use serde::Deserialize;
use serde_json::{Value as Json, json};
use url::Url;

use super::refusal::Form;
use super::wording::{Digest, Wording};
use crate::base::{Message, message};

/// The service that a receiver is, which decides what is posted to it.
#[derive(Clone, Copy, Debug, PartialEq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    #[serde(alias = "钉钉")]
    Dingtalk,
    #[serde(alias = "企业微信")]
    Wecom,
    #[serde(alias = "lark", alias = "飞书")]
    Feishu,
    Slack,
    Json,
}

/// An HTTP request to a receiver.
pub struct Post {
    pub url: Url,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

impl Format {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// The least time between two messages. DingTalk and WeCom take 20 a minute, and no chat should
    /// get more.
    pub fn gap(self) -> Duration {
        Duration::from_millis(if self == Self::Json { 200 } else { 4000 })
    }

    /// The most events in one message. A chat has no limit, since its text counts those that do not
    /// fit.
    pub fn most_events(self) -> usize {
        if self == Self::Json { 1000 } else { usize::MAX }
    }

    /// A program follows each alarm by its id, and so gets every event.
    pub fn folds_repeats(self) -> bool {
        self != Self::Json
    }

    pub fn post(
        self,
        mut url: Url,
        secret: Option<&str>,
        digest: &Digest,
        wording: &Wording,
        now: i64,
    ) -> Post {
        let text = || wording.digest(digest);
        let mut headers = Vec::new();
        let mut body = match self {
            Self::Dingtalk | Self::Wecom => {
                json!({ "msgtype": "text", "text": { "content": text() } })
            }
            Self::Feishu => json!({ "msg_type": "text", "content": { "text": text() } }),
            Self::Slack => json!({ "text": text().replace('&', "&amp;"), "mrkdwn": false }),
            Self::Json if digest.form == Form::Full => json!({ "events": digest.events() }),
            Self::Json => json!({ "events": digest.events(), "shortened": true }),
        };
        let seconds = now / 1000;
        match (self, secret) {
            (Self::Dingtalk, Some(secret)) => {
                let sign = BASE64_STANDARD.encode(signature(secret, &format!("{now}\n{secret}")));
                url.query_pairs_mut()
                    .append_pair("timestamp", &now.to_string())
                    .append_pair("sign", &sign);
            }
            (Self::Feishu, Some(secret)) => {
                body["timestamp"] = seconds.to_string().into();
                body["sign"] =
                    BASE64_STANDARD.encode(signature(&format!("{seconds}\n{secret}"), "")).into();
            }
            (Self::Json, Some(secret)) => {
                let signed = signature(secret, &format!("{seconds}.{body}"));
                let hex =
                    String::from_iter(signed.as_ref().iter().map(|byte| format!("{byte:02x}")));
                headers = vec![
                    ("x-keywall-timestamp", seconds.to_string()),
                    ("x-keywall-signature", format!("sha256={hex}")),
                ];
            }
            _ => {}
        }
        Post { url, headers, body: body.to_string() }
    }

    /// What the body of a 2xx answer reports, if that is a failure.
    pub fn complaint(self, body: &str) -> Option<Message> {
        let Ok(Json::Object(fields)) = serde_json::from_str(body) else {
            // A chat service never answers so, and a portal or a wrong address does.
            let is_odd = self != Self::Json && !["", "ok"].contains(&body.trim());
            return is_odd.then(|| {
                if body.contains('<') { message!("a web page") } else { Message::verbatim(body) }
            });
        };
        let is_bad = |(name, value): &(&String, &Json)| {
            let text = crate::rows::text_of(value);
            match &name.to_lowercase().replace('_', "")[..] {
                "errcode" | "statuscode" | "code" => {
                    text.parse::<i64>().is_ok_and(|code| code != 0 && !(200..300).contains(&code))
                }
                "ok" | "success" => **value == false,
                "error" => !["", "null", "false", "0"].contains(&&text[..]),
                _ => false,
            }
        };
        let (name, code) = fields.iter().find(is_bad)?;
        let said = ["errmsg", "msg", "message", "error"]
            .iter()
            .find_map(|name| fields.get(*name)?.as_str());
        Some(Message::verbatim(match said {
            Some(said) if *code != said => format!("{name} {code}: {said}"),
            _ => format!("{name} {code}"),
        }))
    }
}

/// The number with which an answer's body names its error.
pub fn error_code(body: &str) -> Option<i64> {
    let answer: Json = serde_json::from_str(body).ok()?;
    ["errcode", "code"].iter().find_map(|name| crate::rows::text_of(answer.get(name)?).parse().ok())
}

fn signature(key: &str, text: &str) -> hmac::Tag {
    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes()), text.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_in_a_body_is_a_failure() {
        for (format, body, complaint) in [
            (Format::Dingtalk, r#"{"errcode":0,"errmsg":"ok"}"#, None),
            (
                Format::Dingtalk,
                r#"{"errcode":310000,"errmsg":"sign not match"}"#,
                Some("errcode 310000: sign not match"),
            ),
            (Format::Feishu, r#"{"StatusCode":0,"code":0,"msg":"success"}"#, None),
            (Format::Feishu, r#"{"code":19021,"msg":"bad sign"}"#, Some("code 19021: bad sign")),
            (Format::Wecom, "<html>Log in</html>", Some("a web page")),
            (Format::Slack, "ok", None),
            (Format::Slack, "no_service", Some("no_service")),
            (Format::Json, "thanks", None),
            (Format::Json, r#"{"code":200,"error":null}"#, None),
            (Format::Json, r#"{"code":"500","message":"失败"}"#, Some("code \"500\": 失败")),
            (Format::Json, r#"{"success":false}"#, Some("success false")),
        ] {
            assert_eq!(
                format.complaint(body).map(|said| said.english()).as_deref(),
                complaint,
                "{body}"
            );
        }
    }
}
