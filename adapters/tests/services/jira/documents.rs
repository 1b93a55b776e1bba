//! Markdown to Jira's documents and back. The fake refuses a document that is misshapen or too long.

use caf_domain::{Issue, Trigger, UniqueId};
use caf_fixtures::services::Delivery;
use caf_fixtures::services::jira::Status;
use caf_ports::Comments;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::strategy::ValueTree;
use serde_json::{Value, json};

use super::Site;
use crate::decoders::{pointers, runner};

/// The document that Jira gets for `markdown`, and the Markdown that CAF reads back from it.
async fn round_trip(site: &Site, issue: &Issue, markdown: &str) -> (Value, String) {
    let posted = site.jira.post(issue, UniqueId::derive("any"), markdown).await;
    let posted = posted.unwrap_or_else(|failure| panic!("{failure}\n{markdown:.2000?}"));
    let both = (site.people.comments(7).remove(0).body, site.jira.list(issue).await.unwrap().remove(0).body);
    site.jira.delete(issue, &posted).await.unwrap();
    both
}

async fn read_back(markdown: &str) -> String {
    let site = Site::new();
    round_trip(&site, &site.issue(), markdown).await.1
}

/// Reads documents as the descriptions in a webhook.
fn reader() -> impl Fn(&str) -> String {
    let site = Site::new();
    let body = site.people.create(7, "Export orders", "@".into(), &[], Status::Ready).body;
    let body = String::from_utf8(body).unwrap();
    move |document| match site.heard(&Delivery::from_jira(body.replace("\"@\"", document))) {
        Some(Trigger::Ready { brief, .. }) => brief.description,
        other => panic!("not ready: {other:?}"),
    }
}

#[tokio::test]
async fn what_both_formats_have_comes_back_as_it_went() {
    let markdown = "## Result\n\n**SHOP-7** is *nearly* ~~done~~ ready: `a | b`, [the spec](https://git.example/spec)\n\
        and https://git.example/pull/1.\n\n3. Three\n   - Inner\n4. Four\n\n| AC | Result |\n|---|---|\n| 1 | a \\| b |\n|  | `x` |\n\n\
        > Quoted\n>\n> - item\n\n---\n\n````sh\necho '```'\n\nhttps://git.example\n````";
    assert_eq!(read_back(markdown).await, markdown);
}

#[tokio::test]
async fn web_addresses_become_links_and_nothing_else_acts() {
    let site = Site::new();
    let markdown = "See (https://a.example/1). **`code`** [x](javascript:run) <b>@ann</b> [~accountid:1]";
    let (document, _) = round_trip(&site, &site.issue(), markdown).await;
    let marked: Vec<_> =
        document["content"][0]["content"].as_array().unwrap().iter().filter(|node| node["marks"].is_array()).collect();
    let link = json!({"type": "link", "attrs": {"href": "https://a.example/1"}});
    let expected = [("https://a.example/1", link), ("code", json!({"type": "code"}))];
    assert_eq!(
        json!(marked),
        json!(expected.map(|(text, mark)| json!({"type": "text", "text": text, "marks": [mark]})))
    );
}

