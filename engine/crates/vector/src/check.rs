//! Verifying everything that a search takes on trust.

use winze_base::{Error, Result};

use super::build::Distinct;
use super::graph::{Layer, NONE, neighbours};
use super::index::VectorIndex;
use super::{coarse, sketch};

impl VectorIndex<'_> {
    /// Checks every byte's checksum and every invariant. What follows from the vectors is computed
    /// again and compared.
    pub fn check(&self) -> Result<()> {
        self.region().all()?;
        let rows = self.rows()?;
        require(self.ids()?.is_sorted_by(|a, b| a < b), "ids do not ascend")?;
        for row in 0..rows.len() as u32 {
            let vector = rows.get(row)?;
            let is_zero = || vector.scale == 0.0 && vector.codes.iter().all(|&code| code == 0);
            let is_unit = vector.scale > 0.0 && (vector.cosine(vector) - 1.0).abs() < 1e-3;
            require(is_unit || is_zero(), "lengths are not all one")?;
        }

        let (stored, axis) = (self.sketch()?, sketch::axis(rows)?);
        let (blocks, error) = sketch::encode(rows, &axis, &|| false)?;
        let same = stored.axis == axis && stored.error == error && stored.blocks.all()? == blocks;
        require(same, "sketch does not match their codes")?;

        if let Some(stored) = self.coarse()? {
            let codes = coarse::encode(rows, &axis, &|| false)?;
            require(stored.codes.all()? == codes, "coarse codes do not match the fine ones")?;
        }
        if self.has_graph() {
            let distinct = Distinct::new(rows)?;
            require(self.twins()? == distinct.twins, "chains of equal vectors are wrong")?;
            require(self.sample()? == distinct.sample(), "upper layers hold the wrong nodes")?;
            check_links(self.ground()?, |node| distinct.first.get(node as usize) == Some(&node))?;
            for layer in self.upper()? {
                check_links(layer, |node| (node as usize) < layer.len())?;
            }
        }
        Ok(())
    }
}

fn check_links(layer: Layer<'_>, is_node: impl Fn(u32) -> bool) -> Result<()> {
    for node in 0..layer.len() as u32 {
        let links = layer.links(node)?;
        let near = neighbours(links);
        require(links[near.len()..].iter().all(|&link| link == NONE), "links have a gap")?;
        require(near.is_empty() || is_node(node), "graph links a repeated vector")?;
        for (i, &link) in near.iter().enumerate() {
            require(is_node(link), "graph has a link to no node")?;
            require(link != node && !near[..i].contains(&link), "graph has a redundant link")?;
        }
    }
    Ok(())
}

fn require(holds: bool, fault: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::corrupt(format!("the vectors' {fault}"))) }
}
