//! Writes a call's line in the audit log.

use serde::Serialize;
use serde_json::{Value, json};

use super::{Caller, Catalog, Service};
use crate::audit::{self, Record};
use crate::reply::{Failure, Fault, Reply};

/// Who asks what, as the audit log will have it.
pub struct Call<'a, A = Value> {
    pub caller: &'a Caller,
    pub tool: &'a str,
    pub arguments: &'a A,
}

impl<A> Clone for Call<'_, A> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<A> Copy for Call<'_, A> {}

/// An answer, as the audit log sees it.
pub(super) trait Audited {
    /// The repository and path of each file that it tells of.
    fn returned(&self) -> Vec<(&str, &str)>;
}

impl<R: Reply> Audited for R {
    fn returned(&self) -> Vec<(&str, &str)> {
        self.files()
    }
}

impl Service {
    /// Records a call that was turned away before it got here.
    pub fn refuse(&self, call: Call<'_, impl Serialize>, failure: Failure) -> Failure {
        record(&self.last_catalog(), call, failure.fault.name(), Vec::new())
            .err()
            .unwrap_or(failure)
    }

    /// Records a call that returns no file, before it is carried out.
    pub fn announce(&self, call: Call<'_>) -> Result<(), Failure> {
        record(&self.last_catalog(), call, "ok", Vec::new())
    }

    pub(super) fn audited<R: Audited>(
        &self,
        call: Call<'_, impl Serialize>,
        answer: impl FnOnce(&Catalog) -> Result<R, Failure>,
    ) -> Result<R, Failure> {
        let catalog = self.catalog().map_err(|failure| self.refuse(call, failure))?;
        let answer = answer(&catalog);
        match &answer {
            Ok(reply) => record(&catalog, call, "ok", reply.returned())?,
            Err(failure) => record(&catalog, call, failure.fault.name(), Vec::new())?,
        }
        answer
    }
}

pub(super) fn record(
    catalog: &Catalog,
    call: Call<'_, impl Serialize>,
    outcome: &str,
    files: Vec<(&str, &str)>,
) -> Result<(), Failure> {
    let Some(log) = &catalog.config.audit_log else { return Ok(()) };
    let (user, tenant, via) = match call.caller {
        Caller::Owner => (Some("owner"), None, "owner"),
        Caller::User(name) => {
            let user = catalog.config.users.iter().find(|user| user.name == *name);
            (Some(&**name), user.map(|user| &*user.tenant), "user")
        }
        Caller::Subject { name, tenant, .. } => (Some(&**name), Some(&**tenant), "oauth"),
        Caller::Unknown => (None, None, "none"),
    };
    let (repos, paths) = files.into_iter().unzip();
    let mut arguments = json!(call.arguments);
    arguments.as_object_mut().into_iter().for_each(|given| given.retain(|_, it| !it.is_null()));
    let (tool, arguments) = (call.tool, &arguments);
    audit::append(log, Record { user, tenant, via, tool, arguments, outcome, paths, repos })
        .map_err(|error| {
            tracing::error!("cannot write the audit log {}: {error}", log.display());
            Fault::Unavailable.because("the audit log cannot be written, so the call is refused")
        })
}
