//! Checkouts. Each is on one machine, and holds only the commits that it made, fetched or was given in a bundle.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use caf_domain::*;
use caf_ports::*;

use super::graph::{Files, differing, outside, put};
use super::{Process, State};

pub struct Tree {
    pub key: TicketKey,
    pub files: Files,
    /// The set-up command has succeeded here.
    pub installed: bool,
    /// What each conversation that survives here has cost.
    pub conversations: HashMap<UniqueId, Usd>,
    pub left_out: Vec<LeftOut>,
    pub has_attachments: bool,
    pub trusted_settings: bool,
    marked_set_up: bool,
    /// A check tree's files before any command ran.
    laid: Files,
    commits: HashSet<CommitId>,
    /// The conversation, the heads that it started from and ended at, and the files that it was given.
    turn: Option<(UniqueId, Vec<CommitId>, Files)>,
    /// What the turn wrote outside its scope. It is kept so that a repeated `end_turn` reports it too.
    out_of_scope: BTreeMap<String, Option<String>>,
}

impl State {
    pub fn tree(&mut self, root: &Path, key: &TicketKey) -> &mut Tree {
        self.trees.entry(root.into()).or_insert_with(|| Tree {
            key: key.clone(),
            files: Files::new(),
            installed: false,
            conversations: HashMap::new(),
            left_out: Vec::new(),
            has_attachments: false,
            trusted_settings: false,
            marked_set_up: false,
            laid: Files::new(),
            commits: HashSet::new(),
            turn: None,
            out_of_scope: BTreeMap::new(),
        })
    }
}

struct Opened {
    process: Process,
    key: TicketKey,
    site: Site,
}

fn site(root: PathBuf) -> Site {
    let mut site = Site::new("abc", root, "scratch", "caches", "lock");
    site.is_for_checks = site.root.ends_with("base") || site.root.ends_with("change");
    site
}

#[async_trait]
impl Workspace for Process {
    async fn remote_state(&self, project: &Project, key: &TicketKey) -> Result<RemoteState> {
        let remote_state = |State { graph, .. }: &mut State| {
            let missing = || Failure::refused(format!("The repository has no branch {}.", project.base_branch));
            let main = graph.branches.get(&project.base_branch).cloned().ok_or_else(missing)?;
            let tip = graph.branches.get(&key.branch()).cloned();
            let branch = tip.map(|tip| graph.describe(key, [&main, &graph.merge_base(&main, &tip), &tip, &tip]));
            let is_defined = |agent: &Agent| graph.files(&main).contains_key(&agent.definition_path());
            let agents = Agent::ALL.into_iter().filter(is_defined).collect();
            let pull_template = graph.files(&main).get(".github/pull_request_template.md").cloned();
            Ok(RemoteState { base: graph.describe(key, [&main; 4]), branch, agents, pull_template })
        };
        self.read("remote_state", remote_state).await?
    }

    async fn log(&self, _: &Project, tip: &CommitId) -> Result<Vec<LoggedCommit>> {
        let log = |State { graph, .. }: &mut State| {
            let ids = std::iter::successors(Some(tip), |id| graph.get(id).parents.first());
            let at = |id| graph.times.get(id).copied().unwrap_or_default().whole_seconds();
            ids.map(|id| LoggedCommit { id: id.clone(), at: at(id), message: graph.get(id).message.clone() }).collect()
        };
        self.read("log", log).await
    }

    async fn tickets(&self, _: &Project) -> Result<Vec<TicketKey>> {
        Ok(Vec::new())
    }

    async fn conflicts(&self, _: &Project, _: &TicketKey, work: &Work) -> Result<Vec<String>> {
        self.read("conflicts", |state| state.graph.merge(&work.parent, &work.trusted).1).await
    }

    async fn checkout(&self, _: &Project, key: &TicketKey, run: UniqueId) -> Result<Box<dyn Checkout>> {
        let site = site(format!("{}/{run}", self.machine).into());
        self.read("checkout", |_| Box::new(Opened { process: self.clone(), key: key.clone(), site }) as _).await
    }

    async fn discard(&self, _: &Project, run: UniqueId) -> Result<()> {
        let root = format!("{}/{run}", self.machine);
        self.write("discard", |state| state.trees.retain(|path, _| !path.starts_with(&root))).await
    }

