//! A copy into host memory that a device reads next.
//!
//! A device fetches what lies in a core's own cache at about a third of the speed of what lies in memory.

/// Copies `from` to `to`, which is as long, past the caches.
#[cfg(target_arch = "x86_64")]
pub fn stream(to: &mut [u8], from: &[u8]) {
    use std::arch::x86_64::{__m128i, _mm_sfence, _mm_stream_si128};
    assert_eq!(to.len(), from.len());
    let (head, body, tail) = bytemuck::pod_align_to_mut::<u8, __m128i>(to);
    let (first, rest) = from.split_at(head.len());
    let (middle, last) = rest.as_chunks::<16>();
    head.copy_from_slice(first);
    tail.copy_from_slice(last);
    // SAFETY: x86-64 has SSE2, each store is to an aligned element, and the fence comes before any other use of them.
    unsafe {
        body.iter_mut().zip(middle).for_each(|(to, &from)| _mm_stream_si128(to, bytemuck::cast(from)));
        _mm_sfence();
    }
}

/// Copies `from` to `to`, which is as long.
#[cfg(not(target_arch = "x86_64"))]
pub fn stream(to: &mut [u8], from: &[u8]) {
    to.copy_from_slice(from);
}

#[test]
fn copies_any_length_between_any_alignments() {
    let from = Vec::from_iter(1..=100u8);
    for (start, len) in (0..20).flat_map(|start| (0..60).map(move |len| (start, len))) {
        let (mut to, mut expected) = ([0; 100], [0; 100]);
        stream(&mut to[start..][..len], &from[start / 3..][..len]);
        expected[start..][..len].copy_from_slice(&from[start / 3..][..len]);
        assert_eq!(to, expected, "{len} bytes at {start}");
    }
}
