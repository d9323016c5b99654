//! An exchange with one message changed fails, or else gives the exact difference.
#![no_main]

use tamis::sync::{Client, Protocol, ProtocolError, Server};

/// The sizes of the sets, the method, and which message to change; then the change, from an offset.
fn exchange([shared, here, there, choice, offset]: [u8; 5], change: &[u8]) -> Result<(), ProtocolError> {
    let items = |count: u8, side| (0..count).map(move |number| format!("{side} item, number {number:20}"));
    let set = |own, side| Vec::from_iter(items(shared, "shared").chain(items(own, side)));
    let (ours, theirs) = (set(here, "our"), set(there, "their"));
    let (mut client, mut server) = (Client::with_seed(&ours, fuzz::SEED), Server::new(&theirs));
    if choice & 1 != 0 {
        client = client.with_graphene();
    }
    let mut number = 0;
    let mut tampered = |mut message: Vec<u8>| {
        if number == choice >> 2 & 7 {
            let kept = usize::from(offset).min(message.len());
            if choice & 2 != 0 {
                message.splice(kept.., change.iter().copied());
            } else {
                message[kept..].iter_mut().zip(change).for_each(|(byte, mask)| *byte ^= mask);
            }
        }
        number += 1;
        message
    };
    while let request @ [_, ..] = &client.transmit()[..] {
        server.receive(&tampered(request.to_vec()))?;
        client.receive(&tampered(server.transmit()))?;
    }
    let mut difference = client.finish()?;
    difference.only_here.sort_unstable();
    difference.only_there.sort_unstable();
    assert!(difference.only_here.into_iter().eq(shared.into()..ours.len()));
    assert!(difference.only_there.into_iter().eq(items(there, "their").map(String::into_bytes)));
    Ok(())
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let Some((&plan, change)) = data.split_first_chunk() {
        _ = exchange(plan, change);
    }
});
