use caf_domain::{Cost, Counted, Price, Prices, Usage, Usd};

const MILLION: u64 = 1_000_000;

fn cost(dollars: f64, estimated: bool) -> Cost {
    Cost { usd: Usd::from_dollars(dollars), estimated }
}

#[test]
fn each_kind_of_token_has_its_price() {
    let prices = Prices([("ours".to_owned(), Price::new(4.0, 0.5, 20.0))].into());
    let none = Usage::default();
    for (usage, dollars) in [
        (Usage { input: MILLION, ..none }, 4.0),
        (Usage { cached_input: MILLION, ..none }, 0.5),
        (Usage { short_cache_write: MILLION, ..none }, 5.0),
        (Usage { long_cache_write: MILLION, ..none }, 8.0),
        (Usage { output: MILLION, ..none }, 20.0),
        (Usage { web_searches: 100, ..none }, 1.0),
    ] {
        assert_eq!(prices.cost("ours", usage), cost(dollars, false), "{usage:?}");
    }
}

#[test]
fn a_configured_price_beats_a_built_in_one_and_an_unknown_model_is_an_estimate() {
    let usage = Usage { output: MILLION, ..Usage::default() };
    let prices = Prices([("claude-haiku-4-5".to_owned(), Price::new(0.0, 0.0, 2.0))].into());
    assert_eq!(Prices::default().cost("claude-haiku-4-5-20251001", usage), cost(5.0, false));
    assert_eq!(prices.cost("claude-haiku-4-5-20251001", usage), cost(2.0, false));
    assert_eq!(prices.cost("us.anthropic.claude-haiku-4-5-v1:0", usage), cost(5.0, true));
    assert_eq!(prices.cost("vendor/ours", usage), cost(20.0, true));
}

#[test]
fn the_higher_figure_stands_unless_the_cli_guessed_a_price_that_is_known() {
    let counted = Counted { tokens: Default::default(), cost: cost(1.0, false), replies: 2, lacks_price: false };
    assert_eq!(counted.settle(cost(0.5, false)), counted.cost);
    assert_eq!(counted.settle(cost(3.0, false)), cost(3.0, false));
    assert_eq!(counted.settle(cost(3.0, true)), counted.cost);
    assert_eq!(Counted { lacks_price: true, ..counted }.settle(cost(3.0, true)), cost(3.0, true));
}
