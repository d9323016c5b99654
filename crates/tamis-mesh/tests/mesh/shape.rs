use rand::prelude::*;
use tamis_mesh::broadcast::folded::{Sink, Verifier};
use tamis_mesh::{Error, LONGEST_PAYLOAD, Shape};

use crate::support::{key, keys, patched, shape};

#[test]
fn a_forger_who_fills_to_the_limit_passes_at_the_rate() {
    let (mut random, trials) = (StdRng::seed_from_u64(1), 20_000);
    for (items, rate) in [(1, 0.1), (10, 0.02), (100, 0.05)] {
        let shape = shape(items, rate);
        let node = Verifier::new(shape, vec![key(0)]).unwrap();
        let mut filter = vec![0; shape.bytes()];
        for bit in rand::seq::index::sample(&mut random, 8 * shape.bytes(), shape.limit()) {
            filter[bit / 8] |= 1 << (bit % 8);
        }
        let forged = patched(&Sink::new(shape, vec![]).unwrap().send(b"", 0).unwrap(), 9, &filter);
        let passed =
            (0..trials).filter(|sent: &u64| node.receive(&patched(&forged, 1, &sent.to_le_bytes())).is_ok());
        let (passed, expected) = (passed.count() as f64, shape.rate() * trials as f64);
        assert!(
            shape.rate() <= rate && (passed - expected).abs() < 4.0 * expected.sqrt(),
            "{passed} for {expected}"
        );
    }
}

#[test]
fn honest_filters_are_within_the_limit_and_hold_every_item() {
    for shape in [shape(1, 0.5), shape(3, 1e-9), shape(30, 0.3), shape(30, 1e-3), Shape::list(30, 2).unwrap()]
    {
        let pool = keys(0..shape.items() as u64);
        let (node, sink) = (Verifier::new(shape, pool.clone()).unwrap(), Sink::new(shape, pool).unwrap());
        assert!((0..1_000).all(|now| node.receive(&sink.send(b"", now).unwrap()).is_ok()), "{shape:?}");
    }
}

/// Both ends compute the shape, so it is part of the wire format.
#[test]
fn shapes_are_frozen() {
    let shapes = [(1, 0.5), (4, 0.005), (100, 0.05), (100, 0.5f64.powi(80)), (65_535, 1e-6)];
    let sizes = shapes.map(|(items, rate)| (shape(items, rate).bytes(), shape(items, rate).limit()));
    assert_eq!(sizes, [(1, 1), (8, 16), (93, 350), (1_507, 5_867), (236_383, 947_775)]);
}

#[test]
fn impossible_settings_are_refused() {
    for (items, rate) in [(0, 0.1), (65_536, 0.1), (1, 0.0), (1, 1.0), (1, f64::NAN), (65_535, 1e-100)] {
        assert!(Shape::new(items, rate).is_err(), "{items} at {rate}");
    }
    assert!(Shape::list(1, 17).is_err() && Shape::with_size(1, 0, 1).is_err());
    assert!(matches!(Sink::new(shape(2, 0.1), keys(0..3)), Err(Error::Full(2))));
    let sink = Sink::new(shape(2, 0.1), keys(0..2)).unwrap();
    assert!(sink.send(&[0; LONGEST_PAYLOAD], 0).is_ok());
    assert!(matches!(sink.send(&[0; LONGEST_PAYLOAD + 1], 0), Err(Error::PayloadTooLong(_))));
}

/// The exact law of the bits set, where the library has a normal approximation.
#[test]
fn an_honest_filter_is_overfull_less_than_once_in_a_hundred_million() {
    for (bytes, marks) in
        [1, 4, 16, 64, 256].into_iter().flat_map(|bytes| [1, 3, 6, 12].map(|load| (bytes, load * bytes)))
    {
        let (bits, limit) = (8 * bytes, Shape::with_size(marks, bytes, 1).unwrap().limit());
        let mut chances = vec![0.0; bits + 1];
        chances[0] = 1.0;
        for _ in 0..marks {
            for ones in (0..bits).rev() {
                let fresh = chances[ones] * (bits - ones) as f64 / bits as f64;
                chances[ones] -= fresh;
                chances[ones + 1] += fresh;
            }
        }
        let overfull: f64 = chances[limit + 1..].iter().sum();
        assert!(overfull < 1e-8, "{overfull:e} for {marks} marks in {bits} bits");
    }
}