    async fn prune(&self, _: Timestamp) -> Result<()> {
        Ok(())
    }
}

impl Opened {
    fn tree<'a>(&self, state: &'a mut State) -> &'a mut Tree {
        state.tree(&self.site.root, &self.key)
    }

    fn edit(&self, files: &mut Files, edits: &[Edit]) {
        for edit in edits {
            match edit {
                Edit::Write(artifact, text) => put(files, &artifact.path(&self.key), Some(text)),
                Edit::Remove(artifact) => put(files, &artifact.path(&self.key), None),
            }
        }
    }

    /// Whether the commit is one of the checkout's, or an ancestor of one.
    fn holds(&self, state: &mut State, commit: &CommitId) -> bool {
        let own = self.tree(state).commits.clone();
        own.contains(commit) || own.iter().any(|own| state.graph.history(own).contains(commit))
    }

    fn made(&self, state: &mut State, work: &Work, parent: &CommitId, head: &CommitId) -> Snapshot {
        self.tree(state).commits.insert(head.clone());
        state.graph.describe(&self.key, [&work.trusted, &work.base, parent, head])
    }
}

#[async_trait]
impl CheckTrees for Opened {
    async fn sources(&self, work: &Work, _: PathFilter) -> Result<Sources> {
        let read = |state: &mut State| {
            let [base, change] =
                [&work.base, &work.head].map(|commit| outside(".caf/tasks/", state.graph.files(commit)));
            let changed = differing(&base, &change);
            Sources { base: base.into_iter().collect(), change: change.into_iter().collect(), changed }
        };
        self.process.read("sources", read).await
    }

    async fn lay(&self, work: &Work, tree: Side, layout: &Layout, fresh: bool) -> Result<Site> {
        let site = site(self.site.root.join(tree.to_string()));
        let lay = |state: &mut State| {
            let (own, other) =
                if layout.side == Side::Base { (&work.base, &work.head) } else { (&work.head, &work.base) };
            let mut files = outside(".caf/tasks/", state.graph.files(own));
            for (path, edit) in &layout.edits {
                match edit {
                    FileEdit::FromOtherSide => put(&mut files, path, state.graph.files(other).get(path)),
                    FileEdit::Write(text) => put(&mut files, path, Some(text)),
                }
            }
            let tree = state.tree(&site.root, &self.key);
            (tree.laid, tree.files, tree.installed) = (files.clone(), files, tree.installed && !fresh);
            site
        };
        self.process.write("lay", lay).await
    }

    async fn rewritten(&self, tree: Side) -> Result<Vec<String>> {
        let compare = |state: &mut State| {
            let tree = state.tree(&self.site.root.join(tree.to_string()), &self.key);
            differing(&tree.laid, &tree.files).into_iter().collect()
        };
        self.process.read("rewritten", compare).await
    }

    async fn recall(&self, key: UniqueId) -> Option<Vec<u8>> {
        self.process.world.state().remembered.get(&(self.process.machine, key)).cloned()
    }

    async fn remember(&self, key: UniqueId, bytes: Vec<u8>) {
        self.process.world.state().remembered.insert((self.process.machine, key), bytes);
    }
}

#[async_trait]
impl Checkout for Opened {
    fn site(&self) -> &Site {
        &self.site
    }

    async fn has(&self, work: &Work) -> Result<bool> {
        self.process
            .read("has", |state| self.tree(state).commits.contains(&work.head) && self.holds(state, &work.parent))
            .await
    }

    async fn restore(&self, work: &Work, bundle: Option<Vec<u8>>) -> Result<()> {
        let restore = |state: &mut State| {
            if bundle.as_deref() == Some(work.head.as_str().as_bytes()) {
                self.tree(state).commits.insert(work.head.clone());
            }
            for commit in [&work.head, &work.parent] {
                if !self.holds(state, commit) && !state.graph.is_pushed(commit) {
                    return Err(Failure::refused(
                        "It is not on this machine or the remote, and no checkpoint holds it.",
                    ));
                }
                self.tree(state).commits.insert(commit.clone());
            }
            Ok(())
        };
        self.process.write("restore", restore).await?
    }

    async fn bundle(&self, work: &Work) -> Result<Option<Vec<u8>>> {
        self.process.read("bundle", |_| (work.head != work.base).then(|| work.head.as_str().into())).await
    }

