//! The plan on every built-in profile, so that a change to it shows in review.

use own_kernel::Plan;
use tilewright_core::Profile;

#[test]
fn plans() {
    let line = |Profile { device, .. }: &Profile| match Plan::new(3_000_000_000, device, device.budget(None))
    {
        Ok(Plan { units, pieces, grid }) => {
            format!("{:<28} {pieces} values, {grid} of {units}\n", device.name)
        }
        Err(refusal) => format!("{:<28} {refusal}\n", device.name),
    };
    insta::assert_snapshot!(String::from_iter(Profile::all().iter().map(line)));
}
