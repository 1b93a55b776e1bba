//! What one attempt has spent, against its budget.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};

use caf_domain::{Counted, Prices, Usage, Usd};
use tokio::sync::watch;

use super::Progress;

const BYTES_PER_TOKEN: u64 = 4;
const LONGEST_NAME: usize = 200;

pub struct Account {
    prices: Arc<Prices>,
    budget: Usd,
    counted: watch::Sender<Counted>,
    has_refused: AtomicBool,
    by_model: Mutex<BTreeMap<String, Usd>>,
}

/// The charge for one reply. It is settled when dropped, however the reply has ended.
pub struct Charge<'a> {
    account: &'a Account,
    model: String,
    /// The request's length, for a reply that gives no figures.
    asked: u64,
    charged: Usd,
    pub progress: Progress,
}

impl Account {
    pub fn new(prices: Arc<Prices>, budget: Usd) -> Self {
        let (counted, has_refused, by_model) = Default::default();
        Self { prices, budget, counted, has_refused, by_model }
    }

    pub fn subscribe(&self) -> watch::Receiver<Counted> {
        self.counted.subscribe()
    }

    /// Whether another request may be paid for.
    pub fn admits(&self) -> bool {
        // As with the CLI's own limit, a budget of nothing still buys one reply.
        let is_spent = self.counted.borrow().cost.usd >= self.budget.max(Usd(1));
        self.has_refused.fetch_or(is_spent, Relaxed);
        !is_spent
    }

    pub fn has_refused(&self) -> bool {
        self.has_refused.load(Relaxed)
    }

    /// The model whose finished replies have cost the most.
    pub fn main_model(&self) -> Option<String> {
        let by_model = self.by_model.lock().unwrap_or_else(PoisonError::into_inner);
        by_model.iter().max_by_key(|(_, usd)| **usd).map(|(model, _)| model.clone())
    }

    pub fn charge(&self, model: String, asked: u64) -> Charge<'_> {
        self.counted.send_modify(|counted| counted.replies += 1);
        Charge { account: self, model, asked, charged: Usd::ZERO, progress: Progress::default() }
    }
}

impl Charge<'_> {
    /// Books the figures that the reply has given so far.
    pub fn update(&mut self) {
        if let Some(usage) = self.progress.usage {
            self.book(usage, false);
        }
    }

    fn book(&mut self, usage: Usage, is_guess: bool) {
        let cost = self.account.prices.cost(&self.model, usage);
        let more = cost.usd.saturating_sub(self.charged);
        self.charged = self.charged + more;
        self.account.counted.send_if_modified(|counted| {
            counted.cost.usd = counted.cost.usd + more;
            counted.cost.estimated |= cost.estimated || is_guess;
            counted.lacks_price |= cost.estimated;
            more > Usd::ZERO
        });
    }
}

impl Drop for Charge<'_> {
    fn drop(&mut self) {
        let Progress { usage, is_final, written } = self.progress;
        let mut usage = usage.unwrap_or(Usage { input: self.asked / BYTES_PER_TOKEN, ..Usage::default() });
        if !is_final {
            usage.output = usage.output.max(written / BYTES_PER_TOKEN);
        }
        self.book(usage, !is_final);
        self.account.counted.send_modify(|counted| counted.tokens = counted.tokens + usage.into());
        // An agent chooses the name, which is shown to people.
        let name = self.model[..self.model.floor_char_boundary(LONGEST_NAME)].to_owned();
        let mut by_model = self.account.by_model.lock().unwrap_or_else(PoisonError::into_inner);
        let spent = by_model.entry(name).or_default();
        *spent = *spent + self.charged;
    }
}
