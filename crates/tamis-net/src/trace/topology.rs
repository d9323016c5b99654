use std::collections::{BTreeSet, HashMap};

use super::LinkAddress;
use crate::Result;

/// Routers and the links between them. Routers are numbered from zero, in the order of their first
/// mention, and names are the same in either case.
#[derive(Clone, Default)]
pub struct Topology {
    routers: Vec<Router>,
    numbers: HashMap<String, usize>,
}

tamis::brief_debug!(Topology);

#[derive(Clone, Debug)]
struct Router {
    name: String,
    neighbours: BTreeSet<usize>,
    addresses: Vec<LinkAddress>,
}

impl Topology {
    /// A topology with no router.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads lines of links, as `a b`, `a,b` or `a -- b -- c`, and of a router's link addresses, as
    /// `a = 02:00:00:00:00:01`. A graph in DOT may come before them.
    pub fn parse(text: &str) -> Result<Self> {
        super::links::read(text)
    }

    /// The number of the router `name`, which is added if it is new.
    pub fn add(&mut self, name: &str) -> usize {
        *self.numbers.entry(name.to_lowercase()).or_insert_with(|| {
            self.routers.push(Router {
                name: name.into(),
                neighbours: BTreeSet::new(),
                addresses: Vec::new(),
            });
            self.routers.len() - 1
        })
    }

    /// Joins two routers, both ways. Like all that take a router's number, it panics if there is none.
    pub fn link(&mut self, a: usize, b: usize) {
        self.routers[a].neighbours.insert(b);
        self.routers[b].neighbours.insert(a);
    }

    /// Says that `router` sends from `address`. A router with any address must have all of them.
    #[doc(hidden)]
    pub fn add_address(&mut self, router: usize, address: LinkAddress) {
        self.routers[router].addresses.push(address);
    }

    /// The number of the router `name`.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.numbers.get(&name.to_lowercase()).copied()
    }

    /// The name of `router`.
    pub fn name(&self, router: usize) -> &str {
        &self.routers[router].name
    }

    /// The routers that `router` is joined to.
    pub fn neighbours(&self, router: usize) -> impl Iterator<Item = usize> {
        self.routers[router].neighbours.iter().copied()
    }

    /// Whether `router` may be one of the senders `from`, of which none are known if it is empty.
    pub(super) fn may_be_among(&self, router: usize, from: &[LinkAddress]) -> bool {
        let addresses = &self.routers[router].addresses;
        from.is_empty() || addresses.is_empty() || addresses.iter().any(|address| from.contains(address))
    }
}
