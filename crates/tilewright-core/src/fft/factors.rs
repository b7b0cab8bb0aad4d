//! Cutting a length into factors.

/// The largest prime that a GPU takes as one butterfly. A length with a larger one is padded.
pub const MAX_PRIME: usize = 31;

/// The prime factors of `n` up to [`MAX_PRIME`], largest first.
pub(super) fn small_primes(mut n: usize) -> Vec<usize> {
    let mut primes = Vec::new();
    for prime in 2..=MAX_PRIME {
        while n.is_multiple_of(prime) {
            primes.insert(0, prime);
            n /= prime;
        }
    }
    primes
}

/// Whether `n` has no other factors.
pub(super) fn is_smooth(n: usize) -> bool {
    small_primes(n).iter().product::<usize>() == n
}

/// The shortest padded length of at least `n`. There are two to an octave, so lengths share kernels.
pub(super) fn padded(n: usize) -> usize {
    n.next_power_of_two().min(3 * n.div_ceil(3).next_power_of_two())
}

/// `n` as `count` factors from 2 to `most`, as equal as they can be and largest first.
pub(super) fn split(n: usize, count: usize, most: usize) -> Option<Vec<usize>> {
    if count == 1 {
        return (2..=most).contains(&n).then(|| vec![n]);
    }
    let enough = |first: &usize| first.saturating_pow(count as u32) >= n;
    (2..=most.min(n))
        .filter(|&first| n.is_multiple_of(first))
        .filter(enough)
        .find_map(|first| Some([vec![first], split(n / first, count - 1, first)?].concat()))
}

/// The fewest such factors of a smooth `n`. A prime above `most` is one by itself.
pub(super) fn radices(n: usize, most: usize) -> Vec<usize> {
    let (large, small): (Vec<_>, Vec<_>) = small_primes(n).into_iter().partition(|&prime| prime > most);
    let rest = (1..=small.len()).find_map(|count| split(small.iter().product(), count, most));
    [large, rest.unwrap_or_default()].concat()
}
