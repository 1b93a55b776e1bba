//! One file per stage, each with its own state. None knows which stage comes next.

mod answers;
mod approve;
mod check;
mod collect_comments;
mod document;
mod fix;
mod implement;
mod logic;
mod merge_base;
mod plan;
mod review;
mod review_pull;
mod task;
mod validate;

pub(super) use logic::{Effect, StageLogic, Verdict};
pub(super) use review::{read_verdict, task as review_task};
use serde::{Deserialize, Serialize};
pub(super) use task::{Task, task_folder_edits};

use super::context::RunContext;
use crate::StageName;

macro_rules! stages {
    ($($name:ident($state:ty)),* $(,)?) => {
        /// Any stage but `Publish`, with its state.
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
        pub(super) enum Stage {
            $($name(Box<$state>)),*
        }

        impl Stage {
            /// `Err` if the stage ends at once, because it has nothing to do.
            pub fn enter(name: StageName, cx: &mut RunContext) -> Result<Self, Verdict> {
                match name {
                    $(StageName::$name => Ok(Self::$name(<$state>::enter(cx)?.into())),)*
                    StageName::Publish => Err(Verdict::bug()),
                }
            }

            pub fn name(&self) -> StageName {
                match self {
                    $(Self::$name(_) => StageName::$name),*
                }
            }

            pub fn logic(&self) -> &dyn StageLogic {
                match self {
                    $(Self::$name(state) => &**state),*
                }
            }

            pub fn logic_mut(&mut self) -> &mut dyn StageLogic {
                match self {
                    $(Self::$name(state) => &mut **state),*
                }
            }
        }
    };
}

stages! {
    Answers(answers::Answers),
    Plan(plan::Plan),
    Approve(approve::Approve),
    MergeBase(merge_base::MergeBase),
    Implement(implement::Implement),
    Check(check::Check),
    Validate(validate::Validate),
    Review(review::Review),
    Document(document::Document),
    CollectComments(collect_comments::CollectComments),
    Fix(fix::Fix),
    ReviewPull(review_pull::ReviewPull),
}

impl Stage {
    pub fn check() -> Self {
        Self::Check(check::Check {}.into())
    }
}
