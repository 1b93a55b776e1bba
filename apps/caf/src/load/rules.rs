//! How each kind of value is read. The limits that hold for any config are in [`crate::config::rules`].

use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use caf_domain::{HostRule, Price, Prices, RepoName, Runner, TicketPrefix, Usd};
use secrecy::SecretString;
use serde_json::Value;
use tracing::Level;
use url::Url;

use super::reader::Reader;
use super::schema::{PRICE_PARTS, Shape};
use crate::config::rules::{self as allowed, Violation};

pub(super) struct Rule<T> {
    /// Completes "give …".
    pub wanted: &'static str,
    pub read: fn(&Value) -> Option<T>,
    pub shape: Shape,
}

impl<T> Rule<T> {
    const fn shaped(self, shape: Shape) -> Self {
        Self { shape, ..self }
    }
}

const fn rule<T>(wanted: &'static str, read: fn(&Value) -> Option<T>) -> Rule<T> {
    Rule { wanted, read, shape: Shape::Text }
}

impl Reader<'_> {
    pub fn report(&self, key: &str, violation: Option<Violation>) {
        if let Some(Violation { message, hint }) = violation {
            self.problem(key, message, hint);
        }
    }
}

pub const BOOLEAN: Rule<bool> = rule("true or false, without quotes", Value::as_bool).shaped(Shape::Boolean);
pub const SWITCH: Rule<bool> =
    rule("true, false, 1 or 0", |v| choice(v, &[("true", true), ("1", true), ("false", false), ("0", false)]));

pub const COUNT: Rule<u32> = rule("a whole number, 0 or more", whole).shaped(Shape::Whole(0));
pub const POSITIVE: Rule<u32> = rule(allowed::POSITIVE.wanted, positive).shaped(Shape::Whole(1));
pub const PORT: Rule<u16> = rule("a port from 1 to 65535", |v| positive(v)?.try_into().ok()).shaped(Shape::Whole(1));
pub const MILLISECONDS: Rule<Duration> =
    rule(allowed::MILLISECONDS.wanted, |v| Some(Duration::from_millis(positive(v)?.into()))).shaped(Shape::Whole(1));
pub const LEASE: Rule<Duration> =
    rule(allowed::LEASE.wanted, |v| (MILLISECONDS.read)(v).filter(allowed::LEASE.holds)).shaped(Shape::Whole(100));
pub const INTERVAL: Rule<Duration> =
    rule("milliseconds as a whole number, or 0 for never", |v| Some(Duration::from_millis(whole(v)?.into())))
        .shaped(Shape::Whole(0));
pub const SECONDS: Rule<Duration> =
    rule("seconds as a whole number, 1 or more", |v| Some(Duration::from_secs(positive(v)?.into())))
        .shaped(Shape::Whole(1));
pub const DAYS: Rule<Duration> =
    rule(allowed::DAYS.wanted, |v| Some(Duration::from_hours(24 * u64::from(positive(v)?)))).shaped(Shape::Whole(1));
pub const DOLLARS: Rule<Usd> =
    rule(allowed::DOLLARS.wanted, |v| dollars(v).filter(|dollars| *dollars >= 0.01).map(Usd::from_dollars))
        .shaped(Shape::Number);
pub const PRICES: Rule<Prices> = rule(
    "each model's US dollars per million tokens, such as my-model: {input: 3, cachedInput: 0.3, output: 15}",
    |v| v.as_object()?.iter().map(|(model, v)| Some((model.clone(), price(v)?))).collect::<Option<_>>().map(Prices),
)
.shaped(Shape::Prices);

pub const TEXT: Rule<String> = rule("text, in quotes if it looks like a number or a boolean", owned);
pub const LINE: Rule<String> = rule("one line of text, in quotes if it looks like a number", |v| {
    owned(v).filter(|line| !line.contains(char::is_control))
});
pub const TEXTS: Rule<Vec<String>> =
    rule("a list of texts, none of them blank, such as [a, b]", |v| list(v, owned)).shaped(Shape::List);
pub const VARIABLES: Rule<Vec<String>> = rule("a list of variables' names without values, such as [CI, TZ]", |v| {
    list(v, |name| owned(name).filter(|name| made_of(name, "_")))
})
.shaped(Shape::List);
pub const BASH_PATTERNS: Rule<Vec<String>> =
    rule(allowed::BASH_PATTERNS.wanted, |v| list(v, owned).filter(|all| (allowed::BASH_PATTERNS.holds)(all)))
        .shaped(Shape::List);
