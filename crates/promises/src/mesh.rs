use tamis_mesh::admission::users::{Authority, Gate, User};
use tamis_mesh::replay::{Guard, GuardSettings};
use tamis_mesh::{Identity, Key, Reject, Shape};

#[test]
fn a_user_is_admitted_once() -> anyhow::Result<()> {
    let (master, shape) = (Key::from_bytes([1; 32]), Shape::new(10, 1e-25)?);
    let identity = |number| Identity::new(&master.derive("identity", number));
    let mut authority = Authority::new(shape, identity(0))?;
    authority.join(7, identity(7).public_key())?;
    let mut gate = Gate::new(shape, identity(0).public_key(), 1, 3, 100)?;
    gate.update(&authority.publish(1, 1000)?)?;

    let packet = User::new(7, identity(7)).send(b"status", 5)?;
    let (user, message) = gate.receive(&packet, 0, 5)?;
    assert_eq!((user, message.payload), (7, &b"status"[..]));

    let mut guard = Guard::new(GuardSettings::new(100, 1e-6, 60), &master)?;
    let named = [&user.to_le_bytes(), message.payload].concat();
    assert_eq!([(); 2].map(|()| guard.admit(&named, message.sent, 5)), [Ok(()), Err(Reject::Replayed)]);
    Ok(())
}