    async fn read(&self, commit: &CommitId, path: &str) -> Result<Option<String>> {
        self.process.read("read", |state| state.graph.files(commit).get(path).cloned()).await
    }

    async fn diff(&self, work: &Work, limit: usize) -> Result<String> {
        let state = self.process.world.state();
        let [old, new] = [&work.base, &work.head].map(|commit| outside(".caf/tasks/", state.graph.files(commit)));
        let (paths, text) = (differing(&old, &new), |path| new.get(path).map_or("", String::as_str));
        let patch: String = paths.iter().map(|path| format!("+++ b/{path}\n+{}\n", text(path))).collect();
        Ok(if patch.len() <= limit { patch } else { Vec::from_iter(paths).join("\n") })
    }

    async fn reset(&self, work: &Work, revision: Revision) -> Result<()> {
        let reset = |state: &mut State| {
            let files = state.graph.files(if revision == Revision::Head { &work.head } else { &work.base }).clone();
            let tree = self.tree(state);
            (tree.files, tree.turn) = (files, None);
        };
        self.process.write("reset", reset).await
    }

    async fn is_set_up(&self) -> bool {
        self.tree(&mut self.process.world.state()).marked_set_up
    }

    async fn mark_set_up(&self) -> Result<()> {
        self.process.write("mark_set_up", |state| self.tree(state).marked_set_up = true).await
    }

    async fn holds_turn(&self, work: &Work, conversation: UniqueId) -> bool {
        let state = &mut self.process.world.state();
        self.tree(state).turn.as_ref().is_some_and(|(id, heads, _)| *id == conversation && heads.contains(&work.head))
    }

    async fn begin_turn(
        &self,
        work: &Work,
        rules: &WriteRules,
        conversation: UniqueId,
        continuing: bool,
    ) -> Result<()> {
        let begin = |state: &mut State| {
            let mut given = state.graph.files(&work.head).clone();
            let tree = self.tree(state);
            match tree.turn.take().filter(|_| continuing) {
                Some((_, heads, earlier)) if heads[0] == work.head => given = earlier,
                Some(_) => tree.out_of_scope.clear(),
                None => {
                    self.edit(&mut given, &rules.prepare);
                    (tree.files, tree.left_out) = (given.clone(), Vec::new());
                    tree.out_of_scope.clear();
                }
            }
            tree.trusted_settings = rules.trusted_settings;
            tree.turn = Some((conversation, vec![work.head.clone()], given));
        };
        self.process.write("begin_turn", begin).await
    }

    async fn end_turn(&self, work: &Work, rules: &WriteRules) -> Result<AgentChanges> {
        let end = |state: &mut State| {
            let tree = self.tree(state);
            let (_, _, given) = tree.turn.as_ref().ok_or(Failure::crashed("The checkout holds no turn."))?;
            for path in differing(given, &tree.files).into_iter().filter(|path| !rules.scope.allows(path)) {
                tree.out_of_scope.insert(path.clone(), tree.files.get(&path).cloned());
                put(&mut tree.files, &path, given.get(&path));
            }
            let diff = |(path, text): (&String, &Option<String>)| {
                let artifact = Artifact::ALL.into_iter().find(|artifact| artifact.path(&self.key) == *path)?;
                Some((artifact, format!("+{}", text.as_ref()?)))
            };
            let undone = tree.out_of_scope.iter().filter_map(diff).collect();
            let out_of_scope = tree.out_of_scope.keys().cloned().collect();
            let (files, left_out) = (tree.files.clone(), tree.left_out.clone());
            let is_unchanged = files == *state.graph.files(&work.parent);
            let head = if is_unchanged { work.parent.clone() } else { state.graph.add(&[&work.parent], "", files) };
            self.tree(state).turn.iter_mut().for_each(|(_, heads, _)| heads.push(head.clone()));
            Ok(AgentChanges { snapshot: self.made(state, work, &work.parent, &head), undone, out_of_scope, left_out })
        };
        self.process.write("end_turn", end).await?
    }

    async fn attach(&self, _: Vec<(String, Vec<u8>)>) -> Result<()> {
        self.process.write("attach", |state| self.tree(state).has_attachments = true).await
    }

