use tamis::Seed;
use tamis_mail::search::{Index, Key};
use tamis_mail::{Message, State};

#[test]
fn mail_is_counted_and_searched() -> anyhow::Result<()> {
    let message = Message::parse(include_bytes!("../../../examples/mail/scam.eml"))?;
    assert_eq!(State::new(100, None)?.count(&message)?, 1);

    let (key, message) =
        (Key::new(Seed::random()), Message::parse(b"Message-ID: <2@a.example>\n\nIt is overdue.")?);
    let mut index = Index::new(&key, 256, 1e-6)?;
    index.add(&key, &message, "inbox", 1, Seed::random())?;
    let found = index.search(&key.trapdoors("overdue", index.scheme())?)?;
    assert_eq!(found[0].message_id(), Some("2@a.example"));
    Ok(())
}
