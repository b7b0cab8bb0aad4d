//! The choice among a row's candidates.

use tilewright_core::encode::{Fit, Status};

/// What a row still needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    Nothing,
    MoreCandidates,
    MorePrecision,
}

/// The nearest of `fits`, global only if no other atom can be as near.
pub fn pick(fits: &[Fit], may_widen: bool) -> (Fit, Need) {
    if fits[0].status() == Status::Invalid {
        return (fits[0], Need::Nothing);
    }
    let nearest =
        (1..fits.len()).fold(0, |best, at| if fits[at].distance < fits[best].distance { at } else { best });
    let others =
        fits[..nearest].iter().chain(&fits[nearest + 1..]).fold(f32::MAX, |least, fit| least.min(fit.floor));
    let mut fit = fits[nearest];
    let (beats_rival, apart) = (fit.state & Fit::BEATS_RIVAL != 0, fits.len() == 1 || fit.ceiling < others);
    fit.floor = if beats_rival { fit.floor.min(others) } else { 0.0 };
    if fit.status() == Status::Global && !(beats_rival && apart) {
        fit.state |= Status::Local as u32;
    }
    let need = match () {
        () if may_widen && !beats_rival => Need::MoreCandidates,
        () if fit.state & Fit::SETTLED == 0 || !apart => Need::MorePrecision,
        () => Need::Nothing,
    };
    (fit, need)
}
