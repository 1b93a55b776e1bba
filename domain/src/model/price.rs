//! What a model's replies cost.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Cost, Usd};

/// What a million tokens cost.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Price {
    pub input: Usd,
    /// Input that is read from the provider's cache.
    pub cached_input: Usd,
    pub output: Usd,
}

/// `budget.prices`, by model. They override the built-in ones.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Prices(pub BTreeMap<String, Price>);

/// The tokens and searches of one reply.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Usage {
    /// Input that neither came from the cache nor went into it.
    pub input: u64,
    pub cached_input: u64,
    /// Input that was put in the cache for five minutes, and for an hour.
    pub short_cache_write: u64,
    pub long_cache_write: u64,
    pub output: u64,
    pub web_searches: u64,
}

/// Input, cached input and output in dollars, as version 2.1.358 of the `claude` CLI prices them.
const BUILT_IN: [(&str, [f64; 3]); 16] = [
    ("claude-opus-5-6", UNKNOWN),
    ("claude-opus-5-5", [4.0, 0.2, 20.0]),
    ("claude-opus-5", [5.0, 0.5, 25.0]),
    ("claude-opus-4-8", [5.0, 0.5, 25.0]),
    ("claude-opus-4-7", [5.0, 0.5, 25.0]),
    ("claude-opus-4-6", [5.0, 0.5, 25.0]),
    ("claude-opus-4-5", [5.0, 0.5, 25.0]),
    ("claude-opus-4-1", [15.0, 1.5, 75.0]),
    ("claude-sonnet-5-6", [2.0, 0.1, 10.0]),
    ("claude-sonnet-5-5", [2.0, 0.1, 10.0]),
    ("claude-sonnet-5", [2.0, 0.2, 10.0]),
    ("claude-sonnet-4-6", [3.0, 0.3, 15.0]),
    ("claude-sonnet-4-5", [3.0, 0.3, 15.0]),
    ("claude-haiku-5-5", [0.1, 0.01, 0.5]),
    ("claude-haiku-4-5", [1.0, 0.1, 5.0]),
    ("claude-fable-5-2", [8.0, 0.2, 40.0]),
];
/// For another model with this word in its name, such as an older one or a provider's own name for one.
const FAMILIES: [(&str, [f64; 3]); 2] = [("haiku", [1.0, 0.1, 5.0]), ("sonnet", [3.0, 0.3, 15.0])];
/// Any other model is priced as the default one.
const UNKNOWN: [f64; 3] = [4.0, 0.2, 20.0];
const WEB_SEARCH: Usd = Usd(10_000);

impl Price {
    /// In dollars.
    pub fn new(input: f64, cached_input: f64, output: f64) -> Self {
        let [input, cached_input, output] = [input, cached_input, output].map(Usd::from_dollars);
        Self { input, cached_input, output }
    }
}

impl Prices {
    /// The price that the config gives. The built-in ones are all Claude's.
    pub fn given(&self, model: &str) -> Option<Price> {
        self.0.get(model).or_else(|| self.0.get(without_date(model))).copied()
    }

    /// It is an estimate if `model` has no price.
    pub fn cost(&self, model: &str, usage: Usage) -> Cost {
        let of_dollars = |[input, cached_input, output]: [f64; 3]| Price::new(input, cached_input, output);
        let built_in = || BUILT_IN.iter().find(|(name, _)| *name == without_date(model)).map(|it| of_dollars(it.1));
        let guess = || FAMILIES.iter().find(|(word, _)| model.contains(word)).map_or(UNKNOWN, |it| it.1);
        let known = self.given(model).or_else(built_in);
        let price = known.unwrap_or_else(|| of_dollars(guess()));

        let input = usage.input as f64 + 1.25 * usage.short_cache_write as f64 + 2.0 * usage.long_cache_write as f64;
        let per_million = input * price.input.dollars()
            + usage.cached_input as f64 * price.cached_input.dollars()
            + usage.output as f64 * price.output.dollars();
        let dollars = per_million / 1e6 + usage.web_searches as f64 * WEB_SEARCH.dollars();
        Cost { usd: Usd::from_dollars(dollars), estimated: known.is_none() }
    }
}

/// The replies that one attempt of an agent has got so far.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Counted {
    pub cost: Cost,
    pub tokens: Tokens,
    pub replies: u64,
    /// One of them was from a model that has no price.
    pub lacks_price: bool,
}

/// What some replies took, in and out.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    /// All of it, `cached` included.
    pub input: u64,
    pub cached: u64,
    pub output: u64,
}

/// What one attempt of an agent used, as far as its runner knows.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Used {
    pub tokens: Tokens,
    /// The one that did most of the work.
    pub model: Option<String>,
}

impl From<Usage> for Tokens {
    fn from(Usage { input, cached_input, short_cache_write, long_cache_write, output, .. }: Usage) -> Self {
        let input = [cached_input, short_cache_write, long_cache_write].into_iter().fold(input, u64::saturating_add);
        Self { input, cached: cached_input, output }
    }
}

impl std::ops::Add for Tokens {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            input: self.input.saturating_add(other.input),
            cached: self.cached.saturating_add(other.cached),
            output: self.output.saturating_add(other.output),
        }
    }
}

/// What the attempts of one conversation have cost so far.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spent {
    /// The CLI's last figure, which its next one will include.
    pub reported: Usd,
    pub charged: Usd,
}

impl Spent {
    /// The latest attempt's share of the CLI's figure for the whole conversation.
    pub fn added_by(self, total: Cost) -> Cost {
        Cost { usd: total.usd.saturating_sub(self.reported), ..total }
    }

    pub fn plus(self, reported: Cost, charged: Cost) -> Self {
        Self { reported: self.reported + reported.usd, charged: self.charged + charged.usd }
    }
}

impl Counted {
    /// The attempt's cost, given what its CLI `reported`. The higher figure stands, unless the CLI's is a bad guess.
    pub fn settle(self, reported: Cost) -> Cost {
        if self.overrules(reported) || self.cost.usd > reported.usd { self.cost } else { reported }
    }

    /// Whether the CLI has stopped for its budget only because of a bad guess, and may go on. It acts on no reply that
    /// takes it over the budget, so with a single reply it would never get further.
    pub fn may_go_on(self, reported: Cost, budget: Usd) -> bool {
        self.overrules(reported) && self.cost.usd < budget && self.replies > 1
    }

    /// The CLI had to guess a price that CAF knows.
    fn overrules(self, reported: Cost) -> bool {
        reported.estimated && self.replies > 0 && !self.lacks_price
    }
}

/// `claude-haiku-4-5-20251001` is `claude-haiku-4-5`.
fn without_date(model: &str) -> &str {
    let is_date = |text: &str| text.len() == 8 && text.bytes().all(|byte| byte.is_ascii_digit());
    model.rsplit_once('-').filter(|(_, last)| is_date(last)).map_or(model, |(name, _)| name)
}
