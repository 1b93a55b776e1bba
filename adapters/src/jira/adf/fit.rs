//! Cuts a comment to Jira's limit. Short blocks, such as a summary, stay whole, and long ones share the remaining room.

use super::Node;

/// Jira allows 32,767 characters. Counting the JSON's bytes is safe however Jira counts them.
const LIMIT: usize = 32_000;
/// With less than this for each block, it is better to leave the last ones out.
const SMALLEST_SHARE: usize = 2000;

pub(super) fn fitted(blocks: Vec<Node>) -> Vec<Node> {
    let mut sizes: Vec<usize> = blocks.iter().map(size).collect();
    if sizes.iter().sum::<usize>() <= LIMIT {
        return blocks;
    }
    let note = Node::paragraph(vec![Node::text("Cut short to fit Jira's limit.", vec![Node::new("em")])]);
    let mut room = LIMIT - size(&note);
    let share = fair_share(&mut sizes, room).max(SMALLEST_SHARE);
    let mut fitted = Vec::new();
    for block in blocks {
        let parts = match size(&block) <= share {
            true => vec![block],
            false => start_of(block, share - size(&note)).into_iter().chain([note.clone()]).collect(),
        };
        let Some(left) = room.checked_sub(parts.iter().map(size).sum()) else {
            fitted.push(note);
            break;
        };
        room = left;
        fitted.extend(parts);
    }
    fitted
}

/// Its bytes as JSON, and the comma after it.
fn size(node: &Node) -> usize {
    serde_json::to_vec(node).expect("a node holds only strings and numbers").len() + 1
}

/// The largest cap on each of `sizes` with which their sum fits in `room`.
fn fair_share(sizes: &mut [usize], mut room: usize) -> usize {
    sizes.sort_unstable();
    for (index, size) in sizes.iter().enumerate() {
        let share = room / (sizes.len() - index);
        if *size > share {
            return share;
        }
        room -= size;
    }
    LIMIT
}

/// The start of `node` that fits in `room` bytes. `None` if nothing fits.
fn start_of(mut node: Node, room: usize) -> Option<Node> {
    let (text, content) = (std::mem::take(&mut node.text), std::mem::take(&mut node.content));
    let mut room = room.checked_sub(size(&node) + r#","content":[]"#.len())?;
    let escaped_size = |c: char| match c {
        '"' | '\\' | '\n' | '\t' => 2,
        ..' ' => 6,
        _ => c.len_utf8(),
    };
    let mut spend = |bytes| room.checked_sub(bytes).map(|left| room = left).is_some();
    node.text = text.chars().take_while(|c| spend(escaped_size(*c))).collect();
    let mut children = content.into_iter().peekable();
    node.content.extend(std::iter::from_fn(|| children.next_if(|child| spend(size(child)))));
    // Half a row would leave its table ragged.
    node.content.extend(children.next().filter(|child| child.kind != "tableRow").and_then(|rest| start_of(rest, room)));
    Some(node).filter(|node| !node.text.is_empty() || !node.content.is_empty())
}
