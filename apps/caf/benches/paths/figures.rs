//! Prints the results as a Markdown table.

use std::time::Instant;

#[derive(Clone, Copy)]
pub enum Target {
    AtLeast(f64),
    AtMost(f64),
}

pub fn heading() {
    println!("| Path | CAF | Compared with | Ratio | Target | Met |\n|---|--:|--:|--:|--:|---|");
}

pub fn compare(path: &str, unit: &str, ours: f64, theirs: f64, target: Target) {
    let ratio = ours / theirs;
    let (target, met) = match target {
        Target::AtLeast(least) => (format!("≥ {least}"), ratio >= least),
        Target::AtMost(most) => (format!("≤ {most}"), ratio <= most),
    };
    let met = if met { "yes" } else { "**no**" };
    println!("| {path} | {} {unit} | {} {unit} | {ratio:.2} | {target} | {met} |", rounded(ours), rounded(theirs));
}

/// A figure with nothing to compare it with.
pub fn state(path: &str, figure: &str) {
    println!("| {path} | {figure} | | | | |");
}

fn rounded(value: f64) -> String {
    format!("{value:.*}", usize::from(value < 100.0) + usize::from(value < 1.0))
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

pub fn millis_since(start: Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1e3
}

pub fn millis_of<T>(job: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    std::hint::black_box(job());
    millis_since(start)
}