    async fn has_attachments(&self) -> bool {
        self.tree(&mut self.process.world.state()).has_attachments
    }

    async fn keep_pictures(&self, work: &Work, pictures: Vec<(String, Arc<[u8]>)>) -> Result<Option<Snapshot>> {
        let keep = |state: &mut State| {
            let (folder, before) = (self.key.task_dir() + Picture::FOLDER, state.graph.files(&work.head).clone());
            let mut files = outside(&folder, &before);
            files.extend(
                pictures.iter().map(|(name, bytes)| (folder.clone() + name, String::from_utf8_lossy(bytes).into())),
            );
            let head = (files != before).then(|| state.graph.add(&[&work.head], "", files))?;
            Some(self.made(state, work, &work.parent, &head))
        };
        self.process.write("keep_pictures", keep).await
    }

    async fn merge_in_base(&self, work: &Work) -> Result<Snapshot> {
        let merge = |state: &mut State| {
            let head = state.graph.add(&[&work.parent], "", state.graph.merge(&work.parent, &work.trusted).0);
            self.made(state, &Work { base: work.trusted.clone(), ..work.clone() }, &work.parent, &head)
        };
        self.process.write("merge_base", merge).await
    }

    async fn commit(&self, work: &Work, edits: &[Edit], message: &str, at: Timestamp) -> Result<Snapshot> {
        let commit = |state: &mut State| {
            let mut files = state.graph.files(&work.head).clone();
            self.edit(&mut files, edits);
            let is_merge = !state.graph.history(&work.parent).contains(&work.base);
            let parents = &[&work.parent, &work.base][..=usize::from(is_merge)];
            let is_empty = !is_merge && files == *state.graph.files(&work.parent);
            let id = if is_empty { work.parent.clone() } else { state.graph.add(parents, message, files) };
            if !is_empty {
                state.graph.times.insert(id.clone(), at);
            }
            self.made(state, work, &id, &id)
        };
        self.process.write("commit", commit).await
    }

    async fn push(&self, work: &Work, branch: &str, seen: Option<&CommitId>) -> Result<Pushed> {
        let push = |state: &mut State| {
            let graph = &state.graph;
            let theirs = graph.branches.get(branch).unwrap_or(&work.base);
            match graph.merge_base(theirs, &work.parent) {
                shared if shared == work.parent && graph.branches.contains_key(branch) => return Pushed::Done,
                _ if seen.is_some() && !graph.branches.contains_key(branch) => return Pushed::BranchGone,
                _ if seen.is_some_and(|seen| !graph.history(theirs).contains(seen)) => return Pushed::Rewritten,
                _ if !graph.is_pushed(&work.base) => return Pushed::Rewritten,
                shared if shared != *theirs => return Pushed::Behind,
                _ => {}
            }
            let outgoing = &graph.history(&work.parent) - &graph.history(theirs);
            let files = outgoing.iter().flat_map(|commit| graph.files(commit));
            let leaks = files.filter(|(_, text)| state.settings.redactor.finds_any(text.as_bytes()));
            let leaks: Vec<_> = leaks.map(|(path, _)| path.clone()).collect();
            if !leaks.is_empty() {
                return Pushed::HoldsCredential(leaks);
            }
            if outgoing.iter().flat_map(|commit| graph.files(commit)).any(|(_, text)| text.contains("120 MB")) {
                return Pushed::TooLarge("GH001: Large files detected.".into());
            }
            let subject = graph.get(&work.parent).message.lines().next().unwrap_or_default();
            state.log(format!("push {} to {branch}: {subject}", work.parent.short()));
            state.graph.branches.insert(branch.into(), work.parent.clone());
            state.audit_pull(branch);
            Pushed::Done
        };
        self.process.write("push", push).await
    }

    async fn replay(&self, work: &Work, seen: Option<&CommitId>, message: &str, at: Timestamp) -> Result<Merged> {
        let replay = |state: &mut State| {
            let graph = &mut state.graph;
            let trusted = graph.branches["main"].clone();
            let theirs = seen.and_then(|_| graph.branches.get(&self.key.branch())).cloned();
            let onto = theirs.as_ref().unwrap_or(&trusted);
            let their_files = graph.add(&[seen.unwrap_or(&work.base)], "", graph.files(onto).clone());
            match graph.merge(&work.parent, &their_files) {
                (files, paths) if paths.is_empty() => {
                    let (id, base) = (graph.add(&[onto], message, files), graph.merge_base(onto, &trusted));
                    graph.times.insert(id.clone(), at);
                    Merged::Clean {
                        snapshot: self.made(state, &Work { trusted, base, ..work.clone() }, &id, &id),
                        theirs,
                    }
                }
                (_, paths) => Merged::Conflict { paths },
            }
        };
        self.process.write("replay", replay).await
    }

