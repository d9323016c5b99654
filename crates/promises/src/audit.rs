use std::time::SystemTime;

use tamis::prelude::*;
use tamis_audit::{Event, Plan, PlanBuilder, Sealer, Settings, Verifier};

#[test]
fn a_sealed_record_comes_back() -> anyhow::Result<()> {
    let (record, now) = (br#"{"user":"ann","amount":5}"#, SystemTime::now());
    let mut builder = PlanBuilder::new(&["amount"])?.with_share(0.1)?;
    builder.add_sample(record)?;
    let plan = Plan::from_bytes(&builder.build()?.to_bytes())?;

    let (mut sealer, mut sealed) = (Sealer::new(&plan, now), Vec::new());
    sealer.seal(record, now, &mut sealed)?;
    sealer.close(now, &mut sealed)?;

    let (mut settings, mut output) = (Settings::default(), Vec::new());
    settings.query = Some("SELECT * FROM orders".into());
    let mut verifier = Verifier::new(&plan, &settings)?;
    let mut take = |event: Event<'_>| {
        if let Event::Output(line) = event {
            output.push(line.to_vec());
        }
    };
    sealed.split(|&byte| byte == b'\n').try_for_each(|line| verifier.receive(line, now, &mut take))?;
    assert!(verifier.finish(&mut take)?.is_intact());
    assert_eq!(output, [record]);
    Ok(())
}
