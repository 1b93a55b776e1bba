//! Watches a running CLI, and ends it on request, if it prints too much, or if it keeps running after its result.

use std::time::Duration;

use caf_domain::{CommandEnd, Picture};
use caf_ports::AgentStart;
use tokio::sync::watch;

use super::exit::{Cause, CliExit, FLOOD_MIB};
use super::stream::{Stream, Summary};
use crate::launcher::{Launch, Tail};
use crate::sandbox::{LaunchSpec, Sandbox, SandboxError};

/// How long the CLI may keep running after its result.
const LINGER: Duration = Duration::from_secs(20);
const STDERR_TAIL: usize = 2000;

/// `finish` adds the CLI's arguments, variables and prompt.
pub async fn supervise<S: Summary>(
    sandbox: &Sandbox,
    spec: LaunchSpec<'_>,
    finish: impl FnOnce(Launch) -> Launch,
    start: &AgentStart<'_>,
) -> Result<CliExit<S>, SandboxError> {
    let redactor = &sandbox.settings().redactor;
    let mut stream = Stream::<S>::new(start.transcript, redactor);
    let mut stderr = Tail::for_redaction(STDERR_TAIL, redactor);
    let (has_result, watched) = watch::channel(false);
    let end_early = start.stop.child_token();
    let take = |bytes: &[u8]| {
        stream.feed(bytes);
        has_result.send_if_modified(|was| std::mem::replace(was, stream.has_result()) != *was);
        if stream.total() > FLOOD_MIB << 20 {
            end_early.cancel();
        }
    };
    // So that it can run a criterion's command as it is written, and look at the result.
    let pictures = spec.home.pictures();
    let finish = |launch| finish(launch).env(Picture::VARIABLE, pictures);
    let spec = LaunchSpec { refused: start.refused, ..spec };
    let stop = async {
        end_early.run_until_cancelled(lingered(watched)).await;
    };
    let ended = sandbox.run_confined(spec, finish, stop, take, &mut stderr).await?;

    let summary = stream.finish();
    ended.note.inspect(|note| (start.transcript)(&format!("{note}\n")));
    // A success counts even if a stop or the time limit came afterwards: the work is done and paid for.
    let done = summary.is_success();
    let cause = match ended.end {
        CommandEnd::Exited(code) => Cause::Exited(code),
        CommandEnd::OverLimit(limit) => Cause::OverLimit(limit),
        _ if done => Cause::Lingered,
        CommandEnd::TimedOut => Cause::TimedOut,
        CommandEnd::Interrupted if start.stop.is_cancelled() => Cause::Interrupted,
        CommandEnd::Interrupted if end_early.is_cancelled() => Cause::Flooded,
        CommandEnd::Interrupted => Cause::Lingered,
    };
    Ok(CliExit { cause, summary, stderr: stderr.redacted(redactor) })
}

/// Resolves once [`LINGER`] has passed since a result, with no new turn.
async fn lingered(mut has_result: watch::Receiver<bool>) {
    loop {
        let is_finished = *has_result.borrow_and_update();
        tokio::select! {
            Ok(()) = has_result.changed() => {}
            () = tokio::time::sleep(LINGER), if is_finished => return,
            else => std::future::pending().await,
        }
    }
}
