//! Looks up accounts: whether they are members of the site, and what CAF's own may do.

use std::collections::BTreeMap;

use caf_domain::{Failure, FailureKind};
use caf_ports::Result;
use serde::Deserialize;

use super::api::Api;
use super::wire::Account;

/// Every field is optional in Atlassian's schema.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Profile {
    #[serde(flatten)]
    account: Account,
    #[serde(default)]
    active: bool,
    #[serde(default)]
    application_roles: Count,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Count {
    size: u64,
}

impl Api {
    /// The id of the token's account.
    pub async fn own_account(&self) -> Result<&str> {
        let look_up = async || self.call("show the token's account", &["myself"]).get::<Account>().await;
        Ok(&self.own_account.get_or_try_init(look_up).await?.account_id)
    }

    /// Refuses unless the token's account may do in the project all that CAF does. `moves` says that it moves tickets.
    pub async fn check_permissions(&self, project: &str, moves: bool) -> Result<()> {
        #[derive(Deserialize)]
        struct Answer {
            permissions: BTreeMap<String, Permission>,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Permission {
            name: String,
            have_permission: bool,
        }
        let needed = "ADD_COMMENTS,EDIT_OWN_COMMENTS,DELETE_OWN_COMMENTS,LINK_ISSUES";
        let needed = if moves { format!("{needed},TRANSITION_ISSUES") } else { needed.into() };
        let call = self.call("list the account's permissions", &["mypermissions"]).with("projectKey", project);
        let granted = call.with("permissions", &needed).get::<Answer>().await?.permissions.into_values();
        let lacking: Vec<_> = granted.filter(|it| !it.have_permission).map(|it| it.name).collect();
        if lacking.is_empty() {
            return Ok(());
        }
        let lacking = lacking.join(", ");
        Err(Failure::refused(format!(
            "In the Jira project {project}, give JIRA_EMAIL's account these permissions: {lacking}."
        )))
    }

    /// A portal's customer may have an Atlassian account as well, but has access to none of the site's products.
    pub async fn is_member(&self, account_id: &str) -> Result<bool> {
        if account_id.is_empty() {
            return Ok(false);
        }
        let call = self.call("look up a person", &["user"]).with("accountId", account_id);
        let found =
            call.with("expand", "applicationRoles").get_if_there::<Profile>().await.map_err(|mut failure| {
                if failure.kind == FailureKind::Refused {
                    failure.message += " It needs the global permission Browse users and groups.";
                }
                failure
            })?;
        Ok(found.is_some_and(|found| found.account.is_person() && found.active && found.application_roles.size > 0))
    }
}