pub const TEST_COMMAND: Rule<String> =
    rule(allowed::TEST_COMMAND.wanted, |v| owned(v).filter(|command| (allowed::TEST_COMMAND.holds)(command)));
pub const TEMPLATE: Rule<String> =
    rule(allowed::TEMPLATE.wanted, |v| owned(v).filter(|template| (allowed::TEMPLATE.holds)(template)));
pub const TEST_RUNNERS: Rule<Vec<String>> =
    rule(allowed::TEST_RUNNERS.wanted, |v| list(v, owned).filter(|all| (allowed::TEST_RUNNERS.holds)(all)))
        .shaped(Shape::List);
pub const GLOBS: Rule<Vec<String>> =
    rule(allowed::GLOBS.wanted, |v| list(v, owned).filter(|all| (allowed::GLOBS.holds)(all))).shaped(Shape::List);

pub const HOST: Rule<String> = rule("an IP address or a host name without a port, such as 127.0.0.1", |v| {
    owned(v).filter(|host| host.parse::<IpAddr>().is_ok() || made_of(host, ".-"))
});
pub const HOST_RULES: Rule<Vec<HostRule>> = rule(
    "a list of host, \"*.host\" or host:port, with no scheme or path, and with a port for localhost or 127.0.0.1",
    |v| list(v, |rule| text(rule)?.parse().ok()),
)
.shaped(Shape::List);
pub const HTTP_URL: Rule<Url> = rule("an http:// or https:// address", |v| url(v, &["http", "https"]));
pub const GITLAB_API: Rule<Url> =
    rule(allowed::GITLAB_API.wanted, |v| (HTTP_URL.read)(v).filter(allowed::GITLAB_API.holds));
pub const HTTPS_URL: Rule<Url> = rule("an https:// address", |v| url(v, &["https"]));
pub const REDIS_URL: Rule<Url> = rule(
    "an address such as redis://:password@localhost:6379 or rediss://…, with any / ? or # in the password percent-encoded",
    |v| url(v, &["redis", "rediss"]),
);
pub const UUID: Rule<String> = rule("a UUID such as 3f2b8c1e-7a4d-4e9b-b6c5-0d1e2f3a4b5c", |v| {
    let is_hex = |group: &str| group.bytes().all(|byte| byte.is_ascii_hexdigit());
    let groups = text(v)?.split('-').map(|group| if is_hex(group) { group.len() } else { 0 });
    groups.eq([8, 4, 4, 4, 12]).then_some(text(v)?.to_lowercase())
});

pub const PROJECTS: Rule<Vec<String>> =
    rule("at least one project: a name, and under it ticketPrefix, repoCloneUrl, baseBranch and workspaceDir", |v| {
        Some(v.as_object().filter(|projects| !projects.is_empty())?.keys().cloned().collect())
    })
    .shaped(Shape::Map);
pub const PREFIX: Rule<TicketPrefix> =
    rule("capital letters and digits: the ABC of ABC-123", |v| text(v)?.parse().ok());
pub const CLONE_URL: Rule<(String, RepoName)> = rule(allowed::CLONE_URL.wanted, |v| {
    let address = text(v).filter(|address| (allowed::CLONE_URL.holds)(address))?;
    Some((address.to_owned(), RepoName::of_address(address)?))
});
pub const FOLDER: Rule<PathBuf> =
    rule(allowed::FOLDER.wanted, |v| Some(PathBuf::from(text(v)?)).filter(|dir| (allowed::FOLDER.holds)(dir)));
pub const BRANCH: Rule<String> =
    rule(allowed::BRANCH.wanted, |v| owned(v).filter(|name| made_of(name, "_-/.:") && (allowed::BRANCH.holds)(name)));

/// Any text: a webhook's secret or a password.
pub const SECRET: Rule<SecretString> = rule("text", |v| v.as_str().map(SecretString::from));
/// It travels in a header.
pub const TOKEN: Rule<SecretString> = rule("the token alone, on one line, in plain ASCII", |v| {
    text(v).filter(|token| token.bytes().all(|byte| matches!(byte, b' '..=b'~'))).map(SecretString::from)
});
pub const APP_ID: Rule<String> =
    rule("the App ID or the Client ID from the App's settings", |v| owned(v).filter(|id| made_of(id, ".")));
