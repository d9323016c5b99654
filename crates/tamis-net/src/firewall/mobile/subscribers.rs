use tamis::Seed;

use super::super::screened::Screened;
use super::super::{Action, RuleId};
use super::message::{Message, Purpose, purpose};
use crate::packet::Gtp;
use crate::{Error, Result};

const LONGEST_IMSI: usize = 15;

/// What [`Subscribers`] makes of a message.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Screening {
    /// It passes, by these rules. There are none unless it asks for a session.
    Passed(Vec<RuleId>),
    /// This rule drops it.
    Dropped(RuleId),
    /// Some APNs or IMSIs are listed to pass, and its own is not.
    Unlisted,
    /// It asks for a session and cannot be read.
    Malformed,
}

/// Screens requests for a session (Create PDP Context, Create Session) by APN and by IMSI.
///
/// The most specific rule decides. Once any APN has a rule to pass, those with no rule are dropped,
/// and likewise for IMSIs. Filters screen each suffix and prefix, and hits are confirmed.
#[derive(Clone)]
pub struct Subscribers {
    apns: Names,
    imsis: Names,
    next_id: RuleId,
}

tamis::brief_debug!(Subscribers);

impl Subscribers {
    /// A screen with no rule, which passes every sound request.
    pub fn new() -> Result<Self> {
        Self::with_seed(Seed::random())
    }

    /// As [`Self::new`], with a given seed in place of a random one.
    pub fn with_seed(seed: Seed) -> Result<Self> {
        let names = || Screened::new(seed).map(|rules| Names { rules, passing: 0 });
        Ok(Self { apns: names()?, imsis: names()?, next_id: RuleId(0) })
    }

    /// Sets the rule for an APN, in any case, or with `*.` before it for the names under it.
    pub fn set_apn(&mut self, name: &str, action: Action) -> Result<RuleId> {
        let is_label = |label: &str| {
            !label.is_empty()
                && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        if !name.strip_prefix("*.").unwrap_or(name).split('.').all(is_label) {
            return Err(Error::InvalidSetting(format!(
                "`{name}` is not an APN, such as internet or *.example"
            )));
        }
        self.apns.set(network_name(&name.to_ascii_lowercase()), action, &mut self.next_id)
    }

    /// Sets the rule for the IMSIs that start with `digits`.
    pub fn set_imsi(&mut self, digits: &str, action: Action) -> Result<RuleId> {
        if !(1..=LONGEST_IMSI).contains(&digits.len()) || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(Error::InvalidSetting(format!(
                "`{digits}` is not the start of an IMSI: 1 to 15 digits"
            )));
        }
        self.imsis.set(digits, action, &mut self.next_id)
    }

    pub(crate) fn action_of_apn(&self, name: &str) -> Option<Action> {
        Some(self.apns.first([network_name(&name.to_ascii_lowercase())].into_iter())?.1)
    }

    pub(crate) fn action_of_imsi(&self, digits: &str) -> Option<Action> {
        Some(self.imsis.first([digits].into_iter())?.1)
    }

    /// Removes the rule for an APN, and says whether there was one.
    pub fn remove_apn(&mut self, name: &str) -> bool {
        self.apns.remove(network_name(&name.to_ascii_lowercase()))
    }

    /// Removes the rule for a prefix of IMSIs, and says whether there was one.
    pub fn remove_imsi(&mut self, digits: &str) -> bool {
        self.imsis.remove(digits)
    }

    /// Judges a message of GTP-C.
    pub fn judge(&self, gtp: &Gtp<'_>) -> Screening {
        if purpose(gtp) != Some((Purpose::Create, false)) {
            return Screening::Passed(Vec::new());
        }
        let Some(mut message) = Message::decode(gtp) else { return Screening::Malformed };
        // A secondary context names neither: it goes to a session that has been screened.
        let is_secondary = gtp.version == 1 && gtp.tunnel_id != Some(0) && message.apns.is_empty();
        for names in [&mut message.apns, &mut message.imsis] {
            names.extend((names.is_empty() && !is_secondary).then(String::new));
        }

        // Every copy of an element is judged, whichever the receiver would heed.
        let apns = message.apns.iter().map(|apn| {
            let apn = network_name(apn);
            let parents = apn.match_indices('.').map(|(dot, _)| format!("*{}", &apn[dot..]));
            (self.apns.first([apn.to_owned()].into_iter().chain(parents)), &self.apns)
        });
        let imsis = message.imsis.iter().map(|imsi| {
            (
                self.imsis.first((1..=imsi.len().min(LONGEST_IMSI)).rev().map(|length| &imsi[..length])),
                &self.imsis,
            )
        });
        let mut passed_by = Vec::new();
        for (rule, names) in apns.chain(imsis) {
            match rule {
                Some((id, Action::Pass)) => passed_by.push(id),
                Some((id, Action::Drop)) => return Screening::Dropped(id),
                None if names.passing > 0 => return Screening::Unlisted,
                None => {}
            }
        }
        Screening::Passed(passed_by)
    }
}

/// An APN without the operator's part, `.mnc001.mcc262.gprs`, which a request may or may not carry.
fn network_name(apn: &str) -> &str {
    match apn.rsplitn(4, '.').collect::<Vec<_>>()[..] {
        ["gprs", country, network, name] if country.starts_with("mcc") && network.starts_with("mnc") => name,
        _ => apn,
    }
}

#[derive(Clone, Debug)]
struct Names {
    rules: Screened<(RuleId, Action)>,
    passing: usize,
}

impl Names {
    fn set(&mut self, name: &str, action: Action, next_id: &mut RuleId) -> Result<RuleId> {
        let id = *next_id;
        let replaced = self.rules.insert(self.rules.hasher().digest(name), (id, action))?;
        self.passing += usize::from(action == Action::Pass);
        self.passing -= usize::from(matches!(replaced, Some((_, Action::Pass))));
        next_id.0 += 1;
        Ok(id)
    }

    fn remove(&mut self, name: &str) -> bool {
        let removed = self.rules.remove(self.rules.hasher().digest(name));
        self.passing -= usize::from(matches!(removed, Some((_, Action::Pass))));
        removed.is_some()
    }

    fn first(&self, mut names: impl Iterator<Item = impl tamis::Item>) -> Option<(RuleId, Action)> {
        names.find_map(|name| self.rules.get(self.rules.hasher().digest(name)).copied())
    }
}
