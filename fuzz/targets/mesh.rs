//! Any bytes, to each of the mesh's receivers that takes packets of their kind.
#![no_main]

#[path = "../../crates/tamis-mesh/tests/mesh/specimens.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod specimens;
#[path = "../../crates/tamis-mesh/tests/mesh/support.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod support;

use std::sync::LazyLock;

use specimens::{Specimen, specimens};
use tamis_mesh::Shape;

static SPECIMENS: LazyLock<Vec<Specimen>> = LazyLock::new(|| {
    let shapes = [Shape::new(4, 1e-9), Shape::list(4, 8)];
    shapes.into_iter().flat_map(|shape| specimens(shape.unwrap()).unwrap()).collect()
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    for specimen in SPECIMENS.iter().filter(|specimen| specimen.packet.first() == data.first()) {
        (specimen.accepts)(data);
    }
});
