//! Searches one index of documents for one caller.

use std::sync::Arc;

use winze_base::{Budget, Result};
use winze_model::Models;
use winze_store::access::Grant;

use super::Index;
use crate::search::{Mode, Query, Response, search};
use crate::view::{Condition, View};

/// One commit of an [`Index`], as one caller may see it. It is cheap, so take one for each request.
#[derive(Clone)]
pub struct Searcher {
    view: View,
    models: Arc<Models>,
}

impl Index {
    /// The newest commit, as the holder of `grant` may see it.
    pub fn searcher(&self, grant: &Grant<'_>) -> Result<Searcher> {
        let (snapshot, grant) = (self.store.snapshot()?, grant.among_documents_of(&self.tenant)?);
        self.check_tenant(&snapshot)?;
        let view = View::new(&self.name, self.store.clone(), snapshot, &grant, Condition::READY)?;
        Ok(Searcher { view, models: self.models.clone() })
    }
}

impl Searcher {
    /// The best documents for `query`. The first search that needs the embedder waits for it to load.
    pub fn search(&self, query: &Query) -> Result<Response> {
        self.search_within(query, &Budget::unlimited())
    }

    /// Like [`Searcher::search`], with a deadline or a way to cancel.
    pub fn search_within(&self, query: &Query, budget: &Budget) -> Result<Response> {
        if matches!(query.mode, Mode::Auto | Mode::Semantic) && query.vector.is_none() {
            // The response says what became of it.
            drop(self.models.embedder_within(budget));
        }
        search(std::slice::from_ref(&self.view), query, &self.models, budget)
    }

    /// The text of a document, with its secrets masked. `None` if there is none that the caller may read.
    pub fn text(&self, id: &str) -> Result<Option<String>> {
        self.view.text(id)
    }

    /// Its view, for figures and ranges of lines, and to [`search`] several indexes as one.
    pub fn view(&self) -> &View {
        &self.view
    }
}
