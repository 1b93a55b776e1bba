//! Who did something. A human member goes by their user id; all others share one name, which is no writer's.

const NOT_A_MEMBER: &str = "integration";

/// `member` is the user id, if a human member acted in person.
pub(super) fn name(member: Option<String>) -> String {
    member.unwrap_or_else(|| NOT_A_MEMBER.into())
}

pub(super) fn is_member(name: &str) -> bool {
    !name.is_empty() && name != NOT_A_MEMBER
}
