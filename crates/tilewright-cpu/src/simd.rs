//! The way into the processor's widest SIMD.

/// Runs `work` with the widest SIMD that the processor has. Only code that is inlined into it gains.
#[inline(always)]
pub fn widely(simd: pulp::Arch, work: impl FnMut()) {
    // Called by value, a closure would sit behind a shim that is not inlined.
    struct Work<F>(F);
    impl<F: FnMut()> pulp::WithSimd for Work<F> {
        type Output = ();
        #[inline(always)]
        fn with_simd<S: pulp::Simd>(mut self, _: S) {
            self.0();
        }
    }
    simd.dispatch(Work(work));
}
