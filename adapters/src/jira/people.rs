//! Looks up accounts, and whether they are members of the site.

use caf_domain::FailureKind;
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
