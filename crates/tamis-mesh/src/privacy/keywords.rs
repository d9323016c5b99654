//! Keyword queries through an aggregator that is not trusted.
//!
//! A query is a signed, padded filter of keywords, each under its own key and the query's number.
//! The aggregator can neither try a dictionary on it, nor tell a repeated query, nor change it. A
//! captured sensor reveals only whether its own keywords are asked for. Who replies is not hidden.
//!
//! ```
//! use tamis_mesh::privacy::keywords::Base;
//! use tamis_mesh::{Key, Shape};
//!
//! let mut base = Base::new(Shape::new(8, 1e-6)?, Key::from_bytes(rand::random()));
//! let mut sensor = base.sensor(5, &["heat", "smoke"]);
//! assert_eq!(sensor.receive(&base.query(1, &["smoke", "flood"])?)?, [1]);
//! assert_eq!(base.open(&sensor.reply(b"none")?)?.node, 5);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use crate::bulletin::{Publisher, Subscriber};
use crate::filter::{Mark, PacketFilter};
use crate::wire::Kind;
use crate::{Identity, Key, NodeId, Reject, Reply, Result, Shape};

/// The base station, which asks.
#[derive(Clone, Debug)]
pub struct Base {
    shape: Shape,
    master: Key,
    publisher: Publisher,
}

impl Base {
    /// A base whose queries have as many keywords as `shape` has items, at most.
    pub fn new(shape: Shape, master: Key) -> Self {
        Self { shape, publisher: Publisher::new(Kind::KeywordQuery, Identity::new(&master)), master }
    }

    /// The sensor `id`, which answers to `keywords`.
    pub fn sensor(&self, id: NodeId, keywords: &[&str]) -> Sensor {
        Sensor {
            id,
            key: self.master.for_node(id),
            keywords: keywords.iter().map(|keyword| self.keyword_key(keyword)).collect(),
            queries: self.publisher.subscriber(self.shape),
        }
    }

    /// A query for any of `keywords`, with a higher `number` than the last.
    pub fn query(&mut self, number: u64, keywords: &[&str]) -> Result<Vec<u8>> {
        let marks = keywords.iter().map(|keyword| asked(&self.keyword_key(keyword), number)).collect();
        let filler = self.master.child("keyword filler", &[&number.to_le_bytes()]);
        self.publisher.publish(number, &PacketFilter::padded(self.shape, marks, &filler)?, &[])
    }

    /// Decrypts a sensor's reply.
    pub fn open(&self, packet: &[u8]) -> Result<Reply, Reject> {
        Reply::open(&self.master, packet)
    }

    fn keyword_key(&self, keyword: &str) -> Key {
        self.master.child("keyword", &[keyword.as_bytes()])
    }
}

/// A sensor, which holds a key for each of its keywords.
#[derive(Clone)]
pub struct Sensor {
    id: NodeId,
    key: Key,
    keywords: Vec<Key>,
    queries: Subscriber,
}

tamis::brief_debug!(Sensor: id);

impl Sensor {
    /// The places, among this sensor's keywords, of those that a new query asks for.
    pub fn receive(&mut self, packet: &[u8]) -> Result<Vec<usize>, Reject> {
        self.queries.receive(packet, |_| Ok(()))?;
        let is_asked = |&place: &usize| self.queries.holds(|number| asked(&self.keywords[place], number));
        Ok((0..self.keywords.len()).filter(is_asked).collect())
    }

    /// An encrypted answer to the latest query.
    pub fn reply(&self, payload: &[u8]) -> Result<Vec<u8>> {
        Reply::seal(self.id, &self.key, self.queries.number(), payload)
    }
}

fn asked(keyword: &Key, number: u64) -> Mark {
    keyword.mark("keyword query", &[&number.to_le_bytes()])
}
