//! Which files and packages each part of an examination runs on.

use super::Examination;
use crate::evidence::baseline::BaseTrial;
use crate::evidence::environments::{Environment, Install};
use crate::evidence::failures;
use crate::evidence::log::{Blocked, CheckLog, Pending};
use crate::evidence::named_tests::find_file;
use crate::{CodeId, CommandRun, FileEdit, Layout, Purpose, Side, Work, toolchain};

impl Examination<'_> {
    pub(super) fn code(&self) -> Option<&CodeId> {
        self.base.map(|(_, work)| &work.code)
    }

    /// The code that the change's packages and tests come from. A documentation edit does not change it.
    fn judged_code(&self) -> Option<&CodeId> {
        self.plan.before_docs.as_ref().or(self.code())
    }

    /// Installs the change's packages. The inner `Err` is a set-up that failed only for lack of credentials.
    pub(super) fn set_up(&self, log: &mut CheckLog) -> Pending<Result<Install, CommandRun>> {
        // With no base, the working tree is the user's own, so its set-up may have the credentials.
        let purpose = if self.base.is_some() { Purpose::Check } else { Purpose::Setup };
        let own = Install::new(Side::Change, Layout::of(Side::Change), self.judged_code(), self.checks.setup(purpose));
        if own.setup.is_none() {
            return Ok(Ok(own));
        }
        let ((base, work), failed) = match (log.install(&own), self.base) {
            (Err(Blocked::SetupFailed(_, run)), Some(base)) if self.project.setup_has_credentials => (base, run),
            (installed, _) => return installed.map(|()| Ok(own)),
        };
        let of_base = |purpose| {
            let code = (&work.base, self.judged_code());
            Install::new(Side::Change, Layout::of(Side::Base), code, base.checks.setup(purpose))
        };
        if !failures::is_unauthorized(&failed.tail) {
            match log.install(&of_base(Purpose::Check)) {
                Ok(()) => return Err(Blocked::SetupFailed(Side::Change, failed)),
                Err(Blocked::SetupFailed(..)) => {}
                Err(need) => return Err(need),
            }
        }
        let has_same_packages = !self.sources.changed.iter().any(|path| toolchain::is_manifest(path));
        Ok(if has_same_packages { Ok(of_base(Purpose::Setup)) } else { Err(failed) })
    }

    pub(super) fn proof_environments(&self, base: &BaseTrial, work: &Work) -> Vec<Environment> {
        let files = &self.sources.change;
        let named: Vec<_> = self.plan.test_files().filter_map(|path| Some(find_file(path, files)?.into())).collect();
        let mut layout = self.change.tests_on_base(&named);
        let code = (&work.base, self.judged_code());
        let mut environments = vec![base.environment.with(layout.clone(), code, "on the base, with the new tests")];
        if !toolchain::added_packages(self.sources).is_empty() {
            let manifests = self.sources.changed.iter().filter(|path| toolchain::is_manifest(path));
            layout.edits.extend(manifests.map(|path| (path.clone(), FileEdit::FromOtherSide)));
            // Use the change's tree, which is free by now, so that neither tree is reinstalled for each criterion.
            let install = Install::new(Side::Change, layout.clone(), code, self.checks.setup(Purpose::Check));
            environments.push(Environment::new(install, layout, code, "on the base, with the new tests and packages"));
        }
        environments
    }
}
