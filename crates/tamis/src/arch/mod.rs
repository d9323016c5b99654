//! What differs between processors. Every fast path here has a portable twin with equal results.

#![allow(unsafe_code)]

#[cfg(target_arch = "aarch64")]
mod arm_aes;
mod atomic_array;
mod cipher;
#[cfg(target_arch = "x86_64")]
mod x86_aes;

pub(crate) use atomic_array::AtomicArray;
pub(crate) use cipher::Cipher;

use std::fmt;
use std::sync::OnceLock;

/// The instructions that hot loops use. Results are the same on every path.
///
/// The best path is chosen at run time. Setting the environment variable `TAMIS_CPU` to
/// `portable`, `avx2` or `vaes` asks for a lower one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CodePath {
    /// Plain Rust and the `aes` crate.
    Portable,
    /// AES-NI, AVX2, BMI1, BMI2, LZCNT and POPCNT.
    Avx2,
    /// All of [`Self::Avx2`], and two AES blocks an instruction.
    Vaes,
    /// All of [`Self::Vaes`], and AVX-512 with VBMI2. Processors that have only the older AVX-512
    /// are slower with it.
    Avx512,
    /// NEON on 64-bit Arm, and its AES instructions where the processor has them.
    Neon,
}

impl CodePath {
    /// The path that this process uses. The processor supports it.
    #[inline]
    pub fn current() -> Self {
        static CURRENT: OnceLock<CodePath> = OnceLock::new();
        *CURRENT.get_or_init(|| match std::env::var("TAMIS_CPU").as_deref() {
            Ok("portable") => Self::Portable,
            Ok("avx2") => Self::Avx2.if_supported(),
            Ok("vaes") => Self::Vaes.if_supported(),
            _ => Self::Avx512.if_supported(),
        })
    }

    /// This path, or the nearest below it that the processor supports.
    fn if_supported(self) -> Self {
        if cfg!(all(target_arch = "aarch64", target_feature = "neon")) && self != Self::Portable {
            return Self::Neon;
        }
        #[cfg(target_arch = "x86_64")]
        if self != Self::Portable
            && is_x86_feature_detected!("aes")
            && is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("lzcnt")
            && is_x86_feature_detected!("popcnt")
        {
            let has_avx512 = is_x86_feature_detected!("avx512f")
                && is_x86_feature_detected!("avx512bw")
                && is_x86_feature_detected!("avx512vl")
                && is_x86_feature_detected!("avx512vbmi")
                && is_x86_feature_detected!("avx512vbmi2");
            return match self {
                _ if !is_x86_feature_detected!("vaes") => Self::Avx2,
                Self::Avx512 if !has_avx512 => Self::Vaes,
                Self::Neon => Self::Avx2,
                path => path,
            };
        }
        Self::Portable
    }
}

impl fmt::Display for CodePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Portable => "portable",
            Self::Avx2 => "avx2",
            Self::Vaes => "avx2+vaes",
            Self::Avx512 => "avx512",
            Self::Neon => "neon",
        })
    }
}

/// Runs `work` compiled for AVX2 where the processor has it.
///
/// Only inlined code gains, so the closure and what it calls should be `#[inline(always)]`.
#[inline(always)]
pub(crate) fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if CodePath::current() != CodePath::Portable {
        #[target_feature(enable = "aes,avx2,bmi1,bmi2,lzcnt,popcnt")]
        fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: a path other than the portable one is current only if these features were found.
        return unsafe { with_avx2(work) };
    }
    work()
}

/// Starts loading the cache line of `value`.
#[inline(always)]
pub(crate) fn prefetch<T>(value: &T) {
    prefetch_at(std::slice::from_ref(value), 0);
}

/// Starts loading the cache line of `values[index]`, with no bounds check to pay for.
#[inline(always)]
pub fn prefetch_at<T>(values: &[T], index: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE is part of x86-64, and a prefetch of any address neither faults nor reads
    // anything that the program can see.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(values.as_ptr().wrapping_add(index).cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: as above. The intrinsic is not stable, so this is its one instruction.
    unsafe {
        let address = values.as_ptr().wrapping_add(index);
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let _ = (values, index);
}
