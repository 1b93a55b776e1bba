//! What each kind of value must be.

use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use caf_domain::{RepoName, TicketPrefix, Usd, shell, toolchain};
use secrecy::SecretString;
use serde_json::Value;
use tracing::Level;
use url::Url;

use super::schema::Shape;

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

pub const BOOLEAN: Rule<bool> = rule("true or false, without quotes", Value::as_bool).shaped(Shape::Boolean);
pub const SWITCH: Rule<bool> =
    rule("true, false, 1 or 0", |v| choice(v, &[("true", true), ("1", true), ("false", false), ("0", false)]));

pub const COUNT: Rule<u32> = rule("a whole number, 0 or more", whole).shaped(Shape::Whole(0));
pub const POSITIVE: Rule<u32> = rule("a whole number, 1 or more", positive).shaped(Shape::Whole(1));
pub const PORT: Rule<u16> = rule("a port from 1 to 65535", |v| positive(v)?.try_into().ok()).shaped(Shape::Whole(1));
pub const MILLISECONDS: Rule<Duration> =
    rule("milliseconds as a whole number from 1 to 4294967295", |v| Some(Duration::from_millis(positive(v)?.into())))
        .shaped(Shape::Whole(1));
pub const LEASE: Rule<Duration> = rule("milliseconds as a whole number, 100 or more", |v| {
    (MILLISECONDS.read)(v).filter(|lease| lease.as_millis() >= 100)
})
.shaped(Shape::Whole(100));
pub const INTERVAL: Rule<Duration> =
    rule("milliseconds as a whole number, or 0 for never", |v| Some(Duration::from_millis(whole(v)?.into())))
        .shaped(Shape::Whole(0));
pub const SECONDS: Rule<Duration> =
    rule("seconds as a whole number, 1 or more", |v| Some(Duration::from_secs(positive(v)?.into())))
        .shaped(Shape::Whole(1));
pub const DAYS: Rule<Duration> =
    rule("days as a whole number, 1 or more", |v| Some(Duration::from_hours(24 * u64::from(positive(v)?))))
        .shaped(Shape::Whole(1));
pub const DOLLARS: Rule<Usd> = rule("US dollars as a number from 0.01, such as 12.5", |v| {
    let dollars: f64 = v.as_f64().or_else(|| text(v)?.parse().ok())?;
    (dollars.is_finite() && dollars >= 0.01).then(|| Usd::from_dollars(dollars))
})
.shaped(Shape::Number);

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
    rule("a list of patterns such as \"make test *\"; none may be blank, only *, Bash or Bash(...)", |v| {
        let is_pattern = |text: &String| {
            !text.chars().all(|c| c == '*' || c.is_whitespace()) && text != "Bash" && !text.starts_with("Bash(")
        };
        list(v, |pattern| owned(pattern).filter(is_pattern))
    })
    .shaped(Shape::List);
pub const TEST_COMMAND: Rule<String> = rule("a command that holds {file} or {name}, such as node --test {file}", |v| {
    owned(v).filter(|command| shell::is_template(command))
});
pub const TEST_RUNNERS: Rule<Vec<String>> =
    rule("a list of cargo, go, pytest, unittest, django, or commands that start a runner that CAF knows, such as vitest -c unit.ts", |v| {
        list(v, |runner| owned(runner).filter(|runner| toolchain::is_runner(runner)))
    })
    .shaped(Shape::List);
pub const GLOBS: Rule<Vec<String>> =
    rule("a list of globs from the repository's root, such as [\"**/build/test-results/**/*.xml\"]", |v| {
        let is_inside = |glob: &String| !glob.starts_with('/') && glob.split('/').all(|part| part != "..");
        list(v, |glob| owned(glob).filter(is_inside))
    })
    .shaped(Shape::List);

pub const HOST: Rule<String> = rule("an IP address or a host name without a port, such as 127.0.0.1", |v| {
    owned(v).filter(|host| host.parse::<IpAddr>().is_ok() || made_of(host, ".-"))
});
pub const HTTP_URL: Rule<Url> = rule("an http:// or https:// address", |v| url(v, &["http", "https"]));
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
pub const CLONE_URL: Rule<(String, RepoName)> =
    rule("an address that ends in owner/name and holds no token, such as https://github.com/acme/shop.git", |v| {
        let address = text(v)?;
        let holds_token = Url::parse(address).is_ok_and(|url| {
            url.password().is_some() || url.scheme().starts_with("http") && !url.username().is_empty()
        });
        let is_address = address.starts_with('/') || address.contains(':') && !address.starts_with('-');
        (is_address && !holds_token).then_some((address.to_owned(), RepoName::of_address(address)?))
    });
pub const FOLDER: Rule<PathBuf> = rule("an absolute path without .., such as /var/lib/caf/shop", |v| {
    Some(PathBuf::from(text(v)?)).filter(|dir| dir.is_absolute() && dir.iter().all(|part| part != ".."))
});
pub const BRANCH: Rule<String> = rule("a branch name of letters, digits and _-/.: in quotes if it is a number", |v| {
    owned(v).filter(|name| made_of(name, "_-/.:") && !name.starts_with('-') && !name.contains(".."))
});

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
