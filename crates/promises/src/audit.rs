use std::time::SystemTime;

use tamis_audit::{Event, PlanBuilder, Sealer, Settings, Verifier};

#[test]
fn a_sealed_record_is_intact() -> anyhow::Result<()> {
    let (record, now) = (br#"{"user":"ann","amount":5}"#, SystemTime::now());
    let mut builder = PlanBuilder::new(&["amount"])?;
    builder.add_sample(record)?;
    let plan = builder.build()?;

    let (mut sealer, mut sealed) = (Sealer::new(&plan, now), Vec::new());
    sealer.seal(record, now, &mut sealed)?;
    sealer.close(now, &mut sealed)?;

    let mut verifier = Verifier::new(&plan, &Settings::default())?;
    let mut take = |event: Event<'_>| assert!(!matches!(event, Event::Alarm(_)));
    sealed.split(|&byte| byte == b'\n').try_for_each(|line| verifier.receive(line, now, &mut take))?;
    assert!(verifier.finish(&mut take)?.is_intact());
    Ok(())
}
