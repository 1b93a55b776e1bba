//! Work that holds a credential is not pushed.

use caf_domain::Pushed;
use caf_fixtures::repo::Repo;

use crate::support::*;

async fn assert_held_back(script: &str, names: &[&str]) {
    let repo = Repo::new();
    let machine = Machine::new(&repo);
    let mut run = machine.start().await;
    run.turn(&format!("S={SECRET}; {script}")).await;
    assert_eq!(run.ship().await, Pushed::HoldsCredential(names.iter().map(|name| name.to_string()).collect()));
    assert_eq!(repo.head(BRANCH), None);
}

#[tokio::test]
async fn in_a_file_whatever_its_attributes_say() {
    let script = "echo '* -diff export-ignore' > .gitattributes; printf '\\0%s' $S > 'a b'; ln -s $S link; touch fine";
    assert_held_back(script, &["a b", "link"]).await;
}

#[tokio::test]
async fn across_two_pieces_of_a_large_file() {
    assert_held_back("(head -c 1048570 /dev/zero; echo $S; seq 99999) > big; echo x$S > last", &["big", "last"]).await;
}

#[tokio::test]
async fn in_the_path_of_a_file_whose_content_is_known() {
    assert_held_back("mkdir -p $S; cp README.md $S/copy", &["[redacted]/copy"]).await;
}

#[tokio::test]
async fn in_a_file_of_git_lfs() {
    assert_held_back("echo '*.bin filter=lfs -text' > .gitattributes; echo $S > a.bin", &["a.bin"]).await;
}

#[tokio::test]
async fn in_a_message_or_an_earlier_outgoing_commit() {
    let repo = Repo::new();
    let machine = Machine::new(&repo);
    let mut run = machine.start().await;
    run.turn(&format!("echo {SECRET} > notes")).await;
    run.work = run.checkout.commit(&run.work, &[], &format!("Subject\n\n{SECRET}"), NOW).await.unwrap().work;
    run.turn("rm notes").await;
    assert_eq!(run.ship().await, Pushed::HoldsCredential(vec!["commit message".into(), "notes".into()]));
}

#[tokio::test]
async fn but_not_in_what_is_not_sent() {
    let repo = Repo::new();
    repo.push(BRANCH, &[("by-a-person", SECRET)]);
    let machine = Machine::new(&repo);
    let mut run = machine.start().await;
    run.turn(&format!("echo again {SECRET} > notes")).await;
    run.turn("echo clean > notes").await;
    assert_eq!(run.ship().await, Pushed::Done);
}