/// Many secret stores take only one line, with `\n` for each line end.
pub const PRIVATE_KEY: Rule<SecretString> = rule("the whole .pem file's text, with its BEGIN and END lines", |v| {
    let pem = text(v).filter(|pem| pem.matches("PRIVATE KEY-----").count() == 2)?;
    Some(pem.replace("\\r", "").replace("\\n", "\n").into())
});
pub const TUNNEL_NAME: Rule<String> = rule("a name of letters, digits and _-. that does not start with a dash", |v| {
    owned(v).filter(|name| made_of(name, "_-.") && !name.starts_with('-'))
});

pub const IS_PERSISTENT: Rule<bool> =
    rule("ephemeral or persistent", |v| choice(v, &[("ephemeral", false), ("persistent", true)]))
        .shaped(Shape::Word(&["ephemeral", "persistent"]));
pub const IS_REDIS: Rule<bool> = rule("sqlite or redis", |v| choice(v, &[("sqlite", false), ("redis", true)]))
    .shaped(Shape::Word(&["sqlite", "redis"]));
pub const IS_ENFORCED: Rule<bool> = rule("enforce or off", |v| choice(v, &[("enforce", true), ("off", false)]))
    .shaped(Shape::Word(&["enforce", "off"]));
pub const RUNNER: Rule<Runner> =
    rule("claude or codex", |v| text(v)?.parse().ok()).shaped(Shape::Word(&["claude", "codex"]));
pub const IS_OPEN: Rule<bool> = rule("allowlist or open", |v| choice(v, &[("allowlist", false), ("open", true)]))
    .shaped(Shape::Word(&["allowlist", "open"]));
pub const IS_PRODUCTION: Rule<bool> = rule("development, production or test", |v| {
    choice(v, &[("development", false), ("production", true), ("test", false)])
});
pub const IS_JSON: Rule<bool> = rule("text or json", |v| choice(v, &[("text", false), ("json", true)]));
pub const IS_FLOOR: Rule<bool> =
    rule("dashboard or agent-floor", |v| choice(v, &[("dashboard", false), ("agent-floor", true)]));
pub const LOG_LEVEL: Rule<Level> = rule("trace, debug, info, warn, error or fatal", |v| {
    choice(v, &[("fatal", Level::ERROR)]).or_else(|| text(v)?.parse().ok())
});

fn text(value: &Value) -> Option<&str> {
    Some(value.as_str()?.trim()).filter(|text| !text.is_empty())
}

fn owned(value: &Value) -> Option<String> {
    text(value).map(str::to_owned)
}

fn whole(value: &Value) -> Option<u32> {
    value.as_u64().map_or_else(|| text(value)?.parse().ok(), |number| number.try_into().ok())
}

fn positive(value: &Value) -> Option<u32> {
    whole(value).filter(|number| *number > 0)
}

fn dollars(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| text(value)?.parse().ok()).filter(|dollars| dollars.is_finite() && *dollars >= 0.0)
}

/// Without `cachedInput`, cached input costs as much as any other.
fn price(value: &Value) -> Option<Price> {
    value.as_object().filter(|parts| parts.keys().all(|key| PRICE_PARTS.contains(&key.as_str())))?;
    let [input, cached, output] = PRICE_PARTS.map(|part| &value[part]);
    Some(Price::new(dollars(input)?, dollars(if cached.is_null() { input } else { cached })?, dollars(output)?))
}

fn choice<T: Copy>(value: &Value, choices: &[(&str, T)]) -> Option<T> {
    let given = text(value)?;
    choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(given)).map(|(_, meaning)| *meaning)
}

fn list<T>(value: &Value, item: impl Fn(&Value) -> Option<T>) -> Option<Vec<T>> {
    value.as_array()?.iter().map(item).collect()
}

fn url(value: &Value, schemes: &[&str]) -> Option<Url> {
    Url::parse(text(value)?).ok().filter(|url| url.has_host() && schemes.contains(&url.scheme()))
}

fn made_of(text: &str, punctuation: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}
