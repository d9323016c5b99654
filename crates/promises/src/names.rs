//! The names that the pages give with no program. They are checked by being compiled.
#![expect(unused_imports, reason = "an import fails if its name has gone")]

use tamis::file::{Array, allocate_tables_globally};
use tamis::filter::foreign::{Dcso, Parquet};
use tamis::filter::variants::{
    Adaptive, Attenuated, Bloomier, Compressed, DLeft, Decaying, Deletable, DistanceSensitive, Dynamic,
    Generalized, Guess, Hierarchical, Incremental, Paged, Retouched, SpaceCode, Spectral, Split, Stable,
    Weighted, Zone,
};
use tamis::filter::{Counting, ElasticMode, ElasticPolicy, Filter, Growing, Ribbon, Scalable, SharedBloom};
use tamis::sketch::{CountSketch, Elastic, MinHash, MinHashIndex, Partners, UnivMon, Window};
use tamis::sync::{CountingDifference, Iblt, MerkleProof, MerkleTree, RatelessDecoder, RatelessEncoder};
use tamis_chain::eth::LogFilter;
use tamis_chain::interests::{Gain, Interests};
use tamis_learn::Backup::{Bloom, Ribbon as _};
use tamis_learn::Design::{Adaptive as _, Classic, DisjointAdaptive, Partitioned, Sandwiched};
use tamis_learn::StableLearned;
use tamis_mesh::Reject::{Looped, Overfull};
use tamis_mesh::replay::{Receiver, Sender};
use tamis_mesh::route::{Flow, Tree};
use tamis_mesh::trace::Tagging::PerNeighbour;
use tamis_mesh::trace::{Log, Tracer};
use tamis_mesh::{Error, Message, PublicKey, Reply};
use tamis_net::firewall::{Classifier, Mesh, Stateful, Subscribers, Tunnels, TwoStage};
use tamis_net::signature::Inspector;
use tamis_net::trace::{Hybrid, Log as _, Marking};

const _: () = {
    let _ = (ElasticMode::Primitive, ElasticMode::CongestionAware);
    let _ = (tamis::filter::Elastic::with_policy, tamis::filter::Elastic::advance_to);
    let _ = <Ribbon as tamis::file::Stored>::write_fields;
    let _ = (<str as tamis::Item>::encoding, tamis::sync::Client::<&str>::with_graphene);
    let _ = tamis_chain::fair::Rules::with_coverage;
    let _ = (tamis_mesh::Shape::with_size, Sender::send_full);
    let _ = (Stateful::hand_over, Stateful::take_over);
};
