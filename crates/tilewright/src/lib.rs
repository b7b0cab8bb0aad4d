//! Tilewright fits GPU work to any device. A pure planner turns a job and a device's limits into
//! a plan, a CUDA, wgpu or CPU backend runs it, and a report says what really ran.
//!
//! ```
//! use tilewright::{Backend, Engine, Options, route::{Items, Rank}};
//!
//! let engine = Engine::auto(&Options::default());
//! let items = [1.0, 0.0, 0.0, 1.0, 0.6, 0.8];
//! let dictionary = engine.prepare_route(&Items::new(&items[..], 2, Rank::Dot)?)?;
//! let answer = dictionary.route(&[0.0, 2.0], 2)?;
//! assert_eq!(answer.indices, [1, 2]);
//! println!("{}\n{}", answer.plan.summary(), answer.report);
//! # Ok::<(), tilewright::Error>(())
//! ```
//!
//! The features `cuda` and `wgpu`, both on by default, bring in the GPU backends.

mod auto;
mod cost;
mod engine;
pub mod link;
mod open;

pub use engine::Engine;
pub use open::{Found, devices};
pub use tilewright_core::*;
pub use tilewright_cpu::{ShardAnswer, merge_routes};
#[cfg(feature = "cuda")]
pub use tilewright_cuda::Toolkit;
