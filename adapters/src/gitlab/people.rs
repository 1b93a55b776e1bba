//! Who is a writer, who is a bot, and whom the token acts as.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use caf_domain::RepoName;
use caf_ports::Result;
use serde::Deserialize;
use tokio::sync::OnceCell;

use super::api::Api;
use super::wire::User;

/// The lowest access level that may push. A Reporter can set labels, and so can a Guest on a new issue.
const DEVELOPER: u64 = 30;

/// What never changes about an account. GitLab allows only 300 look-ups of users in 10 minutes.
#[derive(Default)]
pub(super) struct People {
    /// The user id that the token acts as.
    pub own_id: OnceCell<u64>,
    /// By user id.
    is_bot: Mutex<HashMap<u64, bool>>,
}

#[derive(Deserialize)]
struct Member {
    access_level: u64,
    /// `awaiting` until an administrator or owner has approved the member.
    membership_state: Option<String>,
}

#[derive(Deserialize)]
struct Profile {
    #[serde(default)]
    bot: bool,
}

impl People {
    fn bots(&self) -> MutexGuard<'_, HashMap<u64, bool>> {
        self.is_bot.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl User {
    /// Whether it has a name that GitLab makes up for tokens and service accounts. The latter can have any other too.
    pub fn has_bot_name(&self) -> bool {
        let parts: Vec<_> = self.username.split('_').collect();
        match parts[..] {
            ["project" | "group", id, bot, ..] => id.parse::<u64>().is_ok() && bot.starts_with("bot"),
            ["service", "account", _, ..] => true,
            _ => false,
        }
    }
}

impl Api {
    pub async fn own_id(&self) -> Result<u64> {
        let look_up = async || Ok(self.call("show the token's user", &["user"]).get::<User>().await?.id);
        self.people.own_id.get_or_try_init(look_up).await.copied()
    }

    pub async fn is_bot(&self, user: &User) -> Result<bool> {
        Ok(user.has_bot_name() || self.has_bot_profile(user.id).await?)
    }

    pub async fn has_bot_profile(&self, user_id: u64) -> Result<bool> {
        if let Some(is_bot) = self.people.bots().get(&user_id) {
            return Ok(*is_bot);
        }
        let profile = self.call("look up a user", &["users", &user_id.to_string()]).get_if_there::<Profile>().await?;
        let is_bot = profile.is_some_and(|profile| profile.bot);
        self.people.bots().insert(user_id, is_bot);
        Ok(is_bot)
    }

    /// `members/all` includes those who have their role from a parent group or an invited one.
    pub async fn is_writer(&self, repo: &RepoName, user_id: u64) -> Result<bool> {
        let call = self.in_project("look up a person's role", repo, &["members", "all", &user_id.to_string()]);
        let member = call.get_if_there::<Member>().await?;
        Ok(member.is_some_and(|it| it.access_level >= DEVELOPER && it.membership_state.as_deref() != Some("awaiting")))
    }
}
