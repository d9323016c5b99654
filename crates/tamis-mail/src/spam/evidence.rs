//! Combining tokens' weights into one score.

/// What a token says: the logarithms of its chance of spam and of the opposite.
#[derive(Clone, Copy, Debug)]
pub(super) struct Weight([f32; 2]);

impl Weight {
    pub(super) fn from_log_odds(log_odds: f64) -> Self {
        Self([-log_odds, log_odds].map(|odds| -odds.exp().ln_1p() as f32))
    }
}

/// From 0 for ham to 1 for spam. It is near a half with no evidence, or much for both.
pub(super) fn score(weights: impl Iterator<Item = Weight>) -> f64 {
    let (count, spam, ham) = weights.fold((0, 0.0, 0.0), |(count, spam, ham), Weight([yes, no])| {
        (count + 1, spam - f64::from(yes), ham - f64::from(no))
    });
    (1.0 + fisher(spam, count) - fisher(ham, count)) / 2.0
}

/// The chance that `count` uniform values have a product below `exp(-surprise)`: the first terms
/// of a Poisson distribution, rescaled as they grow so that long messages do not overflow.
fn fisher(surprise: f64, count: u32) -> f64 {
    let (mut term, mut sum, mut log_scale) = (1.0f64, 0.0f64, -surprise);
    for index in 1..=count {
        sum += term;
        term *= surprise / f64::from(index);
        if sum > 1e200 {
            (term, log_scale, sum) = (term / sum, log_scale + sum.ln(), 1.0);
        }
    }
    (sum.ln() + log_scale).exp().min(1.0)
}

#[cfg(test)]
mod tests {
    use super::fisher;

    #[test]
    fn fisher_s_method_gives_the_chi_squared_tail() {
        assert!((fisher(18.307 / 2.0, 5) - 0.05).abs() < 1e-4);
        assert!((fisher(5000.0, 5000) - 0.498).abs() < 1e-3);
    }
}
