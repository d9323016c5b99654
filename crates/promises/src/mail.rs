use tamis::Seed;
use tamis_mail::search::{Index, Key};
use tamis_mail::{Mailbox, Message, State};

#[test]
fn mail_is_counted_and_searched() -> anyhow::Result<()> {
    let (mut state, key) =
        (State::with_seed(100, None, Seed::from_bytes([1; 16]))?, Key::new(Seed::random()));
    let (mut index, mut most) = (Index::new(&key, 256, 1e-6)?, 0);
    for (raw, number) in Mailbox::new(&include_bytes!("../../../examples/mail/inbox.mbox")[..]).zip(1..) {
        let raw = raw?;
        let message = Message::parse(&raw)?;
        most = most.max(state.count(&message)?);
        index.add(&key, &message, "inbox", number, Seed::random())?;
    }
    let found = index.search(&key.trapdoors("invoice overdue", index.scheme())?)?;
    assert_eq!((most, found[0].message_id()), (3, Some("2@mail.example")));

    let mut tagged = Vec::new();
    tamis_mail::tag(&b"To: a\n\n"[..], "clean", &mut tagged)?;
    assert_eq!(tagged, b"X-Tamis: clean\nTo: a\n\n");
    Ok(())
}
