//! Python's version specifiers, and Poetry's.

use std::cmp::Ordering;

/// Whether `version` meets `specifiers`, such as `>=3.9,<4`. A clause that cannot be parsed is ignored.
pub fn fits(version: [u64; 3], specifiers: &str) -> bool {
    specifiers.split("||").any(|choice| from_poetry(choice).split(',').all(|clause| meets(version, clause)))
}

/// Converts a Poetry constraint to pip's syntax: `^7.2` is `>=7.2,<8`. pip has no `||`, so a constraint with one allows
/// any version.
pub fn from_poetry(constraint: &str) -> String {
    let clause = |(operator, version): (&str, &str)| {
        let numbers = numbers(version);
        let last = numbers.len().checked_sub(1)?;
        let below_next = |index: usize| {
            let next = numbers[..index].iter().copied().chain([numbers[index].saturating_add(1)]);
            format!(">={version},<{}", next.map(|number| number.to_string()).collect::<Vec<_>>().join("."))
        };
        Some(match operator {
            "^" => below_next(numbers.iter().position(|number| *number != 0).unwrap_or(last)),
            "~" => below_next(last.min(1)),
            "" | "=" => format!("=={version}"),
            _ => format!("{operator}{version}"),
        })
    };
    let clauses: Vec<_> = clauses(constraint).into_iter().filter_map(clause).collect();
    if constraint.contains('|') { String::new() } else { clauses.join(",") }
}

/// Operators and versions. Poetry also separates clauses by spaces.
fn clauses(text: &str) -> Vec<(&str, &str)> {
    let (mut clauses, mut operator) = (Vec::new(), "");
    for word in text.split([',', ' ']).filter(|word| !word.is_empty()) {
        match word.split_at(word.find(|c| !"<>=!~^".contains(c)).unwrap_or(word.len())) {
            (alone, "") => operator = alone,
            ("", version) => clauses.push((std::mem::take(&mut operator), version)),
            clause => clauses.push(clause),
        }
    }
    clauses
}

fn meets(version: [u64; 3], clause: &str) -> bool {
    let Some((operator, wanted)) = clauses(clause).pop() else { return true };
    let mut wanted = numbers(wanted);
    wanted.truncate(version.len());
    // Compare only the components given: `<=3.12` and `==3.12` are meant to allow 3.12.1.
    let order = version[..wanted.len()].cmp(&wanted);
    match operator {
        ">=" => order.is_ge(),
        ">" => order.is_gt() || (order.is_eq() && version[wanted.len()..].iter().any(|number| *number > 0)),
        "<=" => order.is_le(),
        "<" => order.is_lt(),
        "!=" => order.is_ne(),
        "~=" => order.is_ge() && version.starts_with(&wanted[..wanted.len().saturating_sub(1)]),
        _ => order == Ordering::Equal,
    }
}

/// The leading numbers: `3.12.*` and `3.12.0rc1` both give 3 and 12.
pub fn numbers(version: &str) -> Vec<u64> {
    version.split('.').map_while(|part| part.parse().ok()).collect()
}
