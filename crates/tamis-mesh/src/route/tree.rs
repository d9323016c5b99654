use std::collections::BTreeMap;

use crate::error::require;
use crate::{Error, NodeId, Result};

/// The links of a route or a multicast tree, and the nodes that take the payload.
#[derive(Clone, Debug)]
pub struct Tree {
    /// A receiver is a link from a node to itself.
    pub(super) links: Vec<(NodeId, NodeId)>,
}

impl Tree {
    /// A tree of `links`, each from a node to the next. A loop, or two links to one node, is refused.
    /// It takes an item of the shape for each link and each receiver.
    pub fn new(links: &[(NodeId, NodeId)], receivers: &[NodeId]) -> Result<Self> {
        let mut parents = BTreeMap::new();
        for &(from, to) in links {
            require(parents.insert(to, from).is_none(), "two links lead to one node; keep one of them")?;
        }
        // Each node is climbed from once, so a climb that meets its own trail has found a loop.
        let mut trails = BTreeMap::new();
        for (trail, &(mut node)) in parents.keys().enumerate() {
            while let Some(&parent) = parents.get(&node) {
                match trails.insert(node, trail) {
                    Some(earlier) if earlier == trail => {
                        return Err(Error::InvalidSetting(format!(
                            "the links form a loop through node {node}"
                        )));
                    }
                    Some(_) => break,
                    None => node = parent,
                }
            }
        }
        Ok(Self { links: links.iter().copied().chain(receivers.iter().map(|&node| (node, node))).collect() })
    }
}
