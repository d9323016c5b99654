//! Finding nodes that share one id, and telling the network.
//!
//! A filter only ever raises a suspicion. Each scheme confirms it exactly before it accuses.
//!
//! | Scheme | Filter | Confirmed by |
//! | --- | --- | --- |
//! | [`cluster`] | A cluster's members | The two heads' lists |
//! | [`witness`] | The ids and the claims that passed a node | Two signed claims |
//! | [`intruders`] | The ids already found | The server's list |

pub mod cluster;
pub mod intruders;
pub mod witness;