    async fn merge_remote(&self, work: &Work, seen: Option<&CommitId>, message: &str, at: Timestamp) -> Result<Merged> {
        let merge = |state: &mut State| {
            let tip = state.graph.branches.get(&self.key.branch());
            let tip =
                tip.filter(|tip| seen.is_none_or(|seen| state.graph.history(tip).contains(seen))).or(seen).cloned();
            let theirs = tip.clone().unwrap_or(work.parent.clone());
            match state.graph.merge(&work.parent, &theirs) {
                (files, paths) if paths.is_empty() => {
                    let id = match state.graph.merge_base(&work.parent, &theirs) {
                        shared if shared == theirs => work.parent.clone(),
                        shared if shared == work.parent => theirs,
                        _ => state.graph.add(&[&work.parent, &theirs], message, files),
                    };
                    state.graph.times.entry(id.clone()).or_insert(at);
                    Merged::Clean { snapshot: self.made(state, work, &id, &id), theirs: tip }
                }
                (_, paths) => Merged::Conflict { paths },
            }
        };
        self.process.write("merge_remote", merge).await
    }

    async fn manual_changes(&self, work: &Work, since: &CommitId) -> Result<String> {
        let stat = |State { graph, .. }: &mut State| {
            let later = &graph.history(&work.parent) - &graph.history(since);
            let theirs =
                later.iter().map(|id| graph.get(id)).filter(|commit| !text::commit::is_own(&commit.message, &self.key));
            let paths = theirs.flat_map(|commit| differing(graph.files(&commit.parents[0]), &commit.files));
            paths.map(|path| format!("{path} | 1 +\n")).collect()
        };
        self.process.read("manual_changes", stat).await
    }
}

/// Holds this implementation to the same promises as the git adapter.
mod contract {
    use caf_fixtures::contracts::checkout::{Driver, KEY, MACHINES};

    use super::*;
    use crate::world::{CREDENTIAL, World, project};

    caf_fixtures::checkout_contract!(Machines::new());

    struct Machines {
        world: World,
        processes: [Process; MACHINES],
    }

    impl Machines {
        fn new() -> Self {
            // The audit of each push reads the ticket's events.
            let world =
                World::unstaffed(|state| drop(state.storage.rows.insert(KEY.parse().unwrap(), Default::default())));
            Self { processes: std::array::from_fn(|machine| Process::new(&world, machine)), world }
        }
    }

    impl Driver for Machines {
        fn project(&self) -> Project {
            project()
        }

        fn machine(&self, number: usize) -> &dyn Workspace {
            &self.processes[number]
        }

        fn credential(&self) -> &str {
            CREDENTIAL
        }

        fn push(&self, branch: &str, files: &[(&str, &str)]) -> CommitId {
            let mut state = self.world.state();
            files.iter().for_each(|(path, text)| state.commit_by_hand(branch, path, text));
            state.graph.branches[branch].clone()
        }

        fn delete_branch(&self, branch: &str) {
            self.world.state().graph.branches.remove(branch);
        }

        fn rewind(&self, branch: &str, to: &CommitId) {
            self.world.state().graph.branches.insert(branch.into(), to.clone());
        }

        fn tip(&self, branch: &str) -> Option<CommitId> {
            self.world.state().graph.branches.get(branch).cloned()
        }

        fn parents(&self, commit: &CommitId) -> Vec<CommitId> {
            self.world.state().graph.get(commit).parents.clone()
        }

        fn write(&self, site: &Site, path: &str, text: &str) {
            self.world.state().trees.get_mut(&site.root).unwrap().files.insert(path.into(), text.into());
        }

        fn file(&self, site: &Site, path: &str) -> Option<String> {
            self.world.state().trees[&site.root].files.get(path).cloned()
        }
    }
}
