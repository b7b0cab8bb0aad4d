//! What is known of one row.

use super::MAX_DIM;
use bytemuck::{Pod, Zeroable};
use serde::Serialize;

/// How much was proved of a row's point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[repr(u8)]
pub enum Status {
    /// The one nearest point, over every atom, is within the radius.
    Global,
    /// A strict local minimum is within the radius. No nearer point was found.
    Local,
    /// It is the best point found, and nothing was proved of it.
    Uncertified,
    /// The row or its amplitude is not finite, or the amplitude is 0.
    Invalid,
}

impl Status {
    /// Every status, in the order of their numbers.
    pub const ALL: [Self; 4] = [Self::Global, Self::Local, Self::Uncertified, Self::Invalid];

    /// Its name.
    pub fn name(self) -> &'static str {
        ["global", "local", "uncertified", "invalid"][self as usize]
    }
}

/// One row's point and its certificate. Lengths along circles and tori are in turns, and on the
/// sphere they are arcs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Fit {
    /// The coordinates, and zeros after them. Periodic ones are in turns, from −½ to ½; the
    /// sphere's are in radians.
    pub t: [f32; MAX_DIM],
    /// ‖x − z·y(t)‖. Its square may not fit f32; see [`residual`](Self::residual).
    pub distance: f32,
    /// Proved: no point of any atom is nearer than this.
    pub floor: f32,
    /// Proved: this point is no further than this.
    pub ceiling: f32,
    /// The certified minimum is within this of `t`. It is infinite if there is none.
    pub radius: f32,
    /// Kantorovich's η, which bounds the Newton step. It is infinite if there is no certificate.
    pub eta: f32,
    /// Kantorovich's h = βηL, which is below ½. It is infinite if there is no certificate.
    pub h: f32,
    /// 1/√β.
    root_curvature: f32,
    /// The atom's number.
    pub atom: u32,
    /// The status, and the flags of the backends.
    #[doc(hidden)]
    pub state: u32,
}

/// The layout of a fit, for backends.
#[doc(hidden)]
impl Fit {
    pub const WORDS: usize = size_of::<Self>() / 4;
    /// The floats that it starts with.
    pub const FLOATS: usize = Self::WORDS - 2;
    /// The bits of the state that hold the status.
    pub const STATUS: u32 = 3;
    /// No atom but the candidates can be as near.
    pub const BEATS_RIVAL: u32 = 4;
    /// f64 would prove no more of this atom.
    pub const SETTLED: u32 = 8;
    pub const RETRIED: u32 = 16;

    pub const INVALID: Self = Self {
        t: [f32::NAN; MAX_DIM],
        distance: f32::NAN,
        floor: f32::NAN,
        ceiling: f32::NAN,
        radius: f32::INFINITY,
        eta: f32::INFINITY,
        h: f32::INFINITY,
        root_curvature: f32::NAN,
        atom: u32::MAX,
        state: Status::Invalid as u32,
    };
}

impl Fit {
    /// How much was proved.
    pub fn status(&self) -> Status {
        Status::ALL[(self.state & Self::STATUS) as usize]
    }

    /// Whether the row was solved again in f64.
    pub fn retried(&self) -> bool {
        self.state & Self::RETRIED != 0
    }

    /// The squared distance.
    pub fn residual(&self) -> f64 {
        f64::from(self.distance).powi(2)
    }

    /// Proved: no point has a squared distance lower than this one's by more than this.
    pub fn gap(&self) -> f64 {
        f64::from(self.ceiling).powi(2) - f64::from(self.floor).powi(2)
    }

    /// Kantorovich's β, which bounds the inverse of the Hessian of half the squared distance.
    pub fn beta(&self) -> f64 {
        f64::from(self.root_curvature).powi(-2)
    }

    /// Kantorovich's L, a Lipschitz constant of that Hessian.
    pub fn lipschitz(&self) -> f64 {
        f64::from(self.h) / (self.beta() * f64::from(self.eta))
    }
}