#[tokio::test]
async fn what_jira_does_not_nest_is_flattened() {
    let markdown = "> # Report\n> > Deeper\n>\n> | A | B |\n> |---|---|\n> | 1 | 2 |\n>\n> After\n\n- | A | B |\n  |---|---|\n  | 1 | 2 |";
    insta::assert_snapshot!(read_back(markdown).await, @r"
    > **Report**
    >
    > Deeper

    | A | B |
    |---|---|
    | 1 | 2 |

    > After

    - A | B

      1 | 2
    ");
}

#[tokio::test]
async fn long_parts_are_cut_and_the_summary_and_next_step_survive() {
    let questions = "- **Q** Which \"currency\"?\n".repeat(800);
    let (log, rows) = ("é\\\t\n".repeat(4000), "| 1 | PASS |\n".repeat(1000));
    let markdown =
        format!("**Summary**\n\n{questions}\n```\n{log}```\n\n| AC | Result |\n|---|---|\n{rows}\n**Next:** answer.");
    let read = read_back(&markdown).await;
    assert!(read.starts_with("**Summary**\n\n- **Q** Which") && read.ends_with("\n\n**Next:** answer."), "{read}");
    assert_eq!(read.matches("*Cut short to fit Jira's limit.*").count(), 3);
    assert!(["currency", "é\\", "| 1 | PASS |"].iter().all(|part| read.matches(part).count() > 30), "{read}");

    let read = read_back(&format!("Summary{}", "\n\nline".repeat(9000))).await;
    assert!(
        read.starts_with("Summary\n\nline") && read.ends_with("line\n\n*Cut short to fit Jira's limit.*"),
        "{read}"
    );
}

#[tokio::test]
async fn endless_nesting_keeps_its_words() {
    for opener in ["> ", "- ", "1. > "] {
        assert!(read_back(&format!("{}core", opener.repeat(10_000))).await.ends_with("core"), "{opener}");
    }
}

#[tokio::test]
async fn jira_takes_whatever_markdown_becomes() {
    let pieces = "\n¦\n\n¦> ¦- ¦1. ¦  ¦    ¦# ¦```¦`¦**¦*¦~~¦---¦|¦| a | b |\n|---|---|\n¦[¦](https://a.example)¦![¦<b>¦<!--¦\\¦\
        \r\n¦\t¦\0¦\u{1}¦é😀¦\"¦word¦http://¦&#10;¦===";
    let markdown = prop::collection::vec(select(pieces.split('¦').collect::<Vec<_>>()), 0..30);
    let (site, mut runner) = (Site::new(), runner());
    let issue = site.issue();
    for case in 0..600 {
        let sample = markdown.new_tree(&mut runner).unwrap().current().concat();
        let times = if case % 20 == 0 { 50_000 / sample.len().max(1) } else { 1 };
        round_trip(&site, &issue, &sample.repeat(times)).await;
    }
}

fn rich_document() -> Value {
    let text = |text: &str| json!({"type": "text", "text": text});
    let node = |kind: &str, attrs: Value, content: Value| json!({"type": kind, "attrs": attrs, "content": content});
    let leaf = |kind: &str, attrs: Value| json!({"type": kind, "attrs": attrs});
    let paragraph = |content: Value| node("paragraph", json!({}), content);
    let task = |state: &str, words: &str| node("taskItem", json!({"state": state}), json!([text(words)]));
    let tasks = |content: Value| node("taskList", json!({}), content);
    let cell = |content: Value| node("tableCell", json!({}), content);
    let two_lines = json!([paragraph(json!([text("a")])), paragraph(json!([text("b")]))]);
    json!({"type": "doc", "version": 1, "content": [
        node("heading", json!({"level": 2}), json!([text("Goal")])),
        paragraph(json!([
            leaf("mention", json!({"id": "1", "text": "@Ann"})),
            {"type": "text", "text": " by ", "marks": [{"type": "strong"}, {"type": "underline"}]},
            leaf("date", json!({"timestamp": "1893456000000"})), text(" "),
            leaf("emoji", json!({"shortName": ":tada:"})), text(" "), leaf("status", json!({"text": "URGENT"})),
            {"type": "hardBreak"}, leaf("inlineCard", json!({"url": "https://docs.example/a"})),
        ])),
        tasks(json!([task("DONE", "Plan"), tasks(json!([task("TODO", "Build")]))])),
        node("orderedList", json!({"order": 9}), json!([node("listItem", json!({}), two_lines.clone())])),
        node("panel", json!({"panelType": "warning"}), json!([paragraph(json!([text("Mind VAT")]))])),
        node("expand", json!({"title": "Log"}), json!([node("codeBlock", json!({"language": null}), json!([text("E1")]))])),
        node("mediaSingle", json!({}), json!([leaf("media", json!({"id": "1", "type": "file", "alt": "cart.png"}))])),
        node("table", json!({}), json!([node("tableRow", json!({}), json!([cell(two_lines)]))])),
        node("notInventedYet", json!({}), json!([paragraph(json!([text("Still read")]))])),
    ]})
}

#[test]
fn what_only_jira_has_is_read_too() {
    insta::assert_snapshot!(reader()(&rich_document().to_string()), @r"
    ## Goal

    @Ann **by** 2030-01-01 :tada: URGENT
    https://docs.example/a

    - [x] Plan
      - [ ] Build

    9. a

       b

    > Mind VAT

    **Log**

    ```
    E1
    ```

    [attachment: cart.png]

    | a<br>b |
    |---|

    Still read
    ");
}

#[test]
fn a_description_may_be_wiki_markup_missing_or_nested_without_end() {
    let read = reader();
    assert_eq!(read(r#""h2. Goal\n* \"CSV\"""#), "h2. Goal\n* \"CSV\"");
    assert_eq!(read("null"), "");
    let deep = r#"{"type":"x","content":["#.repeat(20_000) + &"]}".repeat(20_000);
    let document = format!(r#"{{"type":"doc","content":[{{"type":"text","text":"Top"}},{deep}]}}"#);
    assert_eq!(read(&document), "Top\n\n[left out: nested too deeply]");
}

#[test]
fn any_value_anywhere_in_a_document_spoils_only_its_own_block() {
    let (read, mut places) = (reader(), Vec::new());
    pointers(&rich_document(), String::new(), &mut places);
    places.retain(|place| place.starts_with("/content/") && !place.starts_with("/content/8"));
    let kinds = ["table", "tableRow", "codeBlock", "orderedList", "heading", "text", "date", "9223372036854775807"];
    let value = prop_oneof![
        select(vec![json!(null), json!([]), json!([[]]), json!({}), json!(-1), json!(u64::MAX), json!(0.5)]),
        select(kinds.to_vec()).prop_map(Value::from),
        "\\PC{0,12}".prop_map(Value::from),
    ];
    let check = |(place, value): (Index, Value)| {
        let mut document = rich_document();
        *document.pointer_mut(place.get::<String>(&places)).unwrap() = value;
        prop_assert!(read(&document.to_string()).ends_with("Still read"));
        Ok(())
    };
    runner().run(&(any::<Index>(), value), check).unwrap();
}
